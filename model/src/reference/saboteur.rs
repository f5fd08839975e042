//! Makes a seeded fault. It sits between the reference client and the world, altering what that
//! hears or does, so that the client itself stays plain.

use std::collections::BTreeMap;

use super::{Act, SeededFault as Fault};
use crate::{
    ChangeKind, Event, Key, LabelSelector, Marker, Millis, Object, Observation, Page, Reply,
    Request, Seen, Status, Stop, Version, VersionMatch, VersionParam, WatchEvent,
};

/// The default limit of Go's `bufio.Scanner`, and of Python's `asyncio` streams.
const LINE_BYTES: u32 = 64 * 1024;
const SHORT_TIMEOUT: Millis = 10_000;

pub(super) struct Saboteur {
    fault: Fault,
    /// The last delete that the client passed on, and the last version that it watched from or stored.
    last_delete: Option<Seen>,
    last_version: Option<Version>,
    /// The latest state that the server has sent of each object, and the version that is cached.
    sent: BTreeMap<Key, Object>,
    cached: BTreeMap<Key, Version>,
    /// What has happened since the last request.
    had_event: bool,
    was_too_large: bool,
}

impl Saboteur {
    pub(super) fn new(fault: Fault) -> Self {
        let (sent, cached) = Default::default();
        Self {
            fault,
            last_delete: None,
            last_version: None,
            sent,
            cached,
            had_event: false,
            was_too_large: false,
        }
    }

    /// Alters a reply on its way in. False drops it.
    pub(super) fn admits(&mut self, reply: &mut Reply) -> bool {
        self.had_event |= !reply.objects().is_empty();
        self.was_too_large |= reply.status().is_some_and(Status::is_too_large);
        match reply {
            Reply::Page(page) => {
                page.next.take_if(|_| self.fault == Fault::FirstPageOnly);
                page.items.iter_mut().for_each(|object| _ = self.read(object));
                page.items.retain(|object| !self.takes_for_deleted(object));
            }
            Reply::Event(WatchEvent::Change { kind, object, .. }) => {
                let is_news = self.read(object);
                if self.takes_for_deleted(object) {
                    *kind = ChangeKind::Deleted;
                }
                return match kind {
                    ChangeKind::Added => true,
                    ChangeKind::Modified => is_news,
                    ChangeKind::Deleted => self.fault != Fault::DropsDeletes,
                };
            }
            Reply::Event(WatchEvent::Bookmark { marker, .. }) => match (self.fault, *marker) {
                (Fault::TrustsAnyMarker, Marker::False)
                | (Fault::TrustsAllButFalse, Marker::Empty) => {
                    *marker = Marker::End;
                }
                (Fault::IgnoresBookmarks, Marker::Absent) => return false,
                _ => {}
            },
            Reply::Event(WatchEvent::Error(status)) if status.code == 410 => match self.fault {
                Fault::IgnoresExpiry => status.code = 500,
                Fault::ReadsExpiryByReason if status.reason != "Expired" => status.code = 500,
                _ => {}
            },
            Reply::Failure(status, _) if self.fault == Fault::IgnoresRetryAfter => {
                status.retry_after = None
            }
            Reply::Failure(status, _) if self.fault == Fault::FollowsInconsistentToken => {
                if let Some(token) = status.token.take() {
                    *reply = Reply::Page(Page {
                        version: token.version,
                        items: Vec::new(),
                        next: Some(token),
                        remaining: None,
                        empty_continue: false,
                        null_items: false,
                    });
                }
            }
            Reply::End(_) if self.fault == Fault::AlwaysRelists => {
                *reply = Reply::Event(WatchEvent::Error(Status::typical(410)));
            }
            _ => {}
        }
        true
    }

    /// Alters what the client has decided to do.
    pub(super) fn distort(&mut self, acts: &mut Vec<Act>) {
        let asks = acts.iter().any(|act| matches!(act, Act::Ask(_)));
        for mut act in std::mem::take(acts) {
            match (self.fault, &mut act) {
                (_, Act::Observe(observation)) => {
                    let shown = self.distort_observation(observation.clone());
                    acts.extend(shown);
                    continue;
                }
                (_, Act::Ask(request)) => {
                    self.distort_request(request);
                    if self.fault == Fault::DoublesWatches && request.watch {
                        acts.push(Act::Ask(request.clone()));
                    }
                    (self.had_event, self.was_too_large) = (false, false);
                }
                (_, Act::Evict(seen)) => {
                    self.cached.remove(&seen.key);
                    self.last_delete = Some(seen.clone());
                }
                (_, Act::Store(seen)) => {
                    self.last_version = Some(seen.version);
                    self.store(seen);
                }
                (_, Act::ReplaceCache(objects)) => {
                    objects.iter_mut().for_each(|seen| self.store(seen))
                }
                (Fault::NoBackoff, Act::SetTimer(delay)) if !asks => *delay = 0,
                (Fault::TakesAnyEventForProgress, Act::SetTimer(delay))
                    if !asks && self.had_event =>
                {
                    *delay = 0
                }
                (Fault::FixedBackoff, Act::SetTimer(delay)) if !asks => *delay = 1000,
                (Fault::WaitsForever, Act::SetTimer(delay)) if asks => *delay = Millis::MAX,
                (Fault::ShortTimeout, Act::SetTimer(delay)) if asks => *delay = SHORT_TIMEOUT,
                _ => {}
            }
            acts.push(act);
        }
    }

