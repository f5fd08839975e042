//! What a search has seen so far. The result does not depend on the order of the cases.

use std::collections::BTreeMap;

use watchcheck_model::{
    Consistency, Observation, RuleSet, Run, Scenario, Settings, Situation, Situations, Stop,
    SubjectInfo, Trace, What,
};

use crate::finding::Rank;
use crate::inherit::Blamed;

/// The best case so far for one subject, rule and cause, either inherited or not.
pub(crate) struct Candidate {
    pub(crate) rank: Rank,
    pub(crate) hits: u64,
    /// The lowest number of a case that showed it.
    pub(crate) first: u64,
    pub(crate) blamed: Blamed,
    pub(crate) scenario: Scenario,
    /// Kept in case the subject is not deterministic, and a second run does not show it.
    pub(crate) trace: Trace,
}

/// What one subject has met and broken.
#[derive(Default)]
pub(crate) struct Tally {
    pub(crate) situations: BTreeMap<Situation, u64>,
    /// The situations that the subject's own settings and consumers allow for.
    pub(crate) open: Situations,
    /// Each way in which the subject has shown itself. One that panics early shows less.
    pub(crate) shown: Vec<SubjectInfo>,
    pub(crate) exercised: RuleSet,
    /// Whether it lists at version 0 without being told to.
    pub(crate) chose_any_version: bool,
    pub(crate) ignored_writes: u64,
    /// How many of its cases were not run, because it had spun in others.
    pub(crate) left_out: u64,
    pub(crate) candidates: Vec<Candidate>,
}

/// Whether the subject had to be stopped. Such a run costs as much as hundreds of others.
pub(crate) fn is_runaway(trace: &Trace) -> bool {
    let last = trace.entries.last().map(|entry| &entry.what);
    matches!(last, Some(What::Observed(Observation::Stopped(Stop::Spun | Stop::Flooded))))
}

impl Tally {
    /// Takes in what a run covered, and gives its trace.
    pub(crate) fn note_run(&mut self, scenario: &Scenario, run: Run) -> Trace {
        self.ignored_writes += run.asides().ignored_writes;
        let trace = run.finish();
        self.exercised.add_exercised(&trace);
        self.chose_any_version |= trace.config.consistency == Consistency::Any
            && scenario.client.consistency == Consistency::MostRecent;
        self.note_subject(&trace);
        trace
    }

    fn note_subject(&mut self, trace: &Trace) {
        let is_new = !self.shown.contains(&trace.subject);
        if is_new || trace.subject.settings() == Settings::Observed {
            self.open = self.open.union(Situations::open_to(trace));
        }
        if is_new {
            self.shown.push(trace.subject.clone());
        }
    }

    pub(crate) fn count_situations(&mut self, situations: Situations) {
        for situation in situations.iter() {
            *self.situations.entry(situation).or_default() += 1;
        }
    }

    /// Keeps, for each violation, the mildest profile's smallest case.
    pub(crate) fn count_violations(
        &mut self,
        violations: Vec<Blamed>,
        scenario: &Scenario,
        trace: &Trace,
        number: u64,
    ) {
        for blamed in violations {
            let rank = Rank::of(scenario, number);
            match self.find(&blamed) {
                Some(best) if best.rank <= rank => {
                    (best.hits, best.first) = (best.hits + 1, best.first.min(number))
                }
                _ => {
                    let (scenario, trace) = (scenario.clone(), trace.clone());
                    self.offer(Candidate { rank, hits: 1, first: number, blamed, scenario, trace });
                }
            }
        }
    }

    pub(crate) fn absorb(&mut self, other: Self) {
        for (situation, count) in other.situations {
            *self.situations.entry(situation).or_default() += count;
        }
        self.open = self.open.union(other.open);
        self.exercised = self.exercised.union(other.exercised);
        self.chose_any_version |= other.chose_any_version;
        self.ignored_writes += other.ignored_writes;
        self.left_out += other.left_out;
        for subject in other.shown {
            if !self.shown.contains(&subject) {
                self.shown.push(subject);
            }
        }
        other.candidates.into_iter().for_each(|candidate| self.offer(candidate));
    }

    /// Whether it has a finding with this name and this blame.
    pub(crate) fn has(&mut self, blamed: &Blamed) -> bool {
        self.find(blamed).is_some()
    }

    fn offer(&mut self, candidate: Candidate) {
        let Some(best) = self.find(&candidate.blamed) else {
            return self.candidates.push(candidate);
        };
        let (hits, first) = (best.hits + candidate.hits, best.first.min(candidate.first));
        if candidate.rank < best.rank {
            *best = candidate;
        }
        (best.hits, best.first) = (hits, first);
    }

    fn find(&mut self, blamed: &Blamed) -> Option<&mut Candidate> {
        self.candidates.iter_mut().find(|Candidate { blamed: other, .. }| {
            other.inherited.is_some() == blamed.inherited.is_some()
                && other.violation.is_like(&blamed.violation)
        })
    }
}
