//! Mistakes planted in the served model, to show that each server rule can fail.
//!
//! They alter requests on the way in and replies on the way out, so the model itself stays honest.

use std::collections::{HashMap, HashSet};

use watchcheck_model::{
    ChangeKind, Ending, FieldSelector, LabelSelector, Marker, Page, Reply, Request, RequestId,
    Server, Version, VersionMatch, VersionParam, WatchEvent, validate,
};

/// One way in which a `ModelServer` can be made to break the protocol.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ServerFault {
    /// Later pages show the latest state, under the latest version.
    PagesReadLatest,
    /// A page begins with the last object of the page before.
    PageRepeatsLast,
    /// A watch leaves out the deletion of an object.
    DropsDeletes,
    /// A watch from an old version begins at the latest one.
    WatchStartsNow,
    /// A watch sends each change twice.
    RepeatsEvents,
    /// Each change comes after a bookmark at its version.
    BookmarkRunsAhead,
    /// A watch sends nothing when an object leaves its selector.
    SilentSelectorExit,
    /// A watch ignores its label selector.
    WatchIgnoresSelector,
    /// An expired watch gets 200 and an empty body.
    SilentExpiry,
    /// The end marker is left out.
    NoMarker,
    /// The end marker lacks its annotation.
    BareMarker,
    /// The end marker waits for the next change or bookmark.
    LateMarker,
    /// The end marker is sent twice.
    RepeatedMarker,
    /// The end marker also goes to watches that allow no bookmarks.
    UnaskedMarker,
    /// A watch closes after its first change.
    ClosesAfterFirstEvent,
    /// Forbidden combinations of options are served.
    AcceptsForbiddenOptions,
    /// Lists and watches ignore their field selectors.
    IgnoresFields,
    /// Lists and watches ignore the namespace in their path.
    IgnoresNamespace,
    /// A list with no version misses the last write.
    StaleLists,
    /// A list that is to be no older than a version is just older.
    OlderLists,
    /// A list at an exact version shows the latest state, unless that version has expired.
    InexactLists,
    /// `DELETED` carries the version that the object last had.
    DeletesAtOldVersion,
    /// Each change is followed by a bookmark at the version before.
    BookmarkGoesBack,
    /// A watch's headers wait for its first event.
    LateHeaders,
}

/// Stands between the listener and the model.
pub(super) struct Saboteur {
    fault: ServerFault,
    /// By id, as the clients sent them.
    requests: Vec<Request>,
    held_markers: HashMap<RequestId, WatchEvent>,
    held_headers: HashSet<RequestId>,
}

impl Saboteur {
    pub(super) fn new(fault: ServerFault) -> Self {
        Self {
            fault,
            requests: Vec::new(),
            held_markers: HashMap::new(),
            held_headers: HashSet::new(),
        }
    }

    /// Must see every request, in the order of their ids.
    pub(super) fn alter_request(&mut self, request: &mut Request, server: Server) {
        self.requests.push(request.clone());
        match self.fault {
            ServerFault::PagesReadLatest => {
                if let Some(token) = &mut request.token {
                    token.version = server.version();
                }
            }
            ServerFault::WatchStartsNow => {
                if let Some(version) = request.resumes_from()
                    && server.watch(request, server.version()).is_ok()
                {
                    request.version = VersionParam::At(version.max(server.version()));
                }
            }
            ServerFault::WatchIgnoresSelector if request.watch => {
                request.scope.labels = LabelSelector::default();
            }
            ServerFault::UnaskedMarker => request.bookmarks = true,
            ServerFault::AcceptsForbiddenOptions if validate(request, true).is_err() => {
                (request.version_match, request.initial_events, request.token) = (None, None, None);
            }
            ServerFault::IgnoresFields => request.scope.fields = FieldSelector::default(),
            ServerFault::IgnoresNamespace => request.scope.namespace = None,
            _ if !request.watch && request.token.is_none() => self.shift_list(request, server),
            _ => {}
        }
    }

