//! A controller in any language as a subject, for `watchcheck controller`.

use std::ffi::OsString;
use std::ops::ControlFlow;
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use watchcheck_harness::foreign::{ForeignController, NoRecording};
use watchcheck_harness::http::Security;
use watchcheck_harness::{millis, origin_now, read_manifests};
use watchcheck_model::cluster::{Actor, Sample};
use watchcheck_model::controller::{
    self as model, ClusterTrace, ControllerRun, Pace, Setup, WorkloadStep,
};

use super::choice::Choice;
use super::player::{COPIES, Clock, Player, Stage};
use super::search::{ControllerSearch, Task};
use super::{ControllerScenario, workload};
use crate::rule_index::{controller_rules, rule_among};
use crate::{Error, KnownFindings, Progress, Report, Shard};

/// How often a run is begun before the machine counts as too slow for it.
const TRIES: usize = 3;

/// The options of `watchcheck controller`, whose help explains them.
#[doc(hidden)]
#[allow(missing_docs)]
pub struct ControllerCommand {
    pub name: String,
    pub program: OsString,
    pub arguments: Vec<OsString>,
    pub given: Vec<PathBuf>,
    pub applied: Vec<PathBuf>,
    pub workload: Option<PathBuf>,
    pub without: Vec<Actor>,
    pub skipped: Vec<String>,
    pub patience: Duration,
    pub lag: Duration,
    pub tls: bool,
    pub strict: bool,
    pub jobs: usize,
    pub known: KnownFindings,
    pub interrupted: &'static AtomicBool,
}

/// What its search tries, and who hears how that goes.
#[doc(hidden)]
#[allow(missing_docs)]
pub struct ControllerCases {
    pub names: Vec<String>,
    pub shard: Option<Shard>,
    pub combinations: u64,
    pub seed: u64,
    pub late_calls: bool,
    pub monitor: Arc<dyn Fn(Progress) -> ControlFlow<()> + Send + Sync>,
}

struct Process {
    controller: ForeignController,
    jobs: usize,
    interrupted: &'static AtomicBool,
    has_run: AtomicBool,
    unusable: OnceLock<String>,
}

impl ControllerCommand {
    /// Tries the cases.
    pub fn check(self, cases: ControllerCases) -> Result<Report, Error> {
        Ok(self.search()?.trying(cases).perform(Task::Search)?.0)
    }

    /// Each single disturbance's name, and what it does. That takes undisturbed runs.
    pub fn list(self, cases: ControllerCases) -> Result<Vec<(String, String)>, Error> {
        let offers = self.search()?.trying(cases).list()?;
        Ok(offers.iter().map(|it| (it.disturbance.name(), it.disturbance.to_string())).collect())
    }

    /// Runs one scenario, and gives its trace too.
    pub fn replay(self, scenario: &ControllerScenario) -> Result<(Report, ClusterTrace), Error> {
        self.search()?.perform(Task::Run(scenario.0.clone()))
    }

    fn search(self) -> Result<ControllerSearch, Error> {
        let read =
            |path: &PathBuf| -> Result<Vec<Sample>, Error> { read_manifests(path).map_err(Error) };
        let (patience, lag) = (millis(self.patience), millis(self.lag));
        let mut setup = Setup {
            given: self.given.iter().map(read).collect::<Result<Vec<_>, _>>()?.concat(),
            workload: self
                .applied
                .iter()
                .map(|it| read(it).map(WorkloadStep::Apply))
                .collect::<Result<_, _>>()?,
            pace: Pace { patience, lag, restart: lag },
            origin: origin_now(),
            ..Setup::default()
        };
        self.without.iter().for_each(|actor| setup.actors.switch_off(*actor));
        let security = if self.tls { Security::Tls } else { Security::None };
        let process = Process {
            controller: ForeignController::new(self.program, self.arguments, security, self.jobs),
            jobs: self.jobs,
            interrupted: self.interrupted,
            has_run: false.into(),
            unusable: OnceLock::new(),
        };
        let mut search = ControllerSearch::new(&self.name, Arc::new(process), setup, 0);
        match &self.workload {
            Some(file) => workload::add(file, &mut search)?,
            None => search.setup.finish_workload(),
        }
        let skipped = self
            .skipped
            .iter()
            .map(|rule| rule_among("controller rule", controller_rules().collect(), rule));
        search.skipped = skipped.collect::<Result<_, _>>()?;
        (search.is_strict, search.known) = (self.strict, self.known);
        Ok(search)
    }
}

impl ControllerSearch {
    fn trying(mut self, cases: ControllerCases) -> Self {
        self.choice = Choice { names: cases.names, shard: cases.shard };
        (self.cases, self.seed, self.has_late_calls) =
            (cases.combinations, cases.seed, cases.late_calls);
        self.monitor = cases.monitor;
        self
    }
}

impl Player for Process {
    fn play(&self, stage: &Stage, scenario: &model::ControllerScenario) -> ClusterTrace {
        let make_run = || {
            let mut cluster = stage.cluster.clone();
            cluster.set_epoch(origin_now().epoch);
            ControllerRun::new(stage.setup.clone(), cluster, scenario)
        };
        let play =
            || self.controller.play(&make_run, stage.played, &|| self.is_over() != Ok(false));
        let mut tries = std::iter::repeat_with(play).take(TRIES);
        let why = match tries.find(|outcome| !matches!(outcome, Err(NoRecording::Starved))) {
            Some(Ok(trace)) => {
                self.has_run.store(true, Relaxed);
                return trace;
            }
            None => format!("{}: try fewer --jobs", NoRecording::Starved),
            Some(Err(NoRecording::Cancelled)) => "the run was interrupted".into(),
            Some(Err(why)) if self.jobs > 1 && self.has_run.load(Relaxed) => {
                self.unusable.get_or_init(|| format!("{COPIES}. In one of them, {why}")).clone()
            }
            Some(Err(why)) => self.unusable.get_or_init(|| why.to_string()).clone(),
        };
        ClusterTrace::void(scenario, why)
    }

    fn clock(&self) -> Clock {
        Clock::Real
    }

    fn jobs(&self) -> usize {
        self.jobs
    }

    fn is_over(&self) -> Result<bool, Error> {
        match (self.interrupted.load(Relaxed), self.unusable.get()) {
            (false, Some(why)) => Err(Error(why.clone())),
            (is_interrupted, _) => Ok(is_interrupted),
        }
    }
}
