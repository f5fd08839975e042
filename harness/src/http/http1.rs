//! Serves one HTTP/1 connection, which may become a WebSocket.

use std::io;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, ready};
use std::time::Duration;

use bytes::Bytes;
use http::{Request, Response, StatusCode};
use http_body::Frame;
use http_body_util::{Either, Empty, Full};
use hyper::body::Incoming;
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::{TokioIo, TokioTimer};
use parking_lot::Mutex;
use tokio::io::AsyncWriteExt;
use watchcheck_model::{Carrier, Ending};

use super::exchange::Exchange;
use super::link::Link;
use super::outbox::{Piece, Ticket};
use super::router::{Handled, Router};
use super::socket::Socket;
use super::websocket;

/// How long a real server keeps a connection on which no request arrives whole.
const IDLE_TIME_MAX: Duration = Duration::from_secs(90);

type Body = Either<Full<Bytes>, Either<Streamed, Empty<Bytes>>>;

pub(super) async fn serve(mut socket: Socket<'_>, router: &Router) {
    let (link, upgraded) = (socket.link.clone(), Mutex::new(None));
    let service = service_fn(|request| Box::pin(respond(request, router, &link, &upgraded)));
    let served = http1::Builder::new()
        .timer(TokioTimer::new())
        .header_read_timeout(IDLE_TIME_MAX)
        .serve_connection(TokioIo::new(&mut socket), service)
        .without_shutdown()
        .await
        .map(|parts| parts.read_buf);
    match (served, upgraded.into_inner()) {
        (Ok(unread), Some(exchange)) => websocket::serve(socket, unread, exchange, router).await,
        (Ok(_), None) => _ = socket.shutdown().await,
        (Err(error), _) if error.is_parse() => {
            router.turn_away("a malformed HTTP/1 request", error)
        }
        // The peer left, or we cut it off on purpose.
        (Err(_), _) => {}
    }
}

/// An error makes hyper drop the connection without an answer.
async fn respond(
    request: Request<Incoming>,
    router: &Router,
    link: &Arc<Link>,
    upgraded: &Mutex<Option<Exchange>>,
) -> io::Result<Response<Body>> {
    let (exchange, acceptance) = match router.handle(request, link, Carrier::Http1).await {
        Handled::Whole(answer) => return Ok(answer.map(|body| Either::Left(Full::from(body)))),
        Handled::Lane(exchange) => (exchange, None),
        Handled::WebSocket(exchange, acceptance) => (exchange, Some(acceptance)),
    };
    let (head, ticket) = exchange.head().await;
    let head = head.map_err(|ending| cut(link, ending, ticket.clone()))?;
    link.hold(ticket);
    if let Some(acceptance) = acceptance.filter(|_| head.status() == StatusCode::OK) {
        *upgraded.lock() = Some(exchange);
        return Ok(acceptance.map(|()| Either::Right(Either::Right(Empty::new()))));
    }
    let body = Streamed { exchange, link: link.clone(), chunk_bytes: router.chunk_bytes };
    Ok(head.map(|()| Either::Right(Either::Left(body))))
}

fn cut(link: &Link, ending: Ending, ticket: Ticket) -> io::Error {
    link.cut(ending, ticket);
    io::ErrorKind::ConnectionAborted.into()
}

/// The body of a list or a watch, as the listener's owner sends it.
struct Streamed {
    exchange: Exchange,
    link: Arc<Link>,
    chunk_bytes: usize,
}

impl http_body::Body for Streamed {
    type Data = Bytes;
    type Error = io::Error;

    fn poll_frame(
        self: Pin<&mut Self>,
        cx: &mut Context<'_>,
    ) -> Poll<Option<io::Result<Frame<Bytes>>>> {
        ready!(self.link.poll_flushed(cx));
        loop {
            let (piece, ticket) = ready!(self.exchange.outbox.poll_take(cx, self.chunk_bytes));
            let frame = match piece {
                Piece::Head(_) | Piece::GoAway => continue,
                Piece::Data(bytes) | Piece::Torn(bytes) => Some(Ok(Frame::data(bytes))),
                Piece::End(Ending::Close) => None,
                Piece::End(ending) => {
                    return Poll::Ready(Some(Err(cut(&self.link, ending, ticket))));
                }
            };
            self.link.hold(ticket);
            return Poll::Ready(frame);
        }
    }
}
