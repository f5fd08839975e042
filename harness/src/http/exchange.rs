//! A connection's end of one list or watch.

use std::future::poll_fn;
use std::sync::Arc;

use http::Response;
use tokio::sync::mpsc::UnboundedSender;
use watchcheck_model::{Ending, RequestId};

use super::notice::Notice;
use super::outbox::{Outbox, Piece, Ticket};

/// Dropping it before the response has ended is a hang-up.
pub(super) struct Exchange {
    pub(super) id: RequestId,
    pub(super) notices: UnboundedSender<Notice>,
    pub(super) outbox: Arc<Outbox>,
    /// Whether its events are protobuf, and not text.
    pub(super) is_binary: bool,
}

impl Exchange {
    /// The next piece, with data in chunks of at most `chunk_bytes`.
    pub(super) async fn next(&self, chunk_bytes: usize) -> (Piece, Ticket) {
        poll_fn(|cx| self.outbox.poll_take(cx, chunk_bytes)).await
    }

    /// The headers, or the ending that comes in their place.
    pub(super) async fn head(&self) -> (Result<Response<()>, Ending>, Ticket) {
        loop {
            match self.next(usize::MAX).await {
                (Piece::Head(head), ticket) => return (Ok(head), ticket),
                (Piece::End(ending), ticket) => return (Err(ending), ticket),
                _ => {}
            }
        }
    }
}

impl Drop for Exchange {
    fn drop(&mut self) {
        // The listener knows whether this is a hang-up, unless it has gone too.
        let _ = self.notices.send(Notice::Dropped(self.id));
    }
}
