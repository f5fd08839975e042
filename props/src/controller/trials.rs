//! Plays a scenario beside its baselines, and judges it.

use std::collections::BTreeMap;
use std::sync::Arc;

use parking_lot::Mutex;
use watchcheck_harness::{ControllerSubject, Watchdog};
use watchcheck_model::Rule;
use watchcheck_model::cluster::Cluster;
use watchcheck_model::controller::{
    CONTROLLER_RULES, ClusterTrace, Comparison, ControllerRun, ControllerScenario,
    ControllerViolation, Setup, baselines, judge_controller,
};

use crate::Error;

/// One controller in one setup.
pub(super) struct Trials {
    subject: ControllerSubject,
    watchdog: Watchdog,
    pub(super) setup: Arc<Setup>,
    cluster: Cluster,
    baselines: Mutex<BTreeMap<ControllerScenario, Arc<ClusterTrace>>>,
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
        subject: &ControllerSubject,
        watchdog: &Watchdog,
        setup: Setup,
    ) -> Result<Self, Error> {
        let (subject, watchdog, cluster) =
            (subject.clone(), watchdog.clone(), setup.cluster().map_err(Error)?);
        Ok(Self { subject, watchdog, setup: Arc::new(setup), cluster, baselines: Mutex::default() })
    }

    /// The same controller in another setup, or with every baseline played anew.
    pub(super) fn with(&self, setup: Setup) -> Result<Self, Error> {
        Self::new(&self.subject, &self.watchdog, setup)
    }

    pub(super) fn play(&self, scenario: &ControllerScenario) -> ClusterTrace {
        let run = ControllerRun::new(self.setup.clone(), self.cluster.clone(), scenario);
        self.subject.play(&self.watchdog, run, self.setup.origin.salt)
    }

    pub(super) fn judge(&self, scenario: &ControllerScenario) -> Judged {
        let trace = Arc::new(self.play(scenario));
        let baselines: Vec<_> = baselines(&trace).iter().map(|it| self.baseline(it)).collect();
        let reference = match scenario.disturbances.is_empty() {
            true => trace.clone(),
            false => {
                self.baseline(&ControllerScenario { disturbances: Vec::new(), ..scenario.clone() })
            }
        };
        Judged::of(&self.setup, trace, &baselines, &reference)
    }

    fn baseline(&self, scenario: &ControllerScenario) -> Arc<ClusterTrace> {
        // The lock is not held during a run.
        let played = self.baselines.lock().get(scenario).cloned();
        played.unwrap_or_else(|| {
            let trace = Arc::new(self.play(scenario));
            self.baselines.lock().entry(scenario.clone()).or_insert(trace).clone()
        })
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
