//! A file of known findings, as it is written.

use std::collections::BTreeSet;

use serde::Deserialize;
use toml::Spanned;
use watchcheck_model::Profile;

use super::{Bug, KnownFinding, KnownFindings};
use crate::files::Source;
use crate::{Error, ScenarioFile, rule_named};

/// The first format that has `fixed`.
const FORMAT_WITH_FIXED: u32 = 2;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Document {
    format: Option<u32>,
    #[serde(default, rename = "built-in")]
    built_in: bool,
    fixed: Option<Spanned<Vec<Spanned<u32>>>>,
    #[serde(default)]
    finding: Vec<Entry>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Entry {
    subject: String,
    rule: Spanned<String>,
    cause: String,
    profile: Option<Profile>,
    reason: String,
    scenario: Option<Spanned<String>>,
}

impl KnownFindings {
    /// `open` reads a scenario that an entry names.
    pub(super) fn parse(
        source: &Source,
        mut open: impl FnMut(&str) -> Result<ScenarioFile, Error>,
    ) -> Result<Self, Error> {
        let document: Document = source.toml()?;
        let fixed = document.fixed_bugs(source)?;
        let entries = document.finding.into_iter().map(|entry| {
            let Entry { subject, rule, cause, profile, reason, scenario } = entry;
            rule_named(rule.get_ref())
                .map_err(|error| source.error(Some(rule.span()), &error.0))?;
            let file = scenario.map(|name| {
                open(name.get_ref()).map_err(|error| source.error(Some(name.span()), &error.0))
            });
            let scenario = file.transpose()?.map(|file| file.scenario);
            Ok(KnownFinding { subject, rule: rule.into_inner(), cause, profile, reason, scenario })
        });
        let built_in = if document.built_in { Self::bundled().entries } else { Vec::new() };
        Ok(Self { entries: entries.collect::<Result<_, _>>()?, built_in, fixed, ..Self::default() })
    }
}

impl Document {
    fn fixed_bugs(&self, source: &Source) -> Result<Option<BTreeSet<u32>>, Error> {
        let Some(list) = &self.fixed else { return Ok(None) };
        if self.format.is_some_and(|format| format < FORMAT_WITH_FIXED) {
            let problem = format!("`fixed` needs `format = {FORMAT_WITH_FIXED}`");
            return Err(source.error(Some(list.span()), &problem));
        }
        if !self.built_in {
            let problem = "`fixed` takes bugs off the built-in list, so it needs `built-in = true`";
            return Err(source.error(Some(list.span()), problem));
        }
        let number = |given: &Spanned<u32>| match Bug::numbered(*given.get_ref()) {
            Some(bug) => Ok(bug.number),
            None => {
                let problem =
                    format!("there is no bug {given}; they go from 1 to {}", Bug::all().len());
                Err(source.error(Some(given.span()), &problem))
            }
        };
        list.get_ref().iter().map(number).collect::<Result<_, _>>().map(Some)
    }
}
