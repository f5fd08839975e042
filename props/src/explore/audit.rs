//! Continues some of the paths that were merged away, to see whether the merge hid anything.
//!
//! An audit takes a few steps at random from such a path, and the same steps from the path that is
//! explored in its place. The subject must then be in the same state, and the search must have every
//! finding that the audit met on its way.

use std::sync::Arc;

use watchcheck_model::Step;

use super::node::{Action, Node, Path, steps_of};
use super::summary::{digest, summarize};
use super::walker::Walker;
use super::words::in_words;
use crate::tally::Tally;

/// So many merges of each starting point are all audited, so that a small search is audited too.
const FIRST_MERGES: u64 = 16;
/// After those, about one in so many is.
const ODDS: u64 = 32;
const STEPS_MAX: usize = 4;

/// The audits of one starting point.
#[derive(Default)]
pub(super) struct Audits {
    pub(super) count: u64,
    pub(super) runs: u64,
    /// What their runs have shown. Those are real runs, so their findings count.
    tally: Tally,
    disagreement: Option<String>,
}

impl Audits {
    /// Perhaps audits the merge with this number, of `merged` into the path `explored`.
    pub(super) fn consider(
        &mut self,
        walker: &Walker,
        number: u64,
        merged: &Node,
        explored: Option<&Arc<Path>>,
    ) {
        let dice = digest((number, merged.identity));
        if self.disagreement.is_none() && (number <= FIRST_MERGES || dice.is_multiple_of(ODDS)) {
            self.audit(walker, dice, merged, explored);
        }
    }

    fn audit(&mut self, walker: &Walker, dice: u64, merged: &Node, explored: Option<&Arc<Path>>) {
        let (mut node, mut taken, mut budget_left) = (merged.clone(), Vec::new(), None);
        while taken.len() < STEPS_MAX && !node.actions.is_empty() {
            let choice = digest((dice, taken.len())) as usize % node.actions.len();
            let Action::Take(step, budget) = node.actions[choice].clone() else { break };
            taken.push(step.clone());
            budget_left = Some(budget);
            node = walker.step(&node, step, budget, &mut self.tally).node;
        }
        let Some(budget) = budget_left else { return };
        let steps = [steps_of(explored), taken.clone()].concat();
        let (trace, checkpoint) = walker.play(merged.start, steps.len(), steps);
        let summary = checkpoint.map(|checkpoint| summarize(&trace, &checkpoint, budget));
        (self.count, self.runs) = (self.count + 1, self.runs + 1 + taken.len() as u64);
        if summary.unwrap_or_default() != node.summary {
            let [one, other] = [merged.path.as_ref(), explored].map(|path| listed(&steps_of(path)));
            self.disagreement =
                Some(format!("{one} and {other} were merged, but differ after {}", listed(&taken)));
        }
    }

    /// Adds the findings that the search lacks to its tally. Says what merging hid, if anything.
    pub(super) fn conclude(&mut self, search: &mut Tally) -> Option<String> {
        let mut missed = std::mem::take(&mut self.tally.candidates);
        missed.retain(|candidate| !search.has(&candidate.blamed));
        let first = missed.first().map(|candidate| {
            let (violation, steps) =
                (&candidate.blamed.violation, listed(&candidate.scenario.steps));
            format!("only an audit found {}: {}, by {steps}", violation.rule.name, violation.cause)
        });
        search.candidates.extend(missed);
        self.disagreement.take().or(first)
    }
}

fn listed(steps: &[Step]) -> String {
    format!("[{}]", steps.iter().map(in_words).collect::<Vec<_>>().join(", "))
}
