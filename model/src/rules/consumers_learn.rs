//! `consumers-learn`

use std::collections::BTreeMap;

use super::cache::{Diagnosis, diagnose_each, held_at};
use super::chances::{first_object, settled};
use super::converges::cannot_stream;
use super::{ClientRule, Harm, Level, Needs, Rule, Served, Span, Topic, Verdicts};
use crate::describe::named;
use crate::object::same_version;
use crate::{
    ChangeKind, Key, Millis, Object, Observation, Promise, Reply, RequestId, Shown, Trace, Version,
    WatchEvent, What,
};

pub(super) static RULE: ClientRule = ClientRule {
    rule: Rule {
        name: "consumers-learn",
        level: Level::Must,
        guarantee: "Each derived consumer learns every object's final state, absence included.",
        source: "https://github.com/kube-rs/kube/issues/1576",
    },
    causes: &[
        "object-missed",
        "last-change-missed",
        "recreation-missed",
        "change-found-by-resync-missed",
        "older-object-heard-last",
        "change-never-received",
        "delete-missed",
        "delete-missed-while-paused",
        "delete-found-by-resync-missed",
        "absence-missed",
        "unchanged-object-passed",
        "ran-before-ready",
        NEVER_WOKEN,
    ],
    topic: Topic::EndState,
    outlasts: Harm::Confusing,
    span: Span::UntilRestore,
    needs: Needs::InProcess(|subject| !subject.consumers.is_empty()),
    chance,
    check,
};

pub(super) const NEVER_WOKEN: &str = "waiter-never-woken";

/// A filter may forget an object after this long, so that its memory stays bounded.
const FILTER_MEMORY: Millis = 3_600_000;

/// A run settles in which there was an object to learn of.
fn chance(trace: &Trace) -> Option<usize> {
    first_object(trace).and(settled(trace))
}

fn check(trace: &Trace, out: &mut Verdicts) {
    for (index, info) in trace.subject.consumers.iter().enumerate() {
        out.consumer = Some(index);
        let (name, promise) = (info.name.as_str(), info.promise);
        let mut consumer = Consumer { trace, index, name, promise, heard: BTreeMap::new() };
        let woken = consumer.listen(out);
        let Some(end) = settled(trace) else { continue };
        if cannot_stream(trace) {
            continue;
        }
        if promise != Promise::Readiness {
            consumer.check_objects(end, out);
            consumer.check_absences(end, out);
        } else if !woken {
            let ready = What::Observed(Observation::Ready);
            let entry = trace.entries.iter().position(|entry| entry.what == ready);
            out.report(NEVER_WOKEN, entry.unwrap_or(end), || {
                (format!("{name} wakes once the cache is ready"), "it is still waiting".into())
            });
        }
    }
}

struct Consumer<'a> {
    trace: &'a Trace,
    index: usize,
    name: &'a str,
    promise: Promise,
    /// The last word about each object, and its entry.
    heard: BTreeMap<&'a Key, (Option<Version>, usize)>,
}

impl<'a> Consumer<'a> {
    /// Takes in what the consumer heard, and judges when it did. Says whether it was woken.
    fn listen(&mut self, out: &mut Verdicts) -> bool {
        let (trace, name) = (self.trace, self.name);
        let (mut ready, mut woken) = (!trace.subject.shows(Shown::Readiness), false);
        for (entry, what) in trace.happenings() {
            let What::Observed(observation) = what else { continue };
            let early = match observation {
                Observation::Woke(consumer) if *consumer == self.index => {
                    woken = true;
                    !ready
                }
                Observation::Learned { consumer, key, version } if *consumer == self.index => {
                    self.hear(key, *version, entry, out);
                    !ready && self.promise == Promise::Reconciles
                }
                _ => {
                    ready |= *observation == Observation::Ready;
                    false
                }
            };
            if early {
                out.report("ran-before-ready", entry, || {
                    (format!("{name} waits until the cache is ready"), "it ran before".into())
                });
            }
        }
        woken
    }

