//! Rebuilds the subject's cache from a trace, compares it with the truth, and explains differences.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;

use super::Served;
use crate::describe::listing;
use crate::object::same_version;
use crate::{ChangeKind, Key, Marker, NO_VERSION, Reply, Trace, Version, WatchEvent, What};

/// How many wrong objects are each given a diagnosis. Bounds the cost for a huge wrong cache.
const DIAGNOSED_MAX: usize = 16;

/// What went wrong with one object, and where.
#[derive(Clone, Copy)]
pub(super) struct Diagnosis {
    pub(super) cause: &'static str,
    pub(super) entry: usize,
}

impl Diagnosis {
    /// Whether the subject could read what it was sent, in its proper place, and so may have chosen to
    /// keep what it had.
    pub(super) fn could_be_deliberate(self) -> bool {
        !["undecodable-object-skipped", "delete-before-marker-dropped"].contains(&self.cause)
    }
}

/// Pairs each item with its diagnosis. Those past the limit share the last one that was made.
pub(super) fn diagnose_each<T>(
    items: impl Iterator<Item = T>,
    diagnose: impl Fn(&T) -> Diagnosis,
) -> impl Iterator<Item = (T, Diagnosis)> {
    items.enumerate().scan(None, move |last, (place, item)| {
        if place < DIAGNOSED_MAX {
            *last = Some(diagnose(&item));
        }
        Some((item, (*last)?))
    })
}

/// The subject's cache up to some entry.
#[derive(Default)]
pub(super) struct Cache<'a>(BTreeMap<&'a Key, Version>);

impl<'a> Cache<'a> {
    #[inline]
    pub(super) fn see(&mut self, what: &'a What) {
        if let What::Cache(changes) = what {
            if self.0.is_empty() {
                // A whole sync arrives sorted, and a map is built from that in linear time.
                self.0 =
                    changes.iter().filter_map(|(key, version)| Some((key, (*version)?))).collect();
                return;
            }
            for (key, version) in changes {
                match version {
                    Some(version) => self.0.insert(key, *version),
                    None => self.0.remove(key),
                };
            }
        }
    }

    pub(super) fn get(&self, key: &Key) -> Option<Version> {
        self.0.get(key).copied()
    }

    pub(super) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Whether it equals the configured collection at `version`.
    pub(super) fn equals(&self, trace: &Trace, version: Version) -> bool {
        let mut held = self.0.iter();
        trace.history.snapshot(&trace.scope, version).all(|object| {
            held.next()
                .is_some_and(|(key, at)| **key == object.key && same_version(*at, object.version))
        }) && held.next().is_none()
    }

    /// Whether it equals the collection as last loaded, or as of any write since.
    pub(super) fn is_whole(&self, trace: &Trace, served: &Served) -> bool {
        let loaded = served.load.map_or(served.written, |load| load.version);
        let later = trace.history.after(loaded).iter().map(|change| change.object.version);
        let mut later = later.take_while(|version| *version <= served.written);
        self.equals(trace, loaded) || later.any(|version| self.equals(trace, version))
    }

    /// Whether each object is as it was at `from`, or after one of its writes up to `to`.
    pub(super) fn is_between(&self, trace: &Trace, from: Version, to: Version) -> bool {
        let listed = trace.history.snapshot(&trace.scope, from).map(|object| &object.key);
        listed.chain(self.0.keys().copied()).all(|key| self.holds_between(trace, key, from, to))
    }

    fn holds_between(&self, trace: &Trace, key: &Key, from: Version, to: Version) -> bool {
        let fits = |version| {
            let stored = trace.history.get(key, version).filter(|o| trace.scope.contains(o));
            match (self.0.get(key), stored) {
                (Some(held), Some(stored)) => same_version(*held, stored.version),
                (held, stored) => held.is_none() && stored.is_none(),
            }
        };
        let later = trace.history.after(from).iter().map(|change| &change.object);
        let mut later = later.take_while(|object| object.version <= to);
        fits(from) || later.any(|object| object.key == *key && fits(object.version))
    }

