//! Plays the scenario of each known finding once the search is over.

use watchcheck_harness::{Runner, Subject, Watchdog};
use watchcheck_model::{Scenario, Trace, Violation, judge_briefly};

use super::Search;
use super::reruns::Reruns;
use crate::finding::Rank;
use crate::inherit::Blamed;
use crate::known::Expectation;
use crate::names::checksum;
use crate::report::Replay;
use crate::{Finding, KnownFinding, Report};

/// A subject that depends on hash order shows a finding only now and then.
const REPLAYS_MAX: u32 = 20;
/// So much of a replay's behaviour goes into the report.
const LINES_MAX: usize = 200;

impl Search {
    pub(super) fn replay_known(&self, report: &mut Report, reruns: &mut Reruns, subject: &Subject) {
        let own = self.known.expectations().filter(|(known, _)| known.subject == subject.name());
        for (known, expected) in own {
            let Some(scenario) = &known.scenario else { continue };
            let scenario = subject.translate(scenario).into_owned();
            let (played, script, wanted) = (subject.clone(), scenario.clone(), known.clone());
            let work = move |watchdog: &Watchdog| play(watchdog, &played, &script, &wanted);
            // A replay that hung says nothing of whether the finding is gone.
            let Some((trace, violation)) = reruns.run(report, work) else { continue };
            let (finding, shows) = (known.id(), violation.is_some());
            report.replays.push(Replay { finding, expected, shows, behaviour: abridged(&trace) });

            // An exploration lists only what is within its bounds. A bug that has returned always counts.
            let is_in_scope =
                report.exploration.is_none() && scenario.profile() <= self.harshest_profile();
            if let Some(violation) = violation
                && (is_in_scope || expected == Expectation::Fixed)
            {
                report.add_replayed(Blamed::own(violation).finding(&scenario, &trace));
            }
        }
    }
}

impl Report {
    /// Lists a finding that the search missed, or only saw inherited.
    fn add_replayed(&mut self, finding: Finding) {
        let replayed = Finding { hits: 0, rank: Rank::LAST, ..finding };
        match self.findings.iter_mut().find(|found| found.identity() == replayed.identity()) {
            Some(found) if found.inherited.is_none() => {}
            Some(found) => *found = Finding { hits: found.hits, ..replayed },
            None => self.findings.push(replayed),
        }
    }
}

/// The first run that shows the finding, or else the last.
fn play(
    watchdog: &Watchdog,
    subject: &Subject,
    scenario: &Scenario,
    wanted: &KnownFinding,
) -> (Trace, Option<Violation>) {
    let run = || {
        let trace = Runner::new(watchdog, subject).play(scenario).finish();
        let violation = judge_briefly(&trace).into_iter().find(|found| wanted.is_about(found));
        (trace, violation)
    };
    (1..REPLAYS_MAX).map(|_| run()).find(|(_, found)| found.is_some()).unwrap_or_else(run)
}

fn abridged(trace: &Trace) -> Vec<String> {
    let text = trace.behaviour();
    let mut lines: Vec<_> = text.lines().take(LINES_MAX).map(String::from).collect();
    if text.lines().nth(LINES_MAX).is_some() {
        lines.push(format!("and more; the whole has the checksum {}", checksum(text.as_bytes())));
    }
    lines
}
