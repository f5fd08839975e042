//! `watchcheck client` against shell scripts with seeded faults. Real clients are run by
//! `cargo xtask clients`.
#![cfg(unix)]

#[path = "../common/mod.rs"]
mod common;

mod cases;
mod endurance;
mod findings;
mod habits;
mod hold_ups;
mod lines;
mod mishaps;
mod processes;
mod script;
mod transports;
mod verdicts;
