//! Puts the code that a subject is built on through what the subject met.

use watchcheck_model::{Consistency, Run, Scenario, Settings, Step, Trace, VersionParam};

use super::runner::Runner;
use crate::subject::{Control, Subject};

/// The control runs for one run of a subject.
pub struct ControlRuns<'a> {
    runner: Runner<'a>,
    scenario: &'a Scenario,
    trace: &'a Trace,
    /// The scenario as the subject met it, with the settings that it showed.
    met: Scenario,
}

impl<'a> ControlRuns<'a> {
    /// `trace` is the subject's on `scenario`. `None` if it has no controls.
    pub fn new(runner: Runner<'a>, scenario: &'a Scenario, trace: &'a Trace) -> Option<Self> {
        if runner.subject.controls.is_empty() {
            return None;
        }
        let mut met = scenario.clone();
        met.client = trace.config.clone();
        // A control must ask for what the subject asked for, whether or not that was configured.
        let first = trace.requests.first().filter(|request| request.is_streaming_list());
        if trace.subject.settings() == Settings::Observed
            && first.is_some_and(|first| first.version == VersionParam::Any)
        {
            met.client.consistency = Consistency::Any;
        }
        Some(Self { runner, scenario, trace, met })
    }

    /// Each control that applies, the bare watcher first. An adapter comes once for each consumer that
    /// it may feed, with that consumer's index.
    pub fn controls(&self) -> Vec<(&'a Subject, Option<usize>)> {
        let mut controls = Vec::new();
        for Control { subject, promise } in &self.runner.subject.controls {
            let consumers = self.trace.subject.consumers.iter().enumerate();
            let fed = consumers.filter(|(_, consumer)| Some(consumer.promise) == *promise);
            controls.extend(fed.map(|(index, _)| (subject, Some(index))));
            controls.extend(promise.is_none().then_some((subject, None)));
        }
        controls
    }

    /// From now on, gives controls what the server did for the subject in place of each timed
    /// step. False if there is none.
    pub fn spell_out_waits(&mut self) -> bool {
        if !self.met.steps.iter().any(Step::is_timed) {
            return false;
        }
        let mut run = self.runner.play_prepared(self.scenario, Run::keep_untimed_steps);
        self.met.steps = run.take_untimed_steps();
        true
    }

    /// Plays a control. Its one consumer is paused when the subject's `consumer` was.
    pub fn play(&self, control: &Subject, consumer: Option<usize>) -> Trace {
        let paused_alike = consumer.map(|consumer| self.pausing_only(consumer));
        let played = paused_alike.as_ref().unwrap_or(&self.met);
        // The subject may have been kept waiting, and met more of the watcher's ways in that time.
        let end = self.trace.entries.last().map_or(0, |entry| entry.at);
        Runner::new(self.runner.watchdog, control)
            .play_for(self.scenario, played, |run| run.last_until(end))
            .finish()
    }

    fn pausing_only(&self, index: usize) -> Scenario {
        let consumers = &self.trace.subject.consumers;
        let number = consumers[..=index].iter().filter(|consumer| consumer.pausable).count() as u32;
        let mut scenario = self.met.clone();
        scenario.steps.retain_mut(|step| match step {
            Step::Pause { consumer } | Step::Resume { consumer } => {
                consumers[index].pausable && std::mem::replace(consumer, 1) == number
            }
            _ => true,
        });
        scenario
    }
}
