//! The reference client. It reads only what the wire would show it.

use std::collections::BTreeMap;

use super::Act;
use super::backoff::Backoff;
use crate::{
    ChangeKind, ClientConfig, Consistency, Ending, Event, Key, Marker, Millis, NO_VERSION, Object,
    Observation, Page, Reply, Request, Scope, Seen, Status, Strategy, Token, Version, VersionMatch,
    VersionParam, WatchEvent,
};

const WATCH_TIMEOUT_SECONDS: u32 = 300;
/// How long past its timeout a watch may stay open, and how long a list may take.
const GRACE: Millis = 30_000;
/// A watch that lasted this long ends the backoff.
const HEALTHY: Millis = 10_000;

enum Phase {
    /// Waiting for the timer before the next attempt.
    Resting,
    Listing,
    /// In a streaming list, before its end marker.
    Streaming,
    Watching,
}

pub(super) struct Client<'a> {
    config: &'a ClientConfig,
    scope: Scope,
    streaming: bool,
    phase: Phase,
    /// Where a watch can resume. `None` calls for a sync.
    position: Option<Version>,
    /// The sync under way, which readers do not see.
    building: BTreeMap<Key, Version>,
    ready: bool,
    asked_at: Millis,
    backoff: Backoff,
    acts: Vec<Act>,
}

impl<'a> Client<'a> {
    pub(super) fn new(config: &'a ClientConfig, strategy: Strategy) -> Self {
        Self {
            config,
            scope: config.scope(),
            streaming: strategy == Strategy::StreamingList,
            phase: Phase::Resting,
            position: None,
            building: BTreeMap::new(),
            ready: false,
            asked_at: 0,
            backoff: Backoff::new(config.jitter_seed),
            acts: Vec::new(),
        }
    }

    /// What it has decided to do. The caller drains this.
    pub(super) fn acts(&mut self) -> &mut Vec<Act> {
        &mut self.acts
    }

    /// The timer has fired.
    pub(super) fn wake(&mut self, now: Millis) {
        match self.phase {
            Phase::Resting => self.connect(now),
            _ => self.fail(None, "the server went silent"),
        }
    }

    pub(super) fn take(&mut self, now: Millis, reply: &Reply) {
        if matches!(self.phase, Phase::Watching) && now - self.asked_at >= HEALTHY {
            self.backoff.reset();
        }
        if reply.objects().iter().any(|object| object.undecodable || object.version == NO_VERSION) {
            // Skipping it would leave the cache wrong, and resuming would only meet it again.
            return self.lose_position("an object cannot be read");
        }
        match reply {
            Reply::Headers | Reply::Silence | Reply::GoAway | Reply::Fragment(..) => {}
            Reply::Refused => self.fail(None, "connection refused"),
            Reply::Failure(status, _) | Reply::Event(WatchEvent::Error(status)) => {
                self.refused(status)
            }
            Reply::Page(page) => self.take_page(now, page),
            Reply::Event(WatchEvent::Change { kind, object, .. }) => {
                self.take_change(*kind, object)
            }
            Reply::Event(WatchEvent::Bookmark { version, marker }) => {
                self.take_bookmark(*version, *marker);
            }
            Reply::End(ending) => match self.phase {
                Phase::Watching if now - self.asked_at >= HEALTHY => self.connect(now),
                Phase::Watching if *ending == Ending::Close => self.rest(),
                _ => self.fail(None, "the response ended early"),
            },
        }
    }

    fn connect(&mut self, now: Millis) {
        if let Some(version) = self.position {
            self.phase = Phase::Watching;
            return self.watch(now, VersionParam::At(version));
        }
        self.building.clear();
        self.emit(Event::SyncStart);
        let version = match self.config.consistency {
            Consistency::MostRecent => VersionParam::Unset,
            Consistency::Any => VersionParam::Any,
        };
        if self.streaming {
            self.phase = Phase::Streaming;
            self.watch(now, version);
        } else {
            self.phase = Phase::Listing;
            self.list(now, version, None);
        }
    }

