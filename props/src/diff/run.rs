//! One side of a diff, and what it proves.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;

use crate::finding::FindingId;
use crate::{Error, Finding, Report, ScenarioFile, TraceFile};

/// An output folder.
pub(super) struct SavedRun {
    pub(super) report: Report,
    /// Each with the name of its file.
    pub(super) traces: Vec<(String, TraceFile)>,
}

impl SavedRun {
    /// A trace that cannot be read gets a note, since the findings can be compared without it.
    pub(super) fn load(path: &Path, notes: &mut Vec<String>) -> Result<Self, Error> {
        if !path.is_dir() {
            return Ok(Self { report: Report::load(path)?, traces: Vec::new() });
        }
        let report = Report::load(&path.join("report.json"))?;
        let unreadable = |error| Error(format!("cannot read {}: {error}", path.display()));
        let mut names = BTreeSet::new();
        for entry in fs::read_dir(path).map_err(unreadable)? {
            names.extend(entry.map_err(unreadable)?.file_name().into_string());
        }
        let mut traces = Vec::new();
        for name in names.into_iter().filter(|name| name.ends_with(".trace.json")) {
            match TraceFile::load(&path.join(&name)) {
                Ok(file) => traces.push((name, file)),
                Err(error) => notes.push(format!("a trace is not compared: {error}")),
            }
        }
        Ok(Self { report, traces })
    }

    pub(super) fn doubts(&self) -> Vec<String> {
        let part = self.report.is_part().then(|| "it is one shard of a search".into());
        self.report.doubts().into_iter().chain(part).collect()
    }

    /// All but those inherited from a subject of the same run by an unknown way, which say nothing
    /// that the subject's own do not.
    pub(super) fn telling_findings(&self) -> impl Iterator<Item = &Finding> {
        self.report.findings.iter().filter(|finding| {
            let is_run = |source: &String| self.report.checked.contains_key(source);
            finding.follows_from.is_some() || !finding.inherited.as_ref().is_some_and(is_run)
        })
    }

    fn cases_of(&self, id: &FindingId) -> impl Iterator<Item = &Finding> {
        self.report.findings.iter().filter(|finding| finding.is_case_of(id))
    }

    pub(super) fn accepts(&self, id: &FindingId) -> bool {
        self.cases_of(id).all(|finding| finding.known)
    }

    /// Whether this run went to its end, and played what shows a finding in the other.
    pub(super) fn would_show(&self, id: &FindingId, other: &Self) -> bool {
        let is_repeated = |finding: &Finding| {
            let rules = [&self.report.checked, &self.report.unexercised];
            let mut rules = rules.iter().filter_map(|all| all.get(&finding.subject)).flatten();
            rules.any(|rule| *rule == finding.rule)
                && (self.has_played(finding) || (finding.hits > 0 && self.repeats(other)))
        };
        self.doubts().is_empty()
            && (self.report.replay_of(id).is_some() || other.cases_of(id).any(is_repeated))
    }

    fn has_played(&self, finding: &Finding) -> bool {
        let file = finding.scenario_text.as_ref().and_then(|it| ScenarioFile::parse("", it).ok());
        let Some(ScenarioFile { scenario, .. }) = file else { return false };
        self.traces.iter().any(|(_, saved)| {
            saved.trace().subject.name == finding.subject && saved.scenario() == Some(&scenario)
        })
    }

    /// Whether it tried every case that the other did, as far as the reports can tell.
    fn repeats(&self, other: &Self) -> bool {
        let (ours, theirs) = (&self.report, &other.report);
        // How many runs an exploration takes depends on the subject.
        let is_as_long = ours.cases >= theirs.cases || ours.exploration.is_some();
        !ours.is_of_one_scenario() && is_as_long && other.search_differences(self).is_empty()
    }

    /// A line for each setting in which the later search is not this one.
    pub(super) fn search_differences(&self, later: &Self) -> Vec<String> {
        let [first, second] = [self, later].map(|run| {
            let plan = serde_json::to_value(&run.report.plan).unwrap_or_default();
            plan.as_object().cloned().unwrap_or_default()
        });
        let names: BTreeSet<_> = first.keys().chain(second.keys()).collect();
        let differing = names.into_iter().filter(|name| first.get(*name) != second.get(*name));
        let note =
            |name| format!("the searches differ in their {name}, so some findings may be chance");
        differing.filter(|name| *name != "build").map(note).collect()
    }
}
