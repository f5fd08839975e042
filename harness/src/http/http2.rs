//! Serves one HTTP/2 connection.
//!
//! It uses h2 without hyper, because a break must come after the very bytes that the model has sent,
//! and so it has to know when flow control has let them out.

use std::future::poll_fn;
use std::sync::Arc;

use bytes::Bytes;
use futures::stream::{self, FuturesUnordered, StreamExt};
use h2::server::SendResponse;
use h2::{Reason, RecvStream, SendStream};
use http::Request;
use http_body::{Body, Frame};
use http_body_util::StreamBody;
use tokio::sync::Notify;
use tokio::time::timeout;
use watchcheck_model::{Carrier, Ending};

use super::connection::HANDSHAKE_TIME_MAX;
use super::exchange::Exchange;
use super::link::Link;
use super::outbox::{Piece, Ticket};
use super::router::{Handled, Router};
use super::socket::Socket;

/// kube-apiserver's default.
const STREAMS_MAX: u32 = 100;
const HEADER_BYTES_MAX: u32 = 1 << 20;
/// Every peer takes a frame of this size, so the next flush has all of it.
const FRAME_BYTES_MAX: usize = 16 << 10;
const MALFORMED: &str = "malformed HTTP/2";

/// What the streams of one connection share.
struct Session<'a> {
    router: &'a Router,
    link: Arc<Link>,
    go_away: Notify,
}

pub(super) async fn serve(socket: Socket<'_>, router: &Router) {
    let session = Session { router, link: socket.link.clone(), go_away: Notify::new() };
    let handshake = h2::server::Builder::new()
        .max_concurrent_streams(STREAMS_MAX)
        .max_header_list_size(HEADER_BYTES_MAX)
        .handshake(socket);
    let mut connection = match timeout(HANDSHAKE_TIME_MAX, handshake).await {
        Ok(Ok(connection)) => connection,
        Ok(Err(error)) => return session.note(&error),
        Err(_) => return,
    };
    let mut streams = FuturesUnordered::new();
    while !session.link.is_cut() {
        tokio::select! {
            accepted = connection.accept() => match accepted {
                Some(Ok((request, responder))) => streams.push(session.respond(request, responder)),
                Some(Err(error)) => return session.note(&error),
                None => return,
            },
            Some(_) = streams.next() => {}
            () = session.go_away.notified() => connection.graceful_shutdown(),
        }
    }
}

impl Session<'_> {
    /// h2 has told the peer already, with a `GOAWAY`. Other errors mean that the peer left.
    fn note(&self, error: &h2::Error) {
        if !error.is_io() && !error.is_remote() {
            self.router.turn_away(MALFORMED, error);
        }
    }

    /// `None` if the peer gave the request up.
    async fn respond(
        &self,
        request: Request<RecvStream>,
        mut responder: SendResponse<Bytes>,
    ) -> Option<()> {
        let carrier = Carrier::Http2(self.link.id);
        let exchange = match self.router.handle(request.map(body), &self.link, carrier).await {
            Handled::Lane(exchange) | Handled::WebSocket(exchange, _) => exchange,
            Handled::Whole(answer) => {
                let (head, body) = answer.into_parts();
                let head = http::Response::from_parts(head, ());
                let mut stream = responder.send_response(head, false).ok()?;
                self.send(&mut stream, body.into(), &Ticket::default()).await?;
                return stream.send_data(Bytes::new(), true).ok();
            }
        };
        let (head, ticket) = tokio::select! {
            head = exchange.head() => head,
            _ = poll_fn(|cx| responder.poll_reset(cx)) => return None,
        };
        match head {
            Ok(head) => {
                let stream = responder.send_response(head, false).ok()?;
                self.link.flush(ticket).await;
                self.stream(&exchange, stream).await
            }
            Err(ending) => {
                self.link.cut(ending, ticket);
                Some(())
            }
        }
    }

    async fn stream(&self, exchange: &Exchange, mut stream: SendStream<Bytes>) -> Option<()> {
        loop {
            let (piece, ticket) = tokio::select! {
                next = exchange.next(self.router.chunk_bytes) => next,
                _ = poll_fn(|cx| stream.poll_reset(cx)) => return None,
            };
            match piece {
                Piece::Head(_) => {}
                Piece::Data(bytes) | Piece::Torn(bytes) => {
                    self.send(&mut stream, bytes, &ticket).await?;
                }
                Piece::GoAway => {
                    self.go_away.notify_one();
                    self.link.hold(ticket);
                }
                Piece::End(ending) => {
                    match ending {
                        Ending::Close => stream.send_data(Bytes::new(), true).ok()?,
                        Ending::Abort => stream.send_reset(Reason::INTERNAL_ERROR),
                        Ending::Eof | Ending::Reset => self.link.cut(ending, ticket.clone()),
                    }
                    self.link.hold(ticket);
                    return Some(());
                }
            }
        }
    }

    /// Returns once all of it is on the socket.
    async fn send(
        &self,
        stream: &mut SendStream<Bytes>,
        mut bytes: Bytes,
        ticket: &Ticket,
    ) -> Option<()> {
        while !bytes.is_empty() {
            stream.reserve_capacity(bytes.len().min(FRAME_BYTES_MAX));
            while stream.capacity() == 0 {
                poll_fn(|cx| stream.poll_capacity(cx)).await?.ok()?;
            }
            stream.send_data(bytes.split_to(stream.capacity().min(bytes.len())), false).ok()?;
            self.link.flush(ticket.clone()).await;
        }
        Some(())
    }
}

fn body(mut stream: RecvStream) -> impl Body<Data = Bytes, Error = h2::Error> {
    StreamBody::new(stream::poll_fn(move |cx| {
        stream.poll_data(cx).map(|data| {
            let data = data?.and_then(|bytes| {
                stream.flow_control().release_capacity(bytes.len()).map(|()| bytes)
            });
            Some(data.map(Frame::data))
        })
    }))
}
