//! One watcher's connections, and what is sent on them.

mod blackhole;
mod faults;
mod honest;
mod tokens;

use std::collections::VecDeque;

use blackhole::Blackhole;
pub(crate) use faults::{ToRequest, ToWatch, WireStep};

use crate::journal::Journal;
use crate::server::PageCounter;
use crate::{Ending, Millis, Reply, Request, RequestId, Server, Token, Watch, What};

/// The connections that one watcher has open.
#[derive(Clone, Debug, Default)]
pub(crate) struct Lane {
    /// The requests that wait for their headers, oldest first.
    pending: VecDeque<RequestId>,
    watches: Vec<OpenWatch>,
    stalled: Option<Stalled>,
    delayed: Option<Delayed>,
    blackhole: Option<Blackhole>,
    expired_tokens: u32,
    /// The token of the last page, until a request follows it.
    last_token: Option<Token>,
    counter: PageCounter,
}

#[derive(Clone, Debug)]
struct OpenWatch {
    id: RequestId,
    watch: Watch,
    deadline: Millis,
}

/// A connection that stays open, and on which nothing more is sent.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Stalled {
    pub(crate) id: RequestId,
    /// When the subject should long have hung up.
    pub(crate) overdue_at: Millis,
}

/// A waiting request or an open watch, whose next reply is kept back for a while.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Delayed {
    id: RequestId,
    pub(crate) until: Millis,
}

/// A lane at work: what it answers from, and where its replies are recorded.
pub(crate) struct Serving<'a> {
    pub(crate) lane: &'a mut Lane,
    pub(crate) server: Server<'a>,
    pub(crate) journal: &'a mut Journal,
}

impl Lane {
    pub(crate) fn ask(&mut self, journal: &mut Journal, request: Request) -> RequestId {
        let id = journal.record_request(request);
        self.pending.push_back(id);
        id
    }

    /// The watcher dropped an open connection.
    pub(crate) fn hang_up(&mut self, journal: &mut Journal, id: RequestId) {
        self.forget(id);
        journal.record(What::HangUp(id));
    }

    /// Whether neither side has ended this connection.
    pub(crate) fn is_open(&self, id: RequestId) -> bool {
        self.unanswered().chain(self.open_watches()).any(|open| open == id)
            || self.blackhole.as_ref().is_some_and(|hole| hole.requests.contains(&id))
    }

    /// How many requests wait for their headers, or are being served as watches.
    pub(crate) fn live_count(&self) -> usize {
        self.pending.len() + self.watches.len()
    }

    /// The request that has waited longest for its headers.
    pub(crate) fn next_pending(&self) -> Option<RequestId> {
        self.pending.front().copied()
    }

    pub(crate) fn stalled(&self) -> Option<Stalled> {
        self.stalled
    }

    pub(crate) fn delayed(&self) -> Option<Delayed> {
        self.delayed
    }

    /// The requests that are pending or stalled.
    pub(crate) fn unanswered(&self) -> impl Iterator<Item = RequestId> {
        self.pending.iter().copied().chain(self.stalled.map(|stalled| stalled.id))
    }

    pub(crate) fn open_watches(&self) -> impl Iterator<Item = RequestId> {
        self.watches.iter().map(|open| open.id)
    }

    pub(crate) fn is_watched(&self) -> bool {
        !self.watches.is_empty()
    }

    /// The watch that steps act on.
    pub(crate) fn newest_watch(&self) -> Option<&Watch> {
        self.watches.last().map(|open| &open.watch)
    }

    /// `limit`, or the earlier time at which a watch times out.
    pub(crate) fn next_deadline(&self, limit: Millis) -> Millis {
        self.watches.iter().map(|open| open.deadline).fold(limit, Millis::min)
    }

    /// Whether the request is the first to follow the token of the last page.
    pub(crate) fn take_fresh_token(&mut self, request: &Request) -> bool {
        request.token.is_some() && request.token == self.last_token.take()
    }

    fn forget(&mut self, id: RequestId) {
        self.pending.retain(|pending| *pending != id);
        self.watches.retain(|open| open.id != id);
        self.stalled.take_if(|stalled| stalled.id == id);
        self.delayed.take_if(|delayed| delayed.id == id);
        if let Some(hole) = &mut self.blackhole {
            hole.requests.retain(|lost| *lost != id);
        }
    }
}

impl Serving<'_> {
    /// Closes the socket of each open watch, as a server that is stopped does.
    pub(crate) fn break_watches(&mut self) {
        self.end_watches(Ending::Eof);
    }

    fn end_watches(&mut self, ending: Ending) {
        while let Some(open) = self.lane.watches.first() {
            self.send(open.id, Reply::End(ending));
        }
    }

    pub(crate) fn send(&mut self, id: RequestId, mut reply: Reply) {
        self.server.reword(&mut reply);
        match &reply {
            Reply::Page(page) => self.lane.last_token.clone_from(&page.next),
            Reply::End(_) => self.lane.forget(id),
            _ => {}
        }
        self.journal.record_reply(id, reply);
    }
}