    /// Takes in one state of an object. False if that seems to be nothing new.
    fn read(&mut self, object: &mut Object) -> bool {
        object.undecodable |=
            self.fault == Fault::ShortLines && object.details.filling > LINE_BYTES;
        let earlier = self.sent.insert(object.key.clone(), object.clone());
        let changed = |part: fn(&Object) -> u16| {
            earlier.as_ref().is_some_and(|old| part(old) != part(object))
        };
        match self.fault {
            Fault::IgnoresStatus => !changed(|object| object.details.statuses),
            Fault::IgnoresAnnotations => !changed(|object| object.details.annotations),
            _ => true,
        }
    }

    fn takes_for_deleted(&self, object: &Object) -> bool {
        self.fault == Fault::DropsTerminating && object.details.terminating
    }

    fn store(&mut self, seen: &mut Seen) {
        let newest = self.cached.entry(seen.key.clone()).or_default();
        *newest = seen.version.max(*newest);
        if self.fault == Fault::KeepsHighestVersion {
            seen.version = *newest;
        }
    }

    fn distort_observation(&self, observation: Observation) -> Vec<Act> {
        let (same, stop) =
            (Act::Observe(observation.clone()), |stop| Act::Observe(Observation::Stopped(stop)));
        match (self.fault, observation) {
            (Fault::OmitsSyncStart, Observation::Event(Event::SyncStart))
            | (Fault::SwallowsErrors, Observation::Error { .. }) => Vec::new(),
            (Fault::ReadyAtOnce, Observation::Event(Event::SyncStart)) => {
                vec![Act::Observe(Observation::Ready), same]
            }
            (Fault::ClearsCacheOnResync, Observation::Event(Event::SyncStart)) => {
                vec![same, Act::ReplaceCache(Vec::new())]
            }
            (Fault::RepeatsDeletes, Observation::Event(Event::SyncStart)) => {
                let again =
                    self.last_delete.clone().map(|seen| Observation::Event(Event::Delete(seen)));
                again.map(Act::Observe).into_iter().chain([same]).collect()
            }
            (Fault::LosesStatus, Observation::Error { message, .. }) => {
                vec![Act::Observe(Observation::Error { status: None, message })]
            }
            (Fault::GivesUp, Observation::Error { .. }) => vec![stop(Stop::Finished)],
            (Fault::Panics, Observation::Error { message, .. }) => {
                vec![stop(Stop::Panicked { place: "seeded".into(), message })]
            }
            _ => vec![same],
        }
    }

    fn distort_request(&mut self, request: &mut Request) {
        self.last_version = request.resumes_from().or(self.last_version);
        let loads = request.is_first_page() || request.is_streaming_list();
        let deleted_at = self.last_delete.as_ref().map(|seen| seen.version);
        request.version = match (self.fault, request.version, self.last_version) {
            (Fault::ReadsStale, ..) if loads => VersionParam::Any,
            (Fault::FallsBackToAnyVersion, ..) if loads && self.was_too_large => VersionParam::Any,
            (Fault::KeepsTooLargeVersion, VersionParam::Unset, Some(version)) if loads => {
                request.version_match = Some(VersionMatch::NotOlderThan);
                VersionParam::At(version)
            }
            (Fault::ResumesAhead, VersionParam::At(version), _) => VersionParam::At(version + 1),
            (Fault::ResumesBehind, VersionParam::At(version @ 2..), _) => {
                VersionParam::At(version - 1)
            }
            (Fault::DeleteKeepsVersion, VersionParam::At(version), _)
                if deleted_at == Some(version) =>
            {
                VersionParam::At(version - 1)
            }
            (_, version, _) => version,
        };
        if self.fault == Fault::WatchesUnselected && request.watch {
            request.scope.labels = LabelSelector::default();
        }
    }
}
