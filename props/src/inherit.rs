//! Tells a pipeline's own findings from those of the kube code beneath it.
//!
//! Only evidence excuses: a control run of that code, on the same scenario, must show the same rule
//! and cause for the same object.

mod resemblance;
mod store_readers;

use std::collections::HashSet;

use watchcheck_harness::{ControlRuns, Runner, Subject, Watchdog};
use watchcheck_model::{
    Key, Scenario, Shown, Strategy, Trace, Violation, explain, judge_briefly, judge_each_object,
};

use crate::Finding;
use crate::finding::FindingId;
use store_readers::add_store_readers;

/// A violation, and the part of kube that is to blame for it, if any.
#[derive(Clone)]
pub(crate) struct Blamed {
    pub(crate) violation: Violation,
    pub(crate) inherited: Option<String>,
    /// That part's own violation, which this one follows from.
    source: Option<Violation>,
}

/// A control's run.
struct Witness<'a> {
    name: &'a str,
    /// The subject's consumer that the control's one consumer stands for.
    stands_for: Option<usize>,
    /// What it broke itself.
    violations: Vec<Violation>,
}

/// A subject's run of a scenario.
#[derive(Clone, Copy)]
pub(crate) struct Case<'a> {
    pub(crate) subject: &'a Subject,
    pub(crate) scenario: &'a Scenario,
    pub(crate) trace: &'a Trace,
}

impl Case<'_> {
    /// One violation for each rule and cause. It is inherited only if it is so for every object.
    pub(crate) fn judge(self, watchdog: &Watchdog) -> Vec<Blamed> {
        self.judge_only(watchdog, |_| true)
    }

    /// The same for some of the violations, which saves the control runs for the others.
    pub(crate) fn judge_only(
        self,
        watchdog: &Watchdog,
        is_wanted: impl Fn(&Violation) -> bool,
    ) -> Vec<Blamed> {
        let found = match self.subject.is_built_on_watcher() {
            true => judge_each_object(self.trace),
            false => judge_briefly(self.trace),
        };
        let mut all: Vec<_> = found.into_iter().filter(is_wanted).map(Blamed::own).collect();
        if !all.is_empty()
            && let Some(mut runs) =
                ControlRuns::new(Runner::new(watchdog, self.subject), self.scenario, self.trace)
        {
            self.seek_evidence(&runs, &mut all);
            // With other delays than the subject's, a control may just miss what the subject met.
            if has_own(&all) && runs.spell_out_waits() {
                self.seek_evidence(&runs, &mut all);
            }
        }
        one_for_each_cause(all)
    }

    fn seek_evidence(self, runs: &ControlRuns, all: &mut [Blamed]) {
        for (control, consumer) in runs.controls() {
            if !has_own(all) {
                return;
            }
            let name = match (consumer, self.trace.subject.strategy) {
                (Some(_), _) => control.name(),
                (None, Strategy::StreamingList) => "streaming-list",
                (None, _) => "list-watch",
            };
            let mut trace = runs.play(control, consumer);
            // Both are held to the same settings.
            trace.config.consistency = self.trace.config.consistency;
            let witness =
                Witness { name, stands_for: consumer, violations: judge_each_object(&trace) };
            if !self.subject.accepts_as_explanation(name, &witness.violations) {
                continue;
            }
            witness.excuse(all, &witness.violations);
            if has_own(all) {
                // What cannot be seen of the subject may go by another cause.
                add_store_readers(&mut trace, self.trace);
                let trace = trace.seen_like(&self.trace.subject);
                // A slow consumer can stop the watcher after any event, and so show any of these
                // states. Otherwise only the last of each turn is seen.
                witness.excuse(all, &judge_each_object(&trace));
                if has_own(all) && !trace.subject.shows(Shown::Events) {
                    witness.excuse(all, &judge_each_object(&trace.read_only_when_idle()));
                }
            }
        }
    }
}

fn has_own(all: &[Blamed]) -> bool {
    all.iter().any(|blamed| blamed.inherited.is_none())
}

impl Witness<'_> {
    /// Marks what is among `shown`, the violations of this run in some view of it.
    fn excuse(&self, all: &mut [Blamed], shown: &[Violation]) {
        fn identity(
            found: &Violation,
            consumer: Option<usize>,
        ) -> (&str, &str, Option<&Key>, Option<usize>) {
            (found.rule.name, &found.cause, found.key.as_ref(), consumer)
        }
        let shown: HashSet<_> = (shown.iter())
            .map(|found| identity(found, found.consumer.map(|own| self.stands_for.unwrap_or(own))))
            .collect();
        for Blamed { violation, inherited, source } in all {
            if inherited.is_none() && shown.contains(&identity(violation, violation.consumer)) {
                *inherited = Some(self.name.into());
                *source = self.nearest(violation).cloned();
            }
        }
    }

    /// Its violation that best explains one of the subject's. `None` if none has a bearing on it.
    fn nearest(&self, wanted: &Violation) -> Option<&Violation> {
        let nearness = |found: &Violation| {
            let same_object = found.key.is_some() && found.key == wanted.key;
            let same_end = found.is_about_end_state() && wanted.is_about_end_state();
            // A sync that ends too soon replaces the cache with part of a state.
            let rules = (found.rule.name, wanted.rule.name);
            let same_sync = rules == ("complete-at-ready", "atomic-resync");
            [found.is_like(wanted), found.cause == wanted.cause, same_object, same_end, same_sync]
        };
        let related = self.violations.iter().filter(|found| nearness(found).contains(&true));
        related.max_by_key(|found| nearness(found))
    }
}

fn one_for_each_cause(all: Vec<Blamed>) -> Vec<Blamed> {
    let mut kept: Vec<Blamed> = Vec::new();
    for blamed in all {
        match kept.iter_mut().find(|other| other.violation.is_like(&blamed.violation)) {
            Some(other) if other.inherited.is_some() && blamed.inherited.is_none() => {
                *other = blamed
            }
            Some(_) => {}
            None => kept.push(blamed),
        }
    }
    kept
}

impl Blamed {
    pub(crate) fn own(violation: Violation) -> Self {
        Self { violation, inherited: None, source: None }
    }

    /// `trace` is the one that the violation was found in. The finding is not rated yet.
    pub(crate) fn finding(&self, scenario: &Scenario, trace: &Trace) -> Finding {
        let violation = explain(trace, &self.violation).expect("judging is a pure function");
        let source = self.inherited.as_ref().zip(self.source.as_ref());
        let follows_from = source.map(|(control, source)| FindingId::of(control, source));
        Finding {
            inherited: self.inherited.clone(),
            follows_from,
            ..Finding::of(scenario, trace, &violation)
        }
    }
}
