//! Plays a scenario beside its baselines, and judges it.

use std::collections::BTreeMap;
use std::sync::{Arc, OnceLock};

use parking_lot::Mutex;
use watchcheck_harness::Watchdog;
use watchcheck_model::Rule;
use watchcheck_model::cluster::Cluster;
use watchcheck_model::controller::{
    Abort, CONTROLLER_RULES, ClusterTrace, Comparison, ControllerScenario, ControllerViolation,
    Setup, baselines, judge_controller,
};

use super::player::{Clock, Player, Stage};
use crate::Error;
use crate::at_once::map_at_once;

/// Each is played once. Whoever needs one that is being played waits for it.
type Baselines = Mutex<BTreeMap<ControllerScenario, Arc<OnceLock<Arc<ClusterTrace>>>>>;

/// One controller in one setup.
pub(super) struct Trials {
    player: Arc<dyn Player>,
    watchdog: Watchdog,
    pub(super) setup: Arc<Setup>,
    cluster: Cluster,
    baselines: Arc<Baselines>,
    /// Those of the trials that these repeat. They tell a run where it may rest early, and judge nothing.
    earlier: Arc<Baselines>,
}

/// A run, and what the rules make of it.
#[derive(Clone)]
pub(super) struct Judged {
    pub(super) trace: Arc<ClusterTrace>,
    pub(super) violations: Vec<ControllerViolation>,
    pub(super) exercised: Vec<&'static Rule>,
}

impl Trials {
    pub(super) fn new(
        player: &Arc<dyn Player>,
        watchdog: &Watchdog,
        setup: Setup,
    ) -> Result<Self, Error> {
        let (player, watchdog, cluster) =
            (player.clone(), watchdog.clone(), setup.cluster().map_err(Error)?);
        let (baselines, earlier) = Default::default();
        Ok(Self { player, watchdog, setup: Arc::new(setup), cluster, baselines, earlier })
    }

    /// The same controller in another setup.
    pub(super) fn with(&self, setup: Setup) -> Result<Self, Error> {
        Self::new(&self.player, &self.watchdog, setup)
    }

    /// The same, for a setup that should lead to the same states. Every baseline is played anew.
    pub(super) fn repeated_with(&self, setup: Setup) -> Result<Self, Error> {
        Ok(Self { earlier: self.baselines.clone(), ..self.with(setup)? })
    }

    pub(super) fn player(&self) -> &dyn Player {
        &*self.player
    }

    /// Maps items that each play a run. Real time passes for all of them together.
    pub(super) fn each<T: Sync, U: Send>(
        &self,
        items: &[T],
        map: impl Fn(&T) -> U + Sync,
    ) -> Vec<U> {
        match self.player.clock() {
            Clock::Virtual => items.iter().map(map).collect(),
            Clock::Real => map_at_once(items, self.player.jobs(), map),
        }
    }

    /// One that others are compared with is played only once.
    pub(super) fn play(&self, scenario: &ControllerScenario) -> Arc<ClusterTrace> {
        let played = |scenario: &ControllerScenario| {
            [&self.baselines, &self.earlier]
                .iter()
                .find_map(|it| it.lock().get(scenario)?.get().cloned())
        };
        let stage = Stage {
            watchdog: &self.watchdog,
            setup: &self.setup,
            cluster: &self.cluster,
            played: &played,
        };
        let play = || Arc::new(self.player.play(&stage, scenario));
        if !scenario.is_baseline() {
            return play();
        }
        // The map's lock is not held during a run.
        let baseline = self.baselines.lock().entry(scenario.clone()).or_default().clone();
        baseline.get_or_init(play).clone()
    }

    pub(super) fn judge(&self, scenario: &ControllerScenario) -> Judged {
        let trace = self.play(scenario);
        let undisturbed = ControllerScenario { disturbances: Vec::new(), ..scenario.clone() };
        let others =
            self.each(&[vec![undisturbed], baselines(&trace)].concat(), |it| self.play(it));
        let void = others.iter().chain([&trace]).find_map(|it| match it.abort()? {
            Abort::Void(why) => Some(ClusterTrace::void(scenario, why.clone())),
            _ => None,
        });
        match void {
            Some(void) => {
                Judged { trace: Arc::new(void), violations: Vec::new(), exercised: Vec::new() }
            }
            None => Judged::of(&self.setup, trace, &others[1..], &others[0]),
        }
    }
}

impl Judged {
    pub(super) fn of(
        setup: &Setup,
        trace: Arc<ClusterTrace>,
        baselines: &[Arc<ClusterTrace>],
        reference: &ClusterTrace,
    ) -> Self {
        let comparison = Comparison { setup, trace: &trace, baselines, reference };
        let exercised = CONTROLLER_RULES.iter().filter(|it| (it.is_exercised)(&comparison));
        let (exercised, violations) =
            (exercised.map(|it| &it.rule).collect(), judge_controller(&comparison));
        Self { trace, violations, exercised }
    }

    /// The violation that is like `other`, if it has one.
    pub(super) fn showing(&self, other: &ControllerViolation) -> Option<&ControllerViolation> {
        self.violations
            .iter()
            .find(|it| (it.rule, &it.cause, it.level) == (other.rule, &other.cause, other.level))
    }
}
