//! What a judging command found, and the verdict that follows from it.

mod merge;
mod text;

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use serde::{Deserialize, Serialize};
use watchcheck_model::Profile;

use crate::files::{FORMAT, Source, write_atomically};
use crate::{Error, Finding, Shard};

/// The outcome of a run.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Verdict {
    /// Every rule that was checked held, known findings aside.
    Pass,
    /// There is a new finding, or a known one that no longer reproduces.
    Fail,
    /// The run was cut off, or did not exercise what it should.
    Inconclusive,
}

/// The result of one command. `Display` gives the text for people.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Report {
    /// Which command made it, such as `check`.
    pub command: String,
    /// How many cases were run.
    pub cases: u64,
    /// How long that took.
    pub seconds: f64,
    /// What a search was asked to do.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub plan: Option<Plan>,
    /// Which part of the plan this is.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub shard: Option<Shard>,
    /// How far an exploration got.
    #[serde(flatten)]
    pub exploration: Option<Exploration>,
    /// Each distinct finding, known or new.
    pub findings: Vec<Finding>,
    /// For each subject, the rules that it was judged by.
    #[serde(default)]
    pub checked: BTreeMap<String, Vec<String>>,
    /// The rules that were not checked.
    #[serde(default)]
    pub skipped: Vec<Skipped>,
    /// Why the run proves less than was asked. Any entry makes a pass inconclusive.
    #[serde(default)]
    pub inconclusive: Vec<String>,
    /// The known findings that no longer reproduce.
    #[serde(default)]
    pub stale: Vec<String>,
    /// Remarks that do not affect the verdict.
    #[serde(default)]
    pub notes: Vec<String>,
    /// For each subject, how often it met each situation that the search must reach.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub situations: BTreeMap<String, BTreeMap<String, u64>>,
}

/// All that decides a search's result. Shards must agree on it.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Plan {
    /// The subjects' names.
    pub subjects: Vec<String>,
    /// The profiles.
    pub profiles: Vec<Profile>,
    /// The other settings by name, such as `seed` or `objects`.
    #[serde(flatten)]
    pub settings: BTreeMap<String, serde_json::Value>,
}

/// How far an exploration got.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Exploration {
    /// Distinct states visited.
    pub states: u64,
    /// Whether that is all of them within the bounds.
    pub complete: bool,
    /// The most steps that it took to reach one.
    pub depth: usize,
}

/// A rule that was not checked.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Skipped {
    /// Its name.
    pub rule: String,
    /// Why not.
    pub reason: String,
}

#[derive(Serialize)]
struct Document<'a> {
    format: u32,
    verdict: Verdict,
    #[serde(flatten)]
    report: &'a Report,
}

impl Report {
    pub(crate) fn new(command: &str) -> Self {
        Self { command: command.into(), ..Self::default() }
    }

    /// The verdict. Not checked is not passed.
    pub fn verdict(&self) -> Verdict {
        if self.has_failures() || !self.stale.is_empty() {
            Verdict::Fail
        } else if self.doubts().is_empty() {
            Verdict::Pass
        } else {
            Verdict::Inconclusive
        }
    }

    /// Whether any finding fails the run.
    pub fn has_failures(&self) -> bool {
        self.findings.iter().any(Finding::is_failure)
    }

    /// Every reason why a pass would be hollow.
    fn doubts(&self) -> Vec<String> {
        let mut doubts = self.inconclusive.clone();
        // A shard may be short of cases or situations. The merged report answers for those.
        if self.shard.is_some() {
            return doubts;
        }
        if self.cases == 0 && doubts.is_empty() {
            doubts.push("no case was run".into());
        }
        for (subject, counts) in &self.situations {
            let missed = counts.iter().filter(|(_, count)| **count == 0);
            let missed: Vec<_> = missed.map(|(name, _)| name.as_str()).collect();
            if !missed.is_empty() {
                doubts.push(format!("{subject} never met: {}", missed.join(", ")));
            }
        }
        doubts
    }

    /// The report as one JSON object.
    pub fn to_json(&self) -> String {
        let document = Document { format: FORMAT, verdict: self.verdict(), report: self };
        serde_json::to_string_pretty(&document).expect("paths and keys are text") + "\n"
    }

    /// Reads what [`to_json`](Self::to_json) wrote.
    pub fn load(path: &Path) -> Result<Self, Error> {
        #[derive(Deserialize)]
        struct Header {
            format: u32,
        }
        let source = Source::read(path)?;
        let bad = |error| source.error(None, &format!("not a watchcheck report: {error}"));
        source.check_format(serde_json::from_str::<Header>(&source.text).map_err(bad)?.format)?;
        serde_json::from_str(&source.text).map_err(bad)
    }

    /// Makes sure that `folder` can take a report, before a long run rather than after it.
    pub fn prepare_folder(folder: &Path) -> Result<(), Error> {
        if folder.to_str().is_none() {
            return Err(Error(format!("{} is not a UTF-8 path", folder.display())));
        }
        fs::create_dir_all(folder)
            .and_then(|()| tempfile::tempfile_in(folder).map(drop))
            .map_err(|error| Error(format!("cannot write to {}: {error}", folder.display())))
    }

    /// Saves each finding's scenario, and `report.json`. `reproduce` turns the path of a scenario
    /// into the command that replays it.
    pub fn save(
        &mut self,
        folder: &Path,
        reproduce: impl Fn(&Path) -> String,
    ) -> Result<(), Error> {
        for finding in &mut self.findings {
            let Some(text) = &finding.scenario_text else { continue };
            let path = folder.join(finding.file_name());
            write_atomically(&path, text)?;
            finding.reproduce = Some(reproduce(&path));
            finding.scenario = Some(path);
        }
        write_atomically(&folder.join("report.json"), &self.to_json())
    }
}
