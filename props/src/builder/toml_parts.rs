//! The builder's methods that take TOML. A typo in their text shows only when the test runs, so they
//! stay just for the programs that use them.

use std::collections::BTreeMap;
use std::fmt::Write;

use watchcheck_model::{Scenario, Step};

use super::ScenarioBuilder;
use crate::scenario_file::{inline, settings_of};
use crate::{Error, ScenarioFile};

/// The parts of a scenario that were given as text.
#[derive(Clone, Debug, Default)]
pub(super) struct TomlParts {
    settings: Vec<String>,
    /// The fields that stand in place of the step with this index.
    steps: BTreeMap<usize, String>,
}

#[doc(hidden)]
impl ScenarioBuilder {
    /// Any setting, such as `server.quirks = ["late-marker"]`.
    pub fn setting(mut self, toml: &str) -> Self {
        self.toml.settings.push(toml.into());
        self
    }

    /// Any step by its name in scenario files.
    pub fn step(mut self, name: &str) -> Self {
        self.toml.steps.insert(self.scenario.steps.len(), format!("do = {}", inline(&name)));
        self.then(Step::Sync {})
    }

    /// Gives the last step an option, such as `times = 3`.
    ///
    /// # Panics
    /// If there is no step yet.
    #[track_caller]
    pub fn option(mut self, toml: &str) -> Self {
        let steps = &self.scenario.steps;
        let last = steps.len().checked_sub(1).expect("`option` must follow a step");
        let fields = self.toml.steps.entry(last).or_insert_with(|| fields_of(&steps[last]));
        let _ = write!(fields, ", {toml}");
        self
    }
}

impl TomlParts {
    /// The scenario with these parts in it.
    pub(super) fn apply(&self, typed: Scenario) -> Result<Scenario, Error> {
        if self.settings.is_empty() && self.steps.is_empty() {
            return Ok(typed);
        }
        let mut text = format!("format = 2\nobjects = {}\nsteps = [\n", inline(&typed.objects));
        for (index, step) in typed.steps.iter().enumerate() {
            let fields = self.steps.get(&index).cloned().unwrap_or_else(|| fields_of(step));
            let _ = writeln!(text, "  {{ {fields} }},");
        }
        text += "]\n";
        let tables =
            [("client", settings_of(&typed.client)), ("server", settings_of(&typed.server))];
        for (table, settings) in tables {
            text.extend(settings.iter().map(|setting| format!("{table}.{setting}\n")));
        }
        text += &self.settings.join("\n");
        match ScenarioFile::parse("scenario", &text) {
            Ok(file) => Ok(file.scenario),
            Err(error) => Err(Error(format!("{error}\n\n{text}"))),
        }
    }
}

fn fields_of(step: &Step) -> String {
    inline(step).trim_matches(['{', ' ', '}']).into()
}
