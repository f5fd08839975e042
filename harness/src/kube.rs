//! The subjects of the bundled kube release.
//!
//! `cargo xtask kube` compiles `watcher.rs` against other releases too, beside the `backoff`
//! module that fits the release.

mod backoff;
#[cfg(feature = "net")]
pub(crate) mod connect;
mod watcher;

pub use watcher::{subjects, watcher_config};
