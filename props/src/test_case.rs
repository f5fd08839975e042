//! What the macros share as a `#[test]`: its name, its saved scenarios, and how it passes or fails.

use std::io::{self, Write};
use std::ops::ControlFlow;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::{fs, thread};

use crate::files::write_atomically;
use crate::names::{file_stem, variants};
use crate::{Error, Progress, Report, Verdict, printable};

pub(crate) const SAVED_FOLDER: &str = "watchcheck-regressions";
const PROGRESS_SECONDS: u64 = 20;

/// The test that is running on this thread.
pub(crate) struct TestCase {
    name: String,
    /// Where its failing scenarios are kept, to be replayed first.
    folder: PathBuf,
}

impl TestCase {
    /// `fallback` names it outside the test harness, which names each thread after its test.
    pub(crate) fn current(fallback: &str, folder: PathBuf) -> Self {
        let thread = thread::current();
        Self {
            name: thread.name().filter(|name| *name != "main").unwrap_or(fallback).into(),
            folder,
        }
    }

    /// Says what the author must learn, although the test harness hides what a passing test prints.
    pub(crate) fn tell(&self, text: &str) {
        let _ = writeln!(io::stderr(), "{}: {}", self.name, printable(text));
    }

    /// Says now and then that a long search is alive. It gets past the test harness's capture.
    pub(crate) fn progress(&self) -> Arc<dyn Fn(Progress) -> ControlFlow<()> + Send + Sync> {
        let (test, told) = (self.name.clone(), AtomicU64::new(0));
        Arc::new(move |Progress { share, elapsed, .. }| {
            let period = elapsed.as_secs() / PROGRESS_SECONDS;
            if told.swap(period, Relaxed) < period {
                let slow = period == 1 && cfg!(debug_assertions);
                let hint =
                    if slow { "; `opt-level = 1` for dependencies speeds it up" } else { "" };
                let _ = writeln!(io::stderr(), "{test}: about {:.0}% done{hint}", share * 100.0);
            }
            ControlFlow::Continue(())
        })
    }

    /// The report of the first saved scenario that still fails.
    pub(crate) fn first_saved_failure<S>(
        &self,
        load: impl Fn(&Path) -> Result<S, Error>,
        replay: impl Fn(&S) -> Result<Report, Error>,
    ) -> Result<Option<Report>, Error> {
        for path in files(&self.folder)? {
            let replayed = replay(&load(&path)?);
            let mut report = replayed.map_err(|why| Error(format!("{}: {why}", path.display())))?;
            if report.has_failures() {
                report.notes.push(format!("this is the saved scenario {}", path.display()));
                report.findings.iter_mut().for_each(|found| found.scenario = Some(path.clone()));
                return Ok(Some(report));
            }
        }
        Ok(None)
    }

    /// Saves a scenario for each bug that fails the run. One that cannot be saved is printed with its
    /// finding.
    pub(crate) fn save_failures(&self, report: &mut Report) {
        let groups = report.groups();
        let leads: Vec<_> = groups.iter().map(|group| group.lead().id()).collect();
        let failures = report.findings.iter_mut().filter(|finding| finding.is_failure());
        for finding in failures.filter(|finding| leads.contains(&finding.id())) {
            let Some(text) = &finding.scenario_text else { continue };
            match self.save(&file_stem(&[&finding.rule, &finding.cause]), text) {
                Ok(path) => {
                    report.notes.push(format!("saved {}", path.display()));
                    finding.scenario = Some(path);
                }
                Err(error) => report.notes.push(error.to_string()),
            }
        }
    }

    fn save(&self, stem: &str, text: &str) -> Result<PathBuf, Error> {
        // A file of that name holds an earlier failure, since fixed, which is still worth replaying.
        let mut paths = variants(stem).map(|name| self.folder.join(name + ".toml"));
        let path = paths.find(|path| !path.exists()).expect("the variants never end");
        fs::create_dir_all(&self.folder)
            .map_err(|error| Error(format!("cannot create {}: {error}", self.folder.display())))?;
        write_atomically(&path, text).map(|()| path)
    }

    /// Panics with the report, unless it is a pass.
    #[track_caller]
    pub(crate) fn assert(&self, report: &mut Report) {
        for finding in report.findings.iter_mut().filter(|finding| finding.scenario.is_some()) {
            finding.reproduce = Some(format!("cargo test {}", self.name));
        }
        assert!(report.verdict() == Verdict::Pass, "\n{report}");
        print!("{report}");
    }
}

/// The path of the function around `marker`, which a macro has defined.
pub(crate) fn enclosing_function(marker: &str) -> Vec<&str> {
    let mut path: Vec<_> = marker.split("::").filter(|part| *part != "{{closure}}").collect();
    path.pop();
    path
}

#[track_caller]
pub(crate) fn or_panic<T>(result: Result<T, Error>) -> T {
    match result {
        Ok(value) => value,
        Err(error) => panic!("{error}"),
    }
}

fn files(folder: &Path) -> Result<Vec<PathBuf>, Error> {
    let listing = fs::read_dir(folder)
        .and_then(|entries| entries.map(|entry| Ok(entry?.path())).collect::<io::Result<Vec<_>>>());
    let mut paths = match listing {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Vec::new(),
        listing => {
            listing.map_err(|error| Error(format!("cannot read {}: {error}", folder.display())))?
        }
    };
    paths.retain(|path| path.extension().is_some_and(|extension| extension == "toml"));
    paths.sort();
    Ok(paths)
}
