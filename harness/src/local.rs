//! Runs a subject in this process, on paused tokio time: no sockets and no sleeping.
//!
//! The server moves only when the subject is idle, so a scenario always gives the same trace.
//! `turn.rs` says how.

mod cluster;
mod consumer;
mod controls;
mod driver;
mod hooks;
mod link;
mod panics;
mod pipe;
mod pulse;
mod recorder;
mod released;
mod runner;
mod service;
mod turn;
mod watchdog;

pub use cluster::{ClusterBody, ClusterService, ControllerHang, ControllerSubject, InMemory};
pub use consumer::Consumer;
pub use controls::ControlRuns;
pub use panics::catching;
pub use recorder::Recorder;
pub use runner::Runner;
pub use service::{ApiService, ResponseBody, ResponseFuture};
pub use watchdog::{Hang, Watchdog};