    fn hear(&mut self, key: &'a Key, version: Option<Version>, entry: usize, out: &mut Verdicts) {
        let earlier = self.heard.insert(key, (version, entry));
        let (Promise::Generations, Some((Some(before), then))) = (self.promise, earlier) else {
            return;
        };
        let recent = self.trace.entries[entry].at - self.trace.entries[then].at < FILTER_MEMORY;
        let object = version.and_then(|version| self.trace.history.get(key, version));
        // A filter may well combine the generation with these two.
        let marks = |object: &Object| (object.details.annotations, object.details.finalizer);
        let is_repeat = |object| {
            self.knows(before, object)
                && self.trace.history.get(key, before).is_none_or(|old| marks(old) == marks(object))
        };
        if recent && object.is_some_and(is_repeat) {
            out.about(key).report_at(Level::Should, "unchanged-object-passed", entry, || {
                (format!("nothing for {} until {key} changes", self.name), "a repeat".into())
            });
        }
    }

    /// Whether having heard of this version is as good as having heard of `object`.
    fn knows(&self, version: Version, object: &Object) -> bool {
        let same_generation = |heard: &Object| {
            let generation =
                |state: &Object| self.trace.history.generation(&state.key, state.version);
            heard.created == object.created && generation(heard) == generation(object)
        };
        same_version(version, object.version)
            || (self.promise == Promise::Generations
                && self.trace.history.get(&object.key, version).is_some_and(same_generation))
    }

    fn check_objects(&self, end: usize, out: &mut Verdicts) {
        let last = |key: &Key| self.heard.get(key).and_then(|(version, _)| *version);
        let objects = self.trace.history.snapshot(&self.trace.scope, Version::MAX);
        // A consumer may take such an object for gone, or leave it to code that only cleans up.
        let objects = objects.filter(|object| !object.details.terminating);
        let missed = objects.filter(|o| !last(&o.key).is_some_and(|heard| self.knows(heard, o)));
        let diagnose = |object: &&Object| {
            let sent = self.trace.entries.iter().rposition(
                |entry| matches!(&entry.what, What::Reply(_, reply) if reply.objects().contains(object)),
            );
            let cause = match last(&object.key) {
                _ if sent.is_none() => "change-never-received",
                _ if self.was_filtered_as_repeat(object) => "older-object-heard-last",
                _ if sent.is_some_and(|sent| self.is_in_resync(sent)) => {
                    "change-found-by-resync-missed"
                }
                None => "object-missed",
                Some(heard) if heard < object.created => "recreation-missed",
                Some(_) => "last-change-missed",
            };
            Diagnosis { cause, entry: sent.unwrap_or(end) }
        };
        for (object, Diagnosis { cause, entry }) in diagnose_each(missed, diagnose) {
            out.about(&object.key).report(cause, entry, || {
                let news = named(&object.key, object.version);
                (format!("{} learns of {news}", self.name), self.last_word(&object.key))
            });
        }
    }

    /// Whether a filter had passed this state on before a stale read took its consumer back.
    fn was_filtered_as_repeat(&self, object: &Object) -> bool {
        self.promise == Promise::Generations
            && self.trace.happenings().any(|(_, what)| {
                matches!(what, What::Observed(Observation::Learned { consumer, key, version: Some(heard) })
                    if *consumer == self.index && *key == object.key && self.knows(*heard, object))
            })
    }

    /// Whether this reply is part of the whole state, sent after an earlier one had been.
    fn is_in_resync(&self, entry: usize) -> bool {
        let (before, rest) = self.trace.entries.split_at(entry);
        let mut served = Served::default();
        let loads = matches!(
            rest[0].what,
            What::Reply(_, Reply::Page(_) | Reply::Event(WatchEvent::Change { initial: true, .. }))
        );
        loads
            && before.iter().any(|earlier| {
                served.see(self.trace, &earlier.what);
                served.is_whole()
            })
    }

