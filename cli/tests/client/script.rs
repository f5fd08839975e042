//! Runs `watchcheck` on a script.

use std::process::{Command, Output};

use tempfile::TempDir;

pub(crate) use crate::common::*;

pub(crate) const PRELUDE: &str = include_str!("prelude.bash");

pub(crate) fn with_script(folder: &TempDir, arguments: &str, script: &str) -> Command {
    let mut command = watchcheck(folder, arguments);
    command.args(["--format", "json", "--", "bash", "-c", &format!("{PRELUDE}{script}")]);
    command
}

/// Runs one case without shrinking.
pub(crate) fn run(case: &str, script: &str) -> Output {
    let arguments = format!("client --case {case} --patience 1s --shrink-time 0s");
    with_script(&TempDir::new().unwrap(), &arguments, script).output().unwrap()
}

/// Replays a scenario, of which `body` is all but the format.
pub(crate) fn replay(body: &str, script: &str) -> Output {
    let folder = TempDir::new().unwrap();
    std::fs::write(folder.path().join("case.toml"), format!("format = 2\n{body}")).unwrap();
    with_script(&folder, "replay case.toml --patience 1s", script).output().unwrap()
}