    fn list(&mut self, now: Millis, version: VersionParam, token: Option<Token>) {
        let limit = self.config.page_size.map(u64::from);
        self.ask(now, Request { version, limit, token, ..Request::default() });
    }

    fn watch(&mut self, now: Millis, version: VersionParam) {
        let whole_state = matches!(self.phase, Phase::Streaming);
        let request = Request {
            watch: true,
            version,
            version_match: whole_state.then_some(VersionMatch::NotOlderThan),
            initial_events: whole_state.then_some(true),
            bookmarks: whole_state || self.config.bookmarks,
            timeout: Some(self.config.timeout.unwrap_or(WATCH_TIMEOUT_SECONDS).into()),
            ..Request::default()
        };
        self.ask(now, request);
    }

    fn ask(&mut self, now: Millis, request: Request) {
        self.asked_at = now;
        self.acts.push(Act::SetTimer(request.timeout.unwrap_or(0) * 1000 + GRACE));
        self.acts.push(Act::Ask(Request { scope: self.scope.clone(), ..request }));
    }

    fn take_page(&mut self, now: Millis, page: &Page) {
        for object in &page.items {
            self.take_change(ChangeKind::Added, object);
        }
        match &page.next {
            Some(token) => self.list(now, VersionParam::Unset, Some(token.clone())),
            None if page.version == NO_VERSION => self.lose_position("the list has no version"),
            None => {
                self.finish_sync(page.version);
                self.connect(now);
            }
        }
    }

    fn take_change(&mut self, kind: ChangeKind, object: &Object) {
        let seen = Seen::from(object);
        match (&self.phase, kind) {
            (Phase::Watching, ChangeKind::Deleted) => {
                self.position = Some(seen.version);
                self.emit(Event::Delete(seen.clone()));
                self.acts.push(Act::Evict(seen));
            }
            (Phase::Watching, _) => {
                self.position = Some(seen.version);
                self.emit(Event::Apply(seen.clone()));
                self.acts.push(Act::Store(seen));
            }
            (_, ChangeKind::Deleted) => drop(self.building.remove(&seen.key)),
            _ => drop(self.building.insert(seen.key, seen.version)),
        }
    }

    fn take_bookmark(&mut self, version: Version, marker: Marker) {
        match (&self.phase, marker) {
            _ if version == NO_VERSION => self.lose_position("a bookmark has no version"),
            (Phase::Watching, _) => self.position = Some(version),
            (_, Marker::End) => {
                self.finish_sync(version);
                self.phase = Phase::Watching;
            }
            _ => {}
        }
    }

    /// The objects are passed on only now, since a streaming list may still take some back.
    fn finish_sync(&mut self, version: Version) {
        self.position = Some(version);
        let objects = std::mem::take(&mut self.building).into_iter();
        let objects: Vec<_> = objects.map(|(key, version)| Seen { key, version }).collect();
        for seen in &objects {
            self.emit(Event::SyncObject(seen.clone()));
        }
        self.emit(Event::SyncEnd);
        self.acts.push(Act::ReplaceCache(objects));
        if !std::mem::replace(&mut self.ready, true) {
            self.acts.push(Act::Observe(Observation::Ready));
        }
    }

    fn refused(&mut self, status: &Status) {
        match status.code {
            410 => self.position = None,
            _ if status.rules_out_streaming() => self.streaming = false,
            _ => {}
        }
        self.backoff.last_at_least(Millis::from(status.retry_after.unwrap_or(0)) * 1000);
        self.fail(Some(status.code), &status.message);
    }

    fn lose_position(&mut self, message: &str) {
        self.position = None;
        self.fail(None, message);
    }

    fn fail(&mut self, status: Option<u16>, message: &str) {
        self.acts.push(Act::Observe(Observation::Error { status, message: message.into() }));
        self.rest();
    }

    fn rest(&mut self) {
        self.phase = Phase::Resting;
        self.acts.push(Act::HangUp);
        self.acts.push(Act::SetTimer(self.backoff.next()));
    }

    fn emit(&mut self, event: Event) {
        self.acts.push(Act::Observe(Observation::Event(event)));
    }
}
