//! A whole controller in a [`Cluster`](crate::cluster::Cluster).
//!
//! A [`Setup`] says what users do, and a [`ControllerScenario`] what disturbs the controller meanwhile.
//! A [`ControllerRun`] plays both and records a [`ClusterTrace`], which [`judge_controller`] holds against
//! the rules and against undisturbed runs.

mod baselines;
mod describe;
mod likeness;
mod masks;
mod offers;
mod rules;
mod run;
mod scenario;
mod selection;
mod setup;
mod trace;

pub use baselines::baselines;
pub use likeness::{Variation, learn_variation};
pub use masks::Masks;
pub use offers::{Offer, offers};
pub use rules::{
    CONTROLLER_RULES, Comparison, ControllerRule, ControllerViolation, judge_controller,
};
pub use run::{ControllerMove, ControllerRun, Played};
pub use scenario::{ControllerScenario, Disturbance, Effect, Moment, RivalAct};
pub use selection::Selection;
pub use setup::{Check, Environment, Goal, Pace, Setup, WorkloadStep};
pub use trace::{Abort, ClusterTrace};
