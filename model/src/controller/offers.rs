//! Every single disturbance that could make a difference to a run.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::RangeInclusive;

use super::likeness::kind_of;
use super::trace::{CallRecord, Happening, State, WriteRecord, Writer};
use super::{ClusterTrace, Disturbance, Effect, Moment, RivalAct};
use crate::Millis;
use crate::cluster::{Actor, Manifest};

/// Enough to hide a delete and the create that follows it.
const ACROSS_MAX: usize = 2;
const ACTS_ON_OBJECT: [RivalAct; 5] =
    [RivalAct::Label, RivalAct::Finalizer, RivalAct::Owner, RivalAct::Delete, RivalAct::Recreate];

/// A disturbance, and when it would begin in the run that offers it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Offer {
    /// When.
    pub at: Millis,
    /// What.
    pub disturbance: Disturbance,
}

struct Survey<'a> {
    trace: &'a ClusterTrace,
    steps: usize,
    watched: BTreeSet<&'a str>,
    /// The objects that the user or the controller writes, and whether the user does.
    involved: BTreeMap<&'a str, bool>,
    /// The kinds of which the controller deletes some.
    pruned: BTreeSet<&'a str>,
    /// The user's objects that exist and are not terminating.
    applied: BTreeSet<&'a str>,
    /// The latest moment so far, and its time.
    latest: Option<(Millis, Moment)>,
    found: BTreeMap<Disturbance, Millis>,
}

/// In order of time. `steps` is the length of the workload.
pub fn offers(trace: &ClusterTrace, steps: usize) -> Vec<Offer> {
    let mut survey = Survey::new(trace, steps);
    for (entry, (at, happening)) in trace.entries.iter().enumerate() {
        match happening {
            Happening::Call(call) if !call.is_repeat && call.kind.is_some() => {
                survey.latest = Some((*at, call.moment.clone()));
                survey.at_call(call, trace.has_write_after(entry));
            }
            Happening::Rest(step, state) => {
                survey.latest = Some((*at, Moment::rest(*step)));
                survey.at_rest(*step, state);
            }
            Happening::Write(write) if write.counts => survey.before_write(write),
            _ => {}
        }
    }
    let mut all: Vec<_> =
        survey.found.into_iter().map(|(disturbance, at)| Offer { at, disturbance }).collect();
    all.sort_by_key(|offer| (offer.at, offer.disturbance.across));
    all
}

impl<'a> Survey<'a> {
    fn new(trace: &'a ClusterTrace, steps: usize) -> Self {
        let watches = trace.calls().filter(|call| call.verb == "watch" && !call.is_bookkeeping());
        let watched = watches.filter_map(|call| Some(call.kind.as_ref()?.label.as_str())).collect();
        let (mut involved, mut pruned) = (BTreeMap::new(), BTreeSet::new());
        for (_, write) in
            trace.writes().filter(|(_, it)| matches!(it.by, Writer::User | Writer::Controller))
        {
            if write.written.kind.namespaced || !is_foundation(&write.object) {
                *involved.entry(write.object.as_str()).or_default() |= write.by == Writer::User;
            }
            pruned.extend(
                (write.by == Writer::Controller && write.deletes()).then(|| kind_of(&write.object)),
            );
        }
        let (applied, found) = Default::default();
        Self { trace, steps, watched, involved, pruned, applied, latest: None, found }
    }

    fn offer(&mut self, effect: &Effect, across: RangeInclusive<usize>) {
        let Some((at, moment)) = &self.latest else { return };
        for across in across.filter(|across| moment.step + across <= self.steps) {
            let disturbance =
                Disturbance { effect: effect.clone(), moment: moment.clone(), across };
            self.found.entry(disturbance).or_insert(*at);
        }
    }

    fn offer_rivals(&mut self, acts: &[RivalAct], object: &str) {
        acts.iter().for_each(|act| self.offer(&Effect::Rival(*act, object.into()), 0..=0));
    }

    fn at_call(&mut self, call: &CallRecord, has_written: bool) {
        // Start-up code often ends the process if a read fails, which would end the test too.
        if call.is_write || !call.is_early {
            self.offer(&Effect::Refuse, 0..=0);
        }
        if has_written {
            self.offer(&Effect::Lose, 0..=0);
            self.offer(&Effect::Late, 0..=1);
            self.offer(&Effect::Crash, 0..=ACROSS_MAX);
        }
        if matches!(call.verb, "list" | "watch") {
            self.offer(&Effect::Delay, 0..=1);
        }
        if !call.is_write || call.is_bookkeeping() {
            return;
        }
        self.offer(&Effect::Delay, 1..=ACROSS_MAX);
        if let Some(target) = call.target.as_deref().filter(|it| self.involved.contains_key(it)) {
            self.offer_rivals(&ACTS_ON_OBJECT, target);
        }
        for object in self.applied.clone().into_iter().filter(|_| has_written) {
            self.offer_rivals(&[RivalAct::Delete, RivalAct::Recreate], object);
        }
    }

    fn at_rest(&mut self, step: usize, state: &State) {
        self.offer(&Effect::Crash, 0..=ACROSS_MAX);
        if self.trace.calls().any(|call| call.reads_replica) {
            (1..=step).for_each(|earlier| self.offer(&Effect::Rewind(earlier), 0..=0));
        }
        for (kind, object) in state.iter().filter(|(_, it)| !it.is_terminating()) {
            let object = self.trace.name_of_object(kind, object);
            let Some(is_users) = self.involved.get(object.as_str()).copied() else { continue };
            self.offer_rivals(&ACTS_ON_OBJECT, &object);
            if !is_users && self.pruned.contains(kind.label.as_str()) {
                self.offer_rivals(&[RivalAct::Lookalike, RivalAct::Stranger], &object);
            }
        }
    }

    /// Whatever would hear of this write, or makes it, can be held up from the latest moment on.
    fn before_write(&mut self, write: &'a WriteRecord) {
        let least = usize::from(self.latest.as_ref().is_some_and(|(_, it)| it.call.is_none()));
        let kind = &write.written.kind.label;
        if self.watched.contains(kind.as_str()) {
            self.offer(&Effect::Lag(kind.clone()), least..=ACROSS_MAX);
            self.offer(&Effect::Skip(kind.clone()), least..=ACROSS_MAX);
        }
        if write.by == Writer::Actor(Actor::GarbageCollector) {
            self.offer(&Effect::LateCollector, least..=ACROSS_MAX);
        }
        if write.deletes() {
            self.applied.remove(write.object.as_str());
        } else if write.by == Writer::User && self.involved.contains_key(write.object.as_str()) {
            self.applied.insert(&write.object);
        }
    }
}

/// Without these nothing else could be written, so no rival touches them.
fn is_foundation(object: &str) -> bool {
    matches!(kind_of(object), "Namespace" | "CustomResourceDefinition")
}
