//! The real kubectl against `watchcheck serve`.

use std::process::Command;

use anyhow::Result;

use super::kubectl;
use super::process::Process;
use crate::workspace;

/// Runs the tests of `serve` that plain `cargo test` leaves out.
pub(super) fn run() -> Result<bool> {
    let mut tests =
        Command::new(workspace::executable(&["test", "--no-run", "--test", "serve"], "serve")?);
    tests.arg("--ignored").env("WATCHCHECK_KUBECTL", kubectl()?);
    Ok(Process::spawn(&mut tests)?.wait()?.success())
}
