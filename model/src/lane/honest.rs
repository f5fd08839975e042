//! What the server sends when no step interferes. Its quirks still apply.

use super::{OpenWatch, Serving};
use crate::{
    BodyFormat, Breach, Ending, Page, Quirk, Refusal, Reply, RequestId, Status, Version,
    WatchEvent, What,
};

/// A real server ends a watch that names no timeout after 30 to 60 minutes.
const DEFAULT_TIMEOUT_SECONDS: u64 = 1800;

impl Serving<'_> {
    /// Answers the request that has waited longest. False if there is none.
    pub(crate) fn answer_next(&mut self) -> bool {
        let Some(id) = self.lane.pending.pop_front() else { return false };
        self.answer(id, self.server.version());
        true
    }

    /// Sends all that one watch is owed, or ends one whose time is up. False if nothing is due.
    pub(crate) fn serve_watches(&mut self) -> bool {
        (0..self.lane.watches.len()).any(|index| self.serve_watch(index))
    }

    /// Sends a bookmark on each watch that can have one.
    pub(crate) fn send_bookmarks(&mut self) {
        (0..self.lane.watches.len()).for_each(|index| self.send_bookmark(index));
    }

    /// Answers a request from a replica that has reached `replica`.
    pub(super) fn answer(&mut self, id: RequestId, replica: Version) {
        if self.lane.has_expired(self.journal.request(id)) {
            self.send(id, Reply::Failure(Status::typical(401), BodyFormat::Json));
        } else if self.journal.request(id).watch {
            self.open_watch(id, replica);
        } else {
            let page = self.list(id, replica);
            self.send_page(id, page, |_| {});
        }
    }

    pub(super) fn list(&mut self, id: RequestId, replica: Version) -> Result<Page, Box<Status>> {
        self.server.list_with(self.journal.request(id), replica, &mut self.lane.counter)
    }

    /// Sends a page as `alter` leaves it, or the error in its place.
    pub(super) fn send_page(
        &mut self,
        id: RequestId,
        page: Result<Page, Box<Status>>,
        alter: impl FnOnce(&mut Page),
    ) {
        match page {
            Ok(mut page) => {
                if self.journal.request(id).is_first_page() {
                    self.journal.record(What::Snapshot(id, page.version));
                }
                alter(&mut page);
                self.send(id, Reply::Page(page));
            }
            Err(status) => self.send(id, Reply::Failure(status, BodyFormat::Json)),
        }
    }

    pub(super) fn end_with_error(&mut self, id: RequestId, status: Box<Status>) {
        self.send(id, Reply::Event(WatchEvent::Error(status)));
        self.send(id, Reply::End(Ending::Close));
    }

    fn open_watch(&mut self, id: RequestId, replica: Version) {
        match self.server.watch(self.journal.request(id), replica) {
            Ok(mut watch) => {
                if let Some(version) = watch.snapshot() {
                    self.journal.record(What::Snapshot(id, version));
                }
                if watch.marker_due() && self.server.has(Quirk::NoMarker) {
                    watch.withhold_marker();
                    self.journal.record(What::Breach(id, Breach::MissingMarker));
                }
                let seconds = self.journal.request(id).timeout.unwrap_or(DEFAULT_TIMEOUT_SECONDS);
                let deadline = self.journal.now().saturating_add(seconds.saturating_mul(1000));
                self.lane.watches.push(OpenWatch { id, watch, deadline });
                self.send(id, Reply::Headers);
            }
            Err(Refusal::Http(status) | Refusal::InStream(status))
                if status.code == 410 && self.server.has(Quirk::SilentExpiry) =>
            {
                self.journal.record(What::Breach(id, Breach::SilentExpiry));
                self.send(id, Reply::Headers);
                self.send(id, Reply::End(Ending::Close));
            }
            Err(Refusal::Http(status)) => self.send(id, Reply::Failure(status, BodyFormat::Json)),
            Err(Refusal::InStream(status)) => {
                self.send(id, Reply::Headers);
                self.end_with_error(id, status);
            }
        }
    }

    /// Returns whether it sent anything.
    fn serve_watch(&mut self, index: usize) -> bool {
        let OpenWatch { id, deadline, .. } = self.lane.watches[index];
        let mut has_sent = false;
        while let Some(event) = self.lane.watches[index].watch.next(self.server) {
            self.send(id, Reply::Event(event));
            has_sent = true;
        }
        if has_sent || self.journal.now() < deadline {
            return has_sent;
        }
        // A last bookmark lets the client resume close behind.
        self.send_bookmark(index);
        self.send(id, Reply::End(Ending::Close));
        true
    }

    /// Only the watch cache sends bookmarks unprompted.
    fn send_bookmark(&mut self, index: usize) {
        let OpenWatch { id, watch, .. } = &self.lane.watches[index];
        if !self.server.has(Quirk::NoWatchCache)
            && let Some(bookmark) = watch.bookmark(self.server)
        {
            self.send(*id, Reply::Event(bookmark));
        }
    }
}
