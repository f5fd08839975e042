//! Tries every single disturbance that the undisturbed run offers, and then draws combinations.

use std::collections::BTreeMap;
use std::ops::ControlFlow;
use std::sync::Arc;
use std::time::Instant;

use parking_lot::Mutex;
use proptest::prelude::Rng;
use proptest::test_runner::{RngAlgorithm, TestRng};
use watchcheck_harness::{ControllerHang, Watchdog};
use watchcheck_model::Rule;
use watchcheck_model::controller::{
    ClusterTrace, ControllerScenario, ControllerViolation, Disturbance, Effect, Offer, Setup,
    offers,
};

use super::choice::Choice;
use super::player::{Clock, Player};
use super::reference::{self, Premise, Reference};
use super::tally::Tally;
use super::trials::{Judged, Trials};
use super::{conclude, confirm};
use crate::at_once::map_at_once;
use crate::report::counted;
use crate::{Error, Finding, KnownFindings, Progress, Report};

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
    pub(super) player: Arc<dyn Player>,
    pub(super) setup: Setup,
    pub(super) premises: Vec<(Option<String>, Premise)>,
    pub(super) choice: Choice,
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

impl ControllerSearch {
    pub(super) fn new(name: &str, player: Arc<dyn Player>, setup: Setup, cases: u64) -> Self {
        Self {
            name: name.into(),
            player,
            setup,
            premises: Vec::new(),
            choice: Choice::default(),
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
                share: if planned == 0 { 0.0 } else { done.min(planned) as f64 / planned as f64 },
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

    /// The single disturbances that a search would try.
    #[cfg(all(feature = "net", unix))]
    pub(super) fn list(&self) -> Result<Vec<Offer>, Error> {
        let first = self.learn(&Watchdog::default())?.trials.play(&ControllerScenario::default());
        match first.abort() {
            Some(abort) => Err(Error(format!("the undisturbed run ends early: {abort}"))),
            None => self.choice.among(&self.offers(&first)),
        }
    }

    pub(super) fn knows(&self, violation: &ControllerViolation) -> bool {
        let mut finding = Finding::new(&self.name, violation.rule, &violation.cause);
        self.known.mark(&mut finding);
        finding.known
    }

    fn learn(&self, watchdog: &Watchdog) -> Result<Reference, Error> {
        reference::learn(Trials::new(&self.player, watchdog, self.setup.clone())?, &self.premises)
    }

    fn work(
        &self,
        watchdog: &Watchdog,
        task: &Task,
        tally: &Mutex<Tally>,
    ) -> Result<ClusterTrace, Error> {
        let reference = self.learn(watchdog)?;
        let trials = &reference.trials;
        let first = match task {
            Task::Search => trials.judge(&ControllerScenario::default()),
            Task::Run(scenario) | Task::Replay(scenario) => self.judge_whole(trials, scenario),
        };
        tally.lock().begin(self, &reference, &first);
        let trace = &first.trace;
        match task {
            Task::Search
                if trace.abort().is_none()
                    && trace.write_count() > 0
                    && reference.doubt.is_none() =>
            {
                self.narrowed_by(&first, tally).disturb(trials, trace, tally)?;
            }
            Task::Run(_) if let Some(missed) = trace.missed_disturbance() => {
                let step = missed.moment.step;
                let doubt =
                    format!("in step {step} the moment never came for this: {missed}\n{trace}");
                tally.lock().doubts.insert(doubt);
            }
            _ => {}
        }
        // On virtual time, one scenario shows the same each time.
        if matches!(task, Task::Search) || self.player.clock() == Clock::Real {
            confirm::shrink_and_confirm(self, trials, tally)?;
        }
        if self.player.is_over()? {
            tally.lock().doubts.insert("the run was interrupted".into());
        }
        Ok(ClusterTrace::clone(trace))
    }

    /// On real time a race may decide whether a call is made, so a moment gets a second chance to come.
    fn judge_whole(&self, trials: &Trials, scenario: &ControllerScenario) -> Judged {
        let judged = trials.judge(scenario);
        let is_worth_repeating =
            judged.trace.missed_disturbance().is_some() && judged.violations.is_empty();
        match self.player.clock() {
            Clock::Real if is_worth_repeating => trials.judge(scenario),
            _ => judged,
        }
    }

    /// A controller that loops even when undisturbed has failed, and each of its runs is slow.
    fn narrowed_by(&self, undisturbed: &Judged, tally: &Mutex<Tally>) -> Self {
        let is_new_loop = |violation: &ControllerViolation| {
            violation.rule.name == "comes-to-rest"
                && !self.knows(violation)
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

    fn disturb(
        &self,
        trials: &Trials,
        undisturbed: &ClusterTrace,
        tally: &Mutex<Tally>,
    ) -> Result<(), Error> {
        let singles = self.choice.among(&self.offers(undisturbed))?;
        let count = singles.len() as u64;
        let batches = (0..self.cases.div_ceil(BATCH)).filter(|batch| self.choice.has_item(*batch));
        let mut items: Vec<_> = (0..count).chain(batches.map(|batch| count + batch)).collect();
        tally.lock().planned = 1 + count + self.cases.min((items.len() as u64 - count) * BATCH);
        // A run can rest early only once its baselines have been played.
        items[..singles.len()].sort_by_key(|item| {
            let disturbance = &singles[*item as usize].disturbance;
            (!disturbance.is_quiet_rival(), disturbance.effect.is_rival())
        });
        let is_cut_off = || tally.lock().spins >= SPINS_MAX || self.player.is_over() != Ok(false);
        let missed = map_at_once(&items, self.player.jobs(), |&item| {
            let judge = |scenario: &ControllerScenario| {
                let judged = self.judge_whole(trials, scenario);
                tally.lock().add(self, &judged, item + 1);
                judged.trace
            };
            match singles.get(item as usize) {
                _ if is_cut_off() => None,
                Some(offer) => judge(&adding(undisturbed, offer.disturbance.clone()))
                    .missed_disturbance()
                    .cloned(),
                None => {
                    self.combine(trials, undisturbed, &singles, item - count, judge);
                    None
                }
            }
        });
        let (missed, is_cut_off): (Vec<_>, _) =
            (missed.into_iter().flatten().collect(), is_cut_off());
        let mut tally = tally.lock();
        tally.effort.has_all_singles =
            tally.effort.singles >= count && !is_cut_off && self.choice.names.is_empty();
        if tally.spins >= SPINS_MAX {
            tally.doubts.insert(format!(
                "the search ended after {SPINS_MAX} runs in which the controller spun"
            ));
        }
        if let Some(first) = missed.first() {
            let (cases, name) = (counted(missed.len() as u64, "single disturbance"), first.name());
            let is_most = 2 * missed.len() > singles.len();
            let remarks = if is_most { &mut tally.doubts } else { &mut tally.notes };
            remarks.insert(format!("the moment never came for {cases}, such as {name}"));
        }
        Ok(())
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
        let single = trials.play(&adding(undisturbed, first));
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
