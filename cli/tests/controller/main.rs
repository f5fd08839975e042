//! `watchcheck controller` against shell scripts. Real controllers are run by `cargo xtask controllers`.
#![cfg(unix)]

#[path = "../common/mod.rs"]
mod common;

mod input;
mod processes;
mod project;
mod verdicts;
