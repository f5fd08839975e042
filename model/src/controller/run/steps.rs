//! Takes the workload's steps, and finds the rests between them.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;

use super::ControllerRun;
use crate::cluster::{ClusterState, Manifest};
use crate::controller::trace::{Happening, Writer};
use crate::controller::{Abort, ControllerScenario, Moment, WorkloadStep};
use crate::{Key, Millis, Version};

const MANAGER: &str = "user";

pub(super) struct Steps {
    /// The last one taken.
    pub(super) latest: usize,
    /// How often the controller has ended since.
    pub(super) exits: u32,
    without: BTreeSet<usize>,
    /// The store's version just after each step's own writes.
    versions: Vec<Version>,
    /// The manifest that was last applied to each object, by kind and key.
    applied: BTreeMap<(String, Key), Value>,
    /// The spans in which a step is to be taken without a rest.
    hurried: Vec<(Millis, Millis)>,
    /// When the controller was last given something to do.
    stirred_at: Millis,
    /// The same, or when something last changed.
    active_at: Millis,
}

impl Steps {
    pub(super) fn new(scenario: &ControllerScenario, version: Version) -> Self {
        Self {
            latest: 0,
            exits: 0,
            without: scenario.without.clone(),
            versions: vec![version],
            applied: BTreeMap::new(),
            hurried: Vec::new(),
            stirred_at: 0,
            active_at: 0,
        }
    }

    pub(super) fn stir(&mut self, now: Millis) {
        (self.stirred_at, self.active_at) = (now, now);
    }

    pub(super) fn note_activity(&mut self, now: Millis) {
        self.active_at = now;
    }

    pub(super) fn stirred_at(&self) -> Millis {
        self.stirred_at
    }

    /// Spreads so many steps evenly over a disturbance.
    pub(super) fn hurry(&mut self, now: Millis, lasts: Millis, steps: usize) {
        let steps = steps as Millis;
        self.hurried
            .extend((1..=steps).map(|step| (now + lasts * step / (steps + 1), now + lasts)));
        self.hurried.sort_unstable();
    }

    pub(super) fn version_after(&self, step: usize) -> Option<Version> {
        self.versions.get(step).copied()
    }

    /// Whether the workload has applied this object.
    pub(super) fn has_applied(&self, kind: &str, key: &Key) -> bool {
        self.applied.contains_key(&(kind.into(), key.clone()))
    }
}

impl ControllerRun {
    /// A hurried step that has to wait for a delete or a definition is looked at again whenever anything happens.
    pub(super) fn workload_due(&self) -> Option<Millis> {
        let hurried =
            self.steps.hurried.first().map(|(from, _)| *from).filter(|from| *from > self.now);
        hurried.or(self.rest_due())
    }

    fn rest_due(&self) -> Option<Millis> {
        let is_calm = !self.disturbances.are_active()
            && self.life.due().is_none()
            && self.rival.due().is_none();
        is_calm.then_some(self.steps.active_at + self.setup.pace.patience)
    }

    pub(super) fn move_workload_on(&mut self) -> bool {
        let (now, is_last) = (self.now, self.steps.latest == self.setup.workload.len());
        self.steps.hurried.retain(|(_, until)| *until > now && !is_last);
        if self.steps.hurried.first().is_some_and(|(from, _)| *from <= now)
            && self.obstacle().is_none()
            && self.next_applied().iter().all(|manifest| self.cluster.locate(manifest).is_ok())
        {
            self.steps.hurried.remove(0);
            self.take_step();
            return true;
        }
        if self.rest_due().is_none_or(|due| due > now) {
            return false;
        }
        self.rest();
        if !self.begin_disturbances(&Moment::rest(self.steps.latest), None).is_empty() {
            return true;
        }
        match self.obstacle() {
            _ if is_last => self.is_done = true,
            Some(object) => self.abort(Abort::Blocked(object)),
            None => self.take_step(),
        }
        true
    }

    fn rest(&mut self) {
        self.rival.give_up_recreating();
        let objects = self.cluster.objects().filter(|(kind, _)| !kind.is_bookkeeping());
        let state = objects.map(|(kind, object)| (kind.clone(), object.clone())).collect();
        self.record(Happening::Rest(self.steps.latest, state));
        // A controller may well leave alone what is someone else's, and so miss its goal.
        for (name, check) in self.setup.clone().goals.iter().filter(|_| !self.rival.is_in_the_way())
        {
            if let Err(message) = check(ClusterState::of(&self.cluster)) {
                self.trace.entries.push((
                    self.now,
                    Happening::Unmet { is_goal: true, name: name.clone(), message },
                ));
            }
        }
    }

    fn next_applied(&self) -> &[Value] {
        match self.setup.workload.get(self.steps.latest) {
            _ if self.steps.without.contains(&(self.steps.latest + 1)) => &[],
            Some(WorkloadStep::Apply(objects)) => objects,
            _ => &[],
        }
    }

    /// An object of the next step's that is still terminating.
    fn obstacle(&self) -> Option<String> {
        self.next_applied().iter().find_map(|manifest| {
            let (kind, key) = self.cluster.locate(manifest).ok()?;
            let object = self.cluster.get(&kind, &key).filter(|it| it.is_terminating())?;
            Some(self.trace.name_of_object(&kind, object))
        })
    }

    fn take_step(&mut self) {
        let setup = self.setup.clone();
        let step = &setup.workload[self.steps.latest];
        self.steps.latest += 1;
        self.steps.exits = 0;
        self.calls.begin_step();
        self.limits.forget_changes();
        let number = self.steps.latest;
        if !self.steps.without.contains(&number) {
            self.record(Happening::Step {
                number,
                deletes: matches!(step, WorkloadStep::Delete(_)),
            });
            self.steps.stir(self.now);
            let outcome = match step {
                WorkloadStep::Apply(objects) => objects.iter().try_for_each(|it| self.apply(it)),
                WorkloadStep::Delete(objects) => objects.iter().try_for_each(|it| self.delete(it)),
            };
            self.note_writes(Writer::User);
            if let Err(why) = outcome {
                self.abort(Abort::BadTest(format!("step {number} of the workload fails: {why}")));
            }
        }
        self.steps.versions.push(self.cluster.version());
    }

    fn apply(&mut self, manifest: &Value) -> Result<(), String> {
        let (kind, key) = self.cluster.locate(manifest)?;
        let earlier = self.steps.applied.insert((kind.label.clone(), key), manifest.clone());
        self.cluster.put_after(&earlier.unwrap_or_default(), manifest, MANAGER)
    }

    fn delete(&mut self, manifest: &Value) -> Result<(), String> {
        self.rival.give_up_recreating();
        self.cluster.delete_manifest(manifest, self.setup.propagation)
    }
}
