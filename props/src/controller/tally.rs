//! What the runs of a controller's search have shown so far.

use std::collections::{BTreeMap, BTreeSet};

use watchcheck_model::controller::{Abort, ControllerScenario, ControllerViolation, Setup};
use watchcheck_model::{Level, Stop};

use super::reference::{Doubt, Reference};
use super::search::ControllerSearch;
use super::trials::Judged;
use crate::Effort;

pub(super) const BY_CHANCE: &str = "the controller is not deterministic";
pub(super) const ONLY_FINALIZERS: &str = "the controller wrote nothing but finalizers: if it should do more, its reconciler may refuse the sample";
pub(super) const INVALID_OBJECT: &str =
    "even undisturbed, the controller keeps sending something invalid";
/// How many more scenarios are kept for one cause.
const OTHERS_MAX: usize = 6;

#[derive(Default)]
pub(super) struct Tally {
    pub(super) is_search: bool,
    pub(super) runs: u64,
    pub(super) planned: u64,
    pub(super) spins: u64,
    pub(super) effort: Effort,
    pub(super) exercised: BTreeSet<&'static str>,
    /// By rule and cause.
    pub(super) sightings: BTreeMap<(&'static str, String), Sighting>,
    pub(super) notes: BTreeSet<String>,
    pub(super) doubts: BTreeSet<String>,
}

/// The gravest and plainest run that shows one cause.
#[derive(Clone)]
pub(super) struct Sighting {
    pub(super) judged: Judged,
    pub(super) violation: ControllerViolation,
    pub(super) hits: u64,
    /// Some of the other scenarios that showed it.
    pub(super) others: Vec<ControllerScenario>,
    rank: (Level, usize, u64),
}

impl Tally {
    pub(super) fn begin(
        &mut self,
        search: &ControllerSearch,
        reference: &Reference,
        first: &Judged,
    ) {
        let Setup { masks, varying, .. } = &*reference.trials.setup;
        self.effort.masks = masks
            .iter()
            .map(Into::into)
            .chain(varying.iter().map(|it| format!("{it} (it varies)")))
            .collect();
        self.notes.extend(first.trace.caveats().cloned());
        self.notes.extend(first.trace.lasting_failures().map(|(code, failure)| match code {
            400 | 422 => format!("{INVALID_OBJECT}: {failure}"),
            _ => failure,
        }));
        match (&reference.doubt, &reference.chance) {
            (Some(Doubt::Unplayed(why)), _) => _ = self.doubts.insert(why.clone()),
            (Some(Doubt::Varies(how)), _) => {
                _ = self
                    .doubts
                    .insert(format!("{BY_CHANCE}, so its runs cannot be compared: {how}"))
            }
            (None, Some(how)) => {
                _ = self.notes.insert(format!("{BY_CHANCE}, so a replay may differ: {how}"))
            }
            (None, None) => {}
        }
        let undisturbed = reference.trials.play(&ControllerScenario::default());
        if undisturbed.write_count() == 0 && undisturbed.abort().is_none() {
            self.doubts.insert(
                "the controller never wrote anything: apply an object that it acts on".into(),
            );
        }
        if undisturbed.writes_only_finalizers() {
            self.notes.insert(ONLY_FINALIZERS.into());
        }
        self.add(search, first, 0);
    }

    pub(super) fn add(&mut self, search: &ControllerSearch, judged: &Judged, number: u64) {
        let (trace, disturbances) = (&judged.trace, &judged.trace.scenario().disturbances);
        self.runs += 1;
        self.effort.writes += trace.write_count() as u64;
        self.effort.singles +=
            u64::from(disturbances.len() == 1 && trace.disturbances().next().is_some());
        self.effort.combinations += u64::from(disturbances.len() > 1);
        for (_, disturbance) in trace.disturbances() {
            *self.effort.disturbances.entry(disturbance.effect.name().into()).or_default() += 1;
        }
        self.exercised.extend(judged.exercised.iter().map(|rule| rule.name));
        let is_explained = judged.violations.iter().any(|it| it.rule.name == "deletion-finishes");
        match trace.abort() {
            Some(Abort::Stopped(Stop::Spun)) => self.spins += 1,
            Some(Abort::Blocked(_)) if is_explained => {}
            Some(
                abort @ (Abort::Blocked(_) | Abort::BadTest(_) | Abort::Limit(_) | Abort::Void(_)),
            ) => _ = self.doubts.insert(abort.to_string()),
            _ => {}
        }
        if number == 0 && trace.abort().is_some() && disturbances.is_empty() && self.is_search {
            self.doubts
                .insert("the undisturbed run ends early, so no disturbance was tried".into());
        }
        for violation in judged.violations.iter().filter(|it| !search.skipped.contains(&it.rule)) {
            let rank = (violation.level, disturbances.iter().map(|it| 3 + it.across).sum(), number);
            let new = |hits, others| Sighting {
                judged: judged.clone(),
                violation: violation.clone(),
                hits,
                others,
                rank,
            };
            let id = (violation.rule.name, violation.cause.clone());
            let Some(sighting) = self.sightings.get_mut(&id) else {
                self.sightings.insert(id, new(1, Vec::new()));
                continue;
            };
            sighting.hits += 1;
            let other = if rank < sighting.rank { &sighting.judged.trace } else { trace };
            if sighting.others.len() < OTHERS_MAX {
                sighting.others.push(other.scenario().clone());
            }
            if rank < sighting.rank {
                *sighting = new(sighting.hits, std::mem::take(&mut sighting.others));
            }
        }
    }
}
