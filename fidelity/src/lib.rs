//! Holds the model against what a real kube-apiserver answered.
//!
//! A [`Recording`] is one history of writes, compactions, lists and watches, with the real
//! server's answers. [`compare`] replays it on the model under the same versions. The tests in
//! `tests/real` make recordings, and `tests/recorded.rs` replays the saved ones.
#![warn(missing_docs)]

mod compare;
mod coverage;
pub mod line;
mod recording;

pub use compare::{Disagreement, Latitude, compare, play};
pub use coverage::Coverage;
pub use recording::{Edit, Entry, Flavor, OWN_FIELD_SELECTOR, Recording};
