//! From what a search saw to its report: shrinks each finding, and replays the known ones.

use watchcheck_harness::{Subject, Watchdog};
use watchcheck_model::{Scenario, Situation, Violation};

use super::reduce::reduce;
use super::reruns::Reruns;
use super::{Harvest, Search, Stoppage};
use crate::stored_report::Stop;
use crate::tally::{Candidate, Tally};
use crate::{Finding, Report};

impl Search {
    /// `required` says whether a subject must have met a situation for a pass to count.
    pub(crate) fn conclude(
        &self,
        mut report: Report,
        harvest: Harvest,
        required: impl Fn(Situation) -> bool,
    ) -> Report {
        (report.cases, report.shard) = (harvest.cases, self.shard);
        report.stopped_by = match harvest.stoppage {
            Stoppage::Finished => None,
            Stoppage::TimeUp => Some(Stop::Time),
            Stoppage::Interrupted => {
                report.inconclusive.push("the search was interrupted".into());
                Some(Stop::Interrupt)
            }
            Stoppage::Hung(hang) => {
                report.inconclusive.push("a subject hung, which ended the search".into());
                report.add_findings(&hang.scenario, &hang.trace);
                Some(Stop::Hang)
            }
        };
        let (profile, mut reruns) = (self.harshest_profile(), Reruns::new(&self.watchdog));
        for (subject, mut tally) in self.subjects.iter().zip(harvest.tallies) {
            let counts = (Situation::ALL.iter().copied())
                .filter(|situation| situation.profile() <= profile)
                // One that was met counts anyway, so that shards add up to the whole.
                .filter(|situation| {
                    (tally.open.contains(*situation) && subject.can_meet(*situation))
                        || tally.situations.contains_key(situation)
                })
                .filter(|situation| required(*situation))
                .map(|s| (s.name().into(), tally.situations.get(&s).copied().unwrap_or(0)));
            report.situations.insert(subject.name().into(), counts.collect());
            // Of two findings with one name the last stays, and that must be the subject's own.
            tally.candidates.sort_by_key(|candidate| candidate.blamed.inherited.is_none());
            for candidate in std::mem::take(&mut tally.candidates) {
                report.add_shrunk(&mut reruns, subject, candidate);
            }
            report.note_tally(subject.name(), &tally);
            self.replay_known(&mut report, &mut reruns, subject);
        }
        report.conclude(&self.policy(), harvest.started.elapsed());
        report.assess_replays();
        self.subjects.iter().for_each(|subject| report.note_resemblances(subject));
        report
    }
}

impl Report {
    fn add_shrunk(&mut self, reruns: &mut Reruns, subject: &Subject, candidate: Candidate) {
        let Candidate { rank, hits, first, blamed, scenario, trace } = candidate;
        let found_after = self.exploration.is_none().then_some(first + 1);
        // The subject that it is inherited from has the short scenario.
        let shrunk = match blamed.inherited {
            Some(_) => None,
            None => self.shrunk(reruns, subject, &scenario, &blamed.violation),
        };
        let finding = shrunk.unwrap_or_else(|| blamed.finding(&scenario, &trace));
        let twin = self.findings.iter().position(|other| other.identity() == finding.identity());
        let twin_hits = twin.map_or(0, |at| self.findings.remove(at).hits);
        self.findings.push(Finding { rank, hits: hits + twin_hits, found_after, ..finding });
    }

    /// `None` if it did not come again. The report then says why.
    fn shrunk(
        &mut self,
        reruns: &mut Reruns,
        subject: &Subject,
        scenario: &Scenario,
        violation: &Violation,
    ) -> Option<Finding> {
        let (shrinking, start, wanted) = (subject.clone(), scenario.clone(), violation.clone());
        let work = move |watchdog: &Watchdog| reduce(watchdog, &shrinking, start, &wanted);
        let reduced = reruns.run(self, work)?;
        let (name, rule, cause) = (subject.name(), violation.rule.name, &violation.cause);
        if reduced.blamed.is_none() {
            self.notes.push(format!("{name} is not deterministic: {rule} may not replay"));
        } else if !reduced.minimal {
            self.notes
                .push(format!("{rule}: {cause} ({name}) was too costly to shrink to the end"));
        }
        Some(reduced.blamed?.finding(&reduced.scenario, &reduced.trace))
    }

    /// Says what a subject's cases did and did not cover. Call it once its findings are in.
    fn note_tally(&mut self, subject: &str, tally: &Tally) {
        tally.shown.iter().for_each(|shown| self.note_rules(shown));
        self.note_exercised(subject, tally.exercised);
        self.ignored_writes += tally.ignored_writes;
        if tally.chose_any_version {
            self.notes.push(format!(
                "{subject} lists at version 0, which accepts any state, so its cache may go back in time"
            ));
        }
        if tally.left_out > 0 {
            let cases = tally.left_out;
            self.inconclusive
                .push(format!("{subject} kept spinning, so {cases} of its cases were left out"));
        }
    }
}