    /// Has a list that would be served read another version, if that one is still there.
    fn shift_list(&self, request: &mut Request, server: Server) {
        let is_exact = request.version_match == Some(VersionMatch::Exact);
        let version = match (self.fault, request.version) {
            (ServerFault::StaleLists, VersionParam::Unset) => server.version_behind(1),
            (ServerFault::OlderLists, VersionParam::At(asked)) if !is_exact => asked - 1,
            (ServerFault::InexactLists, VersionParam::At(_)) if is_exact => server.version(),
            _ => return,
        };
        let (version, version_match) = (VersionParam::At(version), Some(VersionMatch::Exact));
        let shifted = Request { version, version_match, ..request.clone() };
        if [&*request, &shifted].iter().all(|list| server.list(list, server.version()).is_ok()) {
            *request = shifted;
        }
    }

    pub(super) fn alter_replies<'a>(
        &mut self,
        replies: impl Iterator<Item = (RequestId, &'a Reply)>,
        server: Server,
    ) -> Vec<(RequestId, Reply)> {
        let mut altered = Vec::new();
        for (id, reply) in replies {
            altered.extend(self.held_headers.take(&id).map(|id| (id, Reply::Headers)));
            match reply.clone() {
                Reply::Headers if self.fault == ServerFault::LateHeaders => {
                    self.held_headers.insert(id);
                }
                Reply::Page(page) => altered.push((id, self.alter_page(id, page, server))),
                Reply::Event(event) => {
                    let closes = self.fault == ServerFault::ClosesAfterFirstEvent
                        && matches!(event, WatchEvent::Change { initial: false, .. });
                    let held = self.held_markers.remove(&id);
                    let events = held.into_iter().chain(self.alter_event(id, event, server));
                    altered.extend(events.map(|event| (id, Reply::Event(event))));
                    altered.extend(closes.then_some((id, Reply::End(Ending::Close))));
                }
                other => altered.push((id, other)),
            }
        }
        altered
    }

    fn alter_page(&self, id: RequestId, mut page: Page, server: Server) -> Reply {
        let last_key = self.requests[id].token.as_ref().and_then(|token| token.after.as_ref());
        if self.fault == ServerFault::PageRepeatsLast
            && let Some(last) = last_key.and_then(|key| server.history().get(key, page.version))
        {
            page.items.insert(0, last.clone());
        }
        Reply::Page(page)
    }

    fn alter_event(&mut self, id: RequestId, event: WatchEvent, server: Server) -> Vec<WatchEvent> {
        let allows_bookmarks = self.requests[id].bookmarks;
        let bookmark = |version| WatchEvent::Bookmark { version, marker: Marker::Absent };
        match &event {
            WatchEvent::Change { kind, object, initial: false } => {
                let leaves = *kind == ChangeKind::Deleted;
                match self.fault {
                    ServerFault::DropsDeletes if is_deletion(server, object.version) => vec![],
                    ServerFault::SilentSelectorExit
                        if leaves && !is_deletion(server, object.version) =>
                    {
                        vec![]
                    }
                    ServerFault::RepeatsEvents => vec![event.clone(), event],
                    ServerFault::BookmarkRunsAhead if allows_bookmarks => {
                        vec![bookmark(object.version), event]
                    }
                    ServerFault::BookmarkGoesBack if allows_bookmarks => {
                        vec![event.clone(), bookmark(object.version - 1)]
                    }
                    ServerFault::DeletesAtOldVersion if leaves => {
                        let last = server.history().get(&object.key, object.version - 1);
                        let object = last.unwrap_or(object).clone();
                        vec![WatchEvent::Change { kind: *kind, object, initial: false }]
                    }
                    _ => vec![event],
                }
            }
            WatchEvent::Bookmark { version, marker: Marker::End } => match self.fault {
                ServerFault::NoMarker => vec![],
                ServerFault::BareMarker => vec![bookmark(*version)],
                ServerFault::RepeatedMarker => vec![event.clone(), event],
                ServerFault::LateMarker => {
                    self.held_markers.insert(id, event);
                    vec![]
                }
                _ => vec![event],
            },
            WatchEvent::Bookmark { .. } if !allows_bookmarks => vec![],
            WatchEvent::Error(status)
                if status.code == 410 && self.fault == ServerFault::SilentExpiry =>
            {
                vec![]
            }
            _ => vec![event],
        }
    }
}

/// Whether the write at `version` removed its object, as opposed to changing it.
fn is_deletion(server: Server, version: Version) -> bool {
    server.history().after(version.saturating_sub(1)).first().is_some_and(|change| change.deleted)
}
