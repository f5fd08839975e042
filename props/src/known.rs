//! Findings that a project has accepted.

mod accept;

use std::fmt;
use std::path::{Path, PathBuf};

use include_dir::{Dir, include_dir};
use serde::Deserialize;
use toml::Spanned;
use watchcheck_model::{Profile, Scenario, SubjectInfo, Violation};

pub use accept::KnownFile;

use crate::files::{FileKind, Source};
use crate::finding::FindingId;
use crate::{Error, Finding, ScenarioFile, rule_named};

static BUNDLED: Dir<'_> = include_dir!("$CARGO_MANIFEST_DIR/known");

/// One accepted finding.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct KnownFinding {
    /// Who breaks the rule.
    pub subject: String,
    /// The rule's name.
    pub rule: String,
    /// The cause. Another cause of the same rule is a new finding.
    pub cause: String,
    /// The mildest profile that shows it.
    pub profile: Option<Profile>,
    /// Why it is accepted.
    pub reason: String,
    /// A scenario that shows it, by which a run can tell that it has been fixed.
    pub scenario: Option<Scenario>,
}

/// A list of accepted findings. They are reported, but do not fail a run.
#[derive(Clone, Default)]
pub struct KnownFindings {
    entries: Vec<KnownFinding>,
    /// Those that a file takes over with `built-in = true`.
    built_in: Vec<KnownFinding>,
    scenario_files: Vec<PathBuf>,
    pub(crate) borrowed: bool,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Document {
    #[serde(rename = "format")]
    _format: Option<u32>,
    #[serde(default, rename = "built-in")]
    built_in: bool,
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
    /// Those of the bundled kube release.
    pub fn bundled() -> Self {
        let text = |name: &str| BUNDLED.get_file(name).and_then(|file| file.contents_utf8());
        let index = text("kube.toml").unwrap_or_default();
        let source =
            Source { kind: FileKind::KnownFindings, name: "kube.toml".into(), text: index.into() };
        Self::parse(&source, |name| ScenarioFile::parse(name, text(name).unwrap_or_default()))
            .expect("the bundled files are checked by this crate's tests")
    }

    /// Reads a file. The scenarios that it names are found relative to it.
    pub fn load(path: &Path) -> Result<Self, Error> {
        Self::from_source(
            &Source::read(path, FileKind::KnownFindings)?,
            path.parent().unwrap_or(Path::new("")),
        )
    }

    fn from_source(source: &Source, folder: &Path) -> Result<Self, Error> {
        let mut scenario_files = Vec::new();
        let known = Self::parse(source, |name| {
            scenario_files.push(folder.join(name));
            ScenarioFile::load(&folder.join(name))
        })?;
        Ok(Self { scenario_files, ..known })
    }

    /// The scenario files that were read for it.
    pub fn scenario_files(&self) -> impl Iterator<Item = &Path> {
        self.scenario_files.iter().map(PathBuf::as_path)
    }

    /// For a kube release other than the bundled one. The entries that `built-in = true` brought in
    /// need not reproduce there, but the file's own still must.
    #[must_use]
    pub fn for_another_kube(mut self) -> Self {
        self.built_in.iter_mut().for_each(|entry| entry.scenario = None);
        self
    }

    /// Marks the list as written for another release of the subject. An entry that does not
    /// reproduce is then a note, not an error.
    #[must_use]
    pub fn borrowed(self) -> Self {
        Self { borrowed: true, ..self }
    }

    /// Adds another list's entries.
    pub fn extend(&mut self, other: Self) {
        self.entries.extend(other.entries);
        self.scenario_files.extend(other.scenario_files);
        if self.built_in.is_empty() {
            self.built_in = other.built_in;
        }
    }

    /// The entries.
    pub fn iter(&self) -> impl Iterator<Item = &KnownFinding> {
        self.entries.iter().chain(&self.built_in)
    }

    /// Sets a finding's `known` and `reason`.
    pub(crate) fn mark(&self, finding: &mut Finding) {
        let shared = finding.shares_code_with.iter().filter(|_| finding.inherited.is_none());
        let subjects = std::iter::once(&finding.subject).chain(shared).map(String::as_str);
        let entry = self.entry_for(subjects, &finding.rule, &finding.cause);
        finding.reason = entry.map(|entry| entry.reason.clone());
        finding.known = entry.is_some() || finding.inherited.is_some();
    }

    /// Whether a violation of this subject's is on the list.
    pub(crate) fn covers(&self, subject: &SubjectInfo, violation: &Violation) -> bool {
        let subjects = std::iter::once(&subject.name).chain(&subject.shares_code_with);
        let subjects = subjects.map(|name| name.as_str());
        self.entry_for(subjects, violation.rule.name, &violation.cause).is_some()
    }

    /// The entry for this rule and cause under the first of these subjects that has one.
    fn entry_for<'a>(
        &self,
        mut subjects: impl Iterator<Item = &'a str>,
        rule: &str,
        cause: &str,
    ) -> Option<&KnownFinding> {
        subjects.find_map(|name| self.iter().find(|entry| entry.identity() == (name, rule, cause)))
    }

    fn parse(
        source: &Source,
        mut open: impl FnMut(&str) -> Result<ScenarioFile, Error>,
    ) -> Result<Self, Error> {
        let document: Document = source.toml()?;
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
        Ok(Self { entries: entries.collect::<Result<_, _>>()?, built_in, ..Self::default() })
    }
}

/// Where a list was read from is no part of its value.
impl PartialEq for KnownFindings {
    fn eq(&self, other: &Self) -> bool {
        self.iter().eq(other.iter()) && self.borrowed == other.borrowed
    }
}

impl Eq for KnownFindings {}

impl fmt::Debug for KnownFindings {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list().entries(self.iter()).finish()
    }
}

impl KnownFinding {
    /// Subject, rule and cause.
    pub fn identity(&self) -> (&str, &str, &str) {
        (&self.subject, &self.rule, &self.cause)
    }

    pub(crate) fn id(&self) -> FindingId {
        let Self { subject, rule, cause, .. } = self;
        FindingId { subject: subject.clone(), rule: rule.clone(), cause: cause.clone() }
    }

    pub(crate) fn is_about(&self, violation: &Violation) -> bool {
        self.rule == violation.rule.name && self.cause == violation.cause
    }
}
