//! Findings that a project has accepted.

use std::path::Path;

use include_dir::{Dir, include_dir};
use serde::Deserialize;
use toml::Spanned;
use watchcheck_model::{Profile, Scenario};

use crate::files::Source;
use crate::{Error, Finding, ScenarioFile};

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
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct KnownFindings {
    entries: Vec<KnownFinding>,
    pub(crate) borrowed: bool,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Document {
    #[serde(rename = "format")]
    _format: Option<u32>,
    #[serde(default)]
    finding: Vec<Entry>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Entry {
    subject: String,
    rule: String,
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
        let source = Source { name: "kube.toml".into(), text: index.into() };
        Self::parse(&source, |name| ScenarioFile::parse(name, text(name).unwrap_or_default()))
            .expect("the bundled files are checked by this crate's tests")
    }

    /// Reads a file. The scenarios that it names are found relative to it.
    pub fn load(path: &Path) -> Result<Self, Error> {
        let folder = path.parent().unwrap_or(Path::new(""));
        Self::parse(&Source::read(path)?, |name| ScenarioFile::load(&folder.join(name)))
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
    }

    /// The entries.
    pub fn iter(&self) -> impl Iterator<Item = &KnownFinding> {
        self.entries.iter()
    }

    /// Sets `known` and `reason` on each finding that is on the list.
    pub(crate) fn mark(&self, findings: &mut [Finding]) {
        for finding in findings {
            let entry = self.iter().find(|entry| entry.identity() == finding.identity());
            finding.reason = entry.map(|entry| entry.reason.clone());
            finding.known = entry.is_some() || finding.inherited.is_some();
        }
    }

    fn parse(
        source: &Source,
        open: impl Fn(&str) -> Result<ScenarioFile, Error>,
    ) -> Result<Self, Error> {
        let entries = source.toml::<Document>()?.finding.into_iter().map(|entry| {
            let Entry { subject, rule, cause, profile, reason, scenario } = entry;
            let file = scenario.map(|name| {
                open(name.get_ref()).map_err(|error| source.error(Some(name.span()), &error.0))
            });
            let scenario = file.transpose()?.map(|file| file.scenario);
            Ok(KnownFinding { subject, rule, cause, profile, reason, scenario })
        });
        Ok(Self { entries: entries.collect::<Result<_, _>>()?, borrowed: false })
    }
}

impl KnownFinding {
    /// Subject, rule and cause.
    pub fn identity(&self) -> (&str, &str, &str) {
        (&self.subject, &self.rule, &self.cause)
    }
}
