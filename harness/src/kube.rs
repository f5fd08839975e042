//! The subjects of the bundled kube release.
//!
//! `cargo xtask kube` compiles `subjects/` against other releases too. What differs between
//! releases is in the three modules beside it, which have older forms in `subjects/kube/`.

mod backoff;
#[cfg(feature = "net")]
pub(crate) mod connect;
mod predicate;
mod retry;
mod subjects;

pub use subjects::{core_subjects, derived_subjects};
