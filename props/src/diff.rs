//! What changed between two runs: which bugs went, stayed and came, and which traces differ.

mod render;
mod run;
mod traces;

use std::collections::BTreeSet;
use std::path::Path;

use serde::Serialize;

use crate::finding::FindingId;
use crate::known::Bug;
use crate::{Error, Finding, Verdict, printable};
use run::SavedRun;
use traces::ChangedTrace;

/// Two saved runs, compared. `Display` gives the text for people.
pub struct Diff {
    after: SavedRun,
    changes: Vec<Change>,
    traces: Vec<ChangedTrace>,
    notes: Vec<String>,
}

/// What became of one bug, the gravest first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "kebab-case")]
enum Status {
    New,
    Returned,
    NotChecked,
    Fixed,
    PartlyFixed,
    StillThere,
}

/// What became of one finding.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
enum Fate {
    New,
    /// The first run replayed its scenario, which did not show it then.
    Returned,
    /// The second run does not show it, but proves nothing.
    NotChecked,
    Gone,
    /// Its recorded scenario no longer shows it, but the search does.
    FoundOnlyBySearch,
    StillThere,
}

/// One bug, as the findings that it gives.
struct Change {
    name: Name,
    fates: Vec<(FindingId, Fate)>,
}

#[derive(Clone, PartialEq)]
enum Name {
    Bug(&'static Bug),
    /// That of the finding which stands for the others.
    Cause {
        rule: String,
        cause: String,
    },
}

impl Diff {
    /// Each path is an output folder, or the JSON report in one.
    pub fn load(before: &Path, after: &Path) -> Result<Self, Error> {
        let mut notes = Vec::new();
        let before = SavedRun::load(before, &mut notes)?;
        let after = SavedRun::load(after, &mut notes)?;
        let [first, second] = [&before, &after].map(|run| printable(&run.report.command));
        if first != second {
            let problem = format!("the first run is of `{first}`, and the second of `{second}`");
            return Err(Error(format!("{problem}; compare two of one command")));
        }
        notes.extend(before.search_differences(&after));
        notes.extend(before.doubts().iter().map(|doubt| format!("in the first run, {doubt}")));
        let (changes, traces) = (changes(&before, &after), traces::changed(&before, &after));
        Ok(Self { after, changes, traces, notes })
    }

    /// It fails on a new or returned finding, and is inconclusive if the second run proves too little.
    pub fn verdict(&self) -> Verdict {
        match self.changes.iter().map(Change::status).min() {
            Some(Status::New | Status::Returned) => Verdict::Fail,
            Some(Status::NotChecked) => Verdict::Inconclusive,
            _ if self.after.doubts().is_empty() => Verdict::Pass,
            _ => Verdict::Inconclusive,
        }
    }
}

impl Change {
    fn status(&self) -> Status {
        let has = |wanted| self.fates.iter().any(|(_, fate)| *fate == wanted);
        match () {
            () if has(Fate::New) => Status::New,
            () if has(Fate::Returned) => Status::Returned,
            () if has(Fate::FoundOnlyBySearch) => Status::PartlyFixed,
            () if has(Fate::StillThere) && has(Fate::Gone) => Status::PartlyFixed,
            () if has(Fate::StillThere) => Status::StillThere,
            () if has(Fate::NotChecked) => Status::NotChecked,
            () => Status::Fixed,
        }
    }
}

fn changes(before: &SavedRun, after: &SavedRun) -> Vec<Change> {
    let runs = [after, before];
    let found = runs.iter().flat_map(|run| run.telling_findings()).map(|it| source(it, runs));
    let replays = runs.iter().flat_map(|run| &run.report.replays);
    let ids: BTreeSet<_> = found.chain(replays.map(|replay| replay.finding.clone())).collect();
    let groups: Vec<_> = runs.iter().flat_map(|run| run.report.groups()).collect();
    let mut changes: Vec<Change> = Vec::new();
    for id in ids {
        let Some(fate) = fate(&id, before, after) else { continue };
        let group = groups.iter().find(|group| group.findings.iter().any(|f| f.is_case_of(&id)));
        let lead = group.map(|group| group.lead());
        let name = match Bug::of_entry(id.identity()).or(lead.and_then(Finding::bug)) {
            Some(bug) => Name::Bug(bug),
            None => {
                let (_, rule, cause) = lead.map_or(id.identity(), Finding::identity);
                Name::Cause { rule: rule.into(), cause: cause.into() }
            }
        };
        match changes.iter_mut().find(|change| change.name == name) {
            Some(change) => change.fates.push((id, fate)),
            None => changes.push(Change { name, fates: vec![(id, fate)] }),
        }
    }
    let place = |name: &Name| Bug::all().iter().position(|bug| *name == Name::Bug(bug));
    changes.sort_by_key(|change| (change.status(), place(&change.name)));
    changes
}

/// The finding nearest to the faulty code that this is a case of. Which other subjects show a bug of
/// the watcher is a matter of chance, and must not count as a change.
fn source(finding: &Finding, runs: [&SavedRun; 2]) -> FindingId {
    let in_shared_code = || {
        let ids = finding.shares_code_with.iter();
        let mut ids = ids.map(|subject| FindingId::new((subject, &finding.rule, &finding.cause)));
        let is_found = |id: &FindingId| {
            let mut all = runs.iter().flat_map(|run| &run.report.findings);
            all.any(|other| other.identity() == id.identity())
        };
        ids.find(is_found)
    };
    (finding.bundled_entry().map(|entry| entry.id()))
        .or_else(|| finding.follows_from.clone())
        .or_else(in_shared_code)
        .unwrap_or_else(|| finding.id())
}

/// `None` if neither run shows it.
fn fate(id: &FindingId, before: &SavedRun, after: &SavedRun) -> Option<Fate> {
    let replayed = [before, after].map(|run| run.report.replay_of(id).map(|replay| replay.shows));
    Some(match (before.report.shows(id), after.report.shows(id), replayed) {
        (false, false, _) => return None,
        (true, false, _) if after.would_show(id, before) => Fate::Gone,
        (true, false, _) => Fate::NotChecked,
        (false, true, [Some(_), _]) | (true, true, [Some(false), Some(true)]) => Fate::Returned,
        // It is on record as older than the change, and the first run did not look for it.
        (false, true, _) if after.accepts(id) && !before.would_show(id, after) => Fate::StillThere,
        (false, true, _) => Fate::New,
        (true, true, [Some(true), Some(false)]) => Fate::FoundOnlyBySearch,
        (true, true, _) => Fate::StillThere,
    })
}
