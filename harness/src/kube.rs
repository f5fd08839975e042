//! The subjects of the bundled kube release.
//!
//! `cargo xtask kube` compiles `watcher.rs` against other releases too, beside the `backoff`
//! module that fits the release.

mod backoff;
mod watcher;

pub use watcher::{subjects, watcher_config};
