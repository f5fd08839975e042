//! The record of a run while it is made.

use crate::{Entry, History, LostWrite, Millis, Reply, Request, RequestId, Version, What};

/// The requests and entries so far, and the time.
#[derive(Clone, Debug)]
pub(crate) struct Journal {
    now: Millis,
    requests: Vec<Request>,
    entries: Vec<Entry>,
    /// Where the entries of the server's latest move begin.
    move_began: usize,
    writes: usize,
    has_watch: bool,
    sent: Sent,
}

/// How much the server has sent.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Sent {
    /// Replies, and the objects in them.
    pub(crate) items: usize,
    /// Pages and events, which are what can bring news.
    pub(crate) news: usize,
}

impl Journal {
    pub(crate) fn new() -> Self {
        Self {
            now: 0,
            requests: Vec::with_capacity(8),
            entries: Vec::with_capacity(128),
            move_began: 0,
            writes: 0,
            has_watch: false,
            sent: Sent::default(),
        }
    }

    pub(crate) fn now(&self) -> Millis {
        self.now
    }

    /// Time never goes back.
    pub(crate) fn advance_to(&mut self, now: Millis) {
        self.now = self.now.max(now);
    }

    pub(crate) fn requests(&self) -> &[Request] {
        &self.requests
    }

    pub(crate) fn request(&self, id: RequestId) -> &Request {
        &self.requests[id]
    }

    /// Whether any request was a watch.
    pub(crate) fn has_watch(&self) -> bool {
        self.has_watch
    }

    pub(crate) fn entries(&self) -> &[Entry] {
        &self.entries
    }

    pub(crate) fn sent(&self) -> Sent {
        self.sent
    }

    pub(crate) fn record(&mut self, what: What) {
        self.entries.push(Entry { at: self.now, what });
    }

    pub(crate) fn record_request(&mut self, request: Request) -> RequestId {
        let id = self.requests.len();
        self.has_watch |= request.watch;
        self.requests.push(request);
        self.record(What::Ask(id));
        id
    }

    pub(crate) fn record_reply(&mut self, id: RequestId, reply: Reply) {
        self.sent.items += 1 + reply.objects().len();
        self.sent.news += usize::from(matches!(reply, Reply::Page(_) | Reply::Event(_)));
        self.record(What::Reply(id, reply));
    }

    /// Records each write in `history` that has no entry yet.
    pub(crate) fn record_writes(&mut self, history: &History) {
        for index in self.writes..history.changes().len() {
            self.record(What::Write(index));
        }
        self.writes = history.changes().len();
    }

    /// Records a restore to `version` that is about to be made, and keeps the writes that it undoes.
    pub(crate) fn record_restore(&mut self, history: &History, version: Version) {
        self.writes -= history.after(version).len();
        for Entry { what, .. } in &mut self.entries {
            if let What::Write(index) = *what
                && index >= self.writes
            {
                let change = &history.changes()[index];
                let (before, change) = (history.before(change).cloned(), change.detached());
                *what = What::LostWrite(Box::new(LostWrite { before, change }));
            }
        }
        self.record(What::Restore(version));
    }

    /// From here on, replies belong to the server's next move.
    pub(crate) fn begin_move(&mut self) {
        self.move_began = self.entries.len();
    }

    /// The replies of the server's latest move, in order.
    pub(crate) fn outgoing(&self) -> impl Iterator<Item = (RequestId, &Reply)> {
        self.entries[self.move_began..].iter().filter_map(|entry| match &entry.what {
            What::Reply(id, reply) => Some((*id, reply)),
            _ => None,
        })
    }

    /// Gives the entries away, for a run that never ends.
    pub(crate) fn take_entries(&mut self) -> Vec<Entry> {
        self.move_began = 0;
        std::mem::take(&mut self.entries)
    }

    pub(crate) fn into_parts(self) -> (Vec<Request>, Vec<Entry>) {
        (self.requests, self.entries)
    }
}
