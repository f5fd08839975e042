//! Methods that programs can reach through `Search::watchdog`, and that must therefore stay. A
//! [`Runner`] does their work.

use watchcheck_model::{Run, Scenario, Trace};

use super::controls::ControlRuns;
use super::runner::Runner;
use super::watchdog::Watchdog;
use crate::subject::Subject;

#[doc(hidden)]
impl Watchdog {
    /// Plays a scenario against a subject, and returns the finished run.
    pub fn play(&self, subject: &Subject, scenario: &Scenario) -> Run {
        Runner::new(self, subject).play(&subject.translate(scenario))
    }

    /// Plays it just once, with a chance to adjust the run before it starts.
    pub fn play_with(
        &self,
        subject: &Subject,
        scenario: &Scenario,
        prepare: impl FnOnce(&mut Run),
    ) -> Run {
        Runner::new(self, subject).play_once(&subject.translate(scenario), prepare)
    }

    /// Plays it against the bare watcher that a subject is built on, if it names one, with the
    /// settings that the subject showed in `trace`.
    pub fn play_bare(
        &self,
        subject: &Subject,
        scenario: &Scenario,
        trace: &Trace,
    ) -> Option<Trace> {
        let scenario = subject.translate(scenario);
        let runs = ControlRuns::new(Runner::new(self, subject), &scenario, trace)?;
        let (bare, _) = runs.controls().into_iter().find(|(_, consumer)| consumer.is_none())?;
        Some(runs.play(bare, None))
    }
}
