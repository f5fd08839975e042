//! From what a search saw to its report: shrinks each finding, and replays the known ones.

use watchcheck_harness::{Subject, Watchdog};
use watchcheck_model::{Scenario, Situation, Strategy, Trace, Violation, judge, judge_briefly};

use super::{Ending, Outcome, Search};
use crate::inherit::{Blamed, blame};
use crate::replay::play;
use crate::tally::Candidate;
use crate::{Finding, Report, shrink};

/// A subject that depends on hash order shows a finding only now and then.
const REPLAYS_MAX: u32 = 20;

impl Search {
    /// `required` says whether a subject must have met a situation for a pass to count.
    pub(crate) fn conclude(
        &self,
        mut report: Report,
        outcome: Outcome,
        required: impl Fn(Situation) -> bool,
    ) -> Report {
        (report.cases, report.shard) = (outcome.cases, self.shard);
        match outcome.ending {
            Ending::Interrupted => report.inconclusive.push("the search was interrupted".into()),
            Ending::Hung(hang) => {
                report.inconclusive.push("a subject hung, which ended the search".into());
                report.add_findings(&hang.scenario, &hang.trace);
            }
            Ending::Finished | Ending::TimeUp => {}
        }
        let profile = self.harshest_profile();
        for (subject, mut tally) in self.subjects.iter().zip(outcome.tallies) {
            let counts = (Situation::ALL.iter().copied())
                .filter(|situation| situation.is_reachable(profile, Strategy::Unknown))
                .filter(|situation| tally.open.contains(*situation) && subject.can_meet(*situation))
                .filter(|situation| required(*situation))
                .map(|s| (s.name().into(), tally.situations.get(&s).copied().unwrap_or(0)));
            report.situations.insert(subject.name().into(), counts.collect());
            tally.shown.iter().for_each(|shown| report.note_rules(shown));
            // Of two findings with one name the last stays, and that must be the subject's own.
            tally.candidates.sort_by_key(|candidate| candidate.blamed.inherited.is_none());
            for candidate in tally.candidates {
                self.add_shrunk(&mut report, subject, candidate);
            }
            self.known.hand_down(subject, &mut report.findings);
            self.replay_known(&mut report, subject);
        }
        self.known.mark(&mut report.findings);
        report.sort_findings();
        report.seconds = outcome.started.elapsed().as_secs_f64();
        report
    }

    fn add_shrunk(&self, report: &mut Report, subject: &Subject, candidate: Candidate) {
        let Candidate { rank, hits, first, blamed, scenario, trace } = candidate;
        let found_after = report.exploration.is_none().then_some(first + 1);
        let violation = &blamed.violation;
        let explain = |scenario, trace, inherited: Option<_>| {
            let violation = judge(trace).into_iter().find(|found| found.is_like(violation))?;
            Some(Finding {
                rank,
                hits,
                found_after,
                ..Blamed { violation, inherited }.finding(scenario, trace)
            })
        };
        // The subject that it is inherited from has the short scenario.
        if blamed.inherited.is_some() {
            return report.findings.extend(explain(&scenario, &trace, blamed.inherited));
        }
        let (shrinking, start, wanted) = (subject.clone(), scenario.clone(), violation.clone());
        let shrunk = self
            .watchdog
            .guard(move |watchdog| shrink_and_blame(watchdog, &shrinking, start, &wanted), || {});
        let finding = match &shrunk {
            Ok((scenario, trace, inherited)) => explain(scenario, trace, *inherited),
            Err(hang) => {
                report.add_findings(&hang.scenario, &hang.trace);
                None
            }
        };
        if finding.is_none() && shrunk.is_ok() {
            let (name, rule) = (subject.name(), violation.rule.name);
            report.notes.push(format!("{name} is not deterministic: {rule} may not replay"));
        }
        let mut finding = finding.or_else(|| explain(&scenario, &trace, blamed.inherited));
        let identity = (subject.name(), violation.rule.name, violation.cause.as_str());
        let twin = report.findings.iter().position(|other| other.identity() == identity);
        let twin = twin.map(|at| report.findings.remove(at));
        if let Some((finding, twin)) = finding.as_mut().zip(twin) {
            finding.hits += twin.hits;
        }
        report.findings.extend(finding);
    }

    fn replay_known(&self, report: &mut Report, subject: &Subject) {
        for known in self.known.iter().filter(|known| known.subject == subject.name()) {
            let Some(scenario) = &known.scenario else { continue };
            let shows = |_| {
                let found = judge_briefly(&play(&self.watchdog, subject, scenario));
                found
                    .iter()
                    .any(|found| found.rule.name == known.rule && found.cause == known.cause)
            };
            if !(0..REPLAYS_MAX).any(shows) {
                let entry = format!("{}: {} ({})", known.rule, known.cause, known.subject);
                match self.known.borrowed {
                    true => report.notes.push(format!("this build does not show {entry}")),
                    false => report.stale.push(entry),
                }
            }
        }
    }
}

/// The shortest scenario, its trace, and the part of kube that shows the same on it.
///
/// A pipeline with other delays can meet the watcher's bug in a scenario where the bare watcher
/// just misses it. Shrinking takes that accident away, so it has the last word on blame.
fn shrink_and_blame(
    watchdog: &Watchdog,
    subject: &Subject,
    start: Scenario,
    wanted: &Violation,
) -> (Scenario, Trace, Option<&'static str>) {
    let run = |scenario: &Scenario| {
        let trace = watchdog.play(subject, scenario).finish();
        let mut found = judge_briefly(&trace);
        found.retain(|found| found.is_like(wanted));
        (trace, found)
    };
    let shrunk = shrink(start, |scenario| !run(scenario).1.is_empty());
    let (trace, found) = run(&shrunk);
    let blamed = blame(watchdog, (subject, &shrunk), &trace, found);
    (shrunk, trace, blamed.first().and_then(|blamed| blamed.inherited))
}
