//! Honest service: what the server sends when no fault applies.

use super::{OpenWatch, Run};
use crate::{
    BodyFormat, Breach, Ending, Millis, Page, Quirk, Refusal, Reply, RequestId, Status, Version,
    WatchEvent, What,
};

/// A real server ends a watch that names no timeout after 30 to 60 minutes.
const DEFAULT_TIMEOUT_SECONDS: u64 = 1800;

impl Run {
    /// Answers a request from a replica that has reached `replica`.
    pub(super) fn answer(&mut self, id: RequestId, replica: Version) {
        if self.requests[id].watch {
            self.open_watch(id, replica);
        } else {
            let page = self.server.list(&self.requests[id], replica);
            self.send_page(id, page, |_| {});
        }
    }

    /// Sends a page, after `alter` has had its way with it, or the error in its place.
    pub(super) fn send_page(
        &mut self,
        id: RequestId,
        page: Result<Page, Box<Status>>,
        alter: impl FnOnce(&mut Page),
    ) {
        match page {
            Ok(mut page) => {
                if self.requests[id].is_first_page() {
                    self.record(What::Snapshot(id, page.version));
                }
                alter(&mut page);
                self.send(id, Reply::Page(page));
            }
            Err(status) => self.send(id, Reply::Failure(status, BodyFormat::Json)),
        }
    }

    fn open_watch(&mut self, id: RequestId, replica: Version) {
        match self.server.watch(&self.requests[id], replica) {
            Ok(mut watch) => {
                if let Some(version) = watch.snapshot() {
                    self.record(What::Snapshot(id, version));
                }
                if watch.marker_due() && self.server.has(Quirk::NoMarker) {
                    watch.withhold_marker();
                    self.record(What::Breach(id, Breach::MissingMarker));
                }
                let seconds = self.requests[id].timeout.unwrap_or(DEFAULT_TIMEOUT_SECONDS);
                let deadline = self.now.saturating_add(seconds.saturating_mul(1000));
                self.watches.push(OpenWatch { id, watch, deadline });
                self.send(id, Reply::Headers);
            }
            Err(Refusal::Http(status) | Refusal::InStream(status))
                if status.code == 410 && self.server.has(Quirk::SilentExpiry) =>
            {
                self.record(What::Breach(id, Breach::SilentExpiry));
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

    pub(super) fn end_with_error(&mut self, id: RequestId, status: Box<Status>) {
        self.send(id, Reply::Event(WatchEvent::Error(status)));
        self.send(id, Reply::End(Ending::Close));
    }

    /// Sends all that one watch is owed, or ends one whose time is up. False if nothing is due.
    pub(super) fn serve_watches(&mut self) -> bool {
        for index in 0..self.watches.len() {
            let id = self.watches[index].id;
            let mut sent = false;
            while let Some(event) = self.watches[index].watch.next(&self.server) {
                self.send(id, Reply::Event(event));
                sent = true;
            }
            if !sent && self.now >= self.watches[index].deadline {
                // The watch cache sends a last bookmark, so that the client resumes close behind.
                let bookmark = self.watches[index].watch.bookmark(&self.server);
                if let Some(bookmark) = bookmark.filter(|_| !self.server.has(Quirk::NoWatchCache)) {
                    self.send(id, Reply::Event(bookmark));
                }
                self.send(id, Reply::End(Ending::Close));
                sent = true;
            }
            if sent {
                return true;
            }
        }
        false
    }

    /// `limit`, or the earlier time at which a watch times out.
    pub(super) fn next_deadline(&self, limit: Millis) -> Millis {
        self.watches.iter().map(|open| open.deadline).fold(limit, Millis::min)
    }
}
