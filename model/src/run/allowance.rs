//! How much a subject may do before it is stopped as a flood. This is what bounds a run's memory
//! and time.

use super::stage::Stage;
use crate::Millis;

/// More live requests than this are a flood.
pub(super) const LIVE_REQUESTS_MAX: usize = 100;
/// A subject may have this much recorded before it has been sent anything.
const ACTS_FREE: u64 = 1000;
/// And this much for each reply or object that it is sent, and one more each second.
const ACTS_PER_ITEM: u64 = 8;
/// A pipeline may do this much aside for each object and second, on average. That is a reconcile of
/// several requests ten times a second.
const ASIDES_PER_SECOND: u64 = 50;
/// It may do so many seconds' worth at one instant. Without this a spin that began late in a run
/// would take long to stop.
const BURST_SECONDS: u64 = 20;

/// What a subject has used up. An *aside* is an act that leaves no entry in the trace.
#[derive(Clone, Debug, Default)]
pub(super) struct Allowance {
    acts: u64,
    asides: u64,
    /// The latest instant that had an aside, and how many it had.
    burst_at: Millis,
    burst: u64,
}

impl Allowance {
    /// Counts an act that is to be recorded. False if that is one too many.
    pub(super) fn spend_act(&mut self, stage: &Stage) -> bool {
        self.acts += 1;
        self.acts <= earned(stage) + stage.journal.now() / 1000
    }

    /// Counts an aside. False if that is one too many.
    pub(super) fn spend_aside(&mut self, stage: &Stage, now: Millis) -> bool {
        if self.burst_at != now {
            (self.burst_at, self.burst) = (now, 0);
        }
        self.asides += 1;
        self.burst += 1;
        self.asides <= asides_in(stage, 1 + now / 1000) && self.burst <= burst_allowed(stage)
    }

    pub(super) fn asides(&self) -> u64 {
        self.asides
    }
}

/// How many asides one instant may have.
pub(super) fn burst_allowed(stage: &Stage) -> u64 {
    asides_in(stage, BURST_SECONDS)
}

fn asides_in(stage: &Stage, seconds: u64) -> u64 {
    let objects = stage.server().history().key_count() as u64;
    ASIDES_PER_SECOND * (1 + objects) * seconds + earned(stage)
}

fn earned(stage: &Stage) -> u64 {
    ACTS_FREE + ACTS_PER_ITEM * stage.journal.sent().items as u64
}