    /// Each object that is not as it was at any of these versions, and why. Looks at the entries
    /// before `until`.
    pub(super) fn diagnose(
        &self,
        trace: &'a Trace,
        versions: RangeInclusive<Version>,
        until: usize,
    ) -> Vec<(&'a Key, Diagnosis)> {
        let (version, ahead) = versions.into_inner();
        let wrong = (trace.history.snapshot(&trace.scope, version))
            .filter(|object| {
                !self.0.get(&object.key).is_some_and(|at| same_version(*at, object.version))
            })
            .map(|object| (&object.key, Some(object.version)));
        let extra =
            self.0.keys().filter(|key| !held_at(trace, key, version)).map(|key| (*key, None));
        let is_amiss = |(key, _): &(&Key, _)| !self.holds_between(trace, key, version, ahead);
        let diagnose =
            |(key, wanted): &(&Key, _)| diagnose_object(trace, key, *wanted, version, until);
        let wrong = diagnose_each(wrong.filter(is_amiss), diagnose);
        let extra = diagnose_each(extra.filter(is_amiss), diagnose);
        wrong.chain(extra).map(|((key, _), diagnosis)| (key, diagnosis)).collect()
    }

    /// `(expected, actual)` for a cache that should equal the collection at `version`.
    pub(super) fn contrast(&self, trace: &Trace, version: Version) -> (String, String) {
        let truth = trace.history.snapshot(&trace.scope, version);
        (
            format!("cache {}", listing(truth.map(|object| (&object.key, object.version)))),
            format!("cache {}", self.describe()),
        )
    }

    pub(super) fn describe(&self) -> String {
        listing(self.0.iter().map(|(key, version)| (*key, *version)))
    }
}

/// Walks back to the last thing that the server said about `key`, up to `version`.
fn diagnose_object(
    trace: &Trace,
    key: &Key,
    wanted: Option<Version>,
    version: Version,
    until: usize,
) -> Diagnosis {
    let earlier = trace.happenings().rev().skip(trace.entries.len() - until);
    for (index, what) in earlier {
        let (id, reply) = match what {
            What::Reply(id, reply) => (*id, reply),
            What::Snapshot(_, loaded) if wanted.is_none() && !held_at(trace, key, *loaded) => {
                return Diagnosis { cause: "left-over-from-earlier-sync", entry: index };
            }
            What::Snapshot(..) => break,
            _ => continue,
        };
        let mut objects = reply.objects().iter();
        let Some(object) = objects.find(|object| object.key == *key && object.version <= version)
        else {
            continue;
        };
        let deleted =
            matches!(reply, Reply::Event(WatchEvent::Change { kind: ChangeKind::Deleted, .. }));
        let cause = match (deleted, wanted) {
            _ if object.undecodable => "undecodable-object-skipped",
            (true, None) if precedes_marker(trace, id, index) => "delete-before-marker-dropped",
            (true, None) => "delete-not-applied",
            (false, Some(wanted)) if same_version(object.version, wanted) => "object-not-applied",
            _ => break,
        };
        return Diagnosis { cause, entry: index };
    }
    Diagnosis { cause: "change-never-received", entry: until }
}

/// The first write after `shown`, up to `until`, that took the object out of the collection.
pub(super) fn written_removal(
    trace: &Trace,
    key: &Key,
    shown: Version,
    until: Version,
) -> Option<Version> {
    let changes = trace.history.after(shown).iter();
    let mut changes = changes.take_while(|change| change.object.version <= until);
    let gone = changes.find(|change| {
        change.object.key == *key && (change.deleted || !trace.scope.contains(&change.object))
    });
    gone.map(|change| change.object.version)
}

pub(super) fn held_at(trace: &Trace, key: &Key, version: Version) -> bool {
    trace.history.get(key, version).is_some_and(|object| trace.scope.contains(object))
}

/// An end marker with no version does not count, since a subject may be unable to read it.
fn precedes_marker(trace: &Trace, request: usize, entry: usize) -> bool {
    let is_marker = |what: &What| {
        matches!(what, What::Reply(id, Reply::Event(WatchEvent::Bookmark { marker: Marker::End, version }))
            if *id == request && *version != NO_VERSION)
    };
    trace.requests[request].is_streaming_list()
        && !trace.entries[..entry].iter().any(|entry| is_marker(&entry.what))
}
