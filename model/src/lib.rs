//! The Kubernetes list/watch protocol as pure data and step functions.
//!
//! A [`Scenario`] says what the world and the server do. A [`Run`] plays it against a subject and
//! records a [`Trace`]. [`judge`] holds the trace against the rules. Nothing here does I/O or reads
//! a clock: time is an argument.
//!
//! This crate is a part of `watchcheck`. Depend on that: only what it exports is stable.
#![warn(missing_docs)]

pub mod api;
pub mod cluster;
pub mod controller;
mod describe;
mod journal;
mod lane;
mod numerals;
mod object;
mod profile;
mod quirk;
mod reference;
mod reply;
mod request;
mod rules;
mod run;
mod scenario;
mod selector;
mod server;
pub mod server_check;
mod situation;
mod step;
mod store;
mod stored;
mod subject;
mod trace;
mod vocabulary;
mod wire;

pub use describe::Line;
pub use numerals::Numerals;
pub use object::{Details, Key, Labels, NO_VERSION, Object, Seen, Version};
pub use profile::Profile;
pub use quirk::Quirk;
pub use reference::{SeededFault, run_reference};
pub use reply::{BodyFormat, ChangeKind, Ending, Marker, Page, Reply, WatchEvent};
pub use request::{Request, RequestId, Token, VersionMatch, VersionParam};
pub use rules::{
    Harm, Level, Mistake, Rule, RuleSet, Violation, causes_of, client_rules, exercised, explain,
    judge, judge_briefly, judge_each_object, needs_silence, rules_for,
};
pub use run::{
    Asides, Attribution, Checkpoint, Move, Offer, OpenRun, Receipt, Run, StepProgress, Timing,
};
pub use scenario::{ClientConfig, Consistency, InitialObject, Scenario, ServerConfig};
pub use selector::{FieldSelector, LabelSelector, Scope};
pub use server::{Refusal, Server, Status, StatusCause, Watch, validate};
pub use situation::{LeastBounds, Situation, Situations};
pub use step::{Aim, Annotation, Step, plainer_steps, smaller_values};
pub use store::{Change, CollectionId, Content, Contents, History, Store};
pub use subject::{
    Clock, ConsumerInfo, Promise, Role, Settings, Shown, Strategy, SubjectInfo, View,
};
pub use trace::{Breach, Entry, Event, LostWrite, Observation, Stop, Trace, What};
pub use vocabulary::Vocabulary;
pub use wire::{Carrier, Conditions, ConnectionId, Wire};

/// Milliseconds since a run began.
pub type Millis = u64;
