//! From what a search saw to its report: shrinks each finding, and replays the known ones.

use watchcheck_harness::Subject;
use watchcheck_model::{Situation, judge, judge_briefly};

use super::{Ending, Outcome, Search};
use crate::replay::play;
use crate::tally::Candidate;
use crate::{Finding, Report, shrink};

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
        for (subject, tally) in self.subjects.iter().zip(outcome.tallies) {
            let counts = (Situation::ALL.iter().copied())
                .filter(|situation| situation.is_reachable(profile, subject.strategy()))
                .filter(|situation| required(*situation))
                .map(|s| (s.name().into(), tally.situations.get(&s).copied().unwrap_or(0)));
            report.situations.insert(subject.name().into(), counts.collect());
            for candidate in tally.candidates {
                self.add_shrunk(&mut report, subject, candidate);
            }
            self.replay_known(&mut report, subject);
        }
        report.findings.sort_by(|a, b| a.identity().cmp(&b.identity()));
        self.known.mark(&mut report.findings);
        report.seconds = outcome.started.elapsed().as_secs_f64();
        report
    }

    fn add_shrunk(&self, report: &mut Report, subject: &Subject, candidate: Candidate) {
        let Candidate { rank, hits, violation, scenario, trace } = candidate;
        let (shrinking, wanted, start) = (subject.clone(), violation.clone(), scenario.clone());
        let shrunk = self.watchdog.guard(
            move |watchdog| {
                let run = |scenario: &_| watchdog.play(&shrinking, scenario).finish();
                let shows =
                    |trace| judge_briefly(&trace).iter().any(|found| found.is_like(&wanted));
                let shrunk = shrink(start, |scenario| shows(run(scenario)));
                let trace = run(&shrunk);
                (shrunk, trace)
            },
            || {},
        );
        let explain = |scenario, trace| {
            let found = judge(trace).into_iter().find(|found| found.is_like(&violation))?;
            Some(Finding { rank, hits, ..Finding::of(scenario, trace, &found) })
        };
        let finding = match &shrunk {
            Ok((scenario, trace)) => explain(scenario, trace),
            Err(hang) => {
                report.add_findings(&hang.scenario, &hang.trace);
                None
            }
        };
        if finding.is_none() && shrunk.is_ok() {
            let (name, rule) = (subject.name(), violation.rule.name);
            report.notes.push(format!("{name} is not deterministic: {rule} may not replay"));
        }
        report
            .findings
            .retain(|f| f.identity() != (subject.name(), violation.rule.name, &violation.cause));
        report.findings.extend(finding.or_else(|| explain(&scenario, &trace)));
    }

    fn replay_known(&self, report: &mut Report, subject: &Subject) {
        for known in self.known.iter().filter(|known| known.subject == subject.name()) {
            let Some(scenario) = &known.scenario else { continue };
            let found = judge_briefly(&play(&self.watchdog, subject, scenario));
            if !found
                .iter()
                .any(|found| found.rule.name == known.rule && found.cause == known.cause)
            {
                let entry = format!("{}: {} ({})", known.rule, known.cause, known.subject);
                match self.known.borrowed {
                    true => report.notes.push(format!("this build does not show {entry}")),
                    false => report.stale.push(entry),
                }
            }
        }
    }
}
