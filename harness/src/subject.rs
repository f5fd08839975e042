//! The code being judged.

use std::borrow::Cow;
use std::fmt;
use std::sync::{Arc, OnceLock};

use futures::future::BoxFuture;
use watchcheck_model::api::{Api, Audience, Bystanders, Resource};
use watchcheck_model::{
    Attribution, ClientConfig, Key, Promise, Role, Scenario, SeededFault, Situation, Strategy,
    SubjectInfo, Violation, Vocabulary,
};

use crate::local::{ApiService, Recorder};

/// What a subject is given for one run.
#[non_exhaustive]
pub struct Session {
    /// The API server. Hand it to `kube::Client::new`, or to any client built on `tower`.
    pub service: ApiService,
    /// What to watch, and how.
    pub config: ClientConfig,
    /// Where to report events, errors and the cache.
    pub recorder: Recorder,
}

pub(crate) type Launch = Arc<dyn Fn(Session) -> BoxFuture<'static, ()> + Send + Sync>;

/// Whether a control of this name is known to commit this violation.
type IsKnown = Arc<dyn Fn(&str, &Violation) -> bool + Send + Sync>;

/// A list/watch client that runs in this process. It is started afresh for each scenario.
#[derive(Clone)]
pub struct Subject {
    pub(crate) info: SubjectInfo,
    pub(crate) code: Code,
    resource: Arc<Resource>,
    bystanders: Vec<Arc<Resource>>,
    pub(crate) controls: Vec<Control>,
    /// Set if the controls are under test too, so that only their known findings explain anything.
    known_of_controls: Option<IsKnown>,
    /// Which of a pipeline's lists are its watcher's, once a run without faults has shown that.
    pub(crate) attribution: Arc<OnceLock<Attribution>>,
}

/// Code that a subject is built on, on its own. What it shows on the same scenario is inherited.
#[derive(Clone)]
pub struct Control {
    /// The code.
    pub subject: Subject,
    /// For an adapter, the promise of the consumers that it may feed. The bare watcher has none.
    pub promise: Option<Promise>,
}

#[derive(Clone)]
pub(crate) enum Code {
    Real(Launch),
    Reference(Option<SeededFault>),
}

impl Subject {
    /// A whole client, which follows [`Session::config`] and reports each event and error. With
    /// [`Strategy::Unknown`], the scenario says whether it streams its lists.
    ///
    /// `start` runs on a paused tokio runtime, and should never stop watching. It must be
    /// deterministic: `fastrand` is seeded for it, other sources are not.
    pub fn new<F>(
        name: &str,
        strategy: Strategy,
        start: impl Fn(Session) -> F + Send + Sync + 'static,
    ) -> Self
    where
        F: Future<Output = ()> + Send + 'static,
    {
        let start: Launch = Arc::new(move |session| Box::pin(start(session)));
        Self::with_code(name, strategy, Code::Real(start))
    }

