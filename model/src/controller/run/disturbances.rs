//! Begins each disturbance at its moment, and ends it.

use super::ControllerRun;
use crate::cluster::Call;
use crate::controller::trace::Happening;
use crate::controller::{ControllerScenario, Disturbance, Effect, Moment};
use crate::{Millis, Request, Version};

pub(super) struct Disturbances {
    /// Those whose moment has yet to come.
    pending: Vec<Disturbance>,
    /// Each with its end.
    active: Vec<(Millis, Effect)>,
}

impl Disturbances {
    pub(super) fn new(scenario: &ControllerScenario) -> Self {
        Self { pending: scenario.disturbances.clone(), active: Vec::new() }
    }

    pub(super) fn due(&self) -> Option<Millis> {
        self.active.iter().map(|(end, _)| *end).min()
    }

    pub(super) fn are_active(&self) -> bool {
        !self.active.is_empty()
    }

    pub(super) fn await_a_call_in(&self, step: usize) -> bool {
        self.pending.iter().any(|it| it.moment.step == step && it.moment.call.is_some())
    }

    /// Whether watches of this kind are to get no events now.
    pub(super) fn hold(&self, kind: &str) -> bool {
        let holds = |effect: &Effect| matches!(effect, Effect::Lag(held) | Effect::Skip(held) if held == kind);
        self.active.iter().any(|(_, effect)| holds(effect))
    }

    pub(super) fn hold_collector(&self) -> bool {
        self.active.iter().any(|(_, effect)| *effect == Effect::LateCollector)
    }
}

impl ControllerRun {
    /// Begins those of this moment, and gives their effects. What they do to `call` is the caller's job.
    pub(super) fn begin_disturbances(
        &mut self,
        moment: &Moment,
        call: Option<&Call>,
    ) -> Vec<Effect> {
        let due: Vec<_> =
            self.disturbances.pending.extract_if(.., |it| it.moment == *moment).collect();
        let (now, lag) = (self.now, self.setup.pace.lag);
        for disturbance @ Disturbance { effect, across, .. } in &due {
            self.record(Happening::Began(disturbance.clone()));
            self.steps.stir(now);
            self.steps.hurry(now, lag, *across);
            // A replica stays behind for a while after the restart.
            let end = now + if matches!(effect, Effect::Rewind(_)) { 2 * lag } else { lag };
            self.disturbances.active.extend(effect.lasts().then(|| (end, effect.clone())));
            match effect {
                Effect::Crash | Effect::Rewind(_) => self.kill(now + lag),
                Effect::Rival(act, object) => self.rival_acts(*act, object, call),
                _ => {}
            }
        }
        due.into_iter().map(|disturbance| disturbance.effect).collect()
    }

    pub(super) fn end_a_disturbance(&mut self) -> bool {
        let Some(index) = self.disturbances.active.iter().position(|(end, _)| *end <= self.now)
        else {
            return false;
        };
        if let (_, Effect::Skip(kind)) = self.disturbances.active.remove(index) {
            self.expire_watches(&kind);
        }
        self.steps.stir(self.now);
        self.end_leniency();
        true
    }

    /// The version of the replica that answers. A watch that follows from a lagging one lags with it.
    pub(super) fn replica_for(&mut self, call: &Call, request: &Request) -> Version {
        let rewound = self.disturbances.active.iter().find_map(|(end, effect)| match effect {
            Effect::Rewind(step) => Some((*end, self.steps.version_after(*step)?)),
            _ => None,
        });
        let Some((end, version)) = rewound.filter(|_| self.cluster.reads_replica(call, request))
        else {
            return self.cluster.version();
        };
        self.disturbances.active.push((end, Effect::Lag(call.kind.label.clone())));
        version
    }
}
