//! A response body that gives out a reply's bytes, and makes its way of ending real.

use std::future::poll_fn;
use std::io;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, ready};

use bytes::Bytes;
use http::Response;
use http_body::Frame;
use parking_lot::Mutex;
use tokio::sync::mpsc::UnboundedSender;
use watchcheck_model::{Ending, RequestId};

use super::notice::Notice;
use super::outbox::{Outbox, Piece, Ticket};
use super::socket::SocketState;

/// The response to a list or a watch, as the listener's owner sends it.
pub(super) struct Streamed {
    pub(super) id: RequestId,
    pub(super) notices: UnboundedSender<Notice>,
    pub(super) outbox: Arc<Outbox>,
    pub(super) socket_state: Arc<Mutex<SocketState>>,
    pub(super) chunk_bytes: usize,
}

impl Streamed {
    /// Waits for the headers. An error makes hyper drop the connection without an answer.
    pub(super) async fn head(&mut self) -> io::Result<Response<()>> {
        loop {
            let (piece, ticket) = poll_fn(|cx| self.outbox.poll_take(cx, self.chunk_bytes)).await;
            match piece {
                Piece::Head(head) => {
                    self.socket_state.lock().unflushed = Some(ticket);
                    return Ok(head);
                }
                Piece::Data(_) => {}
                Piece::End(ending) => return Err(self.cut(ending, ticket)),
            }
        }
    }

    fn cut(&self, ending: Ending, ticket: Ticket) -> io::Error {
        self.socket_state.lock().cut = Some((ending, ticket));
        io::ErrorKind::ConnectionAborted.into()
    }
}

impl http_body::Body for Streamed {
    type Data = Bytes;
    type Error = io::Error;

    fn poll_frame(
        self: Pin<&mut Self>,
        cx: &mut Context<'_>,
    ) -> Poll<Option<io::Result<Frame<Bytes>>>> {
        if let socket_state @ SocketState { unflushed: Some(_), .. } =
            &mut *self.socket_state.lock()
        {
            socket_state.waiting = Some(cx.waker().clone());
            return Poll::Pending;
        }
        loop {
            let (piece, ticket) = ready!(self.outbox.poll_take(cx, self.chunk_bytes));
            let frame = match piece {
                Piece::Head(_) => continue,
                Piece::Data(bytes) => Some(Ok(Frame::data(bytes))),
                Piece::End(Ending::Close) => None,
                Piece::End(ending) => return Poll::Ready(Some(Err(self.cut(ending, ticket)))),
            };
            self.socket_state.lock().unflushed = Some(ticket);
            return Poll::Ready(frame);
        }
    }
}

impl Drop for Streamed {
    fn drop(&mut self) {
        // The listener knows whether this is a hang-up, unless it has gone too.
        let _ = self.notices.send(Notice::Dropped(self.id));
    }
}
