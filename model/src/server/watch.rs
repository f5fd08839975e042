//! Where a watch starts, and what it sends next.

use std::vec;

use super::{Server, Status, validate};
use crate::{ChangeKind, Marker, Object, Quirk, Request, Scope, Version, VersionParam, WatchEvent};

/// How a watch is turned down.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Refusal {
    /// As the response's HTTP status.
    Http(Box<Status>),
    /// As 200 OK, one `ERROR` event and a close.
    InStream(Box<Status>),
}

/// An open watch: a cursor over the server's history.
#[derive(Clone, Debug)]
pub struct Watch {
    scope: Scope,
    snapshot: Option<Version>,
    initial: vec::IntoIter<Object>,
    marker_due: bool,
    bookmarks: bool,
    position: Version,
}

impl Server<'_> {
    /// Whether it takes this watch for a streaming list with an end marker. A client need not have
    /// asked for that in so many words.
    pub(crate) fn owes_marker(self, request: &Request) -> bool {
        opens_with_state(request) && request.bookmarks && !self.has(Quirk::NoStreamingLists)
    }

    /// Opens a watch on a replica whose cache has reached `replica`.
    pub fn watch(self, request: &Request, replica: Version) -> Result<Watch, Refusal> {
        let streaming_lists = !self.has(Quirk::NoStreamingLists);
        validate(request, streaming_lists).map_err(Refusal::Http)?;
        let held = if self.reads_replica(request) { replica } else { self.version() };
        let (whole_state, cached) = (opens_with_state(request), !self.has(Quirk::NoWatchCache));
        let marker_due = self.owes_marker(request);
        if marker_due && cached && self.has(Quirk::FailingStreamingLists) {
            return Err(Refusal::InStream(Status::no_progress_requests()));
        }
        let position = match request.version {
            _ if replica < held && self.awaits_replica(request) => {
                return Err(Refusal::InStream(Status::version_too_large(held, replica, Some(1))));
            }
            VersionParam::At(asked) if whole_state && asked > held => {
                return Err(Refusal::InStream(Status::version_too_large(asked, held, Some(1))));
            }
            VersionParam::At(asked) if !whole_state && asked < self.store.compacted() => {
                let status = Status::watch_expired(asked, self.store.compacted(), cached);
                let as_http = self.has(Quirk::GoneAsStatus);
                return Err(if as_http {
                    Refusal::Http(status)
                } else {
                    Refusal::InStream(status)
                });
            }
            VersionParam::At(asked) if !whole_state => asked,
            _ => held,
        };
        let initial = match whole_state {
            true => self.history().snapshot(&request.scope, position).cloned().collect(),
            false => Vec::new(),
        };
        Ok(Watch {
            scope: request.scope.clone(),
            snapshot: whole_state.then_some(position),
            initial: initial.into_iter(),
            marker_due,
            bookmarks: request.bookmarks,
            position,
        })
    }

    /// Whether the request needs the latest state, and can have it only from the replica's cache. A
    /// list would be passed on to etcd.
    pub(crate) fn awaits_replica(self, request: &Request) -> bool {
        request.watch
            && request.version == VersionParam::Unset
            && opens_with_state(request)
            && !self.has(Quirk::NoWatchCache)
            && !self.has(Quirk::NoStreamingLists)
    }
}

/// A watch that names no real version starts with the whole state unless it opts out.
fn opens_with_state(request: &Request) -> bool {
    request.initial_events.unwrap_or(!matches!(request.version, VersionParam::At(_)))
}

impl Watch {
    /// The version of the state that the watch opens with, if it opens with one.
    pub fn snapshot(&self) -> Option<Version> {
        self.snapshot
    }

    /// Whether the end marker is still to come.
    pub fn marker_due(&self) -> bool {
        self.marker_due
    }

    /// Whether some of the opening state, or its end marker, is still to come.
    pub fn is_opening(&self) -> bool {
        self.marker_due || self.initial.len() > 0
    }

    /// Drops the end marker, as a broken server does.
    pub fn withhold_marker(&mut self) {
        self.marker_due = false;
    }

    /// The next event, unless the watch has caught up.
    pub fn next(&mut self, server: Server) -> Option<WatchEvent> {
        if let Some(object) = self.initial.next() {
            return Some(WatchEvent::Change { kind: ChangeKind::Added, object, initial: true });
        }
        if (!self.marker_due || server.has(Quirk::LateMarker))
            && let Some(event) = self.next_change(server)
        {
            return Some(event);
        }
        std::mem::take(&mut self.marker_due)
            .then_some(WatchEvent::Bookmark { version: self.position, marker: Marker::End })
    }

    /// An ordinary bookmark, if the client allows them and one would be true now.
    pub fn bookmark(&self, server: Server) -> Option<WatchEvent> {
        let opening = self.initial.len() > 0 || (self.marker_due && !server.has(Quirk::LateMarker));
        (self.bookmarks && !opening && !self.is_ahead_of(server)).then(|| WatchEvent::Bookmark {
            version: self.progress(server),
            marker: Marker::Absent,
        })
    }

    /// Whether it began from a version that the store has yet to reach. It hears nothing until then.
    pub(crate) fn is_ahead_of(&self, server: Server) -> bool {
        self.position > server.version()
    }

    /// The newest version up to which every change has been sent.
    pub fn progress(&self, server: Server) -> Version {
        let history = server.history();
        let mut unsent = history.after(self.position).iter();
        match unsent.find(|change| history.seen_by(&self.scope, change).is_some()) {
            Some(change) => change.object.version - 1,
            None => self.position.max(server.version()),
        }
    }

    fn next_change(&mut self, server: Server) -> Option<WatchEvent> {
        let history = server.history();
        history.after(self.position).iter().find_map(|change| {
            self.position = change.object.version;
            let (kind, object) = history.seen_by(&self.scope, change)?;
            let object = Object { version: self.position, ..object.clone() };
            Some(WatchEvent::Change { kind, object, initial: self.marker_due })
        })
    }
}
