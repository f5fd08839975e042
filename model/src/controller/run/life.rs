//! The controller's starts, crashes and exits.

use super::{ControllerMove, ControllerRun};
use crate::cluster::document::set;
use crate::controller::Abort;
use crate::controller::trace::{Happening, Writer};
use crate::{Millis, Stop};

/// So many exits in one step are a loop.
const EXITS_MAX: u32 = 5;
const LONG_AGO: &str = "2001-01-01T00:00:00.000000Z";

pub(super) enum Life {
    Down {
        until: Millis,
    },
    Up {
        has_watched: bool,
        /// Whether its latest call has failed.
        has_failed: bool,
        /// Whether any call or watch has since the last rest.
        has_setback: bool,
    },
}

impl Life {
    pub(super) fn due(&self) -> Option<Millis> {
        match self {
            Self::Down { until } => Some(*until),
            Self::Up { .. } => None,
        }
    }

    pub(super) fn note_answer(&mut self, is_failure: bool) {
        if let Self::Up { has_failed, has_setback, .. } = self {
            (*has_failed, *has_setback) = (is_failure, *has_setback || is_failure);
        }
    }

    pub(super) fn note_setback(&mut self) {
        if let Self::Up { has_setback, .. } = self {
            *has_setback = true;
        }
    }

    pub(super) fn note_rest(&mut self) {
        if let Self::Up { has_setback, .. } = self {
            *has_setback = false;
        }
    }
}

impl ControllerRun {
    /// Whether an end of the controller's own future is the end of its process, even if it leaves tasks
    /// behind.
    pub fn expects_exit(&self) -> bool {
        matches!(self.life, Life::Up { has_failed: true, .. })
    }

    /// Tells it that the controller has ended, has panicked or never waits. One that gives up after a
    /// failed call is started again. So is one that panics for that reason before its first watch.
    pub fn stopped(&mut self, now: Millis, stop: Stop) {
        let Life::Up { has_watched, has_failed, .. } = self.life else { return };
        let gives_up =
            stop == Stop::Finished || (matches!(stop, Stop::Panicked { .. }) && !has_watched);
        self.end_life(now, stop, has_failed && gives_up);
    }

    /// The same for a process. Its threads make other calls while it shuts down, so the one that has
    /// failed need not be its latest.
    pub fn exited(&mut self, now: Millis, stop: Stop, stderr: &str) {
        let Life::Up { has_setback, .. } = self.life else { return };
        self.end_life(now, stop, has_setback);
        if self.is_done {
            self.trace.last_words = stderr.into();
        }
    }

    /// Whether no step has been taken yet, and nothing has disturbed the controller.
    pub fn is_untouched(&self) -> bool {
        self.steps.latest == 0 && self.trace.disturbances().next().is_none()
    }

    /// Whether it has yet to open a watch in this life.
    pub(super) fn is_starting(&self) -> bool {
        matches!(self.life, Life::Up { has_watched: false, .. })
    }

    fn end_life(&mut self, now: Millis, stop: Stop, has_reason: bool) {
        self.set_time(now);
        if !has_reason {
            return self.abort(Abort::Stopped(stop));
        }
        self.record(Happening::Exit);
        self.kill(now + self.setup.pace.restart);
        self.steps.exits += 1;
        if self.steps.exits > EXITS_MAX {
            self.abort(Abort::CrashLoop);
        }
    }

    pub(super) fn kill(&mut self, until: Millis) {
        if let Life::Up { .. } = self.life {
            self.calls.forget_all();
            self.watches.close_all();
            self.moves.clear();
            self.moves.push_back(ControllerMove::Kill);
        }
        self.life = Life::Down { until: until.max(self.life.due().unwrap_or(0)) };
    }

    pub(super) fn start_if_due(&mut self) -> bool {
        if self.life.due().is_none_or(|until| until > self.now) {
            return false;
        }
        if !self.trace.entries.is_empty() {
            self.expire_leases();
        }
        self.life = Life::Up { has_watched: false, has_failed: false, has_setback: false };
        self.record(Happening::Start);
        self.steps.stir(self.now);
        self.moves.push_back(ControllerMove::Start);
        true
    }

    /// Elections read the real clock, by which the earlier life's leases would never run out. client-go
    /// goes by its own clock alone, and takes over at once only from a holder with no name.
    fn expire_leases(&mut self) {
        let Some(kind) = self.cluster.kind_labelled("Lease").cloned() else { return };
        for lease in self.cluster.objects_of(&kind).cloned().collect::<Vec<_>>() {
            self.cluster.edit(&kind, &lease, "clock", |lease| {
                let is_renewed = lease["spec"].get("renewTime").is_some();
                set(&mut lease["spec"], "renewTime", is_renewed.then_some(LONG_AGO));
                let is_held = lease["spec"].get("holderIdentity").is_some();
                set(&mut lease["spec"], "holderIdentity", is_held.then_some(""));
            });
        }
        self.note_writes(Writer::Environment);
    }
}
