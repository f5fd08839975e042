//! What a judging command found, and the verdict that follows from it.

mod client_coverage;
mod conclude;
mod coverage;
mod finding_text;
mod folder;
mod groups;
mod html;
mod junit;
mod markdown;
mod merge;
mod replays;
mod save;
#[cfg(test)]
mod tests;
mod text;

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use watchcheck_model::{Profile, Situation};

use crate::escape::printable_json;
use crate::files::{FileKind, Source};
use crate::finding::FindingId;
use crate::stored_report::{self, Stop, is_zero};
use crate::{Error, Finding, Shard, TraceFile};
pub(crate) use conclude::Mode;
#[cfg(all(feature = "net", unix))]
pub(crate) use folder::Folder;
pub(crate) use replays::Replay;
pub(crate) use {finding_text::subjects_in_brief, groups::Group, text::counted};

/// How much of a shard's report its traces may take, so that it can still be read.
const TRACE_BYTES_MAX: usize = 6 << 20;

/// A random search of fewer cases may well miss a rare situation, and then only says so.
const CASES_FOR_RARE_SITUATIONS: u64 = 10_000;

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

impl Verdict {
    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Pass => "pass",
            Self::Fail => "fail",
            Self::Inconclusive => "inconclusive",
        }
    }
}

/// The result of one command. `Display` gives the text for people.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(from = "stored_report::Report", into = "stored_report::Report")]
#[non_exhaustive]
pub struct Report {
    /// Which command made it, such as `check`.
    pub command: String,
    /// How many cases were run.
    pub cases: u64,
    /// How long that took.
    pub seconds: f64,
    /// The versions under test, where there is no plan to name them.
    pub build: Option<String>,
    /// What a search was asked to do.
    pub plan: Option<Plan>,
    /// Which part of the plan this is.
    pub shard: Option<Shard>,
    /// How far an exploration got.
    pub exploration: Option<Exploration>,
    /// What the test of a controller did.
    pub effort: Option<Effort>,
    /// What stopped a search that had work left.
    pub(crate) stopped_by: Option<Stop>,
    /// Each distinct finding, known or new.
    pub findings: Vec<Finding>,
    /// For each subject, the rules that it was judged by, and had a chance to break.
    pub checked: BTreeMap<String, Vec<String>>,
    /// For each subject, the rules that apply to it, but that no case gave it a chance to break.
    pub unexercised: BTreeMap<String, Vec<String>>,
    /// For `list` and `watch`, each wire that another process sent them on, such as `HTTP/2, TLS, protobuf`.
    pub transports: BTreeMap<String, BTreeSet<String>>,
    /// How many writes a pipeline made. They change nothing, so no rule has judged them.
    pub ignored_writes: u64,
    /// The rules that were not checked.
    pub skipped: Vec<Skipped>,
    /// Why the run proves less than was asked. Any entry makes a pass inconclusive.
    pub inconclusive: Vec<String>,
    /// The known findings that no longer reproduce.
    pub stale: Vec<String>,
    /// The same findings, by their parts.
    pub(crate) stale_findings: Vec<FindingId>,
    /// What the scenario of each known finding showed.
    pub(crate) replays: Vec<Replay>,
    /// Remarks that do not affect the verdict.
    pub notes: Vec<String>,
    /// For each subject, how often it met each situation that the search must reach.
    pub situations: BTreeMap<String, BTreeMap<String, u64>>,
    pub(crate) enclosures: save::Enclosures,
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
    /// How many paths were left, because they seemed to lead to a state that had been visited.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub merges: u64,
    /// How many of those were continued all the same, to see whether the merge was right.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub audits: u64,
    /// From how many starting points an audit found that one was not.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub failed_audits: u64,
}

/// What the test of a controller did, without which its pass would say little.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Effort {
    /// How many of the controller's writes changed something, in all runs.
    pub writes: u64,
    /// How many runs had one disturbance.
    pub singles: u64,
    /// Whether those were all that the undisturbed run offers.
    pub has_all_singles: bool,
    /// How many had several.
    pub combinations: u64,
    /// How often each sort of disturbance happened.
    pub disturbances: BTreeMap<String, u64>,
    /// The fields that were not compared, beside those that never are.
    pub masks: Vec<String>,
}

impl Exploration {
    fn ending(self) -> &'static str {
        match self {
            Self { complete: true, .. } => "complete",
            Self { failed_audits: 1.., .. } => "merged wrongly",
            _ => "cut off",
        }
    }
}

/// A rule that was not checked.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Skipped {
    /// Its name.
    pub rule: String,
    /// Why not.
    pub reason: String,
}

/// The situations that one subject never met.
struct Missed {
    /// A line that names them.
    line: String,
    /// Whether no subject met one of them. Only that makes the run inconclusive, and for a rare one
    /// only in a search that is long enough.
    by_all: bool,
}

