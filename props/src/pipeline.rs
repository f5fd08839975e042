//! A user's own code as a subject, checked from an ordinary `#[test]`.

mod adapter;
mod advice;
pub(crate) mod control_parts;
mod controls;
mod optional;
mod probe;

use std::marker::PhantomData;
use std::path::{Path, PathBuf};

use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use watchcheck_harness::{Control, Resource, Session, Subject};
use watchcheck_model::{ClientConfig, Profile, Scenario, Trace, View, client_rules};

pub use adapter::Adapter;
pub use controls::Controls;
pub use optional::{Lacking, PredicateFilter};
pub use probe::Probe;

use crate::files::nearest;
use crate::test_case::{SAVED_FOLDER, TestCase, enclosing_function, or_panic};
use crate::{Bounds, Error, KnownFindings, Report, Search, replay};

const DEFAULT_CASES: u64 = 3000;
const USUAL_PAGE_SIZE: u32 = 500;

/// Your code on top of kube's watcher, made by [`pipeline!`](crate::pipeline!). End with
/// [`check`](Self::check), [`explore`](Self::explore) or [`run`](Self::run).
///
/// Each of those panics with the report if the pipeline breaks a *must*. What kube's own code
/// shows for the same object on the same scenario is *inherited*, and does not fail the test.
#[must_use = "call `check`, `explore` or `run`"]
pub struct Pipeline<K> {
    subject: Subject,
    controls: Vec<Control>,
    resource: Resource,
    sample: Value,
    package: PathBuf,
    saved: PathBuf,
    known: Option<PathBuf>,
    cases: u64,
    seed: u64,
    profile: Profile,
    strict: bool,
    kind: PhantomData<fn(K)>,
}

impl<K: 'static, Api: 'static, Config: 'static> Adapter<K, Api, Config> {
    /// `package` is the caller's folder, and `marker` the path of a function inside the test.
    pub fn pipeline<F>(
        self,
        (package, marker): (&str, &str),
        start: impl Fn(Api, Config, Probe<K>) -> F + Send + Sync + 'static,
    ) -> Pipeline<K>
    where
        F: Future<Output = ()> + Send + 'static,
    {
        let path = enclosing_function(marker);
        let Self { resource, connect, identify, controls } = self;
        let open = move |session: Session, config: ClientConfig| {
            let (api, config) = connect(session.service, &without_namespace(config));
            (api, config, Probe { recorder: session.recorder, identify })
        };
        let subject = Subject::pipeline(path.last().unwrap_or(&"pipeline"), move |session| {
            // Whether to stream is for the user to say, and without bookmarks they could not. kube's
            // own settings always have a limit, which makes the watcher's lists unlike most others.
            let page_size = session.config.page_size.or(Some(USUAL_PAGE_SIZE));
            let config = ClientConfig {
                streaming: false,
                bookmarks: true,
                page_size,
                ..session.config.clone()
            };
            let (api, config, probe) = open(session, config);
            start(api, config, probe)
        });
        let control = |name: &str, start: controls::Start<K, Api, Config>| {
            Subject::pipeline(name, move |session| {
                let config = session.config.clone();
                let (api, config, probe) = open(session, config);
                start(api, config, probe)
            })
        };
        let bare = Control { subject: control("bare", controls.bare), promise: None };
        let adapters = controls.adapters.into_iter().map(|(name, promise, start)| Control {
            subject: control(name, start),
            promise: Some(promise),
        });
        Pipeline {
            subject,
            controls: std::iter::once(bare).chain(adapters).collect(),
            resource,
            sample: json!({}),
            package: package.into(),
            saved: Path::new(SAVED_FOLDER).join(path.join(".")),
            known: None,
            cases: DEFAULT_CASES,
            seed: 1,
            profile: Profile::Broken,
            strict: false,
            kind: PhantomData,
        }
    }
}

/// An `Api` of any type can be made only for all namespaces, so a field selector stands in.
fn without_namespace(mut config: ClientConfig) -> ClientConfig {
    if let Some(namespace) = config.namespace.take() {
        config.fields.require_namespace(&namespace);
    }
    config
}

impl<K: DeserializeOwned> Pipeline<K> {
    /// What every object looks like. A type with required fields needs one. If your code selects
    /// by namespace, name or label, give the sample ones that it selects.
    ///
    /// # Panics
    /// If it cannot be written as JSON.
    #[track_caller]
    pub fn sample(self, sample: impl Serialize) -> Self {
        Self { sample: serde_json::to_value(sample).expect("the sample is not JSON"), ..self }
    }

    /// How many scenarios [`check`](Self::check) runs: 3,000 by default.
    pub fn cases(self, cases: u64) -> Self {
        Self { cases, ..self }
    }

    /// Decides which ones. It is fixed by default, so that the test never fails by chance.
    pub fn seed(self, seed: u64) -> Self {
        Self { seed, ..self }
    }

    /// The harshest kind of server to try: [`Profile::Broken`] by default.
    pub fn profile(self, profile: Profile) -> Self {
        Self { profile, ..self }
    }

    /// Fails on a broken *should* too. Without this, that is a warning.
    pub fn strict(self) -> Self {
        Self { strict: true, ..self }
    }

