//! Scenarios as TOML that a person can read and edit.

mod limits;
mod places;

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::path::Path;

use serde::{Deserialize, Serialize};
use toml::Spanned;
use watchcheck_model::{ClientConfig, InitialObject, Key, Scenario, ServerConfig, Step};

use crate::Error;
use crate::escape::toml_string;
use crate::files::{FileKind, Source};
use limits::{OBJECTS_MAX, STEPS_MAX, check_terms, check_work};
pub use places::StepPlaces;

/// A scenario and the subject that it was written for. `Display` gives the file's text.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ScenarioFile {
    /// The subject's name, unless the scenario is for any.
    pub subject: Option<String>,
    /// The scenario.
    pub scenario: Scenario,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Document {
    format: u32,
    subject: Option<String>,
    #[serde(default)]
    objects: Vec<Spanned<InitialObject>>,
    #[serde(default)]
    steps: Vec<Spanned<toml::Value>>,
    client: Option<Spanned<ClientConfig>>,
    server: Option<Spanned<ServerConfig>>,
}

/// What marks a [`ControllerScenario`](crate::ControllerScenario).
#[derive(Deserialize)]
struct Typed {
    r#type: String,
}

const FOR_CONTROLLER: &str = "it is a controller's scenario, which needs its `controller!` test, or `replay` with the --given, --apply and COMMAND that found it";

impl ScenarioFile {
    /// Reads and checks a file.
    pub fn load(path: &Path) -> Result<Self, Error> {
        Ok(Self::load_with_places(path)?.0)
    }

    /// Like [`load`](Self::load), and also tells where each step is written.
    pub fn load_with_places(path: &Path) -> Result<(Self, StepPlaces), Error> {
        Self::from_source(&Source::read(path, FileKind::Scenario)?)
    }

    /// Checks a file's text. `name` stands for the file in errors.
    pub fn parse(name: &str, text: &str) -> Result<Self, Error> {
        Ok(Self::from_source(&Source {
            kind: FileKind::Scenario,
            name: name.into(),
            text: text.into(),
        })?
        .0)
    }

    fn from_source(source: &Source) -> Result<(Self, StepPlaces), Error> {
        let document: Document = source.toml().map_err(|error| match source.toml() {
            Ok(Typed { r#type }) if r#type == "controller" => source.error(None, FOR_CONTROLLER),
            _ => error,
        })?;
        at_most(source, &document.objects, OBJECTS_MAX, "objects")?;
        at_most(source, &document.steps, STEPS_MAX, "steps")?;
        let places = StepPlaces::new(source, &document.steps);
        let (format, mut keys) = (document.format, BTreeSet::new());
        let objects = document.objects.into_iter().map(|initial| {
            checked(source, initial, |initial| {
                check_format(&initial.object, format)?;
                check_object(&initial, &mut keys).map(|()| initial)
            })
        });
        // Steps are decoded one by one, because serde loses the place inside a tagged enum.
        let steps = document.steps.into_iter();
        let steps = steps.map(|value| checked(source, value, |value| decode_step(value, format)));
        let client = document
            .client
            .map(|client| checked(source, client, |it| check_client(&it).map(|()| it)));
        let server = document.server.map(|server| {
            checked(source, server, |server| {
                check_part_format("this `[server]`", server.format(), format)?;
                server.validate().map(|()| server)
            })
        });
        let scenario = Scenario {
            client: client.transpose()?.unwrap_or_default(),
            server: server.transpose()?.unwrap_or_default(),
            objects: objects.collect::<Result<_, _>>()?,
            steps: steps.collect::<Result<_, _>>()?,
        };
        check_work(&scenario).map_err(|problem| source.error(None, &problem))?;
        Ok((Self { subject: document.subject, scenario }, places))
    }
}

/// Holds a scenario that was made in memory to what a file must keep.
pub(crate) fn check(scenario: &Scenario) -> Result<(), String> {
    let mut keys = BTreeSet::new();
    scenario.objects.iter().try_for_each(|initial| check_object(initial, &mut keys))?;
    scenario.steps.iter().try_for_each(check_step)?;
    check_client(&scenario.client)?;
    scenario.server.validate()?;
    check_work(scenario)
}

/// The lowest format that can hold a scenario.
fn format_of(scenario: &Scenario) -> u32 {
    let initial = scenario.objects.iter().map(|initial| &initial.object);
    let keys = initial.chain(scenario.steps.iter().filter_map(Step::object));
    let parts = keys.map(Key::format).chain(scenario.steps.iter().map(Step::format));
    parts.fold(scenario.server.format(), u32::max)
}

fn check_part_format(part: &str, needed: u32, declared: u32) -> Result<(), String> {
    match needed <= declared {
        true => Ok(()),
        false => Err(format!("{part} is not in format {declared}: write `format = {needed}`")),
    }
}

fn check_format(key: &Key, declared: u32) -> Result<(), String> {
    match key.format() <= declared {
        true => Ok(()),
        false => Err(format!(
            "{:?} is not an object: write \"namespace/name\", or `format = 2` for a resource \
             without namespaces",
            key.as_str()
        )),
    }
}

fn check_object(initial: &InitialObject, earlier: &mut BTreeSet<Key>) -> Result<(), String> {
    match earlier.insert(initial.object.clone()) {
        true => check_terms("labels", &initial.labels),
        false => Err(format!("{} is listed twice", initial.object)),
    }
}

fn decode_step(value: toml::Value, format: u32) -> Result<Step, String> {
    // serde would take an array for the tag and the fields in order.
    if !value.is_table() {
        return Err(format!("expected a step such as {{ do = \"sync\" }}, not {value}"));
    }
    let step = Step::deserialize(value).map_err(|error| error.message().to_owned())?;
    step.object().map_or(Ok(()), |key| check_format(key, format))?;
    check_part_format("this step", step.format(), format)?;
    check_step(&step).map(|()| step)
}

fn check_step(step: &Step) -> Result<(), String> {
    if let Step::Create { labels, .. } | Step::Relabel { labels, .. } = step {
        check_terms("labels", labels)?;
    }
    step.validate()
}

fn check_client(client: &ClientConfig) -> Result<(), String> {
    check_terms("labels", &client.labels)?;
    check_terms("fields", &client.fields)?;
    // A file can be played against any subject, so it names only what every kind has.
    if let Some(field) = client.fields.content_fields().next() {
        return Err(format!(
            "{field:?} is not a known field selector: only \"metadata.name\", \"metadata.namespace\""
        ));
    }
    client.validate()
}

fn at_most<T>(source: &Source, items: &[Spanned<T>], max: usize, name: &str) -> Result<(), Error> {
    let Some(excess) = items.get(max) else { return Ok(()) };
    let problem = format!("it has {} {name}, over the limit of {max}", items.len());
    Err(source.error(Some(excess.span()), &problem))
}

fn checked<T, U>(
    source: &Source,
    value: Spanned<T>,
    check: impl FnOnce(T) -> Result<U, String>,
) -> Result<U, Error> {
    let span = value.span();
    check(value.into_inner()).map_err(|problem| source.mistake(Some(span), &problem))
}

impl fmt::Display for ScenarioFile {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "format = {}", format_of(&self.scenario))?;
        if let Some(subject) = &self.subject {
            writeln!(f, "subject = {}", toml_string(subject))?;
        }
        let Scenario { client, server, objects, steps } = &self.scenario;
        write_array(f, "objects", objects)?;
        write_array(f, "steps", steps)?;
        write_table(f, "client", client)?;
        write_table(f, "server", server)
    }
}

