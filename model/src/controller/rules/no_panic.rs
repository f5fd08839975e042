use super::{Comparison, ControllerRule, Misstep};
use crate::controller::Abort;
use crate::{Level, Rule, Stop};

pub(super) static RULE: ControllerRule = ControllerRule {
    rule: Rule {
        name: "no-panic",
        level: Level::Must,
        guarantee: "The controller never panics or spins, and ends only after a failed call.",
        source: "https://kube.rs/controllers/reconciler/",
    },
    causes: &["panic-at-*", "never-waits", "ends", "crashes"],
    is_exercised: |_| true,
    check,
};

fn check(Comparison { trace, .. }: &Comparison) -> Vec<Misstep> {
    let Some(abort @ Abort::Stopped(stop)) = trace.abort() else { return Vec::new() };
    let cause = match stop {
        Stop::Panicked { place, .. } => format!("panic-at-{place}"),
        Stop::Finished => "ends".into(),
        Stop::Crashed(_) => "crashes".into(),
        _ => "never-waits".into(),
    };
    vec![Misstep::new(
        cause,
        trace.entries.len() - 1,
        "a controller that keeps running",
        abort.to_string(),
    )]
}
