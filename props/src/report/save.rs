//! Saves a report in every form, with the files of each finding.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use watchcheck_model::{Scenario, Trace};

use super::Report;
use super::folder::{Folder, INHERITED};
use super::groups::Group;
use crate::names::{claim, file_stem};
use crate::policy::Leniency;
use crate::{Error, ScenarioFile, TraceFile};

type Render = fn(&Report) -> String;

/// The files that hold the verdict. Scripts wait for the JSON, so it comes last.
const SUMMARIES: [(&str, Render); 3] = [
    ("report.html", Report::to_html),
    ("junit.xml", Report::to_junit),
    ("report.json", Report::to_json),
];

/// What goes with a report into its folder, but not into its JSON.
#[derive(Clone, Debug, Default)]
pub(crate) struct Enclosures {
    /// Traces to save even without a finding, each with the text of its scenario.
    traces: Vec<(Trace, String)>,
    /// A server's requests and answers, as JSON.
    pub(crate) transcript: Option<String>,
    inputs: Vec<PathBuf>,
    /// Whose *should* findings were warnings. A report that was read from a file does not know.
    pub(crate) leniency: Option<Leniency>,
}

/// Leniency is left out, so that a search's report equals the same report read from its file.
impl PartialEq for Enclosures {
    fn eq(&self, other: &Self) -> bool {
        let Self { traces, transcript, inputs, leniency: _ } = self;
        (traces, transcript, inputs) == (&other.traces, &other.transcript, &other.inputs)
    }
}

impl Enclosures {
    fn is_input(&self, path: &Path) -> bool {
        !self.inputs.is_empty() && fs::canonicalize(path).is_ok_and(|at| self.inputs.contains(&at))
    }
}

/// Goes on after a failed write, so that as little as possible is lost.
struct Saver<'a> {
    folder: Folder<'a>,
    stems: BTreeSet<String>,
    saved: BTreeSet<String>,
    failure: Option<Error>,
}

impl Saver<'_> {
    fn write(&mut self, name: String, text: &str, notes: &mut Vec<String>) -> Option<PathBuf> {
        let written = self.folder.write(&name, text, notes);
        self.saved.extend(written.is_ok().then_some(name));
        self.note_failure(written)
    }

    fn write_trace(
        &mut self,
        stem: &str,
        text: Result<String, String>,
        notes: &mut Vec<String>,
    ) -> Option<PathBuf> {
        let name = format!("{stem}.trace.json");
        let text = text.map_err(|why| notes.push(format!("{name} is not saved: {why}"))).ok()?;
        self.write(name, &text, notes)
    }

    fn note_failure<T>(&mut self, result: Result<T, Error>) -> Option<T> {
        result.map_err(|error| _ = self.failure.get_or_insert(error)).ok()
    }
}

impl Report {
    /// Makes sure that `folder` can take a report, before a long run rather than after it. Removes
    /// an earlier run's verdict, which would otherwise stand for a run that never ends.
    pub fn prepare_folder(folder: &Path) -> Result<(), Error> {
        let mut folder = Folder::open(folder)?;
        SUMMARIES.iter().try_for_each(|(name, _)| folder.check_room(name))?;
        folder.remove(|name, _| SUMMARIES.iter().any(|(summary, _)| *summary == name))?;
        folder.close()
    }

    /// Has [`save`](Self::save) write this trace of `scenario`, even if it shows no finding.
    pub fn enclose_trace(&mut self, trace: Trace, scenario: &Scenario) {
        let subject = Some(trace.subject.name.to_string());
        let file = ScenarioFile { subject, scenario: scenario.clone() };
        self.enclosures.traces.push((trace, file.to_string()));
    }

    /// Has [`save`](Self::save) leave a file that the run read, even if an earlier run wrote it.
    pub fn keep_input(&mut self, path: &Path) {
        self.enclosures.inputs.extend(fs::canonicalize(path));
    }

    /// Saves `report.json`, `report.html`, `junit.xml`, and each finding's scenario, trace and
    /// Markdown. Removes what an earlier run saved there, unless it has been edited since.
    /// `reproduce` turns the path of a scenario into the command that replays it.
    pub fn save(
        &mut self,
        folder: &Path,
        reproduce: impl Fn(&Path) -> String,
    ) -> Result<(), Error> {
        let (stems, saved) = Default::default();
        let mut saver = Saver { folder: Folder::open(folder)?, stems, saved, failure: None };
        for index in 0..self.findings.len() {
            self.save_finding(index, &mut saver, &reproduce);
        }
        for (trace, scenario) in &self.enclosures.traces {
            let stem = claim(&mut saver.stems, &file_stem(&[&trace.subject.name]));
            let text = TraceFile::text(self, trace, Some(scenario));
            if let Some(path) = saver.write_trace(&stem, text, &mut self.notes) {
                self.notes.push(format!(
                    "the trace of {} is in {}",
                    trace.subject.name,
                    path.display()
                ));
            }
        }
        if let Some(json) = &self.enclosures.transcript
            && let Some(path) = saver.write("transcript.json".into(), json, &mut self.notes)
        {
            self.notes.push(format!("every request and answer is in {}", path.display()));
        }
        for (name, render) in SUMMARIES {
            saver.write(name.into(), &render(self), &mut self.notes);
        }
        let Saver { mut folder, saved, failure, .. } = saver;
        let removed =
            folder.remove(|name, path| !saved.contains(name) && !self.enclosures.is_input(path));
        failure.map_or(removed, Err).and(folder.close())
    }

    fn save_finding(
        &mut self,
        index: usize,
        saver: &mut Saver,
        reproduce: &impl Fn(&Path) -> String,
    ) {
        let mut finding = self.findings[index].clone();
        let place = if finding.inherited.is_some() { INHERITED } else { "" };
        // A scenario that was edited and then replayed keeps its name and its comments.
        let stem = loop {
            let stem = claim(&mut saver.stems, &finding.file_stem());
            let path = saver.folder.path.join(format!("{place}{stem}.toml"));
            let same = || fs::read_to_string(&path).ok() == finding.scenario_text;
            if !self.enclosures.is_input(&path) || same() {
                break stem;
            }
        };
        if let Some(text) = &finding.scenario_text
            && let Some(path) = saver.write(format!("{place}{stem}.toml"), text, &mut self.notes)
        {
            finding.reproduce = Some(reproduce(&path));
            finding.scenario = Some(path);
        }
        if finding.inherited.is_none() {
            if let Some(trace) = &finding.recorded.0 {
                let text = TraceFile::text(self, trace, finding.scenario_text.as_deref());
                finding.trace = saver.write_trace(&stem, text, &mut self.notes);
            } else if finding.scenario_text.is_some() && !self.is_of_controller() {
                self.notes.push(format!("{stem}.trace.json is not saved: it is too large to keep"));
            }
            let text = self.bug_report(&Group { findings: vec![&finding] }, "#");
            finding.markdown = saver.write(format!("{stem}.md"), &text, &mut self.notes);
        }
        self.findings[index] = finding;
    }
}
