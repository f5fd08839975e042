//! The output folder, `judge`, `--accept` and the terminal, as a user meets them.

mod accept;
mod diff;
mod folder;
mod judge;
mod terminal;

use std::fs;
use std::path::PathBuf;
use std::process::Command;

use serde_json::Value;
use tempfile::TempDir;

const CHECK: &str = "check --subject list-watch --cases 200 --seed 1";
/// Replays one of kube's known findings.
const BUG: &str = "replay bug.toml";

/// A working directory with `none.toml`, `bug.toml` and `calm.toml`.
struct Shell(TempDir);

#[derive(Debug)]
struct Outcome {
    code: i32,
    stdout: String,
    stderr: String,
}

impl Shell {
    fn new() -> Self {
        let shell = Self(tempfile::tempdir().unwrap());
        shell.write("none.toml", "");
        shell.write("bug.toml", include_str!("../../../props/known/false-end-marker.toml"));
        shell.write("calm.toml", "format = 1\nsubject = 'reference'");
        shell
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), content).unwrap();
    }

    #[track_caller]
    fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    fn list(&self, folder: &str) -> Vec<String> {
        let files = fs::read_dir(self.path(folder)).unwrap().map(|file| file.unwrap().file_name());
        let mut names: Vec<_> = files.map(|name| name.into_string().unwrap()).collect();
        names.sort();
        names
    }

    fn command(&self, words: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_watchcheck"));
        command.args(words.split(' ')).current_dir(&self.0);
        command.env_remove("CARGO_PKG_NAME").env_remove("NO_COLOR").env_remove("CLICOLOR_FORCE");
        command
    }

    #[track_caller]
    fn expect(&self, code: i32, words: &str) -> Outcome {
        let outcome = run(&mut self.command(words));
        assert_eq!(outcome.code, code, "{words}: {outcome:?}");
        outcome
    }

    #[track_caller]
    fn json(&self, code: i32, words: &str) -> Value {
        serde_json::from_str(&self.expect(code, &format!("{words} --format json")).stdout).unwrap()
    }
}

fn run(command: &mut Command) -> Outcome {
    let output = command.output().unwrap();
    let [stdout, stderr] = [output.stdout, output.stderr].map(|b| String::from_utf8(b).unwrap());
    Outcome { code: output.status.code().unwrap(), stdout, stderr }
}

fn findings(report: &Value) -> &[Value] {
    report["findings"].as_array().unwrap()
}

/// The path of one of the first finding's files.
fn file<'a>(report: &'a Value, kind: &str) -> &'a str {
    report["findings"][0][kind].as_str().unwrap()
}