    fn check_absences(&self, end: usize, out: &mut Verdicts) {
        let trace = self.trace;
        if !self.promise.covers_deletes() {
            return;
        }
        // kube's adapters hand over a deleted object like any other, so for them a word is enough.
        let any_word_counts = matches!(self.promise, Promise::ObjectsAndDeletes | Promise::Touches);
        let believed = self.heard.iter().filter(|(_, (version, _))| version.is_some());
        // A consumer that asks the server for itself can meet an object that no watch ever saw.
        let was_sent = |key: &Key| {
            trace.happenings().any(|(_, what)| {
                matches!(what, What::Reply(_, reply) if reply.objects().iter().any(|o| o.key == *key))
            })
        };
        let gone = believed.filter(|(key, _)| !held_at(trace, key, Version::MAX) && was_sent(key));
        let missed = gone.filter_map(|(key, (_, heard_at))| match self.news_of_delete(key) {
            Some((_, sent)) if sent < *heard_at && any_word_counts => None,
            news => Some((key, news.unwrap_or(("change-never-received", end)))),
        });
        for (key, (cause, entry)) in missed {
            out.about(key).report(cause, entry, || {
                (format!("{} learns that {key} is gone", self.name), self.last_word(key))
            });
        }
        let nothing_exists = trace.history.snapshot(&trace.scope, Version::MAX).next().is_none();
        if self.promise == Promise::Presence && self.heard.is_empty() && nothing_exists {
            let page = |what: &What| matches!(what, What::Reply(_, Reply::Page(_)));
            let listed = trace.entries.iter().rposition(|entry| page(&entry.what));
            out.report("absence-missed", listed.unwrap_or(end), || {
                let expected = format!("{} learns that the object does not exist", self.name);
                (expected, "it has heard nothing".into())
            });
        }
    }

    /// Where the server last let it be known that the object had gone, and what missing that is
    /// called.
    fn news_of_delete(&self, key: &Key) -> Option<(&'static str, usize)> {
        let (mut served, mut paused) = (Served::default(), false);
        // A watcher may take a false marker for the end of a load. So a load holds only what it has
        // sent so far, and what follows such a marker may be handled as a live change.
        let (mut is_in_load, mut is_past_false_marker) = (false, false);
        let mut news = None;
        for (entry, what) in self.trace.happenings() {
            let was_whole = served.is_whole();
            served.see(self.trace, what);
            let mut ends_load = !was_whole && served.is_whole();
            match what {
                What::Snapshot(..) => (is_in_load, is_past_false_marker) = (false, false),
                What::Pause(consumer) | What::Resume(consumer) if *consumer == self.index => {
                    paused = matches!(what, What::Pause(_));
                }
                What::Reply(_, Reply::Event(WatchEvent::Bookmark { marker, .. }))
                    if marker.is_false() =>
                {
                    (ends_load, is_past_false_marker) = (!was_whole, true);
                }
                What::Reply(
                    id,
                    Reply::Event(WatchEvent::Change { kind: ChangeKind::Deleted, object, initial }),
                ) if object.key == *key => {
                    is_in_load = false;
                    if (!initial || is_past_false_marker) && !object.undecodable {
                        // A watcher that is not fooled by a false marker is still in its load.
                        let may_be_in_sync = *initial || self.may_be_unread(*id, entry);
                        let cause = match paused {
                            _ if may_be_in_sync => "delete-found-by-resync-missed",
                            true => "delete-missed-while-paused",
                            false => "delete-missed",
                        };
                        news = news.or(Some((cause, entry)));
                    }
                }
                What::Reply(_, reply) => {
                    if let Some(object) = reply.objects().iter().find(|object| object.key == *key) {
                        is_in_load = !object.undecodable;
                        news = news.filter(|_| !is_in_load);
                    }
                }
                _ => {}
            }
            if ends_load && !is_in_load {
                news = news.or(Some(("delete-found-by-resync-missed", entry)));
            }
        }
        news
    }

    /// A watcher may give a stream up at an event that it cannot decode, and sync again. What had been
    /// sent behind that event then reaches it only through the sync.
    fn may_be_unread(&self, request: RequestId, entry: usize) -> bool {
        let (before, after) = self.trace.entries.split_at(entry);
        let is_undecodable = |what: &What| {
            matches!(what, What::Reply(id, reply)
                if *id == request && reply.has_undecodable())
        };
        before.iter().any(|earlier| is_undecodable(&earlier.what))
            && after.iter().any(|later| matches!(later.what, What::Snapshot(..)))
    }

    fn last_word(&self, key: &Key) -> String {
        match self.heard.get(key) {
            Some((Some(version), _)) => {
                format!("the last that it heard was {}", named(key, *version))
            }
            Some((None, _)) => format!("the last that it heard was that {key} is gone"),
            None => format!("it has heard nothing of {key}"),
        }
    }
}
