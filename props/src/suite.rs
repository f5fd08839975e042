//! The built-in subjects on the caller's own kube, checked from an ordinary `#[test]`.

mod snapshots;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use watchcheck_harness::Subject;
use watchcheck_model::{Scenario, Trace};

use crate::files::nearest;
use crate::test_case::{SAVED_FOLDER, TestCase, or_panic};
use crate::{Bounds, Error, KnownFindings, Report, ScenarioFile, Search, replay};

/// Few enough for a build with no optimisation, which is how a workspace runs its tests by default.
const DEFAULT_CASES: u64 = 6000;
/// The built-in subjects that need more than kube and k8s-openapi, and what.
const NEEDING_MORE: [(&str, &str); 1] = [("default-client", "tower and tower-http")];

/// Makes a [`KubeSuite`] of the `kube` crate of *your* package: 5.3 or any later checkout.
///
/// The package needs `kube` with the features `client`, `runtime` and `unstable-runtime`, and
/// `k8s-openapi`. Each use compiles all the subjects, so tests should share one function that calls it.
///
/// ```no_run
/// watchcheck::kube_suite!().check();
/// ```
#[macro_export]
macro_rules! kube_suite {
    () => {{
        #[allow(warnings, clippy::all, clippy::pedantic)]
        mod watchcheck_subjects {
            $crate::for_macro::kube_subject_modules!();
            pub(super) use self::subjects::{core_subjects, derived_subjects};
        }
        $crate::KubeSuite::new(
            ::std::env!("CARGO_MANIFEST_DIR"),
            watchcheck_subjects::core_subjects(),
            watchcheck_subjects::derived_subjects(::std::option::Option::None),
        )
    }};
}

/// kube's own code as the subject, made by [`kube_suite!`](crate::kube_suite!). End with
/// [`check`](Self::check), [`explore`](Self::explore), [`replay`](Self::replay) or
/// [`snapshots`](Self::snapshots).
///
/// Nothing is inherited: a finding passes only if it is known, or follows from one that is. A broken
/// *should* fails too.
#[must_use = "call `check`, `explore`, `replay` or `snapshots`"]
pub struct KubeSuite {
    package: PathBuf,
    watchers: Vec<Subject>,
    derived: Vec<Subject>,
    chosen: Vec<Subject>,
    known: Option<PathBuf>,
    out: Option<PathBuf>,
    cases: u64,
    seed: u64,
}

impl KubeSuite {
    /// `package` is the caller's folder.
    #[doc(hidden)]
    pub fn new(package: &str, watchers: Vec<Subject>, derived: Vec<Subject>) -> Self {
        let (package, chosen) = (package.into(), Vec::new());
        Self {
            package,
            watchers,
            derived,
            chosen,
            known: None,
            out: None,
            cases: DEFAULT_CASES,
            seed: 1,
        }
    }

    /// A file of known findings, relative to your package, to use instead of those of kube 5.3.0.
    pub fn known(self, file: impl Into<PathBuf>) -> Self {
        Self { known: Some(file.into()), ..self }
    }

    /// Searches only this subject. Call it again for another.
    ///
    /// # Panics
    /// If there is no such subject.
    #[track_caller]
    pub fn subject(mut self, name: &str) -> Self {
        let subject = or_panic(self.named(name)).clone();
        self.chosen.retain(|other| other.name() != name);
        self.chosen.push(subject);
        self
    }

    /// How many scenarios [`check`](Self::check) runs: 6,000 by default.
    pub fn cases(self, cases: u64) -> Self {
        Self { cases, ..self }
    }

    /// Decides which ones. It is fixed by default, so that the test never fails by chance.
    pub fn seed(self, seed: u64) -> Self {
        Self { seed, ..self }
    }

    /// Saves a search's report in this folder, relative to your package, as `--out` does.
    /// `watchcheck diff` compares two such folders.
    pub fn out(self, folder: impl Into<PathBuf>) -> Self {
        Self { out: Some(folder.into()), ..self }
    }

    /// Replays the saved scenarios, then runs generated ones against every subject.
    ///
    /// # Panics
    /// With the report, unless its verdict is a pass. The scenario of each new bug is saved.
    #[track_caller]
    pub fn check(self) {
        self.assert(self.all().cloned().collect(), |search| search.check(self.cases, self.seed));
    }

    /// The report of [`check`](Self::check)'s search, in place of a panic. It neither replays nor
    /// saves scenarios.
    ///
    /// # Panics
    /// If the known findings cannot be read, or the report cannot be saved.
    #[track_caller]
    #[must_use = "the verdict is in the report"]
    pub fn report(self) -> Report {
        let search = or_panic(self.search(self.all().cloned().collect()));
        or_panic(self.conclude(|| search.check(self.cases, self.seed)))
    }

    /// Replays the saved scenarios, then tries every interleaving within `bounds`. Without
    /// [`subject`](Self::subject), that is for the bare watcher in its two modes.
    ///
    /// # Panics
    /// As [`check`](Self::check) does, and if the exploration is cut off.
    #[track_caller]
    pub fn explore(self, bounds: Bounds) {
        self.assert(self.watchers.clone(), |search| search.explore(bounds));
    }

