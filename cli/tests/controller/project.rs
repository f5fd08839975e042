//! A folder with manifests, in which `watchcheck` is run on a script.

use std::fs;
use std::process::{Command, Output};

use serde_json::Value;
use tempfile::TempDir;

use crate::common::{column, watchcheck};

pub(crate) const SOURCE: &str =
    "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: x}\ndata: {content: one}\n";
pub(crate) const SOUND: &str = "on_each apply";
const PRELUDE: &str = include_str!("prelude.bash");
/// With a delete of its own, the workload has only two steps.
const BRIEF: &str = "steps = [{ do = 'delete', object = 'ConfigMap x' }]\n";

pub(crate) struct Project(pub(crate) TempDir);

impl Project {
    pub(crate) fn new() -> Self {
        Self(TempDir::new().unwrap()).with("x.yaml", SOURCE).with("workload.toml", BRIEF)
    }

    pub(crate) fn with(self, file: &str, text: &str) -> Self {
        fs::write(self.0.path().join(file), text).unwrap();
        self
    }

    pub(crate) fn command(&self, arguments: &str, script: &str) -> Command {
        let usual = "--apply x.yaml --workload workload.toml --patience 1s --lag 1s --format json";
        let mut command = watchcheck(&self.0, &format!("{arguments} {usual}"));
        command.args(["--", "bash", "-c", &format!("{PRELUDE}{script}")]);
        command
    }

    pub(crate) fn run(&self, arguments: &str, script: &str) -> Output {
        self.command(arguments, script).output().unwrap()
    }
}

pub(crate) fn causes(report: &Value) -> Vec<&str> {
    column(&report["findings"], "cause")
}
