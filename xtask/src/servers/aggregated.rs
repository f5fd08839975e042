//! Runs the prober against a small server on the real `k8s.io/apiserver` library. It has to pass
//! the correct storage, and name exactly the seeded fault in each of the others.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};
use serde_json::Value;

use super::fidelity::build_tests;
use super::process::Process;
use crate::judged::build_watchcheck;
use crate::workspace;

/// Each release of the library, with the module file that pins it.
const LIBRARIES: [(&str, &str); 3] =
    [("v0.35", "v0.35.mod"), ("v0.36", "go.mod"), ("v0.37", "v0.37.mod")];
const FIRST_WITH_GZIP: &str = "v0.37";
const STORAGES: [&str; 5] = ["correct", "omitted", "late", "unasked", "unasked-late"];

#[derive(clap::Parser)]
pub(super) struct Aggregated {
    /// A release of k8s.io/apiserver to build on [default: all]
    #[arg(long = "library", value_name = "RELEASE", value_parser = LIBRARIES.map(|(name, _)| name))]
    libraries: Vec<String>,
    /// The prober to run [default: build it]
    #[arg(long, value_name = "FILE")]
    watchcheck: Option<PathBuf>,
}

/// What can draw a held-back marker out of the server.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Stimulus {
    Writes,
    BackingBookmarks,
    Nothing,
}

struct Case {
    library: &'static str,
    storage: &'static str,
    stimulus: Stimulus,
}

impl Aggregated {
    pub(super) fn run(self) -> Result<bool> {
        let watchcheck = self.watchcheck.map_or_else(build_watchcheck, Ok)?;
        let mut passed = true;
        for (library, _) in LIBRARIES {
            if !self.libraries.is_empty() && self.libraries.iter().all(|name| name != library) {
                continue;
            }
            let server = build(library)?;
            let mut running = Vec::new();
            for storage in STORAGES {
                for stimulus in [Stimulus::Writes, Stimulus::BackingBookmarks, Stimulus::Nothing] {
                    let case = Case { library, storage, stimulus };
                    let folder = tempfile::tempdir()?;
                    let processes = case.start(&server, &watchcheck, folder.path())?;
                    running.push((case, processes, folder));
                }
            }
            for (case, (_server, probe), folder) in running {
                passed &= case.finish(probe, folder.path())?;
            }
            if library == FIRST_WITH_GZIP {
                passed &= gzips_like_the_model(&server)?;
            }
        }
        Ok(passed)
    }
}

fn source() -> PathBuf {
    workspace::root().join("subjects/aggregated")
}

/// Go skips what is up to date. Optimising would double the time of the first build.
pub(super) fn build(library: &str) -> Result<PathBuf> {
    let (_, module_file) =
        LIBRARIES.into_iter().find(|(name, _)| *name == library).context("no such release")?;
    let path = workspace::cache("aggregated")?.join(library);
    workspace::run(
        Command::new("go")
            .current_dir(source())
            .env("CGO_ENABLED", "0")
            .args(["build", "-gcflags=all=-N -l -dwarf=false", "-ldflags=-s -w"])
            .args(["-buildvcs=false", "-modfile", module_file, "-o"])
            .arg(&path),
    )?;
    Ok(path)
}

fn gzips_like_the_model(server: &Path) -> Result<bool> {
    let (mut tests, folder) = (Command::new(build_tests()?), tempfile::tempdir()?);
    let (_server, url) =
        Process::serving(Command::new(server).args(["-objects", "5"]), folder.path())?;
    tests
        .args(["--ignored", "gzip::"])
        .env("WATCHCHECK_COLLECTION", format!("{url}/apis/aggregated.watchcheck.test/v1/widgets"));
    Ok(Process::spawn(&mut tests)?.wait()?.success())
}

impl Case {
    fn start(&self, server: &Path, watchcheck: &Path, folder: &Path) -> Result<(Process, Process)> {
        let mut serve = Command::new(server);
        serve.args(["-marker", self.storage]);
        let mut probe = Command::new(watchcheck);
        probe.args(["server", "--resource", "widgets", "--format", "json", "--marker-wait"]);
        match self.stimulus {
            // This one starts empty, so that the probe covers the empty collection.
            Stimulus::Writes => probe.args(["3s", "--write"]).arg(source().join("widget.yaml")),
            Stimulus::BackingBookmarks => {
                serve.args(["-objects", "5", "-bookmarks", "3s"]);
                probe.arg("12s")
            }
            Stimulus::Nothing => {
                serve.args(["-objects", "5"]);
                probe.arg("3s")
            }
        };
        let (server, url) = Process::serving(&mut serve, folder)?;
        probe.args(["--url", &url, "--out"]).arg(folder);
        probe.stdout(File::create(folder.join("report"))?);
        Ok((server, Process::logged(&mut probe, &folder.join("probe.log"))?))
    }

    fn expected_causes(&self) -> BTreeSet<&'static str> {
        let held_back = self.storage.ends_with("late");
        let sent = self.storage != "omitted" && !(held_back && self.stimulus == Stimulus::Nothing);
        let unasked = sent && self.storage.starts_with("unasked");
        let causes = [
            (!sent, "marker-missing"),
            (sent && held_back, "marker-late"),
            (unasked, "unasked-end-marker"),
            // From v0.36 on, the library's handler panics on a marker that nobody asked for.
            (unasked && self.library != "v0.35", "connection-breaks"),
        ];
        causes.into_iter().filter_map(|(expected, cause)| expected.then_some(cause)).collect()
    }

    fn finish(&self, mut probe: Process, folder: &Path) -> Result<bool> {
        let status = probe.wait()?;
        let output = fs::read_to_string(folder.join("report"))?;
        let report: Value = serde_json::from_str(&output).unwrap_or_default();
        let column = |list: &str, field: &str| -> BTreeSet<&str> {
            let entries = report[list].as_array().into_iter().flatten();
            entries.filter_map(|entry| entry[field].as_str()).collect()
        };
        let (causes, skipped) = (column("findings", "cause"), column("skipped", "rule"));
        let expected = self.expected_causes();
        let breaks_a_must = expected.iter().any(|cause| *cause != "marker-late");
        // A plain watch that stayed silent must not pass, and with writes nothing is left out.
        let silent = self.stimulus != Stimulus::Writes && !expected.contains("unasked-end-marker");
        let passed = causes == expected
            && status.code() == Some(breaks_a_must.into())
            && skipped.contains("no-unasked-bookmark") == silent
            && (self.stimulus != Stimulus::Writes || skipped.is_empty());
        let Self { library, storage, stimulus } = self;
        let (outcome, stimulus) = (if passed { "ok" } else { "WRONG" }, format!("{stimulus:?}"));
        println!("{library}  {storage:12}  {stimulus:16}  {outcome}  {causes:?}");
        if !passed {
            println!("expected {expected:?}\n{status}\n{output}\n{}", probe.log_tail());
        }
        Ok(passed)
    }
}
