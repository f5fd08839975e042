//! Runs the tests in `subjects/rivven`: an operator that we did not write, in the model and on a real server.

use std::process::Command;

use anyhow::Result;

use super::process::Process;
use super::writes::with_collector;
use crate::workspace::{self, cargo, root, target};

pub(super) fn run() -> Result<bool> {
    workspace::run(&mut in_package(&["clippy", "--tests", "--", "-D", "warnings"])?)?;
    workspace::run(&mut in_package(&["test", "--", "--nocapture"])?)?;
    let cluster = with_collector(&["statefulset-controller"])?;
    let mut confirm = in_package(&["test", "--", "--ignored", "--nocapture"])?;
    confirm.env("WATCHCHECK_KUBECONFIG", cluster.kubeconfig());
    Ok(Process::spawn(&mut confirm)?.wait()?.success())
}

fn in_package(arguments: &[&str]) -> Result<Command> {
    let mut command = cargo();
    command.args(arguments).current_dir(root().join("subjects/rivven"));
    command.env("CARGO_TARGET_DIR", target()?);
    Ok(command)
}
