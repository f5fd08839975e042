//! The controller's watches. Events go out one at a time, the oldest first.

use std::collections::{BTreeMap, BTreeSet};

use super::ControllerRun;
use super::life::Life;
use crate::api::Answer;
use crate::cluster::{Call, ClusterEvent, ClusterWatch, Delivery, Manifest};
use crate::controller::Moment;
use crate::controller::trace::Happening;
use crate::{ChangeKind, Millis, Refusal, Request, RequestId, Status, Version};

/// On real time, any event may take up to this long.
const LATE: Millis = 100;

#[derive(Default)]
pub(super) struct Watches {
    open: Vec<Open>,
    /// By kind, the oldest version from which a watch can still resume.
    oldest: BTreeMap<String, Version>,
    /// The kinds whose watches have expired, and have not been opened again.
    lapsed: BTreeSet<String>,
}

struct Open {
    id: RequestId,
    watch: ClusterWatch,
    closes_at: Millis,
}

impl Open {
    fn label(&self) -> &str {
        &self.watch.call().kind.label
    }
}

impl Watches {
    pub(super) fn due(&self) -> Option<Millis> {
        self.open.iter().map(|open| open.closes_at).min()
    }

    pub(super) fn close_all(&mut self) {
        self.open.clear();
        self.lapsed.clear();
    }

    pub(super) fn cover(&self, kind: &str) -> bool {
        self.open.iter().any(|open| open.label() == kind)
    }

    /// Whether a cache is still stale from a gap, as it is while its watcher backs off.
    pub(super) fn have_lapsed(&self) -> bool {
        !self.lapsed.is_empty()
    }
}

impl ControllerRun {
    /// Tells it that the controller has dropped a request. A write is applied all the same.
    pub fn hang_up(&mut self, id: RequestId) {
        self.watches.open.retain(|open| open.id != id);
    }

    pub(super) fn open_watch(
        &mut self,
        id: RequestId,
        call: &Call,
        request: &Request,
        moment: Moment,
    ) {
        let (replica, oldest) =
            (self.replica_for(call, request), self.watches.oldest.get(&call.kind.label));
        let opened = match request.resumes_from() {
            Some(version) if oldest.is_some_and(|oldest| version < *oldest) => {
                Err(Refusal::InStream(Status::typical(410)))
            }
            _ => self.cluster.watch(call, request, replica),
        };
        if let Err(Refusal::Http(refusal)) = opened {
            return self.refuse(id, Some(call), moment, refusal);
        }
        self.note_call(Some(call), moment, None, None);
        if let Life::Up { has_watched, .. } = &mut self.life {
            *has_watched = true;
        }
        self.send(id, Delivery::Answer(Answer::open_watch().into()));
        match opened {
            Ok(watch) => {
                let closes_at = ClusterWatch::closing_time(request, self.now);
                self.watches.open.push(Open { id, watch, closes_at });
                if self.watches.lapsed.remove(&call.kind.label) {
                    self.end_leniency();
                }
            }
            Err(Refusal::InStream(error) | Refusal::Http(error)) => {
                self.end_watch(id, Some(ClusterEvent::Error(error)))
            }
        }
    }

    pub(super) fn send_an_event(&mut self) -> bool {
        let (cluster, disturbances) = (&self.cluster, &self.disturbances);
        let flowing = self
            .watches
            .open
            .iter_mut()
            .filter(|open| open.watch.is_opening() || !disturbances.hold(open.label()));
        let behind = flowing.map(|open| {
            (if open.watch.is_opening() { 0 } else { open.watch.progress(cluster) }, open)
        });
        let Some((_, open)) =
            behind.filter(|(sent, _)| *sent < cluster.version()).min_by_key(|(sent, _)| *sent)
        else {
            return self.close_a_watch();
        };
        let (id, kind, is_news) =
            (open.id, open.watch.call().kind.clone(), !open.watch.is_opening());
        let Some(event) = open.watch.next(cluster) else { return true };
        if let ClusterEvent::Change(change, object) = &event
            && let delay @ LATE.. = self.now - self.time_of(object.meta("resourceVersion"))
            && is_news
        {
            self.record(Happening::LateEvent(
                *change,
                self.trace.name_of_object(&kind, object),
                delay,
            ));
        }
        self.send(id, Delivery::Line(event.line()));
        true
    }

    /// Ends a gap: what the watches of this kind have missed is compacted away.
    pub(super) fn expire_watches(&mut self, kind: &str) {
        self.watches.oldest.insert(kind.into(), self.cluster.version());
        let expired: Vec<_> =
            self.watches.open.extract_if(.., |open| open.label() == kind).collect();
        self.watches.lapsed.extend(expired.iter().map(|open| open.label().into()));
        let mut unheard_deletes = Vec::new();
        for Open { id, mut watch, .. } in expired {
            while let Some(event) = watch.next(&self.cluster) {
                if let ClusterEvent::Change(ChangeKind::Deleted, object) = event {
                    unheard_deletes.push(self.trace.name_of_object(&watch.call().kind, &object));
                }
            }
            self.end_watch(id, Some(ClusterEvent::Error(Status::typical(410))));
        }
        self.life.note_setback();
        self.record(Happening::Expired(kind.into(), unheard_deletes));
    }

    fn close_a_watch(&mut self) -> bool {
        let Some(index) = self.watches.open.iter().position(|open| open.closes_at <= self.now)
        else {
            return false;
        };
        let open = self.watches.open.remove(index);
        let bookmark =
            open.watch.bookmark(&self.cluster).filter(|_| !self.disturbances.hold(open.label()));
        self.end_watch(open.id, bookmark);
        true
    }

    fn end_watch(&mut self, id: RequestId, last: Option<ClusterEvent>) {
        last.into_iter().for_each(|event| self.send(id, Delivery::Line(event.line())));
        self.send(id, Delivery::Close);
    }

    fn time_of(&self, version: &str) -> Millis {
        let age =
            self.cluster.version() - version.parse::<Version>().expect("the cluster wrote it");
        self.write_times[self.write_times.len() - 1 - age as usize]
    }
}
