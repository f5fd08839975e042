//! A connection's end of one response that the listener's owner sends.

use std::future::poll_fn;
use std::sync::Arc;

use http::Response;
use tokio::sync::mpsc::UnboundedSender;
use watchcheck_model::{Ending, RequestId};

use super::notice::Notice;
use super::outbox::{Outbox, Piece, Ticket};

/// Dropping it before the response has ended is a hang-up.
pub(super) struct Exchange {
    /// Who wants to hear of that at once, and under which id.
    pub(super) on_drop: Option<(UnboundedSender<Notice>, RequestId)>,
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
        self.on_drop.iter().for_each(|(notices, id)| _ = notices.send(Notice::Dropped(*id)));
    }
}
