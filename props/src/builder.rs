//! Writes a scenario by hand, in Rust.

use std::fmt::Write;

use watchcheck_model::Scenario;

use crate::ScenarioFile;
use crate::scenario_file::inline;

/// Builds one [`Scenario`]. Each method adds an object, a setting or a step, as a line of a
/// scenario file does.
///
/// Objects are written `"namespace/name"`. A step that needs a request or an open watch first
/// answers honestly until it has one. After the last step the server answers honestly for good.
///
/// ```
/// let scenario = watchcheck::ScenarioBuilder::new()
///     .object("a/x")
///     .sync()
///     .close()
///     .delete("a/x")
///     .compact()
///     .build();
/// assert_eq!(scenario.steps.len(), 4);
/// ```
#[derive(Clone, Debug, Default)]
#[must_use = "call `build` to get the scenario"]
pub struct ScenarioBuilder {
    objects: Vec<String>,
    steps: Vec<String>,
    settings: Vec<String>,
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
        self.objects.push(format!("object = {}, labels = {}", inline(&object), inline(&labels)));
        self
    }

    /// The page size that the subject is told to use.
    pub fn page_size(self, size: u32) -> Self {
        self.setting(&format!("client.page-size = {size}"))
    }

    /// The label selector that the subject is told to use.
    pub fn selector(self, selector: &str) -> Self {
        self.setting(&format!("client.labels = {}", inline(&selector)))
    }

    /// Any other setting, as TOML: `server.quirks = ["late-marker"]`.
    pub fn setting(mut self, toml: &str) -> Self {
        self.settings.push(toml.into());
        self
    }

    /// Creates an object.
    pub fn create(self, object: &str) -> Self {
        self.write("create", object)
    }

    /// Rewrites an object's content.
    pub fn update(self, object: &str) -> Self {
        self.write("update", object)
    }

    /// Replaces an object's labels.
    pub fn relabel(self, object: &str, labels: &str) -> Self {
        self.write("relabel", object).option(&format!("labels = {}", inline(&labels)))
    }

    /// Deletes an object.
    pub fn delete(self, object: &str) -> Self {
        self.write("delete", object)
    }

    /// Deletes an object and creates it again under a new UID.
    pub fn recreate(self, object: &str) -> Self {
        self.write("recreate", object)
    }

    /// Expires every version so far, so that the next watch or page gets 410.
    pub fn compact(self) -> Self {
        self.step("compact")
    }

    /// Answers one request: with a page, or with the headers of a watch.
    pub fn answer(self) -> Self {
        self.step("answer")
    }

    /// Sends the next event of the watch.
    pub fn deliver(self) -> Self {
        self.step("deliver")
    }

    /// Serves honestly until the subject is watching and has been sent everything.
    pub fn sync(self) -> Self {
        self.step("sync")
    }

    /// Serves honestly while virtual time passes.
    pub fn wait(self, seconds: u32) -> Self {
        self.step("wait").option(&format!("seconds = {seconds}"))
    }

    /// Ends the watch cleanly.
    pub fn close(self) -> Self {
        self.step("close")
    }

    /// Answers the next request with an HTTP error.
    pub fn fail(self, status: u16) -> Self {
        self.step("fail").option(&format!("status = {status}"))
    }

    /// Ends the watch with an `ERROR` event.
    pub fn error(self, status: u16) -> Self {
        self.step("error").option(&format!("status = {status}"))
    }

    /// Any step by its name in scenario files, such as `"bookmark"`, `"stall"` or `"pause"`.
    pub fn step(mut self, name: &str) -> Self {
        self.steps.push(format!("do = {}", inline(&name)));
        self
    }

    /// Gives the last step an option, as TOML: `times = 3`.
    ///
    /// # Panics
    /// If there is no step yet.
    #[track_caller]
    pub fn option(mut self, toml: &str) -> Self {
        let step = self.steps.last_mut().expect("`option` must follow a step");
        let _ = write!(step, ", {toml}");
        self
    }

    /// The scenario.
    ///
    /// # Panics
    /// If a name, label or option is not valid. The message shows the scenario as a file.
    #[track_caller]
    #[must_use]
    pub fn build(self) -> Scenario {
        let tables = |rows: &[String]| -> String {
            rows.iter().map(|row| format!("  {{ {row} }},\n")).collect()
        };
        let (objects, steps) = (tables(&self.objects), tables(&self.steps));
        let settings = self.settings.join("\n");
        let text =
            format!("format = 1\nobjects = [\n{objects}]\nsteps = [\n{steps}]\n{settings}\n");
        match ScenarioFile::parse("scenario", &text) {
            Ok(file) => file.scenario,
            Err(error) => panic!("{error}\n\n{text}"),
        }
    }

    fn write(self, name: &str, object: &str) -> Self {
        self.step(name).option(&format!("object = {}", inline(&object)))
    }
}
