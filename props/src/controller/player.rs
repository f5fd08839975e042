//! What a search needs of a controller, whether that is a closure or a command.

use std::sync::Arc;
use std::thread;

use watchcheck_harness::{ControllerSubject, Watchdog};
use watchcheck_model::cluster::Cluster;
use watchcheck_model::controller::{
    ClusterTrace, ControllerRun, ControllerScenario, Played, Setup,
};

use crate::Error;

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
#[cfg_attr(not(all(feature = "net", unix)), expect(dead_code, reason = "a command needs a socket"))]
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
