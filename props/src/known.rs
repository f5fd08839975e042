//! Findings that a project has accepted.

mod accept;
mod bugs;
mod document;

use std::collections::BTreeSet;
use std::fmt;
use std::path::{Path, PathBuf};

use include_dir::{Dir, include_dir};
use serde::{Deserialize, Serialize};
use watchcheck_model::{Profile, Scenario, SubjectInfo, Violation};

pub use accept::KnownFile;
pub(crate) use bugs::{Bug, bundled_entries};

use crate::files::{FileKind, Source};
use crate::finding::FindingId;
use crate::{Error, Finding, ScenarioFile};

static BUNDLED: Dir<'_> = include_dir!("$CARGO_MANIFEST_DIR/known");

/// A cause of which some cases now go by another name. An entry with the old rule and cause still
/// matches those.
#[derive(PartialEq)]
struct SplitCause<'a> {
    old: [&'a str; 2],
    new: [&'a str; 2],
}

const SPLIT_CAUSES: [SplitCause<'_>; 5] = [
    SplitCause {
        old: ["backs-off", "stopped-asking"],
        new: ["backs-off", "hangs-on-error-behind-object"],
    },
    SplitCause {
        old: ["converges", "never-ready"],
        new: ["backs-off", "hangs-on-error-behind-object"],
    },
    SplitCause {
        old: ["backs-off", "no-growth-after-failed-watches"],
        new: ["backs-off", "no-growth-after-expired-watches"],
    },
    SplitCause {
        old: ["selectors-apply", "list-ignores-selector"],
        new: ["field-selectors-apply", "list-ignores-fields"],
    },
    SplitCause {
        old: ["selectors-apply", "watch-ignores-selector"],
        new: ["field-selectors-apply", "watch-ignores-fields"],
    },
];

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
    /// The bugs that a file takes off that list again. A file without the key does not keep track.
    fixed: Option<BTreeSet<u32>>,
    scenario_files: Vec<PathBuf>,
    borrowed: bool,
    is_for_another_kube: bool,
}

/// What a search expects of a known finding's scenario. The names are stored in reports.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Expectation {
    /// Otherwise the entry is stale.
    Shown,
    /// It is stale once all the findings of its bug are gone.
    ShownUntilListedAsFixed,
    /// The entry was written for another build.
    MayBeGone,
    /// It is no longer accepted, and its scenario is a regression test.
    Fixed,
}

impl KnownFindings {
    /// Those of the bundled kube release.
    pub fn bundled() -> Self {
        let text = bundled_text("kube.toml").into();
        let source = Source { kind: FileKind::KnownFindings, name: "kube.toml".into(), text };
        Self::parse(&source, |name| ScenarioFile::parse(name, bundled_text(name)))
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
    pub fn for_another_kube(self) -> Self {
        Self { is_for_another_kube: true, ..self }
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
            (self.built_in, self.is_for_another_kube) = (other.built_in, other.is_for_another_kube);
        }
        if let Some(fixed) = other.fixed {
            self.fixed.get_or_insert_default().extend(fixed);
        }
    }

    /// The entries.
    pub fn iter(&self) -> impl Iterator<Item = &KnownFinding> {
        self.entries.iter().chain(self.built_in.iter().filter(|entry| !self.is_fixed(entry)))
    }

    /// Only the entries that were written out, without those that `built-in = true` brought in.
    pub(crate) fn without_built_in(self) -> Self {
        Self { built_in: Vec::new(), fixed: None, ..self }
    }

    /// Every entry, those of fixed bugs too.
    pub(crate) fn expectations(&self) -> impl Iterator<Item = (&KnownFinding, Expectation)> {
        let of_own = if self.borrowed { Expectation::MayBeGone } else { Expectation::Shown };
        let of_built_in = move |entry| match &self.fixed {
            _ if self.is_fixed(entry) => Expectation::Fixed,
            Some(_) => Expectation::ShownUntilListedAsFixed,
            None if self.is_for_another_kube => Expectation::MayBeGone,
            None => of_own,
        };
        let own = self.entries.iter().map(move |entry| (entry, of_own));
        own.chain(self.built_in.iter().map(move |entry| (entry, of_built_in(entry))))
    }

    fn is_fixed(&self, built_in: &KnownFinding) -> bool {
        let has_bug = |fixed: &BTreeSet<u32>| {
            Bug::of_entry(built_in.identity()).is_some_and(|bug| fixed.contains(&bug.number))
        };
        self.fixed.as_ref().is_some_and(has_bug)
    }

    /// Sets a finding's `known` and `reason`.
    pub(crate) fn mark(&self, finding: &mut Finding) {
        let shared = finding.shares_code_with.iter().filter(|_| finding.inherited.is_none());
        let subjects = std::iter::once(&finding.subject).chain(shared).map(String::as_str);
        let entry = self.entry_for(subjects, &finding.rule, &finding.cause);
        finding.reason = entry.map(|entry| entry.reason.clone());
        let has_returned = finding.bundled_entry().is_some_and(|entry| self.is_fixed(entry));
        finding.known = entry.is_some() || (finding.inherited.is_some() && !has_returned);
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
        subjects.find_map(|name| {
            self.iter().find(|entry| entry.subject == name && entry.matches(rule, cause))
        })
    }
}

fn bundled_text(name: &str) -> &'static str {
    BUNDLED.get_file(name).and_then(|file| file.contents_utf8()).unwrap_or_default()
}

/// Where a list was read from is no part of its value.
impl PartialEq for KnownFindings {
    fn eq(&self, other: &Self) -> bool {
        self.expectations().eq(other.expectations()) && self.borrowed == other.borrowed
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
        FindingId::new(self.identity())
    }

    pub(crate) fn is_about(&self, violation: &Violation) -> bool {
        self.matches(violation.rule.name, &violation.cause)
    }

    pub(crate) fn matches(&self, rule: &str, cause: &str) -> bool {
        let (old, new) = ([self.rule.as_str(), &self.cause], [rule, cause]);
        old == new || SPLIT_CAUSES.contains(&SplitCause { old, new })
    }
}
