//! A whole controller as a subject, checked from an ordinary `#[test]`.

mod choice;
#[cfg(all(feature = "net", unix))]
mod command;
mod conclude;
mod confirm;
mod file;
mod player;
mod reference;
mod search;
mod tally;
mod trials;
#[cfg(all(feature = "net", unix))]
mod workload;

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use futures::FutureExt;
use serde::Serialize;
use watchcheck_harness::{ClusterService, ControllerSubject, catching, origin_now};
use watchcheck_model::Millis;
use watchcheck_model::cluster::{Actor, ClusterEditor, ClusterState, Propagation, Sample};
use watchcheck_model::controller::{Check, ClusterTrace, Goal, Setup, WorkloadStep};

#[cfg(all(feature = "net", unix))]
pub use command::{ControllerCases, ControllerCommand};
pub use file::ControllerScenario;
use reference::Premise;
use search::{ControllerSearch, Task};

use crate::rule_index::{controller_rules, rule_among};
use crate::test_case::{SAVED_FOLDER, TestCase, enclosing_function, or_panic};
use crate::{Error, KnownFindings, Report};

const DEFAULT_CASES: u64 = 1000;
/// A longer time would only overflow.
const TIME_MAX: Duration = Duration::from_secs(365 * 24 * 3600);

/// Makes a [`ControllerTest`] of your controller's entry point.
///
/// The closure is given a `kube::Client`, and returns a future that runs the controller for good. It is
/// called for each run and after each crash, on paused tokio time, so it should share no state between
/// calls.
///
/// ```no_run
/// # use k8s_openapi::api::core::v1::ConfigMap;
/// # mod my_operator { pub async fn run(_: kube::Client) {} }
/// # let (crd, app, edited_app) = <(ConfigMap, ConfigMap, ConfigMap)>::default();
/// watchcheck::controller!(|client| my_operator::run(client))
///     .given(crd)
///     .apply(app)
///     .apply(edited_app)
///     .check();
/// ```
///
/// This is a macro so that it names the `kube` crate of *your* package.
#[macro_export]
macro_rules! controller {
    ($start:expr $(,)?) => {{
        fn here() {}
        let place = (::std::env!("CARGO_MANIFEST_DIR"), ::std::any::type_name_of_val(&here));
        $crate::for_macro::new_test(
            place,
            |service| ::kube::Client::new(service, "default"),
            $start,
        )
    }};
}

/// Your controller in a model cluster, made by [`controller!`](crate::controller!). End with
/// [`check`](Self::check), [`report`](Self::report) or [`run`](Self::run).
///
/// Objects are anything that serializes to one. One that names no namespace is in `default`.
#[must_use = "call `check`, `report` or `run`"]
pub struct ControllerTest {
    search: ControllerSearch,
    package: PathBuf,
    saved: PathBuf,
    known: Option<PathBuf>,
}

/// What [`controller!`](crate::controller!) expands to. It is not for use by hand.
pub fn new_test<Client: 'static, F: Future + 'static>(
    (package, marker): (&str, &str),
    connect: fn(ClusterService) -> Client,
    start: impl Fn(Client) -> F + Send + Sync + 'static,
) -> ControllerTest {
    let path = enclosing_function(marker);
    let subject =
        ControllerSubject::new(move |service| start(connect(service)).map(drop).boxed_local());
    let setup = Setup { origin: origin_now(), ..Setup::default() };
    ControllerTest {
        search: ControllerSearch::new(
            path.last().unwrap_or(&"controller"),
            Arc::new(subject),
            setup,
            DEFAULT_CASES,
        ),
        package: package.into(),
        saved: Path::new(SAVED_FOLDER).join(path.join(".")),
        known: None,
    }
}

impl ControllerTest {
    /// An object that is there before the controller starts, such as a CustomResourceDefinition, a
    /// Namespace or a Secret.
    #[track_caller]
    pub fn given(mut self, object: impl Serialize) -> Self {
        self.search.setup.given.push(sample(object));
        self
    }

    /// A step of the workload, which creates or edits an object as `kubectl apply` does.
    ///
    /// Unless you [`delete`](Self::delete) something yourself, two more steps follow the last: one
    /// deletes all that was applied, and one applies it again.
    #[track_caller]
    pub fn apply(mut self, object: impl Serialize) -> Self {
        self.search.setup.workload.push(WorkloadStep::Apply(vec![sample(object)]));
        self
    }

    /// A step of the workload, which deletes an object.
    #[track_caller]
    pub fn delete(mut self, object: impl Serialize) -> Self {
        self.search.setup.workload.push(WorkloadStep::Delete(vec![sample(object)]));
        self
    }

    /// How the workload deletes: in the background by default.
    pub fn propagation(mut self, propagation: Propagation) -> Self {
        self.search.setup.propagation = propagation;
        self
    }

    /// What must hold whenever the cluster is at rest, which includes before the first step and after a
    /// delete. A panic counts as `false`, and its message is shown.
    pub fn goal(
        mut self,
        name: &str,
        holds: impl Fn(ClusterState) -> bool + Send + Sync + 'static,
    ) -> Self {
        self.search.setup.goals.push(Goal { name: name.into(), step: None, check: check(holds) });
        self
    }

    /// What must hold after every write, in the same way.
    pub fn invariant(
        mut self,
        name: &str,
        holds: impl Fn(ClusterState) -> bool + Send + Sync + 'static,
    ) -> Self {
        self.search.setup.invariants.push((name.into(), check(holds)));
        self
    }