    /// Runs a scenario file, relative to your package, as a regression test. It is for the subject
    /// that the file names, or else for the bare watcher in both modes.
    ///
    /// # Panics
    /// With the report, on any finding, even one of kube 5.3.0. Only the entries that are written out
    /// in your own file of known findings pass.
    #[track_caller]
    pub fn replay(self, file: impl AsRef<Path>) {
        let path = self.package.join(file);
        let ScenarioFile { subject, scenario } = or_panic(ScenarioFile::load(&path));
        let subjects = match subject {
            _ if !self.chosen.is_empty() => self.chosen.clone(),
            Some(name) => vec![or_panic(self.named(&name)).clone()],
            None => self.watchers.clone(),
        };
        let own = self.known.as_ref().map(|_| or_panic(self.known_findings()).without_built_in());
        let (mut report, _) = judged(subjects, &scenario, &own.unwrap_or_default());
        report.findings.iter_mut().for_each(|finding| finding.scenario = Some(path.clone()));
        self.test().assert(&mut report);
    }

    #[track_caller]
    fn assert(&self, usual: Vec<Subject>, run: impl FnOnce(&Search) -> Report) {
        let (test, mut search) = (self.test(), or_panic(self.search(usual)));
        search.monitor = test.progress();
        let earlier = or_panic(test.first_saved_failure(crate::ScenarioFile::load, |file| {
            let subjects = match &file.subject {
                Some(name) => vec![self.named(name)?.clone()],
                None => self.watchers.clone(),
            };
            Ok(judged(subjects, &file.scenario, &search.known).0)
        }));
        let mut report = match earlier {
            // A diff needs the whole search.
            Some(failure) => {
                if self.out.is_some() {
                    or_panic(self.conclude(|| run(&search)));
                }
                failure
            }
            None => {
                let mut report = or_panic(self.conclude(|| run(&search)));
                test.save_failures(&mut report);
                report
            }
        };
        test.assert(&mut report);
        // They tell of what was left out, and of bugs that are gone in part or whole.
        report.notes.iter().for_each(|note| test.tell(note));
    }

    /// All tests of a package share their saved scenarios, since all have the same subjects.
    fn test(&self) -> TestCase {
        TestCase::current("kube", self.package.join(SAVED_FOLDER).join("kube-suite"))
    }

    fn search(&self, usual: Vec<Subject>) -> Result<Search, Error> {
        let known = self.known_findings()?;
        let subjects = if self.chosen.is_empty() { usual } else { self.chosen.clone() };
        let mut search = Search::new(doubting_controls(subjects, &known));
        (search.known, search.build) = (known, format!("{}, the caller's kube", search.build));
        Ok(search)
    }

    fn conclude(&self, search: impl FnOnce() -> Report) -> Result<Report, Error> {
        let out = self.out.as_ref().map(|folder| self.package.join(folder));
        out.as_deref().map_or(Ok(()), Report::prepare_folder)?;
        let mut report = search();
        disinherit(&mut report);
        report.notes.extend(self.left_out().map(|(name, needs)| why_left_out(name, needs)));
        if let Some(folder) = out {
            report.save(&folder, |path| format!("kube_suite!().replay({path:?})"))?;
        }
        Ok(report)
    }

    fn known_findings(&self) -> Result<KnownFindings, Error> {
        match &self.known {
            Some(file) => Ok(KnownFindings::load(&self.package.join(file))?.for_another_kube()),
            None => Ok(KnownFindings::bundled().borrowed()),
        }
    }

    fn all(&self) -> impl Iterator<Item = &Subject> {
        self.watchers.iter().chain(&self.derived)
    }

    fn left_out(&self) -> impl Iterator<Item = (&'static str, &'static str)> {
        NEEDING_MORE.into_iter().filter(|(name, _)| self.all().all(|it| it.name() != *name))
    }

    fn named(&self, name: &str) -> Result<&Subject, Error> {
        self.all().find(|subject| subject.name() == name).ok_or_else(|| {
            Error(match self.left_out().find(|(other, _)| *other == name) {
                Some((_, needs)) => why_left_out(name, needs),
                None => {
                    let meant = nearest(name, self.all().map(Subject::name));
                    let hint = meant.map(|meant| format!("; did you mean {meant:?}?"));
                    format!("no subject is called {name:?}{}", hint.unwrap_or_default())
                }
            })
        })
    }
}

fn why_left_out(subject: &str, needs: &str) -> String {
    format!("{subject} is left out, since it needs {needs}; `cargo xtask kube` runs it")
}

fn judged(
    subjects: Vec<Subject>,
    scenario: &Scenario,
    known: &KnownFindings,
) -> (Report, Vec<Trace>) {
    let (mut report, traces) = replay(&doubting_controls(subjects, known), scenario, known);
    disinherit(&mut report);
    (report, traces)
}

/// The bare watcher is under test too, so that it shows the same is no excuse by itself.
fn doubting_controls(subjects: Vec<Subject>, known: &KnownFindings) -> Vec<Subject> {
    let known = Arc::new(known.clone());
    let doubting = |subject: Subject| {
        let known = known.clone();
        subject.doubting_controls(move |control, violation| {
            known.iter().any(|entry| entry.subject == control && entry.is_about(violation))
        })
    };
    subjects.into_iter().map(doubting).collect()
}

/// What such controls explain is a known finding of the watcher, seen from further up.
fn disinherit(report: &mut Report) {
    for finding in &mut report.findings {
        if let Some(watcher) = finding.inherited.take() {
            let reason = || format!("It follows from a known finding of {watcher}.");
            finding.reason.get_or_insert_with(reason);
        }
    }
    report.sort_findings();
}
