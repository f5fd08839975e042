//! What a search has seen so far. The result does not depend on the order of the cases.

use std::collections::BTreeMap;

use watchcheck_model::{Scenario, Situation, Situations, Trace, Violation};

use crate::finding::Rank;

/// The best case so far for one subject, rule and cause.
pub(crate) struct Candidate {
    pub(crate) rank: Rank,
    pub(crate) hits: u64,
    pub(crate) violation: Violation,
    pub(crate) scenario: Scenario,
    /// Kept in case the subject is not deterministic, and a second run does not show it.
    pub(crate) trace: Trace,
}

/// What one subject has met and broken.
#[derive(Default)]
pub(crate) struct Tally {
    pub(crate) situations: BTreeMap<Situation, u64>,
    pub(crate) candidates: Vec<Candidate>,
}

impl Tally {
    pub(crate) fn count_situations(&mut self, situations: Situations) {
        for situation in situations.iter() {
            *self.situations.entry(situation).or_default() += 1;
        }
    }

    /// Keeps, for each violation, the mildest profile's smallest case. `number` breaks ties.
    pub(crate) fn count_violations(
        &mut self,
        violations: Vec<Violation>,
        scenario: &Scenario,
        trace: &Trace,
        number: u64,
    ) {
        for violation in violations {
            let rank = (scenario.profile() as u8, scenario.steps.len(), number);
            match self.find(&violation) {
                Some(best) if best.rank <= rank => best.hits += 1,
                _ => {
                    let (scenario, trace) = (scenario.clone(), trace.clone());
                    self.offer(Candidate { rank, hits: 1, violation, scenario, trace });
                }
            }
        }
    }

    pub(crate) fn absorb(&mut self, other: Self) {
        for (situation, count) in other.situations {
            *self.situations.entry(situation).or_default() += count;
        }
        other.candidates.into_iter().for_each(|candidate| self.offer(candidate));
    }

    fn offer(&mut self, candidate: Candidate) {
        let Some(best) = self.find(&candidate.violation) else {
            return self.candidates.push(candidate);
        };
        let hits = best.hits + candidate.hits;
        if candidate.rank < best.rank {
            *best = candidate;
        }
        best.hits = hits;
    }

    fn find(&mut self, violation: &Violation) -> Option<&mut Candidate> {
        self.candidates.iter_mut().find(|candidate| candidate.violation.is_like(violation))
    }
}
