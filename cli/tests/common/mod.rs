//! Runs `watchcheck` on another program, and reads what it says.

use std::path::Path;
use std::process::{Command, Output};
use std::time::Duration;
use std::{fs, thread};

use serde_json::Value;
use tempfile::TempDir;

pub(crate) fn watchcheck(folder: &TempDir, arguments: &str) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_watchcheck"));
    command.current_dir(folder).args(arguments.split_whitespace());
    command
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

/// Asserts that one of a report's remarks has these words.
#[track_caller]
pub(crate) fn assert_says(remarks: &Value, words: &str) {
    let mut all = remarks.as_array().unwrap().iter();
    assert!(all.any(|remark| remark.as_str().unwrap().contains(words)), "{remarks:#}");
}

/// Subjects mostly wait, so a table of them runs at once.
pub(crate) fn at_once<T: Send>(rows: impl IntoIterator<Item = T>, test: impl Fn(T) + Sync) {
    thread::scope(|scope| rows.into_iter().for_each(|row| _ = scope.spawn(|| test(row))));
}

pub(crate) fn is_running(pid_file: &Path) -> bool {
    let pid = fs::read_to_string(pid_file).unwrap();
    match fs::read_to_string(format!("/proc/{}/stat", pid.trim())) {
        Ok(stat) => !stat.contains(") Z"),
        Err(_) => {
            let probe = format!("kill -0 {} 2>/dev/null", pid.trim());
            Command::new("sh").args(["-c", &probe]).status().unwrap().success()
        }
    }
}

#[track_caller]
pub(crate) fn await_that(condition: impl Fn() -> bool) {
    for _ in 0..6000 {
        if condition() {
            return;
        }
        thread::sleep(Duration::from_millis(10));
    }
    panic!("it never happened");
}
