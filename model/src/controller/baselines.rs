//! Which undisturbed runs a disturbed one may resemble.

use std::collections::BTreeSet;

use super::trace::Happening;
use super::{ClusterTrace, ControllerScenario, Disturbance, Moment};

/// Each of these doubles the runs to compare with.
const HIDDEN_MAX: usize = 4;

/// The scenarios to compare `trace` with. There is none if it is undisturbed itself.
///
/// An edit that was followed by another before any rest may have gone unseen. A rival who acted in the
/// middle of a step may as well have acted at the rest before or after, or have been overwritten.
pub fn baselines(trace: &ClusterTrace) -> Vec<ControllerScenario> {
    let began: Vec<_> = trace.disturbances().map(|(_, disturbance)| disturbance).collect();
    if began.iter().all(|it| it.is_quiet_rival()) {
        return Vec::new();
    }
    let rested: BTreeSet<_> = trace.rests().map(|(_, step, _)| step).collect();
    let mut all = vec![ControllerScenario {
        without: trace.scenario.without.clone(),
        disturbances: Vec::new(),
    }];
    for rival in began.into_iter().filter(|it| it.effect.is_rival()) {
        let step = rival.moment.step;
        let at = |step| Some(Disturbance { moment: Moment::rest(step), ..rival.clone() });
        let ways: Vec<_> = match rested.range(step..).next() {
            _ if rival.is_quiet_rival() => vec![at(step)],
            next => std::iter::once(None)
                .chain((step.saturating_sub(1)..=*next.unwrap_or(&step)).map(at))
                .collect(),
        };
        all = vary(&all, &ways, |scenario, way| scenario.disturbances.extend(way.clone()));
    }
    let hidden = trace.happenings().filter_map(|(_, happening)| match happening {
        Happening::Step { number, deletes: false } if !rested.contains(number) => Some(*number),
        _ => None,
    });
    for step in hidden.take(HIDDEN_MAX) {
        all = vary(&all, &[None, Some(step)], |scenario, step| scenario.without.extend(step));
    }
    all
}

fn vary<T>(
    all: &[ControllerScenario],
    ways: &[T],
    change: impl Fn(&mut ControllerScenario, &T),
) -> Vec<ControllerScenario> {
    let changed = |scenario: &ControllerScenario, way| {
        let mut scenario = scenario.clone();
        change(&mut scenario, way);
        scenario
    };
    ways.iter().flat_map(|way| all.iter().map(move |scenario| changed(scenario, way))).collect()
}
