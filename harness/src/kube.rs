//! The subjects of the bundled kube release.
//!
//! `cargo xtask kube` compiles `subjects/` against other releases too. What differs between
//! releases is in `backoff`, `newer`, `predicate` and `retry`, which have older forms in
//! `subjects/kube/`.
//! `kube_suite!` compiles it against its caller's kube, through the macro that `build.rs` makes.

mod backoff;
#[cfg(feature = "net")]
pub(crate) mod connect;
mod default_client;
mod newer;
mod predicate;
mod retry;
mod subjects;

pub use subjects::core_subjects;

use crate::Subject;

/// What is built on the bare watcher, and so shares its findings.
pub fn derived_subjects() -> Vec<Subject> {
    subjects::derived_subjects(Some(default_client::subject()))
}
