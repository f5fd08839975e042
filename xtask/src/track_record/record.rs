//! `subjects/kube/releases.toml`: the published releases, and the bugs that each has.

use std::fs;

use anyhow::{Result, bail, ensure};
use serde::Deserialize;

use super::Finding;
use crate::kube::numbers;
use crate::workspace::root;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Record {
    /// Oldest first.
    pub(super) releases: Vec<String>,
    pub(super) reported: Vec<Bug>,
    pub(super) other: Vec<Bug>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Bug {
    pub(super) what: String,
    /// The first and last releases that have it. It goes back to the oldest, unless `first` is set.
    pub(super) first: Option<String>,
    pub(super) last: String,
    /// The subject, rule and cause by which it is recognised. `a|b` stands for either word.
    pub(super) finding: String,
    /// The other findings that it leads to. `*` stands for any word.
    #[serde(default)]
    also: Vec<String>,
    /// Whether a small exploration must find it too.
    #[serde(default)]
    pub(super) explored: bool,
    /// Whether the release's behaviour depends on a randomly seeded hash.
    #[serde(default)]
    pub(super) unsteady: bool,
}

impl Record {
    pub(super) fn load() -> Result<Self> {
        let path = root().join("subjects/kube/releases.toml");
        let record: Self = toml::from_str(&fs::read_to_string(&path)?)?;
        for bug in record.bugs() {
            bug.cells()?;
            ensure!(!record.fixed_in(bug).is_empty(), "no release follows {}", bug.last);
        }
        Ok(record)
    }

    pub(super) fn bugs(&self) -> impl Iterator<Item = &Bug> {
        self.reported.iter().chain(&self.other)
    }

    pub(super) fn fixed_in(&self, bug: &Bug) -> &str {
        let mut later = self.releases.iter().skip_while(|release| **release != bug.last);
        later.nth(1).map_or("", String::as_str)
    }
}

impl Bug {
    /// Its subject, then its rule and cause, as two cells of a table.
    pub(super) fn cells(&self) -> Result<String> {
        let words = self.finding.split(' ').map(|word| format!("`{}`", word.replace('|', "`, `")));
        let [subject, rule, cause] = &words.collect::<Vec<_>>()[..] else {
            bail!("{:?} is not a subject, a rule and a cause", self.finding);
        };
        Ok(format!("{subject} | {rule}: {cause}"))
    }

    pub(super) fn is_in(&self, release: &str) -> bool {
        (self.first.as_deref().and_then(numbers)..=numbers(&self.last)).contains(&numbers(release))
    }

    pub(super) fn is_named_by(&self, finding: &Finding) -> bool {
        fits(&self.finding, finding)
    }

    pub(super) fn explains(&self, finding: &Finding) -> bool {
        self.is_named_by(finding) || self.also.iter().any(|pattern| fits(pattern, finding))
    }
}

fn fits(pattern: &str, Finding { subject, rule, cause, .. }: &Finding) -> bool {
    let mut pairs = pattern.split(' ').zip([subject, rule, cause]);
    pairs.all(|(words, part)| words == "*" || words.split('|').any(|word| word == part))
}
