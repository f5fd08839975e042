//! For a driver in real time, where waiting is dear. It gives the run [`Timing::ENDLESS`], and
//! decides by itself when the subject has had its chance.

use super::{Run, StepProgress, Timing};
use crate::{Conditions, Key, Millis, RequestId, Version};

impl Timing {
    /// The run never stops waiting by itself.
    pub const ENDLESS: Self = Self { patience: Millis::MAX / 4, settle: Millis::MAX / 4 };
}

impl Run {
    /// Whether the steps are over.
    pub fn is_settling(&self) -> bool {
        self.script.current().is_none()
    }

    /// Whether the subject has a watch open.
    pub fn is_watched(&self) -> bool {
        self.stage.lane.is_watched()
    }

    /// Whether a step is letting time pass, or keeping the subject waiting.
    pub fn is_pausing(&self) -> bool {
        let lane = &self.stage.lane;
        lane.stalled().is_some()
            || lane.delayed().is_some()
            || self.script.is_at_timed_step()
            || self.script.awaits_recovery()
    }

    /// What the transport is to keep up now.
    pub fn conditions(&self) -> Conditions {
        self.script.conditions(&self.stage)
    }

    /// Whether the subject's cache has anything under `key`.
    pub fn is_cached(&self, key: &Key) -> bool {
        self.cache.version_of(key).is_some()
    }

    /// How many steps the scenario has.
    pub fn step_count(&self) -> usize {
        self.script.len()
    }

    /// The step that is being played.
    pub fn current_step(&self) -> Option<StepProgress<'_>> {
        self.script.current()
    }

    /// The requests whose watches are open.
    pub fn open_watches(&self) -> impl Iterator<Item = RequestId> {
        self.stage.lane.open_watches()
    }

    /// Whether the subject's cache equals the store now.
    pub fn is_cache_right(&self) -> bool {
        self.cache.equals(self.server().objects(&self.held_to.scope))
    }

    /// Whether to record this for `key` would put right what the subject's cache has wrong.
    pub fn would_mend(&self, key: &Key, version: Option<Version>) -> bool {
        version == self.look_up(key) && version != self.cache.version_of(key)
    }

    /// Ends the current step if it is a repeated fault that has struck at least once.
    pub fn stop_repeating(&mut self) {
        self.script.stop_repeating();
    }

    /// Goes on to the settle phase.
    pub fn skip_steps(&mut self, now: Millis) {
        if !self.is_settling() {
            self.stage.journal.advance_to(now);
            self.script.skip_rest(&mut self.stage);
        }
    }

    /// Ends the settle phase now.
    pub fn conclude(&mut self, now: Millis) {
        if self.is_settling() && self.admit(now) {
            self.end();
        }
    }
}
