//! Replaces each sighting by the plainest that shows the same, and drops those that do not show again.

use parking_lot::Mutex;
use watchcheck_model::Level;
use watchcheck_model::controller::{ControllerScenario, Pace, Setup};

use super::player::Clock;
use super::search::ControllerSearch;
use super::tally::{BY_CHANCE, Sighting, Tally};
use super::trials::{Judged, Trials};
use crate::Error;

/// A finding must show in so many of so many more runs, each against fresh baselines.
const CONFIRMATIONS: usize = 2;
const RERUNS: usize = 5;
/// On real time, those runs wait so many times as long.
pub(super) const MORE_PATIENCE: u64 = 2;

pub(super) fn shrink_and_confirm(
    search: &ControllerSearch,
    trials: &Trials,
    tally: &Mutex<Tally>,
) -> Result<(), Error> {
    let (clock, pace) = (trials.player().clock(), trials.setup.pace);
    let mut sightings: Vec<_> = tally.lock().sightings.values().cloned().collect();
    // A known finding fails nothing, and is not worth the wait.
    sightings.retain(|it| clock == Clock::Virtual || !search.knows(&it.violation));
    let patience = pace.patience * if clock == Clock::Real { MORE_PATIENCE } else { 1 };
    let setup = Setup { pace: Pace { patience, ..pace }, ..Setup::clone(&trials.setup) };
    let fresh: Vec<_> =
        (0..RERUNS).map(|_| trials.repeated_with(setup.clone())).collect::<Result<_, _>>()?;
    trials.each(&sightings, |sighting| {
        let confirmed = match clock {
            Clock::Virtual => on_virtual_time(trials, &fresh, sighting),
            Clock::Real => on_real_time(trials, &fresh, sighting),
        };
        let (violation, mut tally) = (&sighting.violation, tally.lock());
        let id = (violation.rule.name, violation.cause.clone());
        if let Some(confirmed) = confirmed {
            tally.sightings.insert(id, confirmed);
            return;
        }
        tally.sightings.remove(&id);
        let (what, would_fail) =
            (&violation.actual, search.is_strict || violation.level == Level::Must);
        match clock {
            Clock::Virtual => {
                tally.doubts.insert(format!("{BY_CHANCE}: once and not again, {what} ({})", id.0))
            }
            Clock::Real if would_fail => tally.doubts.insert(unconfirmed(sighting)),
            Clock::Real => tally.notes.insert(unconfirmed(sighting)),
        };
    });
    Ok(())
}

fn on_virtual_time(trials: &Trials, fresh: &[Trials], sighting: &Sighting) -> Option<Sighting> {
    let again =
        fresh.iter().filter_map(|trials| sighting.shown_by(trials.judge(sighting.scenario())));
    let is_confirmed = again.take(CONFIRMATIONS).count() == CONFIRMATIONS;
    let steps = trials.setup.workload.len();
    is_confirmed.then(|| {
        shrunk(trials, sighting, |it| [fewer(it), shorter(it), fewer_steps(it, steps)].concat())
    })
}

/// Each try costs seconds, so the only steps left out are those after the mistake. The search has kept
/// the shortest single disturbance already.
fn on_real_time(trials: &Trials, fresh: &[Trials], sighting: &Sighting) -> Option<Sighting> {
    let is_combination = |scenario: &ControllerScenario| scenario.disturbances.len() > 1;
    let sighting =
        shrunk(trials, sighting, |it| if is_combination(it) { fewer(it) } else { Vec::new() });
    let (whole, mut brief) = (sighting.scenario(), sighting.scenario().clone());
    if let Some(step) = sighting.judged.trace.step_resting_after(sighting.violation.entry) {
        brief.without.extend(step + 1..=trials.setup.workload.len());
    }
    let rerun = |runs: Vec<(&Trials, &ControllerScenario)>| {
        let shown =
            trials.each(&runs, |(trials, scenario)| sighting.shown_by(trials.judge(scenario)));
        shown.into_iter().flatten()
    };
    let (first, later) = fresh.split_at(CONFIRMATIONS);
    let mut shown: Vec<_> = rerun(first.iter().map(|it| (it, &brief)).collect()).collect();
    if shown.len() < CONFIRMATIONS {
        // A race may decide whether one scenario shows it, and not whether another does.
        let scenarios = [whole; RERUNS - CONFIRMATIONS].into_iter().chain(&sighting.others);
        shown.extend(rerun(later.iter().cycle().zip(scenarios).collect()));
    }
    (shown.len() >= CONFIRMATIONS).then(|| shown.swap_remove(0))
}

fn unconfirmed(Sighting { judged, violation, .. }: &Sighting) -> String {
    let names: Vec<_> = judged.trace.scenario().disturbances.iter().map(|it| it.name()).collect();
    let case = if names.is_empty() { "the undisturbed run".into() } else { names.join(" and ") };
    let advice = match judged.trace.is_at_rest(violation.entry) {
        true => "; if the controller just retries late, raise --patience",
        false => "",
    };
    format!(
        "{case} showed {}: {}, which reruns did not confirm{advice}",
        violation.rule.name, violation.cause
    )
}

fn shrunk(
    trials: &Trials,
    sighting: &Sighting,
    plainer: impl Fn(&ControllerScenario) -> Vec<ControllerScenario>,
) -> Sighting {
    let mut best = sighting.clone();
    loop {
        let mut candidates =
            plainer(best.scenario()).into_iter().filter(|it| it != best.scenario());
        match candidates.find_map(|candidate| best.shown_by(trials.judge(&candidate))) {
            Some(better) => best = better,
            None => return best,
        }
    }
}

fn fewer(scenario: &ControllerScenario) -> Vec<ControllerScenario> {
    changed(scenario, 0..scenario.disturbances.len(), |it, index| _ = it.disturbances.remove(index))
}

fn shorter(scenario: &ControllerScenario) -> Vec<ControllerScenario> {
    changed(scenario, 0..scenario.disturbances.len(), |it, index| {
        it.disturbances[index].across = it.disturbances[index].across.saturating_sub(1)
    })
}

fn fewer_steps(scenario: &ControllerScenario, steps: usize) -> Vec<ControllerScenario> {
    changed(scenario, (1..=steps).rev(), |it, step| _ = it.without.insert(step))
}

fn changed(
    scenario: &ControllerScenario,
    places: impl Iterator<Item = usize>,
    change: impl Fn(&mut ControllerScenario, usize),
) -> Vec<ControllerScenario> {
    let changed_at = |place| {
        let mut changed = scenario.clone();
        change(&mut changed, place);
        changed
    };
    places.map(changed_at).collect()
}

impl Sighting {
    fn scenario(&self) -> &ControllerScenario {
        self.judged.trace.scenario()
    }

    fn shown_by(&self, judged: Judged) -> Option<Self> {
        let mut again = self.clone();
        (again.violation, again.judged) = (judged.showing(&self.violation)?.clone(), judged);
        Some(again)
    }
}
