//! `watchcheck server` against the model, and against servers that misbehave.

mod bad_input;
mod connecting;
mod fakes;
mod mock;
mod model;
mod saved;
mod unusual;
mod versions;
mod wild;

use std::process::{Child, Command, Stdio};
use std::{fs, thread};

use serde_json::Value;
use tempfile::TempDir;

const TEMPLATE: &str = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: a, namespace: a}\n";

/// A run of `watchcheck server` in a folder of its own, which holds `template.yaml`.
struct Running {
    child: Child,
    _folder: TempDir,
}

#[derive(Debug)]
struct Outcome {
    code: i32,
    stdout: String,
    stderr: String,
}

/// `arguments` are split at spaces. `files` are put in the working directory.
fn start(arguments: &str, files: &[(&str, &str)]) -> Running {
    start_with(arguments, files, None)
}

/// With this value of `KUBECONFIG`, and never that of the tests' own environment.
fn start_with(arguments: &str, files: &[(&str, &str)], kubeconfig: Option<&str>) -> Running {
    let folder = tempfile::tempdir().unwrap();
    for (name, text) in [("template.yaml", TEMPLATE)].iter().chain(files) {
        fs::write(folder.path().join(name), text).unwrap();
    }
    let mut command = Command::new(env!("CARGO_BIN_EXE_watchcheck"));
    command.current_dir(&folder).arg("server").args(arguments.split_whitespace());
    command.env_remove("HTTPS_PROXY").env_remove("https_proxy").env_remove("KUBECONFIG");
    command.envs(kubeconfig.map(|files| ("KUBECONFIG", files)));
    let child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    Running { child, _folder: folder }
}

impl Running {
    fn finish(self) -> Outcome {
        let output = self.child.wait_with_output().unwrap();
        let text = |bytes| String::from_utf8(bytes).unwrap();
        let code = output.status.code().unwrap();
        Outcome { code, stdout: text(output.stdout), stderr: text(output.stderr) }
    }
}

/// Probes ConfigMaps with the shortest wait, for a JSON report.
fn probe(url: &str, arguments: &str) -> Outcome {
    let fixed = "--resource configmaps.v1 --marker-wait 1s --format json";
    start(&format!("--url {url} {fixed} {arguments}"), &[]).finish()
}

impl Outcome {
    fn report(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap_or_else(|_| panic!("no report: {self:?}"))
    }

    fn column(&self, list: &str, field: &str) -> Vec<String> {
        let entries = self.report()[list].as_array().unwrap().clone();
        entries.iter().map(|entry| entry[field].as_str().unwrap().to_owned()).collect()
    }

    #[track_caller]
    fn assert_finds(&self, rule: &str, cause: &str) {
        let mut found =
            std::iter::zip(self.column("findings", "rule"), self.column("findings", "cause"));
        assert!(
            found.any(|found| found == (rule.into(), cause.into())),
            "{cause}: {}",
            self.stdout
        );
        assert_eq!(self.code, 1, "{}", self.stdout);
    }

    #[track_caller]
    fn assert_passes(&self) {
        assert_eq!((self.code, self.column("findings", "cause").len()), (0, 0), "{}", self.stdout);
    }

    #[track_caller]
    fn assert_refuses(&self, cause: &str) {
        assert!(self.code == 2 && self.stderr.contains(cause), "expected {cause:?}: {self:?}");
    }
}

/// A probe spends its time waiting, so cases run side by side however few cores there are.
fn side_by_side<T: Send>(cases: impl IntoIterator<Item = T>, test: impl Fn(T) + Sync) {
    thread::scope(|scope| {
        for case in cases {
            scope.spawn(|| test(case));
        }
    });
}
