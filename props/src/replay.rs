//! Runs one scenario.

use std::time::Instant;

use watchcheck_harness::{Subject, Watchdog};
use watchcheck_model::{Scenario, Trace, judge};

use crate::inherit::{Blamed, blame};
use crate::{KnownFindings, Report};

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
    let watchdog = Watchdog::default();
    let traces: Vec<_> =
        subjects.iter().map(|subject| play(&watchdog, subject, scenario)).collect();
    for (heir, trace) in subjects.iter().zip(&traces) {
        report.cases += 1;
        report.note_rules(&trace.subject);
        let (subject, played, recorded) = (heir.clone(), scenario.clone(), trace.clone());
        let judged = move |watchdog: &Watchdog| {
            blame(watchdog, (&subject, &played), &recorded, judge(&recorded))
        };
        match watchdog.guard(judged, || {}) {
            Ok(found) => report.findings.extend(found.iter().map(|f| f.finding(scenario, trace))),
            // The bare watcher hung, so it excuses nothing.
            Err(_) => report.add_findings(scenario, trace),
        }
        known.hand_down(heir, &mut report.findings);
        let name = &trace.subject.name;
        let skipped = trace.skipped_steps();
        report.notes.extend(skipped.map(|at| format!("step {} did nothing to {name}", at + 1)));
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
            let finding = Blamed { violation, inherited: None }.finding(scenario, trace);
            if self.findings.iter().all(|other| other.identity() != finding.identity()) {
                self.findings.push(finding);
            }
        }
    }
}
