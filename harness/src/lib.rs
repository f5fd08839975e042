//! Puts real code in front of the watchcheck model and records a trace.
//!
//! A [`Subject`] is handed a [`Session`]: a `tower` HTTP service that the model answers, and a
//! [`Recorder`] for what it makes of the answers. Only the `kube` module names kube's types, so the
//! rest works beside any kube release.
//!
//! This crate is a part of `watchcheck`. Depend on that: only what it exports is stable.
#![warn(missing_docs)]

mod clock;
#[cfg(all(feature = "net", unix))]
pub mod foreign;
#[cfg(feature = "net")]
pub mod http;
#[cfg(feature = "kube")]
pub mod kube;
mod kube_config;
mod local;
#[cfg(feature = "net")]
mod manifests;
#[cfg(feature = "net")]
pub mod probe;
#[cfg(all(feature = "net", unix))]
mod process;
#[cfg(feature = "net")]
mod redact;
mod subject;
mod text;
#[cfg(feature = "net")]
mod yaml;

pub use clock::{millis, origin_now};
pub use local::{
    ApiService, ClusterBody, ClusterService, Consumer, ControlRuns, ControllerHang,
    ControllerSubject, Hang, InMemory, Recorder, ResponseBody, ResponseFuture, Runner, Watchdog,
    catching,
};
#[cfg(feature = "net")]
pub use manifests::read_manifests;
pub use subject::{Control, Session, Subject};
pub use text::read_text;
pub use watchcheck_model::api::Resource;
pub use watchcheck_model::{ClientConfig, Consistency};

include!(concat!(env!("OUT_DIR"), "/kube_subject_modules.rs"));

/// The crates that the built-in subjects use when they are compiled elsewhere.
#[doc(hidden)]
pub mod for_suite {
    pub use {futures, serde, serde_json, tokio, watchcheck_model};
}
