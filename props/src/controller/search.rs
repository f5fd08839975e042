//! Tries every single disturbance that the undisturbed run offers, and then draws combinations.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::ControlFlow;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::thread;
use std::time::Instant;

use parking_lot::Mutex;
use proptest::prelude::Rng;
use proptest::test_runner::{RngAlgorithm, TestRng};
use watchcheck_harness::{ControllerHang, ControllerSubject, Watchdog};
use watchcheck_model::controller::{
    Abort, ClusterTrace, ControllerScenario, ControllerViolation, Disturbance, Effect, Offer,
    Setup, offers,
};
use watchcheck_model::{Level, Rule, Stop};

use super::conclude;
use super::reference::{self, Reference};
use super::trials::{Judged, Trials};
use crate::{Effort, Error, Finding, KnownFindings, Progress, Report};

/// A run that spins costs as much as hundreds of others, so a search ends after this many.
const SPINS_MAX: u64 = 4;
/// So many combinations share their first disturbance, which saves playing it alone for each.
const BATCH: u64 = 4;
/// A disturbance meets another only if it begins within this many times their length.
const NEAR_LAGS: u64 = 3;

/// All that decides a controller's report.
#[derive(Clone)]
pub(super) struct ControllerSearch {
    pub(super) name: String,
    subject: ControllerSubject,
    pub(super) setup: Setup,
    pub(super) cases: u64,
    pub(super) seed: u64,
    pub(super) has_late_calls: bool,
    pub(super) is_strict: bool,
    pub(super) skipped: Vec<&'static Rule>,
    pub(super) known: KnownFindings,
    pub(super) monitor: Arc<dyn Fn(Progress) -> ControlFlow<()> + Send + Sync>,
}

pub(super) enum Task {
    Search,
    /// One scenario that a test has written, all of which must happen.
    Run(ControllerScenario),
    /// One that was saved. The controller may have changed since.
    Replay(ControllerScenario),
}

/// What the runs so far have shown.
#[derive(Default)]
pub(super) struct Tally {
    pub(super) is_search: bool,
    pub(super) runs: u64,
    planned: u64,
    spins: u64,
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
    rank: (Level, usize, u64),
}

impl ControllerSearch {
    pub(super) fn new(name: &str, subject: ControllerSubject, setup: Setup, cases: u64) -> Self {
        Self {
            name: name.into(),
            subject,
            setup,
            cases,
            seed: 1,
            has_late_calls: false,
            is_strict: false,
            skipped: Vec::new(),
            known: KnownFindings::default(),
            monitor: Arc::new(|_| ControlFlow::Continue(())),
        }
    }

    /// Also gives the trace of a task's one scenario.
    pub(super) fn perform(&self, task: Task) -> Result<(Report, ClusterTrace), Error> {
        let tally = Tally { is_search: matches!(task, Task::Search), ..Tally::default() };
        let (started, tally) = (Instant::now(), Arc::new(Mutex::new(tally)));
        let (search, shared) = (self.clone(), tally.clone());
        let work = move |watchdog: &Watchdog| search.work(watchdog, &task, &shared);
        let tick = || {
            let Tally { runs: done, planned, .. } = *tally.lock();
            _ = (self.monitor)(Progress {
                done,
                share: done as f64 / planned.max(1) as f64,
                elapsed: started.elapsed(),
            });
        };
        let trace = match Watchdog::default().guard_against::<_, ControllerHang>(work, tick) {
            Ok(trace) => trace?,
            Err(hang) => {
                let (trace, mut tally) = (Arc::new(hang.0), tally.lock());
                tally.add(self, &Judged::of(&self.setup, trace.clone(), &[], &trace), 0);
                tally.spins = SPINS_MAX;
                tally.doubts.insert(
                    "the controller blocked its thread, so the search ended and nothing is shrunk"
                        .into(),
                );
                ClusterTrace::default()
            }
        };
        Ok((conclude::report(self, &tally.lock(), started.elapsed()), trace))
    }

