//! What a connection shares with the responses on it, and with the listener.

use std::future::poll_fn;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::task::{Context, Poll, Waker};

use parking_lot::Mutex;
use tokio::sync::Notify;
use watchcheck_model::{ConnectionId, Ending};

use super::outbox::Ticket;

#[derive(Default)]
pub(super) struct Link {
    pub(super) id: ConnectionId,
    /// Resets the connection, whatever it is doing.
    pub(super) disconnect: Notify,
    is_dead: AtomicBool,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    unflushed: Vec<Ticket>,
    waiting: Vec<Waker>,
    cut: Option<(Ending, Ticket)>,
}

impl Link {
    pub(super) fn new(id: ConnectionId) -> Self {
        Self { id, ..Self::default() }
    }

    /// From now on, whatever is written is lost.
    pub(super) fn kill(&self) {
        self.is_dead.store(true, Relaxed);
    }

    pub(super) fn is_dead(&self) -> bool {
        self.is_dead.load(Relaxed)
    }

    /// Keeps the ticket of a piece that has been handed on, until the socket is flushed.
    pub(super) fn hold(&self, ticket: Ticket) {
        self.state.lock().unflushed.push(ticket);
    }

    /// Breaking a response drops what is still buffered, so each piece waits for the one before.
    pub(super) fn poll_flushed(&self, cx: &Context<'_>) -> Poll<()> {
        let mut state = self.state.lock();
        if state.unflushed.is_empty() {
            return Poll::Ready(());
        }
        if !state.waiting.iter().any(|waker| waker.will_wake(cx.waker())) {
            state.waiting.push(cx.waker().clone());
        }
        Poll::Pending
    }

    pub(super) async fn flush(&self, ticket: Ticket) {
        self.hold(ticket);
        poll_fn(|cx| self.poll_flushed(cx)).await;
    }

    pub(super) fn note_flush(&self) {
        let mut state = self.state.lock();
        state.unflushed.clear();
        state.waiting.drain(..).for_each(Waker::wake);
    }

    /// Says how the socket is to end, once its protocol lets go of it.
    pub(super) fn cut(&self, ending: Ending, ticket: Ticket) {
        self.state.lock().cut = Some((ending, ticket));
    }

    pub(super) fn is_cut(&self) -> bool {
        self.state.lock().cut.is_some()
    }

    /// The connection is over. The listener may outlive it, and must not count its tickets.
    pub(super) fn close(&self) -> Option<(Ending, Ticket)> {
        std::mem::take(&mut *self.state.lock()).cut
    }
}