    /// Code on top of a watcher. It need not follow [`Session::config`], may watch other resources
    /// too, and is judged by what it hands to its [`Recorder`]: a cache, consumers, invariants.
    pub fn pipeline<F>(name: &str, start: impl Fn(Session) -> F + Send + Sync + 'static) -> Self
    where
        F: Future<Output = ()> + Send + 'static,
    {
        let info = SubjectInfo::new(name.into(), Strategy::Unknown, Role::Pipeline);
        Self { info, ..Self::new(name, Strategy::Unknown, start) }
    }

    /// The model's own correct client.
    pub fn reference(strategy: Strategy) -> Self {
        let streaming = strategy == Strategy::StreamingList;
        let name = if streaming { "reference-streaming" } else { "reference" };
        Self::with_code(name, strategy, Code::Reference(None))
    }

    /// The reference client with a deliberate bug.
    pub fn seeded(strategy: Strategy, fault: SeededFault) -> Self {
        let name = format!("{}-with-{fault:?}", Self::reference(strategy).name());
        Self::with_code(&name, strategy, Code::Reference(Some(fault)))
    }

    /// Makes scenarios play this resource instead of ConfigMaps.
    #[must_use]
    pub fn watching(self, resource: Resource) -> Self {
        Self { resource: Arc::new(resource), attribution: Arc::default(), ..self }
    }

    /// Gives a pipeline's other resource one unchanging object for each key of the scenario.
    /// Without this, other collections are empty.
    #[must_use]
    pub fn beside(mut self, resource: Resource) -> Self {
        self.bystanders.push(Arc::new(resource));
        self
    }

    /// Names the bare watcher that it is built on, which must follow [`ClientConfig::streaming`].
    /// What that shows for the same object on the same scenario is inherited, and does not fail this
    /// subject.
    #[must_use]
    pub fn built_on(mut self, bare: Self) -> Self {
        self.controls.retain(|control| control.promise.is_some());
        self.controls.insert(0, Control { subject: bare, promise: None });
        self
    }

    /// Names an adapter that may feed its consumers with this promise. `adapter` has one such consumer.
    #[doc(hidden)]
    #[must_use]
    pub fn fed_by(mut self, adapter: Self, promise: Promise) -> Self {
        self.controls.push(Control { subject: adapter, promise: Some(promise) });
        self
    }

    /// Puts its controls under test too. A control run then explains a finding only if that run has
    /// findings of its own, and all of them are known.
    #[doc(hidden)]
    #[must_use]
    pub fn doubting_controls(
        self,
        is_known: impl Fn(&str, &Violation) -> bool + Send + Sync + 'static,
    ) -> Self {
        Self { known_of_controls: Some(Arc::new(is_known)), ..self }
    }

    /// Whether a run of the named control, with these violations, may explain its findings.
    #[doc(hidden)]
    pub fn accepts_as_explanation(&self, control: &str, violations: &[Violation]) -> bool {
        self.known_of_controls.as_ref().is_none_or(|is_known| {
            !violations.is_empty() && violations.iter().all(|found| is_known(control, found))
        })
    }

    /// For a built-in subject: names others whose code it contains.
    #[doc(hidden)]
    #[must_use]
    pub fn sharing_code_with(mut self, subjects: &[&str]) -> Self {
        self.info.shares_code_with.extend(subjects.iter().map(|name| (*name).into()));
        self
    }

    /// Leaves a rule out. Reports list it as skipped, with the reason.
    #[must_use]
    pub fn skipping(mut self, rule: &str, reason: &str) -> Self {
        self.info.skips.push((rule.into(), reason.into()));
        self
    }

    /// Says that a pipeline hands every error to [`Recorder::error`], which `errors-surface` needs.
    #[must_use]
    pub fn showing_errors(mut self) -> Self {
        self.info.show_errors();
        self
    }

    /// Says that it repeats a request after 429, 503 or 504 without telling its consumer.
    #[must_use]
    pub fn retrying(mut self) -> Self {
        self.info.retries = true;
        self
    }

    /// Makes a broken *should* a warning, which does not fail the run.
    #[must_use]
    pub fn lenient(mut self) -> Self {
        self.info.lenient = true;
        self
    }

    /// Its name in findings and on the command line.
    pub fn name(&self) -> &str {
        &self.info.name
    }

    /// How it loads the whole state.
    pub fn strategy(&self) -> Strategy {
        self.info.strategy
    }

    /// Whether it names a bare watcher that it is built on.
    pub fn is_built_on_watcher(&self) -> bool {
        self.controls.iter().any(|control| control.promise.is_none())
    }

    /// Whether its resource allows for a situation.
    pub fn can_meet(&self, situation: Situation) -> bool {
        match situation {
            Situation::SameName => self.vocabulary().has_namespaces(),
            Situation::Undecodable => self.vocabulary().can_corrupt(),
            _ => true,
        }
    }

    /// The key under which it meets a scenario's object.
    pub fn key_of(&self, key: &Key) -> Key {
        self.vocabulary().translate_key(key)
    }

    /// Whether the scenario decides if it streams its lists.
    #[doc(hidden)]
    pub fn works_either_way(&self) -> bool {
        self.strategy() == Strategy::Unknown
    }

    /// Whether a broken *should* is only a warning for it.
    #[doc(hidden)]
    pub fn is_lenient(&self) -> bool {
        self.info.lenient
    }

    /// What scenarios call the objects of its resource.
    #[doc(hidden)]
    pub fn vocabulary(&self) -> &Vocabulary {
        self.resource.vocabulary()
    }

    /// A scenario from a person or a file, as it applies to this subject's resource.
    #[doc(hidden)]
    pub fn translate<'a>(&self, scenario: &'a Scenario) -> Cow<'a, Scenario> {
        self.resource.translate(scenario)
    }

    /// The API server that it meets in this scenario.
    pub(crate) fn api(&self, scenario: &Scenario) -> Api {
        let audience = match self.info.role() {
            Role::Pipeline if self.bystanders.is_empty() => {
                Audience::Pipeline(Bystanders::default())
            }
            Role::Pipeline => {
                let keys = scenario.keys().into_iter().collect();
                Audience::Pipeline(Bystanders { resources: self.bystanders.clone(), keys })
            }
            Role::Client | Role::Process => Audience::Client,
        };
        Api::new(self.resource.clone(), audience, scenario.server.versions)
    }

    fn with_code(name: &str, strategy: Strategy, code: Code) -> Self {
        let info = SubjectInfo::new(name.into(), strategy, Role::Client);
        let resource = Resource::config_maps().clone();
        Self {
            info,
            code,
            resource,
            bystanders: Vec::new(),
            controls: Vec::new(),
            known_of_controls: None,
            attribution: Arc::default(),
        }
    }
}

impl fmt::Debug for Subject {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Subject").field(&self.name()).finish()
    }
}