    fn work(
        &self,
        watchdog: &Watchdog,
        task: &Task,
        tally: &Mutex<Tally>,
    ) -> Result<ClusterTrace, Error> {
        let Reference { trials, chance, doubt } =
            reference::learn(Trials::new(&self.subject, watchdog, self.setup.clone())?)?;
        let undisturbed = ControllerScenario::default();
        let (Task::Run(scenario) | Task::Replay(scenario)) = task else {
            let first = trials.judge(&undisturbed);
            tally.lock().begin(self, &trials, &first, chance, doubt.clone());
            if first.trace.abort().is_none() && first.trace.write_count() > 0 && doubt.is_none() {
                self.narrowed_by(&first, tally).disturb(&trials, &first.trace, tally);
            }
            conclude::shrink_and_confirm(&trials, tally)?;
            return Ok(ClusterTrace::default());
        };
        let judged = trials.judge(scenario);
        tally.lock().begin(self, &trials, &judged, chance, doubt);
        let has_begun = |wanted| judged.trace.disturbances().any(|(_, began)| began == wanted);
        if let (Task::Run(_), Some(missed)) =
            (task, scenario.disturbances.iter().find(|it| !has_begun(*it)))
        {
            let step = missed.moment.step;
            tally.lock().doubts.insert(format!(
                "in step {step} the moment never came for this: {missed}\n{}",
                judged.trace
            ));
        }
        Ok(ClusterTrace::clone(&judged.trace))
    }

    /// A controller that loops even when undisturbed has failed, and each of its runs is slow.
    fn narrowed_by(&self, undisturbed: &Judged, tally: &Mutex<Tally>) -> Self {
        let is_new_loop = |violation: &ControllerViolation| {
            let mut finding = Finding::new(&self.name, violation.rule, &violation.cause);
            self.known.mark(&mut finding);
            finding.rule == "comes-to-rest"
                && !finding.known
                && !self.skipped.contains(&violation.rule)
        };
        if self.cases == 0 || !undisturbed.violations.iter().any(is_new_loop) {
            return self.clone();
        }
        tally
            .lock()
            .notes
            .insert("it loops even when undisturbed, so no combination was tried".into());
        Self { cases: 0, ..self.clone() }
    }

    fn disturb(&self, trials: &Trials, undisturbed: &ClusterTrace, tally: &Mutex<Tally>) {
        let singles = self.offers(undisturbed);
        let count = singles.len() as u64;
        tally.lock().planned = count + self.cases;
        let next = AtomicU64::new(0);
        let items = count + self.cases.div_ceil(BATCH);
        let take = || {
            Some(next.fetch_add(1, Relaxed))
                .filter(|it| *it < items && tally.lock().spins < SPINS_MAX)
        };
        let work = || {
            while let Some(item) = take() {
                let judge = |scenario: &ControllerScenario| {
                    let judged = trials.judge(scenario);
                    tally.lock().add(self, &judged, item + 1);
                    judged.trace
                };
                match singles.get(item as usize) {
                    Some(offer) => _ = judge(&adding(undisturbed, offer.disturbance.clone())),
                    None => self.combine(trials, undisturbed, &singles, item - count, judge),
                }
            }
        };
        thread::scope(|scope| {
            (0..thread::available_parallelism().map_or(1, usize::from))
                .for_each(|_| _ = scope.spawn(work))
        });
        let mut tally = tally.lock();
        tally.effort.has_all_singles = tally.effort.singles >= count && tally.spins < SPINS_MAX;
        if tally.spins >= SPINS_MAX {
            tally.doubts.insert(format!(
                "the search ended after {SPINS_MAX} runs in which the controller spun"
            ));
        }
    }

    fn offers(&self, trace: &ClusterTrace) -> Vec<Offer> {
        let mut all = offers(trace, self.setup.workload.len());
        all.retain(|offer| self.has_late_calls || offer.disturbance.effect != Effect::Late);
        all
    }

    /// Judges one batch of combinations, which begin alike. Each later disturbance is drawn from what the
    /// run with the earlier ones offers after them, so that it can hit the controller as it recovers.
    fn combine(
        &self,
        trials: &Trials,
        undisturbed: &ClusterTrace,
        singles: &[Offer],
        batch: u64,
        judge: impl Fn(&ControllerScenario) -> Arc<ClusterTrace>,
    ) {
        let seed = [self.seed, batch, 0, 0].map(u64::to_le_bytes).concat();
        let mut rng = TestRng::from_seed(RngAlgorithm::ChaCha, &seed);
        let mut below = |bound: usize| (rng.next_u64() % bound as u64) as usize;
        let Some(first) = draw(singles, &mut below) else { return };
        let single = Arc::new(trials.play(&adding(undisturbed, first)));
        let mut latest = single.clone();
        for _ in 0..BATCH.min(self.cases - batch * BATCH) {
            let earlier = if below(3) == 0 { &latest } else { &single };
            let (later, near) = self.later_offers(earlier);
            let choices = if near > 0 && below(4) > 0 { &later[..near] } else { &later };
            if let Some(next) = draw(choices, &mut below) {
                latest = judge(&adding(earlier, next));
            }
        }
    }

