//! Writes a scenario by hand, in Rust.

mod toml_parts;

use std::str::FromStr;

use toml_parts::TomlParts;
use watchcheck_model::{Aim, BodyFormat, ClientConfig, InitialObject, Key, Quirk, Scenario, Step};

use crate::scenario_file;

/// Builds one [`Scenario`]. Each method adds an object, a setting or a step, as a line of a
/// scenario file does. The usual steps have methods, and [`then`](Self::then) takes any.
///
/// Objects are written `"namespace/name"`. A step that needs a request or an open watch first
/// answers honestly until it has one. After the last step the server answers honestly for good.
///
/// ```
/// use watchcheck::scenario::{Aim, Step};
///
/// let scenario = watchcheck::ScenarioBuilder::new()
///     .object("a/x")
///     .sync()
///     .close()
///     .delete("a/x")
///     .then(Step::Refuse { on: Aim::Watch, times: 3 })
///     .build();
/// assert_eq!(scenario.steps.len(), 4);
/// ```
///
/// A typo does not compile:
///
/// ```compile_fail,E0559
/// use watchcheck::scenario::{Aim, Step};
///
/// watchcheck::ScenarioBuilder::new().then(Step::Refuse { on: Aim::Watch, time: 3 });
/// ```
#[derive(Clone, Debug, Default)]
#[must_use = "call `build` to get the scenario"]
pub struct ScenarioBuilder {
    scenario: Scenario,
    toml: TomlParts,
    /// The first name, label or selector that was not valid.
    problem: Option<String>,
}

impl ScenarioBuilder {
    /// An empty collection, and no steps.
    pub fn new() -> Self {
        Self::default()
    }

    /// An object that exists before the subject starts.
    pub fn object(self, object: &str) -> Self {
        self.labelled_object(object, "")
    }

    /// The same, with labels such as `"app=web,tier=front"`.
    pub fn labelled_object(mut self, object: &str, labels: &str) -> Self {
        if let (Some(object), Some(labels)) = (self.parse(object), self.parse(labels)) {
            self.scenario.objects.push(InitialObject { object, labels });
        }
        self
    }

    /// The page size that the subject is told to use.
    pub fn page_size(mut self, size: u32) -> Self {
        self.scenario.client.page_size = Some(size);
        self
    }

    /// The label selector that the subject is told to use.
    pub fn selector(mut self, selector: &str) -> Self {
        self.scenario.client.labels = self.parse(selector).unwrap_or_default();
        self
    }

    /// All that the subject is told, in place of any earlier setting.
    pub fn client(mut self, client: ClientConfig) -> Self {
        self.scenario.client = client;
        self
    }

    /// Gives the server a lasting trait.
    pub fn quirk(mut self, quirk: Quirk) -> Self {
        self.scenario.server.quirks.push(quirk);
        self
    }

    /// Any step.
    pub fn then(mut self, step: Step) -> Self {
        self.scenario.steps.push(step);
        self
    }

    /// Creates an object.
    pub fn create(self, object: &str) -> Self {
        self.write(object, |object| Step::Create { object, labels: Default::default() })
    }

    /// Rewrites an object's content.
    pub fn update(self, object: &str) -> Self {
        self.write(object, |object| Step::Update { object })
    }

    /// Replaces an object's labels.
    pub fn relabel(mut self, object: &str, labels: &str) -> Self {
        let labels = self.parse(labels).unwrap_or_default();
        self.write(object, |object| Step::Relabel { object, labels })
    }

    /// Deletes an object.
    pub fn delete(self, object: &str) -> Self {
        self.write(object, |object| Step::Delete { object })
    }

    /// Deletes an object and creates it again under a new UID.
    pub fn recreate(self, object: &str) -> Self {
        self.write(object, |object| Step::Recreate { object })
    }

    /// Expires every version so far, so that the next watch or page gets 410.
    pub fn compact(self) -> Self {
        self.then(Step::Compact {})
    }

    /// Answers one request: with a page, or with the headers of a watch.
    pub fn answer(self) -> Self {
        self.then(Step::Answer {})
    }

    /// Sends the next event of the watch.
    pub fn deliver(self) -> Self {
        self.then(Step::Deliver {})
    }

    /// Serves honestly until the subject is watching and has been sent everything.
    pub fn sync(self) -> Self {
        self.then(Step::Sync {})
    }

    /// Serves honestly while virtual time passes.
    pub fn wait(self, seconds: u32) -> Self {
        self.then(Step::Wait { seconds })
    }

    /// Ends the watch cleanly.
    pub fn close(self) -> Self {
        self.then(Step::Close { bytes: 0, times: 1 })
    }

    /// Answers the next request with an HTTP error.
    pub fn fail(self, status: u16) -> Self {
        self.then(Step::Fail { on: Aim::Any, status, body: BodyFormat::Json, times: 1 })
    }

    /// Ends the watch with an `ERROR` event.
    pub fn error(self, status: u16) -> Self {
        self.then(Step::Error { status, times: 1 })
    }

    /// The scenario.
    ///
    /// # Panics
    /// If a name, label or number is not valid.
    #[track_caller]
    #[must_use]
    pub fn build(self) -> Scenario {
        let scenario = match self.problem {
            Some(problem) => Err(problem),
            None => self.toml.apply(self.scenario).map_err(|error| error.0),
        };
        match scenario.and_then(|scenario| scenario_file::check(&scenario).map(|()| scenario)) {
            Ok(scenario) => scenario,
            Err(problem) => panic!("{problem}"),
        }
    }

    fn write(mut self, object: &str, step: impl FnOnce(Key) -> Step) -> Self {
        // A name that is not valid fails the build, whatever stands for it here.
        let key = self.parse(object).unwrap_or_else(|| Key::new("", ""));
        self.then(step(key))
    }

    fn parse<T: FromStr<Err = String>>(&mut self, text: &str) -> Option<T> {
        text.parse().map_err(|problem| self.problem.get_or_insert(problem)).ok()
    }
}
