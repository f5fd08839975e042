//! What the random search and the exploration have in common.

mod conclude;
mod crew;
mod reduce;
mod replay_known;
mod reruns;
mod shard;

use std::num::NonZeroUsize;
use std::ops::ControlFlow;
use std::sync::Arc;
use std::time::Duration;

use watchcheck_harness::{Subject, Watchdog};
use watchcheck_model::Profile;

pub(crate) use crew::{Crew, Harvest, Stoppage};
pub use shard::Shard;

use crate::KnownFindings;
use crate::policy::Policy;
use crate::report::Plan;

/// Whom to search for findings, and with what resources. Start one with
/// [`check`](Self::check) or [`explore`](Self::explore).
#[derive(Clone)]
#[non_exhaustive]
pub struct Search {
    /// The subjects.
    pub subjects: Vec<Subject>,
    /// The profiles. All of them by default.
    pub profiles: Vec<Profile>,
    /// The findings that do not fail the run. None by default.
    pub known: KnownFindings,
    /// How many threads to use. One for each core by default. The result does not depend on it.
    pub jobs: NonZeroUsize,
    /// Which part of the search to do, if not all.
    pub shard: Option<Shard>,
    /// When to stop.
    pub time: Option<Duration>,
    /// Names the code under test, so that a merge refuses shards from another build.
    pub build: String,
    /// Decides when a subject that does not give control back is hung.
    pub watchdog: Watchdog,
    /// Called ten times a second. `Break` stops the search, which then reports what it has.
    pub monitor: Arc<dyn Fn(Progress) -> ControlFlow<()> + Send + Sync>,
}

/// How far a search has got.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Progress {
    /// Cases run or states visited.
    pub done: u64,
    /// The share of the work that is done, from 0 to 1. For an exploration it is an estimate.
    pub share: f64,
    /// Time since the start.
    pub elapsed: Duration,
}

impl Search {
    /// A search with the default settings.
    pub fn new(subjects: Vec<Subject>) -> Self {
        Self {
            subjects,
            profiles: Profile::ALL.into(),
            known: KnownFindings::default(),
            jobs: std::thread::available_parallelism().unwrap_or(NonZeroUsize::MIN),
            shard: None,
            time: None,
            build: concat!("watchcheck ", env!("CARGO_PKG_VERSION")).into(),
            watchdog: Watchdog::default(),
            monitor: Arc::new(|_| ControlFlow::Continue(())),
        }
    }

    pub(crate) fn policy(&self) -> Policy<'_> {
        Policy::for_subjects(&self.known, &self.subjects)
    }

    /// The harshest profile asked for. It includes the others.
    pub(crate) fn harshest_profile(&self) -> Profile {
        self.profiles.iter().copied().max().unwrap_or(Profile::Apiserver)
    }

    pub(crate) fn plan(&self, settings: &[(&str, serde_json::Value)]) -> Plan {
        let settings = settings.iter().filter(|(_, value)| !value.is_null()).cloned();
        let settings = settings.chain([("build", self.build.as_str().into())]);
        Plan {
            subjects: self.subjects.iter().map(|subject| subject.name().into()).collect(),
            profiles: self.profiles.clone(),
            settings: settings.map(|(name, value)| (name.into(), value)).collect(),
        }
    }
}
