//! Runs one scenario.

use std::time::Instant;

use watchcheck_harness::{Runner, Subject, Watchdog};
use watchcheck_model::{Scenario, Trace, exercised, judge_briefly};

use crate::inherit::{Blamed, Case};
use crate::policy::Policy;
use crate::report::Mode;
use crate::{KnownFindings, Report};

/// Runs a scenario against a subject. The same pair always gives the same trace.
pub fn trace(subject: &Subject, scenario: &Scenario) -> Trace {
    Replayed::of(&Watchdog::default(), subject, &subject.translate(scenario)).trace
}

/// Runs a scenario against each subject, and judges the traces.
pub fn replay(
    subjects: &[Subject],
    scenario: &Scenario,
    known: &KnownFindings,
) -> (Report, Vec<Trace>) {
    let (mut report, started) = (Report::new(Mode::Replay), Instant::now());
    let watchdog = Watchdog::default();
    let traces = subjects.iter().map(|subject| report.add_replay(&watchdog, subject, scenario));
    let traces = traces.collect();
    report.conclude(&Policy::for_subjects(known, subjects), started.elapsed());
    subjects.iter().for_each(|subject| report.note_resemblances(subject));
    (report, traces)
}

struct Replayed {
    trace: Trace,
    ignored_writes: u64,
}

impl Replayed {
    /// A hang is in the trace like any other misbehaviour.
    fn of(watchdog: &Watchdog, subject: &Subject, scenario: &Scenario) -> Self {
        let (subject, scenario) = (subject.clone(), scenario.clone());
        let run = move |watchdog: &Watchdog| {
            let run = Runner::new(watchdog, &subject).play(&scenario);
            Self { ignored_writes: run.asides().ignored_writes, trace: run.finish() }
        };
        watchdog
            .guard(run, || {})
            .unwrap_or_else(|hang| Self { trace: hang.trace, ignored_writes: 0 })
    }
}

impl Report {
    fn add_replay(&mut self, watchdog: &Watchdog, subject: &Subject, scenario: &Scenario) -> Trace {
        let scenario = subject.translate(scenario);
        let Replayed { trace, ignored_writes } = Replayed::of(watchdog, subject, &scenario);
        self.cases += 1;
        self.ignored_writes += ignored_writes;
        let owned = (subject.clone(), Scenario::clone(&scenario), trace.clone());
        let judged = move |watchdog: &Watchdog| {
            let (subject, scenario, trace) = &owned;
            Case { subject, scenario, trace }.judge(watchdog)
        };
        match watchdog.guard(judged, || {}) {
            Ok(found) => self.findings.extend(found.iter().map(|it| it.finding(&scenario, &trace))),
            // A control hung, so it excuses nothing.
            Err(_) => self.add_findings(&scenario, &trace),
        }
        let name = &trace.subject.name;
        self.note_rules(&trace.subject);
        self.note_exercised(name, exercised(&trace));
        let skipped = trace.skipped_steps();
        self.notes.extend(skipped.map(|at| format!("step {} did nothing to {name}", at + 1)));
        trace
    }

    /// Adds what the rules find in a trace, unless the report has it already.
    pub(crate) fn add_findings(&mut self, scenario: &Scenario, trace: &Trace) {
        for violation in judge_briefly(trace) {
            let finding = Blamed::own(violation).finding(scenario, trace);
            if self.findings.iter().all(|other| other.identity() != finding.identity()) {
                self.findings.push(finding);
            }
        }
    }
}