    /// Plays whatever else runs in your cluster. It is called half a second after each change, and
    /// should decide from the cluster alone.
    pub fn environment(
        mut self,
        react: impl Fn(&mut ClusterEditor) + Send + Sync + 'static,
    ) -> Self {
        self.search.setup.environment.push(Arc::new(move |cluster| catching(|| react(cluster))));
        self
    }

    /// Leaves an actor's work to your controller or your [`environment`](Self::environment).
    pub fn without(mut self, actor: Actor) -> Self {
        self.search.setup.actors.switch_off(actor);
        self
    }

    /// Leaves a field out of comparisons, such as `"App.status.attempts"`. The path passes through lists.
    pub fn mask(mut self, field: &str) -> Self {
        self.search.setup.masks.insert(field.into());
        self.search.premises.push((None, Premise::Mask(field.into())));
        self
    }

    /// How long nothing must change before the cluster is at rest: 11 minutes of virtual time by default.
    /// Make it longer than any requeue that your controller relies on.
    pub fn patience(mut self, patience: Duration) -> Self {
        self.search.setup.pace.patience = millis(patience);
        self
    }

    /// How long a watch lags, and any other disturbance lasts: 3 s by default.
    pub fn lag(mut self, lag: Duration) -> Self {
        self.search.setup.pace.lag = millis(lag);
        self
    }

    /// Also tries calls that time out, and are applied after their caller has given up.
    pub fn late_calls(mut self) -> Self {
        self.search.has_late_calls = true;
        self
    }

    /// How many combinations of disturbances follow the single ones: 1,000 by default.
    pub fn cases(mut self, cases: u64) -> Self {
        self.search.cases = cases;
        self
    }

    /// Decides which ones. It is fixed by default, so that the test never fails by chance.
    pub fn seed(mut self, seed: u64) -> Self {
        self.search.seed = seed;
        self
    }

    /// Fails on a broken *should* too. Without this, that is a warning.
    pub fn strict(mut self) -> Self {
        self.search.is_strict = true;
        self
    }

    /// Leaves out a rule that does not suit your design. The report lists it as skipped.
    ///
    /// # Panics
    /// If there is no such rule.
    #[track_caller]
    pub fn skip(mut self, rule: &str) -> Self {
        self.search.skipped.push(or_panic(rule_among("rule", controller_rules().collect(), rule)));
        self
    }

    /// A file of findings that you accept, relative to your package. Its `subject` is the name of the
    /// function that made this test.
    pub fn known(self, file: impl Into<PathBuf>) -> Self {
        Self { known: Some(file.into()), ..self }
    }

    /// Where failing scenarios are kept, relative to your package. By default that is a folder for this
    /// test under `watchcheck-regressions`.
    pub fn saved_in(self, folder: impl Into<PathBuf>) -> Self {
        Self { saved: folder.into(), ..self }
    }

    /// Replays the saved scenarios, then tries each single disturbance, and then combinations.
    ///
    /// # Panics
    /// With the report, on a new finding, whose scenario is saved. Also if the run is inconclusive, or
    /// the test itself is wrong.
    #[track_caller]
    pub fn check(self) {
        let (search, test) = (or_panic(self.search()), self.test());
        let replay =
            |saved: &ControllerScenario| Ok(search.perform(Task::Replay(saved.0.clone()))?.0);
        let mut report = or_panic(test.first_saved_failure(ControllerScenario::load, replay))
            .unwrap_or_else(|| {
                let mut report = or_panic(search.perform(Task::Search)).0;
                test.save_failures(&mut report);
                report
            });
        test.assert(&mut report);
        conclude::asides(&report).for_each(|aside| test.tell(&aside));
    }

    /// The same search, for a report in place of a panic. It neither replays nor saves scenarios.
    ///
    /// # Panics
    /// If the test itself is wrong.
    #[track_caller]
    pub fn report(self) -> Report {
        or_panic(self.search().and_then(|search| search.perform(Task::Search))).0
    }

    /// Runs one scenario. The trace's `Display` suits a snapshot test.
    ///
    /// # Panics
    /// As [`check`](Self::check) does, so that accepting a snapshot cannot approve a finding. Also if the
    /// moment of a disturbance never comes.
    #[track_caller]
    pub fn run(self, scenario: &ControllerScenario) -> ClusterTrace {
        let task = Task::Run(scenario.0.clone());
        let (mut report, trace) = or_panic(self.search().and_then(|search| search.perform(task)));
        self.test().assert(&mut report);
        trace
    }

    fn search(&self) -> Result<ControllerSearch, Error> {
        let mut search = self.search.clone();
        search.setup.finish_workload();
        search.monitor = self.test().progress();
        if let Some(file) = &self.known {
            search.known = KnownFindings::load(&self.package.join(file))?;
        }
        Ok(search)
    }

    fn test(&self) -> TestCase {
        TestCase::current(&self.search.name, self.package.join(&self.saved))
    }
}

#[track_caller]
fn sample(object: impl Serialize) -> Sample {
    serde_json::to_value(object).expect("the object is not JSON").into()
}

fn check(holds: impl Fn(ClusterState) -> bool + Send + Sync + 'static) -> Check {
    Arc::new(move |cluster| {
        catching(|| holds(cluster))?.then_some(()).ok_or_else(|| "it does not hold".into())
    })
}

fn millis(time: Duration) -> Millis {
    watchcheck_harness::millis(time.min(TIME_MAX))
}
