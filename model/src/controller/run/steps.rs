//! Takes the workload's steps, and finds the rests between them.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;

use super::ControllerRun;
use crate::cluster::{ClusterState, Manifest, Sample};
use crate::controller::trace::{Happening, State, Writer};
use crate::controller::{Abort, ControllerScenario, Goal, Moment, WorkloadStep};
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
    /// When it last made a call that was no repeat.
    called_at: Millis,
    /// Whether the next rest need not wait for the patience to run out.
    pub(super) is_rest_due: bool,
    /// When that was last considered.
    pub(super) compared_at: Option<Millis>,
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
            called_at: 0,
            is_rest_due: false,
            compared_at: None,
        }
    }

    pub(super) fn stir(&mut self, now: Millis) {
        self.stirred_at = now;
        self.note_activity(now);
    }

    pub(super) fn note_activity(&mut self, now: Millis) {
        (self.active_at, self.is_rest_due) = (now, false);
    }

    pub(super) fn note_call(&mut self, now: Millis) {
        self.called_at = now;
    }

    /// When anything new last happened.
    pub(super) fn heard_at(&self) -> Millis {
        self.active_at.max(self.called_at)
    }

    pub(super) fn excuse(&mut self, now: Millis, time: Millis) {
        for moment in [&mut self.stirred_at, &mut self.active_at, &mut self.called_at] {
            *moment = now.min(*moment + time);
        }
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

    pub(super) fn hurried_from(&self) -> Option<Millis> {
        self.hurried.first().map(|(from, _)| *from)
    }

    pub(super) fn version_after(&self, step: usize) -> Option<Version> {
        self.versions.get(step).copied()
    }

    /// What the workload has last applied to this object.
    pub(super) fn manifest_of(&self, kind: &str, key: &Key) -> Option<&Value> {
        self.applied.get(&(kind.into(), key.clone()))
    }
}

impl ControllerRun {
    /// A hurried step that has to wait for a delete or a definition is looked at again whenever anything happens.
    pub(super) fn workload_due(&self) -> Option<Millis> {
        let hurried = self.steps.hurried_from().filter(|from| *from > self.now);
        hurried.or(self.rest_due())
    }

    pub(super) fn rest_due(&self) -> Option<Millis> {
        let is_calm = !self.disturbances.are_active()
            && self.life.due().is_none()
            && self.rival.due().is_none();
        let patience = if self.steps.is_rest_due { 0 } else { self.setup.pace.patience };
        is_calm.then_some(self.steps.active_at + patience)
    }

    pub(super) fn take_hurried_step(&mut self) -> bool {
        let (now, is_last) = (self.now, self.steps.latest == self.setup.workload.len());
        self.steps.hurried.retain(|(_, until)| *until > now && !is_last);
        let is_due = self.steps.hurried_from().is_some_and(|from| from <= now)
            && self.obstacle().is_none()
            && self.next_applied().iter().all(|it| self.cluster.locate(&it.object).is_ok());
        if is_due {
            self.steps.hurried.remove(0);
            self.take_step();
        }
        is_due
    }

    pub(super) fn move_workload_on(&mut self) -> bool {
        if self.take_hurried_step() {
            return true;
        }
        let (now, is_last) = (self.now, self.steps.latest == self.setup.workload.len());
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

    /// The objects that count.
    pub(super) fn state(&self) -> State {
        let objects = self.cluster.objects().filter(|(kind, _)| !kind.is_bookkeeping());
        objects.map(|(kind, object)| (kind.clone(), object.clone())).collect()
    }

    fn rest(&mut self) {
        self.rival.give_up_recreating();
        self.life.note_rest();
        self.record(Happening::Rest(self.steps.latest, self.state()));
        let setup = self.setup.clone();
        let goals: Vec<_> = setup.goals.iter().filter(|goal| self.is_goal_due(goal)).collect();
        for Goal { name, check, .. } in goals {
            if let Err(message) = check(ClusterState::of(&self.cluster)) {
                self.record(Happening::Unmet { is_goal: true, name: name.clone(), message });
            }
        }
    }

    fn is_goal_due(&self, goal: &Goal) -> bool {
        match goal.step {
            // A controller may well leave alone what is someone else's, and so miss its goal.
            None => !self.rival.is_in_the_way(),
            // It says what the workload alone leads to.
            Some(step) => {
                step == self.steps.latest
                    && self.steps.without.iter().all(|left_out| *left_out > step)
                    && self.trace.writes().all(|(_, write)| write.by != Writer::Rival)
            }
        }
    }

    fn next_applied(&self) -> &[Sample] {
        match self.setup.workload.get(self.steps.latest) {
            _ if self.steps.without.contains(&(self.steps.latest + 1)) => &[],
            Some(WorkloadStep::Apply(objects)) => objects,
            _ => &[],
        }
    }

    /// An object of the next step's that is still terminating.
    fn obstacle(&self) -> Option<String> {
        self.next_applied().iter().find_map(|sample| {
            let (kind, key) = self.cluster.locate(&sample.object).ok()?;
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
            let outcome = step.samples().iter().try_for_each(|sample| {
                let outcome = match step {
                    WorkloadStep::Apply(_) => self.apply(&sample.object),
                    WorkloadStep::Delete(_) => self.delete(&sample.object),
                };
                outcome.map_err(|why| sample.blame(why))
            });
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
