//! Finds the bugs in Kubernetes list/watch code that crash nothing, and leave a cache silently
//! wrong. A model of the API server drives your real code through page splits, compactions and
//! failures, on virtual time and with no cluster.
//!
//! # A bug
//!
//! This cache looks right, and passes any test with one happy list:
//!
//! ```no_run
//! # use std::collections::HashMap;
//! # use std::sync::{Arc, Mutex};
//! # use futures::StreamExt;
//! # use k8s_openapi::api::core::v1::ConfigMap;
//! # use kube::runtime::reflector::ObjectRef;
//! # use kube::runtime::watcher::{Config, Event, watcher};
//! # use kube::{Api, runtime::WatchStreamExt};
//! type Cache = Arc<Mutex<HashMap<ObjectRef<ConfigMap>, ConfigMap>>>;
//!
//! async fn fill(cache: Cache, api: Api<ConfigMap>, config: Config) {
//!     let mut events = watcher(api, config).default_backoff().boxed();
//!     while let Some(event) = events.next().await {
//!         let mut cache = cache.lock().unwrap();
//!         match event {
//!             Ok(Event::InitApply(map) | Event::Apply(map)) => cache.insert((&map).into(), map),
//!             Ok(Event::Delete(map)) => cache.remove(&(&map).into()),
//!             _ => None,
//!         };
//!     }
//! }
//!
//! // The body of an ordinary `#[test]`:
//! watchcheck::pipeline!(ConfigMap, |api, config, probe| {
//!     let cache = Cache::default();
//!     let reader = cache.clone();
//!     probe.cache(move || reader.lock().unwrap().clone().into_values());
//!     fill(cache, api, config)
//! })
//! .check();
//! ```
//!
//! # Finding it
//!
//! [`Pipeline::check`] runs 3,000 generated scenarios, shrinks each distinct failure, and panics
//! with the report. Here is the heart of it:
//!
//! ```text
//! error[converges]: left-over-from-earlier-sync
//!   expected: cache {}
//!     actual: cache {a/x@2}
//!    |    0.000s  cache   holds         {a/x@2}
//!    |    0.000s  store   delete        a/x@3
//!    |    0.000s  server  #2 ERROR      410 Expired
//!    |    1.260s  client  #3 list
//! >> |    1.260s  server  #3 page       {} at version 3, last page
//! ```
//!
//! The watch expired before it told of a delete. The relist lacks the object, but brings no `Delete`
//! event, so the cache keeps it for good. The fix is to replace the whole cache at `InitDone`.
//!
//! # Replaying it
//!
//! The scenario is saved under `watchcheck-regressions/`. Every later run replays it first, and
//! gives the same trace, so commit it:
//!
//! ```toml
//! format = 1
//! objects = [{ object = "a/x" }]
//! steps = [{ do = "sync" }, { do = "delete", object = "a/x" }, { do = "error", status = 410 }]
//! ```
//!
//! # Where next
//!
//! - [`controller!`] tests a whole controller against lagging caches, rival writers and crashes.
//! - [`ModelCluster`] is the same cluster with no faults, for ordinary tests.
//! - [`Probe`] shows readiness, consumers and your own invariants to the rules.
//! - [`Pipeline::explore`] tries every interleaving within [`Bounds`].
//! - [`ScenarioBuilder`] and [`Pipeline::run`] give one trace, for a snapshot test.
//! - [`kube_suite!`] checks kube itself, from a test in its own workspace.
//! - [`Subject::new`] and [`Search`] check a whole client that is not built on kube.
//!
//! With no feature, this crate depends on no kube release, and works beside any from 0.92 on. The
//! feature `kube` adds the built-in subjects, and `net` the checks that use sockets.
#![warn(missing_docs)]

mod at_once;
mod builder;
mod check;
#[cfg(all(feature = "net", unix))]
mod client;
mod controller;
mod diff;
mod escape;
mod explore;
mod files;
mod finding;
mod generate;
mod inherit;
mod known;
mod model_cluster;
mod names;
mod pipeline;
mod policy;
mod replay;
mod report;
mod rule_index;
mod scenario_file;
mod search;
#[cfg(feature = "net")]
mod server;
mod shrink;
mod stored_report;
mod suite;
mod tally;
mod test_case;
mod trace_file;

pub use builder::ScenarioBuilder;
#[cfg(all(feature = "net", unix))]
pub use client::{ClientCase, ClientCheck};
#[cfg(all(feature = "net", unix))]
#[doc(hidden)]
pub use controller::{ControllerCases, ControllerCommand};
pub use controller::{ControllerScenario, ControllerTest};
#[doc(hidden)]
pub use diff::Diff;
#[doc(hidden)]
pub use escape::{printable, shell_word};
pub use explore::{Bounds, Explorer};
pub use files::Error;
pub use finding::{EvidenceLine, Finding};
pub use generate::scenarios;
pub use known::{KnownFile, KnownFinding, KnownFindings};
pub use model_cluster::ModelCluster;
pub use pipeline::{Pipeline, Probe};
pub use replay::{replay, trace};
pub use report::{Effort, Exploration, Plan, Report, Skipped, Verdict};
#[doc(hidden)]
pub use rule_index::rule_named;
pub use scenario_file::ScenarioFile;
#[doc(hidden)]
pub use scenario_file::StepPlaces;
pub use search::{Progress, Search, Shard};
#[cfg(feature = "net")]
pub use server::{ServerCheck, ServerOutcome};
pub use shrink::shrink;
pub use suite::KubeSuite;
pub use trace_file::TraceFile;
#[cfg(feature = "kube")]
pub use watchcheck_harness::kube::{core_subjects, derived_subjects};
pub use watchcheck_harness::{
    ApiService, ClusterService, Consumer, Recorder, Resource, Session, Subject,
};
#[cfg(feature = "net")]
pub use watchcheck_harness::{
    http::{ModelServer, RunningServer, ServerFault},
    probe as prober,
};
pub use watchcheck_model::cluster::{Actor, ClusterEditor, ClusterState, Propagation};
pub use watchcheck_model::controller::ClusterTrace;
pub use watchcheck_model::{
    ClientConfig, Consistency, Event, Key, Level, Profile, Promise, Scenario, Seen, Strategy, Trace,
};

/// The parts of a [`Scenario`], for writing one by hand with [`ScenarioBuilder`].
pub mod scenario {
    pub use watchcheck_model::{Aim, Annotation, BodyFormat, Labels, Numerals, Quirk, Step};
}

/// What the macros expand to.
#[doc(hidden)]
pub mod for_macro {
    pub use futures::stream::BoxStream;
    pub use futures::{FutureExt, Stream, StreamExt};
    pub use watchcheck_harness::{Resource, kube_subject_modules, watcher_config};

    pub use crate::controller::new_test;
    pub use crate::pipeline::control_parts::*;
    pub use crate::pipeline::{Adapter, Controls, Lacking, PredicateFilter};
}

/// The reference client in each of its two modes.
pub fn reference_subjects() -> Vec<Subject> {
    [Strategy::ListWatch, Strategy::StreamingList].map(Subject::reference).into()
}
