//! Runs one scenario.

use std::time::Instant;

use watchcheck_harness::{Subject, Watchdog};
use watchcheck_model::{Scenario, Trace, judge};

use crate::{Finding, KnownFindings, Report};

/// Runs a scenario against a subject. The same pair always gives the same trace.
pub fn trace(subject: &Subject, scenario: &Scenario) -> Trace {
    play(&Watchdog::default(), subject, scenario)
}

/// Runs a scenario against each subject, and judges the traces.
pub fn replay(
    subjects: &[Subject],
    scenario: &Scenario,
    known: &KnownFindings,
) -> (Report, Vec<Trace>) {
    let (mut report, started) = (Report::new("replay"), Instant::now());
    let traces: Vec<_> = subjects.iter().map(|subject| trace(subject, scenario)).collect();
    for trace in &traces {
        report.cases += 1;
        report.add_findings(scenario, trace);
        let name = &trace.subject.name;
        let skipped =
            trace.skipped_steps().map(|at| format!("step {} did nothing to {name}", at + 1));
        report.notes.extend(skipped);
    }
    known.mark(&mut report.findings);
    report.seconds = started.elapsed().as_secs_f64();
    (report, traces)
}

/// The trace of one run. A hang is in the trace like any other misbehaviour.
pub(crate) fn play(watchdog: &Watchdog, subject: &Subject, scenario: &Scenario) -> Trace {
    let (subject, scenario) = (subject.clone(), scenario.clone());
    let run = move |watchdog: &Watchdog| watchdog.play(&subject, &scenario).finish();
    watchdog.guard(run, || {}).unwrap_or_else(|hang| hang.trace)
}

impl Report {
    /// Adds what the rules find in a trace, unless the report has it already.
    pub(crate) fn add_findings(&mut self, scenario: &Scenario, trace: &Trace) {
        for violation in judge(trace) {
            let finding = Finding::of(scenario, trace, &violation);
            if self.findings.iter().all(|other| other.identity() != finding.identity()) {
                self.findings.push(finding);
            }
        }
    }
}
