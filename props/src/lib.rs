//! Property-based and model-checking tests for Kubernetes list/watch clients.
//!
//! A reference model of the protocol drives a real client through page splits, compactions and
//! failures. Rules judge each run, and each distinct failure is shrunk to a short scenario that
//! replays exactly.
//!
//! ```
//! use watchcheck::model::{SeededFault, Strategy};
//! use watchcheck::{Search, Subject, Verdict};
//!
//! let subject = Subject::seeded(Strategy::ListWatch, SeededFault::FirstPageOnly);
//! let report = Search::new(vec![subject]).check(500, 1);
//! assert_eq!(report.verdict(), Verdict::Fail);
//! println!("{report}");
//! ```
#![warn(missing_docs)]

mod builder;
mod check;
#[cfg(all(feature = "net", unix))]
mod client;
mod escape;
mod explore;
mod files;
mod finding;
mod generate;
mod inherit;
mod known;
mod names;
mod pipeline;
mod replay;
mod report;
mod rule_index;
mod scenario_file;
mod search;
#[cfg(feature = "net")]
mod server;
mod shrink;
mod tally;
mod trace_file;

pub use builder::ScenarioBuilder;
#[cfg(all(feature = "net", unix))]
pub use client::{ClientCase, ClientCheck};
pub use escape::{printable, shell_word};
pub use explore::{Bounds, Explorer};
pub use files::Error;
pub use finding::{EvidenceLine, Finding};
pub use generate::scenarios;
pub use known::{KnownFile, KnownFinding, KnownFindings};
pub use pipeline::{Pipeline, Probe};
pub use replay::{replay, trace};
pub use report::{Exploration, Plan, Report, Skipped, Verdict};
pub use rule_index::rule_named;
pub use scenario_file::{ScenarioFile, StepPlaces};
pub use search::{Progress, Search, Shard};
#[cfg(feature = "net")]
pub use server::ServerCheck;
pub use shrink::shrink;
pub use trace_file::TraceFile;
pub use watchcheck_harness as harness;
pub use watchcheck_harness::{Consumer, Subject};
pub use watchcheck_model as model;
pub use watchcheck_model::{Profile, Promise, Scenario, Seen, Trace};

/// What [`pipeline!`] expands to.
#[doc(hidden)]
pub mod for_macro {
    pub use futures::{FutureExt, StreamExt};
    pub use watchcheck_harness::{Resource, watcher_config};

    pub use crate::pipeline::Adapter;
}

/// The reference client in each of its two modes.
pub fn reference_subjects() -> Vec<Subject> {
    [model::Strategy::ListWatch, model::Strategy::StreamingList].map(Subject::reference).into()
}

#[cfg(feature = "kube")]
pub use watchcheck_harness::kube::{core_subjects as kube_subjects, derived_subjects};
