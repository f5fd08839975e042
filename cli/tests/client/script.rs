//! Runs `watchcheck` on a script, and reads what it says.

use std::process::{Command, Output};
use std::thread;

use serde_json::Value;
use tempfile::TempDir;

pub(crate) const PRELUDE: &str = include_str!("prelude.bash");

pub(crate) fn watchcheck(folder: &TempDir, arguments: &str) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_watchcheck"));
    command.current_dir(folder).args(arguments.split_whitespace());
    command
}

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

#[track_caller]
pub(crate) fn report(output: &Output, code: i32) -> Value {
    let (stdout, stderr) = (text(&output.stdout), text(&output.stderr));
    assert_eq!(output.status.code(), Some(code), "{stdout}{stderr}");
    serde_json::from_str(&stdout).unwrap()
}

#[track_caller]
pub(crate) fn assert_refused(output: &Output, words: &str) {
    let stderr = text(&output.stderr);
    assert_eq!(output.status.code(), Some(2), "{stderr}");
    assert!(stderr.contains(words), "{stderr}");
}

pub(crate) fn text(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes).into_owned()
}

pub(crate) fn column<'a>(rows: &'a Value, field: &str) -> Vec<&'a str> {
    rows.as_array().unwrap().iter().map(|row| row[field].as_str().unwrap()).collect()
}

/// Replays a scenario, of which `body` is all but the format.
pub(crate) fn replay(body: &str, script: &str) -> Output {
    let folder = TempDir::new().unwrap();
    std::fs::write(folder.path().join("case.toml"), format!("format = 2\n{body}")).unwrap();
    with_script(&folder, "replay case.toml --patience 1s", script).output().unwrap()
}

/// Asserts that one of a report's remarks has these words.
#[track_caller]
pub(crate) fn assert_says(remarks: &Value, words: &str) {
    let mut all = remarks.as_array().unwrap().iter();
    assert!(all.any(|remark| remark.as_str().unwrap().contains(words)), "{remarks:#}");
}

/// Clients mostly wait, so a table of them runs at once.
pub(crate) fn at_once<T: Send>(rows: impl IntoIterator<Item = T>, test: impl Fn(T) + Sync) {
    thread::scope(|scope| rows.into_iter().for_each(|row| _ = scope.spawn(|| test(row))));
}
