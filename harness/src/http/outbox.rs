//! The part of one response that its connection has not taken yet.

use std::collections::VecDeque;
use std::sync::Arc;
use std::task::{Context, Poll, Waker};
use std::time::Instant;

use bytes::Bytes;
use http::Response;
use parking_lot::Mutex;
use watchcheck_model::Ending;

use super::link::Link;

/// A part of a response.
pub(super) enum Piece {
    Head(Response<()>),
    Data(Bytes),
    /// Data whose end will never come.
    Torn(Bytes),
    GoAway,
    End(Ending),
}

/// Travels with a piece until it is written, so that the listener can count those that are not.
pub(super) type Ticket = Arc<()>;

/// The listener fills it, and the response's body empties it.
pub(super) struct Outbox {
    queue: Mutex<Queue>,
    pub(super) link: Arc<Link>,
}

#[derive(Default)]
struct Queue {
    pieces: VecDeque<(Piece, Ticket)>,
    taker: Option<Waker>,
    waiting_since: Option<Instant>,
    abandoned: bool,
}

impl Outbox {
    pub(super) fn new(link: Arc<Link>) -> Self {
        Self { queue: Mutex::default(), link }
    }

    pub(super) fn post(&self, piece: Piece, ticket: &Ticket) {
        let mut queue = self.queue.lock();
        if !queue.abandoned {
            queue.pieces.push_back((piece, ticket.clone()));
            queue.waiting_since.get_or_insert_with(Instant::now);
            queue.taker.take().into_iter().for_each(Waker::wake);
        }
    }

    /// The next piece. Data comes in chunks of at most `chunk_bytes`.
    pub(super) fn poll_take(&self, cx: &Context<'_>, chunk_bytes: usize) -> Poll<(Piece, Ticket)> {
        let mut queue = self.queue.lock();
        let taken = match queue.pieces.front_mut() {
            Some((Piece::Data(bytes) | Piece::Torn(bytes), ticket))
                if bytes.len() > chunk_bytes =>
            {
                Some((Piece::Data(bytes.split_to(chunk_bytes)), ticket.clone()))
            }
            _ => queue.pieces.pop_front(),
        };
        queue.waiting_since = (!queue.pieces.is_empty()).then(Instant::now);
        taken.map(Poll::Ready).unwrap_or_else(|| {
            queue.taker = Some(cx.waker().clone());
            Poll::Pending
        })
    }

    /// Since when it has held something, and nothing was taken.
    pub(super) fn waiting_since(&self) -> Option<Instant> {
        self.queue.lock().waiting_since
    }

    /// Frees what it holds at once, and has the connection reset. A stalled one never looks in here.
    pub(super) fn abandon(&self) {
        *self.queue.lock() = Queue { abandoned: true, ..Queue::default() };
        self.link.disconnect.notify_one();
    }
}