#[derive(Serialize)]
struct Document<'a> {
    format: u32,
    verdict: Verdict,
    #[serde(flatten)]
    report: &'a Report,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    traces: BTreeMap<usize, String>,
}

impl Report {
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
    pub(crate) fn doubts(&self) -> Vec<String> {
        let mut doubts = self.inconclusive.clone();
        if self.cases == 0 && doubts.is_empty() {
            doubts.push("no case was run".into());
        }
        let unreached = self.missed_situations().into_iter().filter(|missed| missed.by_all);
        doubts.extend(unreached.map(|missed| missed.line));
        doubts
    }

    /// One entry for each subject that missed situations.
    fn missed_situations(&self) -> Vec<Missed> {
        let is_met = |name: &&str| self.situations.values().any(|all| all.get(*name) > Some(&0));
        let is_short = self.exploration.is_none() && self.cases < CASES_FOR_RARE_SITUATIONS;
        let is_rare =
            |name: &str| Situation::ALL.iter().any(|it| it.name() == name && it.is_rare());
        let may_be_missed = |name: &&str| is_met(name) || (is_short && is_rare(name));
        let of_subject = |(subject, counts): (&String, &BTreeMap<String, u64>)| {
            let missed = counts.iter().filter(|(_, count)| **count == 0);
            let missed: Vec<_> = missed.map(|(name, _)| name.as_str()).collect();
            let line = format!("{subject} never met: {}", missed.join(", "));
            (!missed.is_empty()).then(|| Missed { line, by_all: !missed.iter().all(may_be_missed) })
        };
        // A part may be short of situations. The merged report answers for those.
        self.situations.iter().filter(|_| !self.is_part()).filter_map(of_subject).collect()
    }

    /// Whether it is one of several shards.
    pub(crate) fn is_part(&self) -> bool {
        self.shard.is_some_and(|shard| shard.count() > 1)
    }

    fn gravest_first(&self) -> Vec<&Finding> {
        let mut findings: Vec<_> = self.findings.iter().collect();
        findings.sort_by_key(|finding| finding.standing());
        findings
    }

    /// The releases that made this report, such as `watchcheck 0.1.0, kube 5.3.0`.
    pub(crate) fn versions(&self) -> String {
        let planned = self.plan.as_ref().and_then(|plan| plan.settings.get("build")?.as_str());
        let build = self.build.as_deref().or(planned);
        build.unwrap_or(concat!("watchcheck ", env!("CARGO_PKG_VERSION"))).into()
    }

    /// The report as one JSON object.
    pub fn to_json(&self) -> String {
        let (verdict, traces) = (self.verdict(), self.traces_for_merge());
        let document =
            Document { format: FileKind::Report.newest(), verdict, report: self, traces };
        let json = serde_json::to_string_pretty(&document).expect("paths and keys are text");
        printable_json(&json) + "\n"
    }

    /// A shard's JSON is all that a merge gets, so it carries the trace files, by finding.
    fn traces_for_merge(&self) -> BTreeMap<usize, String> {
        let mut room = TRACE_BYTES_MAX;
        let traces = self.findings.iter().enumerate().filter_map(|(index, finding)| {
            let wanted = self.shard.is_some() && finding.inherited.is_none();
            let trace = finding.recorded.0.as_ref().filter(|_| wanted)?;
            let text = TraceFile::text(self, trace, None).ok()?;
            room = room.checked_sub(text.len())?;
            Some((index, text))
        });
        traces.collect()
    }

    /// Reads what [`to_json`](Self::to_json) wrote.
    pub fn load(path: &Path) -> Result<Self, Error> {
        #[derive(Deserialize)]
        struct Header {
            format: u32,
        }
        #[derive(Deserialize)]
        struct Traces {
            #[serde(default)]
            traces: BTreeMap<usize, String>,
        }
        let source = Source::read(path, FileKind::Report)?;
        let bad = |error| source.error(None, &format!("not a watchcheck report: {error}"));
        source.check_format(serde_json::from_str::<Header>(&source.text).map_err(bad)?.format)?;
        let mut report: Self = serde_json::from_str(&source.text).map_err(bad)?;
        let mut traces = serde_json::from_str::<Traces>(&source.text).map_err(bad)?.traces;
        // The file's limit on values does not see into these strings.
        if traces.values().map(String::len).sum::<usize>() > TRACE_BYTES_MAX {
            return Err(source.error(None, "its traces are larger than the limit of 6 MiB"));
        }
        for (index, finding) in report.findings.iter_mut().enumerate() {
            if let Some(text) = traces.remove(&index) {
                let name = format!("{}, traces[{index}]", source.name);
                let file = TraceFile::parse(&Source { kind: FileKind::Trace, name, text })?;
                finding.recorded.0 = Some(Arc::new(file.trace().clone()));
            }
        }
        Ok(report)
    }
}