    /// Makes every finding the pipeline's own, even one that kube's code alone shows. That suits a
    /// test of kube itself, or of code that must make up for kube's bugs.
    pub fn no_inheritance(self) -> Self {
        Self { controls: Vec::new(), ..self }
    }

    /// Leaves out a rule that does not suit your design. The report lists it as skipped.
    ///
    /// # Panics
    /// If there is no such rule.
    #[track_caller]
    pub fn skip(self, rule: &str) -> Self {
        let names = || client_rules(View::Inside).map(|rule| rule.name);
        if names().all(|name| name != rule) {
            let hint = nearest(rule, names()).map(|name| format!("; did you mean `{name}`?"));
            panic!("no rule is called `{rule}`{}", hint.unwrap_or_default());
        }
        Self { subject: self.subject.skipping(rule, "the test leaves it out"), ..self }
    }

    /// A file of findings that you accept, relative to your package. Its `subject` is the name of
    /// the function that made the pipeline.
    pub fn known(self, file: impl Into<PathBuf>) -> Self {
        Self { known: Some(file.into()), ..self }
    }

    /// Where failing scenarios are kept, relative to your package. By default that is a folder for
    /// this test under `watchcheck-regressions`.
    pub fn saved_in(self, folder: impl Into<PathBuf>) -> Self {
        Self { saved: folder.into(), ..self }
    }

    /// Replays the saved scenarios, then runs generated ones.
    ///
    /// # Panics
    /// With the report, on a new finding, whose scenario is saved. Also if some situation was never
    /// reached, since a pass would then mean little.
    #[track_caller]
    pub fn check(self) {
        self.assert(|search| search.check(self.cases, self.seed));
    }

    /// Replays the saved scenarios, then tries every interleaving within `bounds`.
    ///
    /// # Panics
    /// As [`check`](Self::check) does, and if the exploration is cut off.
    #[track_caller]
    pub fn explore(self, bounds: Bounds) {
        self.assert(|search| search.explore(bounds));
    }

    /// Runs one scenario. The trace's `Display` suits a snapshot test.
    ///
    /// # Panics
    /// With the report, on a new finding, so that accepting a snapshot cannot approve one. Also if
    /// the pipeline selects none of the scenario's objects, since it was then not tested.
    #[track_caller]
    pub fn run(self, scenario: &Scenario) -> Trace {
        let search = self.checked_search();
        let (mut report, mut traces) = replay(&search.subjects, scenario, &search.known);
        advice::add_to(&mut report, std::any::type_name::<K>());
        or_panic(advice::check_runtime(&report));
        assert!(!report.has_failures(), "\n{report}");
        or_panic(advice::check_selection(&traces[0]));
        print!("{report}");
        advice::tell_of_ignored_writes(&self.test(), &report);
        traces.remove(0)
    }

    /// The search itself, for a report in place of a panic, or for a deadline or shards. It
    /// neither replays nor saves scenarios.
    ///
    /// # Errors
    /// If the sample does not fit the type, or the known findings cannot be read.
    pub fn search(&self) -> Result<Search, Error> {
        let decode =
            |json: &Value| K::deserialize(json).map(drop).map_err(|error| error.to_string());
        let resource = self.resource.clone().like(&self.sample, decode).map_err(|problem| {
            let kind = std::any::type_name::<K>();
            Error(format!("the pipeline needs a valid `{kind}` from `.sample(..)`: {problem}"))
        })?;
        let mut subject = self.subject.clone().watching(resource.clone());
        for control in &self.controls {
            let code = control.subject.clone().watching(resource.clone());
            subject = match control.promise {
                Some(promise) => subject.fed_by(code, promise),
                None => subject.built_on(code),
            };
        }
        let mut search = Search::new(vec![if self.strict { subject } else { subject.lenient() }]);
        search.profiles.retain(|profile| *profile <= self.profile);
        if let Some(file) = &self.known {
            search.known = KnownFindings::load(&self.package.join(file))?;
        }
        Ok(search)
    }

    #[track_caller]
    fn assert(&self, run: impl FnOnce(&Search) -> Report) {
        let (mut search, test) = (self.checked_search(), self.test());
        search.monitor = test.progress();
        let earlier = or_panic(test.first_saved_failure(crate::ScenarioFile::load, |file| {
            Ok(replay(&search.subjects, &file.scenario, &search.known).0)
        }));
        or_panic(earlier.as_ref().map_or(Ok(()), advice::check_runtime));
        let mut report = earlier.unwrap_or_else(|| {
            let mut report = run(&search);
            or_panic(advice::check_runtime(&report));
            test.save_failures(&mut report);
            report
        });
        advice::add_to(&mut report, std::any::type_name::<K>());
        test.assert(&mut report);
        advice::tell_of_ignored_writes(&test, &report);
    }

    /// The search, once the test itself is known to be sound.
    #[track_caller]
    fn checked_search(&self) -> Search {
        let search = or_panic(self.search());
        or_panic(advice::check_start(&search, std::any::type_name::<K>()));
        advice::tell_of_dropped_fields(&self.test(), &self.sample);
        search
    }

    fn test(&self) -> TestCase {
        TestCase::current(self.subject.name(), self.package.join(&self.saved))
    }
}