    /// What can follow a run's last disturbance, and how many of those are near enough to meet it.
    fn later_offers(&self, trace: &ClusterTrace) -> (Vec<Offer>, usize) {
        let (earlier, mut later) = (&trace.scenario().disturbances, self.offers(trace));
        let last = trace.disturbances().last().map_or(0, |(at, _)| at);
        // Each rival multiplies the runs to compare with.
        let has_rival = earlier.iter().any(|it| it.effect.is_rival());
        later.retain(|Offer { at, disturbance }| {
            *at >= last
                && !(has_rival && disturbance.effect.is_rival())
                && !earlier.contains(disturbance)
        });
        let near = later.partition_point(|it| it.at <= last + NEAR_LAGS * self.setup.pace.lag);
        (later, near)
    }
}

/// The scenario of this run, with one more disturbance.
fn adding(trace: &ClusterTrace, disturbance: Disturbance) -> ControllerScenario {
    let mut scenario = trace.scenario().clone();
    scenario.disturbances.push(disturbance);
    scenario
}

/// The sort first, since a run offers far more of some sorts than of others.
fn draw(offers: &[Offer], below: &mut impl FnMut(usize) -> usize) -> Option<Disturbance> {
    let mut by_sort = BTreeMap::<_, Vec<_>>::new();
    offers.iter().for_each(|it| {
        by_sort.entry(it.disturbance.effect.name()).or_default().push(&it.disturbance)
    });
    let alike = by_sort.values().nth(below(by_sort.len().max(1)))?;
    Some(alike[below(alike.len())].clone())
}

impl Tally {
    fn begin(
        &mut self,
        search: &ControllerSearch,
        trials: &Trials,
        first: &Judged,
        chance: Option<String>,
        doubt: Option<String>,
    ) {
        let Setup { masks, varying, .. } = &*trials.setup;
        self.effort.masks = masks
            .iter()
            .map(Into::into)
            .chain(varying.iter().map(|it| format!("{it} (it varies)")))
            .collect();
        self.notes.extend(first.trace.caveats().cloned());
        self.notes.extend(first.trace.lasting_failures().map(|(code, failure)| match code {
            400 | 422 => format!("{}: {failure}", conclude::INVALID_OBJECT),
            _ => failure,
        }));
        match (doubt, chance) {
            (Some(how), _) => {
                _ = self.doubts.insert(format!(
                    "{}, so its runs cannot be compared: {how}",
                    conclude::BY_CHANCE
                ))
            }
            (None, Some(how)) => {
                _ = self
                    .notes
                    .insert(format!("{}, so a replay may differ: {how}", conclude::BY_CHANCE))
            }
            (None, None) => {}
        }
        if first.trace.write_count() == 0 && first.trace.abort().is_none() {
            self.doubts.insert(
                "the controller never wrote anything: `.apply(..)` an object that it acts on"
                    .into(),
            );
        }
        if first.trace.writes_only_finalizers() {
            self.notes.insert(conclude::ONLY_FINALIZERS.into());
        }
        self.add(search, first, 0);
    }

    fn add(&mut self, search: &ControllerSearch, judged: &Judged, number: u64) {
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
            Some(abort @ (Abort::Blocked(_) | Abort::BadTest(_) | Abort::Limit(_))) => {
                _ = self.doubts.insert(abort.to_string())
            }
            _ => {}
        }
        if number == 0 && trace.abort().is_some() && disturbances.is_empty() {
            self.doubts
                .insert("the undisturbed run ends early, so no disturbance was tried".into());
        }
        for violation in judged.violations.iter().filter(|it| !search.skipped.contains(&it.rule)) {
            let rank = (violation.level, disturbances.iter().map(|it| 3 + it.across).sum(), number);
            let new = |hits| Sighting {
                judged: judged.clone(),
                violation: violation.clone(),
                hits,
                rank,
            };
            let sighting = self
                .sightings
                .entry((violation.rule.name, violation.cause.clone()))
                .or_insert_with(|| new(0));
            sighting.hits += 1;
            if rank < sighting.rank {
                *sighting = new(sighting.hits);
            }
        }
    }
}
