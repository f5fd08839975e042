//! `no-panic`

use super::{ClientRule, Level, Rule, Verdicts};
use crate::{Observation, Stop, Trace, What};

pub(super) static RULE: ClientRule = ClientRule {
    rule: Rule {
        name: "no-panic",
        level: Level::Must,
        guarantee: "No panic, and no endless work without waiting.",
        source: "https://github.com/kube-rs/kube/issues/1092",
    },
    outlasts_breach: true,
    needs_inside: false,
    check,
};

fn check(trace: &Trace, out: &mut Verdicts) {
    let Some((last, What::Observed(Observation::Stopped(stop)))) = trace.happenings().next_back()
    else {
        return;
    };
    let (cause, actual) = match stop {
        // Ending in good order is giving up, which is for `backs-off` to report.
        Stop::Finished => return,
        Stop::Panicked { place, message } => (format!("panic-at-{place}"), message.as_str()),
        Stop::Spun => ("never-waits".into(), "it kept running without waiting for anything"),
        Stop::Flooded => ("floods".into(), "far more requests or events than it had cause for"),
    };
    out.report(&cause, last, || ("it handles the answer, then waits".into(), actual.into()));
}
