//! The controller rules. Each is a pure function of a trace and of the undisturbed runs beside it.

mod comes_to_rest;
mod deletion_finishes;
mod keeps_others_work;
mod no_panic;
mod own_checks;
mod same_end_state;
mod same_lifecycle;
mod upkeep;

use std::sync::Arc;

use super::trace::Writer;
use super::{ClusterTrace, Effect, RivalAct, Setup};
use crate::{Level, Rule};

/// Every controller rule, in the order of reports.
pub static CONTROLLER_RULES: [&ControllerRule; 10] = [
    &comes_to_rest::RULE,
    &same_end_state::RULE,
    &same_lifecycle::RULE,
    &deletion_finishes::RULE,
    &keeps_others_work::RULE,
    &upkeep::CLEANS_UP,
    &upkeep::REPAIRS_DRIFT,
    &own_checks::REACHES_GOAL,
    &own_checks::OWN_INVARIANTS,
    &no_panic::RULE,
];

/// One guarantee of a controller's.
pub struct ControllerRule {
    /// Its name and wording.
    pub rule: Rule,
    /// Every way of breaking it. A final `*` stands for a kind, a field or a name of the user's.
    pub causes: &'static [&'static str],
    /// Whether a run gave the controller a chance to break it.
    pub is_exercised: fn(&Comparison) -> bool,
    check: fn(&Comparison) -> Vec<Misstep>,
}

/// One run, and those that it is held against.
pub struct Comparison<'a> {
    /// What they have in common.
    pub setup: &'a Setup,
    /// The run to judge.
    pub trace: &'a ClusterTrace,
    /// The runs of its [`baselines`](super::baselines).
    pub baselines: &'a [Arc<ClusterTrace>],
    /// The run of the same steps in which nobody interferes.
    pub reference: &'a ClusterTrace,
}

/// A broken rule, at one entry of the trace.
#[derive(Clone, Debug)]
pub struct ControllerViolation {
    /// Which.
    pub rule: &'static Rule,
    /// How.
    pub cause: String,
    /// The rule's level, or a milder one.
    pub level: Level,
    /// Where.
    pub entry: usize,
    /// What the rule required.
    pub expected: String,
    /// What happened instead.
    pub actual: String,
}

/// What a rule's check finds.
struct Misstep {
    cause: String,
    /// Whether it is only a *should*, whatever the rule's level.
    is_mild: bool,
    entry: usize,
    expected: String,
    actual: String,
}

impl Misstep {
    fn new(
        cause: impl Into<String>,
        entry: usize,
        expected: impl Into<String>,
        actual: impl Into<String>,
    ) -> Self {
        Self {
            cause: cause.into(),
            is_mild: false,
            entry,
            expected: expected.into(),
            actual: actual.into(),
        }
    }

    fn mild(self) -> Self {
        Self { is_mild: true, ..self }
    }
}

impl Comparison<'_> {
    fn has(&self, is_wanted: impl Fn(&Effect) -> bool) -> bool {
        self.trace.disturbances().any(|(_, disturbance)| is_wanted(&disturbance.effect))
    }

    /// Whether the run can be held against its baselines at all.
    ///
    /// It cannot if a rival has met an object that is there at no rest, since no baseline has that. Nor
    /// if a rival has taken the name or the labels of a child: whether the controller then adopts or
    /// spares that object may rightly depend on the moment.
    fn is_comparable(&self) -> bool {
        let has_rival = |trace: &ClusterTrace| trace.writes().any(|(_, it)| it.by == Writer::Rival);
        let is_made = |object: &str| {
            self.trace
                .writes()
                .any(|(_, it)| it.by == Writer::Controller && it.creates() && it.object == object)
        };
        let has_impostor = self.has(|effect| {
            matches!(effect, Effect::Rival(RivalAct::Recreate | RivalAct::Lookalike, object) if is_made(object))
        });
        !has_impostor && self.baselines.iter().any(|it| has_rival(it) || !has_rival(self.trace))
    }
}

/// The first violation of each cause.
pub fn judge_controller(comparison: &Comparison) -> Vec<ControllerViolation> {
    let mut all = Vec::<ControllerViolation>::new();
    for ControllerRule { rule, check, .. } in CONTROLLER_RULES {
        for Misstep { cause, is_mild, entry, expected, actual } in check(comparison) {
            if !all.iter().any(|other| other.rule == rule && other.cause == cause) {
                let level = if is_mild { Level::Should } else { rule.level };
                all.push(ControllerViolation { rule, cause, level, entry, expected, actual });
            }
        }
    }
    all
}