/// A value as TOML on one line.
pub(crate) fn inline(value: &impl Serialize) -> String {
    let mut text = String::new();
    let written = value.serialize(toml::ser::ValueSerializer::new(&mut text));
    written.expect("a scenario holds only what TOML can");
    text
}

fn write_array(f: &mut fmt::Formatter<'_>, name: &str, items: &[impl Serialize]) -> fmt::Result {
    if items.is_empty() {
        return writeln!(f, "{name} = []");
    }
    writeln!(f, "{name} = [")?;
    items.iter().try_for_each(|item| writeln!(f, "  {},", inline(item)))?;
    writeln!(f, "]")
}

fn write_table(f: &mut fmt::Formatter<'_>, name: &str, table: &impl Serialize) -> fmt::Result {
    let settings = settings_of(table);
    if !settings.is_empty() {
        writeln!(f, "\n[{name}]")?;
    }
    settings.iter().try_for_each(|setting| writeln!(f, "{setting}"))
}

/// Each setting that is not the default, as `name = value`.
pub(crate) fn settings_of(table: &impl Serialize) -> Vec<String> {
    let body = toml::to_string(table).expect("a scenario holds only what TOML can");
    // The serializer leaves some unprintable characters raw, so strings are written again.
    let settings: BTreeMap<String, Spanned<toml::Value>> =
        toml::from_str(&body).expect("it was just written");
    let mut settings: Vec<_> = settings.into_iter().collect();
    settings.sort_by_key(|(_, value)| value.span().start);
    let line = |(name, value): (String, Spanned<toml::Value>)| match value.get_ref() {
        toml::Value::String(text) => format!("{name} = {}", toml_string(text)),
        other => format!("{name} = {}", inline(other)),
    };
    settings.into_iter().map(line).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::printable;

    #[test]
    fn unprintable_characters_are_escaped_and_read_back() {
        let odd = "a\u{1b}[2J\n\t\u{85}\u{9b}\u{202e}\u{2066}'\"";
        let mut file = ScenarioFile { subject: Some(odd.into()), scenario: Scenario::default() };
        file.scenario.client.fields = format!("metadata.name={odd}").parse().unwrap();
        let text = file.to_string();
        assert!(text.lines().all(|line| printable(line) == line), "{text:?}");
        assert_eq!(ScenarioFile::parse("file", &text), Ok(file));
    }
}
