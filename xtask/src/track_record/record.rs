//! `subjects/kube/releases.toml`: the published releases, and the bugs that each has.

use std::fs;

use anyhow::{Context, Result, ensure};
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
    /// The subject, rule and cause by which it is recognised.
    pub(super) finding: String,
    /// The other findings that it leads to. `*` stands for any word.
    #[serde(default)]
    also: Vec<String>,
    /// Whether a small exploration must find it too.
    #[serde(default)]
    pub(super) explored: bool,
}

impl Record {
    pub(super) fn load() -> Result<Self> {
        let path = root().join("subjects/kube/releases.toml");
        let record: Self = toml::from_str(&fs::read_to_string(&path)?)?;
        for bug in record.bugs() {
            bug.name()?;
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
    pub(super) fn name(&self) -> Result<[&str; 3]> {
        let words = self.finding.split(' ').collect::<Vec<_>>().try_into().ok();
        words.with_context(|| format!("{:?} is not a subject, a rule and a cause", self.finding))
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
    pattern.split(' ').zip([subject, rule, cause]).all(|(word, part)| word == "*" || word == part)
}
