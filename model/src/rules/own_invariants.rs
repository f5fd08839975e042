//! `own-invariants`

use super::chances::first_object;
use super::{ClientRule, Harm, Level, Needs, Rule, Span, Topic, Verdicts};
use crate::{Observation, Trace, What};

pub(super) static RULE: ClientRule = ClientRule {
    rule: Rule {
        name: "own-invariants",
        level: Level::Must,
        guarantee: "Each invariant that the subject's author added holds whenever the subject is \
                    idle.",
        source: "https://docs.rs/stateright/0.31.0/stateright/struct.Property.html#method.always",
    },
    causes: &["*"],
    topic: Topic::Conduct,
    outlasts: Harm::Misleading,
    span: Span::UntilRestore,
    needs: Needs::InProcess(|subject| !subject.invariants.is_empty()),
    chance,
    check,
};

/// The subject is sent an object.
fn chance(trace: &Trace) -> Option<usize> {
    first_object(trace)
}

fn check(trace: &Trace, out: &mut Verdicts) {
    for (index, what) in trace.happenings() {
        if let What::Observed(Observation::InvariantBroken { name, message }) = what {
            out.report(name, index, || (format!("`{name}` holds"), message.clone()));
        }
    }
}
