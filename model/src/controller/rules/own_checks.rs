//! The user's goals and invariants, which the run has already evaluated.

use super::{Comparison, ControllerRule, Misstep};
use crate::controller::trace::Happening;
use crate::{Level, Rule};

pub(super) static REACHES_GOAL: ControllerRule = ControllerRule {
    rule: Rule {
        name: "reaches-goal",
        level: Level::Must,
        guarantee: "Each of the test's goals holds whenever the cluster is at rest.",
        source: "https://www.usenix.org/conference/osdi24/presentation/sun-xudong",
    },
    causes: &["*"],
    is_exercised: |comparison| comparison.trace.has_goals && comparison.trace.rests().count() > 1,
    check: |comparison| unmet(comparison, true),
};

pub(super) static OWN_INVARIANTS: ControllerRule = ControllerRule {
    rule: Rule {
        name: "own-invariants",
        level: Level::Must,
        guarantee: "Each of the test's invariants holds after every write.",
        source: "https://kube.rs/controllers/testing/",
    },
    causes: &["*"],
    is_exercised: |comparison| {
        comparison.trace.has_invariants && comparison.trace.write_count() > 0
    },
    check: |comparison| unmet(comparison, false),
};

fn unmet(comparison: &Comparison, of_goals: bool) -> Vec<Misstep> {
    let missteps = comparison.trace.happenings().filter_map(|(entry, happening)| match happening {
        Happening::Unmet { is_goal, name, message } if *is_goal == of_goals => {
            Some(Misstep::new(name, entry, name, message))
        }
        _ => None,
    });
    missteps.collect()
}
