//! What a search needs of a controller, whether that is a closure or a command.

use std::sync::Arc;
use std::thread;

use watchcheck_harness::{ControllerSubject, Watchdog};
use watchcheck_model::cluster::Cluster;
use watchcheck_model::controller::{
    ClusterTrace, ControllerRun, ControllerScenario, Played, Setup,
};

use crate::Error;

/// For a command whose first run, which has no other beside it, went well.
pub(super) const COPIES: &str = "it ran alone, and fails beside copies of itself. If it binds a fixed port, as for \
                      metrics or health, give it port 0 or switch that off. Otherwise use --jobs 1";

/// Plays runs against one controller.
pub(super) trait Player: Send + Sync {
    /// A run that cannot be played is void.
    fn play(&self, stage: &Stage, scenario: &ControllerScenario) -> ClusterTrace;

    fn clock(&self) -> Clock;

    /// How many runs are worth playing at once.
    fn jobs(&self) -> usize;

    /// Whether all further runs would be void. It is an error unless the user has asked for that.
    fn is_over(&self) -> Result<bool, Error>;
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Clock {
    /// A run takes milliseconds, and is the same each time.
    Virtual,
    /// It takes seconds, mostly asleep, and races decide its details.
    Real,
}

/// What a run is made from, beside its scenario.
#[cfg_attr(not(all(feature = "net", unix)), expect(dead_code, reason = "a command needs a socket"))]
pub(super) struct Stage<'a> {
    pub(super) watchdog: &'a Watchdog,
    pub(super) setup: &'a Arc<Setup>,
    pub(super) cluster: &'a Cluster,
    pub(super) played: Played<'a>,
}

impl Player for ControllerSubject {
    fn play(&self, stage: &Stage, scenario: &ControllerScenario) -> ClusterTrace {
        let run = ControllerRun::new(stage.setup.clone(), stage.cluster.clone(), scenario);
        self.play(stage.watchdog, run, stage.setup.origin.salt)
    }

    fn clock(&self) -> Clock {
        Clock::Virtual
    }

    fn jobs(&self) -> usize {
        thread::available_parallelism().map_or(1, usize::from)
    }

    fn is_over(&self) -> Result<bool, Error> {
        Ok(false)
    }
}
