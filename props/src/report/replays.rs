//! What a search learns by replaying the scenarios of its known findings. A finding is gone only if
//! neither its scenario nor the search shows it.

use super::Report;
use crate::Finding;
use crate::finding::FindingId;
use crate::known::{Bug, Expectation};

/// One known finding's scenario, played against the build under test.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Replay {
    pub(crate) finding: FindingId,
    pub(crate) expected: Expectation,
    /// Whether it showed the finding.
    pub(crate) shows: bool,
    /// What the subject did, for a diff.
    pub(crate) behaviour: Vec<String>,
}

/// What a known finding that is gone asks of its owner.
pub(super) struct Staleness {
    pub(super) name: String,
    pub(super) advice: String,
}

impl Report {
    pub(crate) fn replay_of(&self, id: &FindingId) -> Option<&Replay> {
        self.replays.iter().find(|replay| replay.finding == *id)
    }

    /// Whether the run shows this finding, in its own subject or in one that shares its code.
    pub(crate) fn shows(&self, id: &FindingId) -> bool {
        self.replay_of(id).is_some_and(|replay| replay.shows)
            || self.findings.iter().any(|finding| finding.is_case_of(id))
    }

    /// The findings that the search still shows, although their recorded scenarios no longer do.
    pub(super) fn half_fixed(&self) -> Vec<&Finding> {
        let mended = self.replays.iter().filter(|replay| !replay.shows);
        let found = |replay: &Replay| self.findings.iter().find(|f| f.is_case_of(&replay.finding));
        mended.filter_map(found).collect()
    }

    /// Says what is gone, in part or whole, and what is back. Call it when all findings are in.
    pub(crate) fn assess_replays(&mut self) {
        // Another shard may find what this one does not.
        if self.is_part() {
            return;
        }
        for Replay { finding, expected, shows, .. } in self.replays.clone() {
            let is_kubes = Bug::of_entry(finding.identity()).is_some();
            match expected {
                _ if shows => {}
                Expectation::Fixed => {}
                _ if self.shows(&finding) => self.note_once(format!(
                    "{finding} is not fixed: its scenario no longer shows it, but the search does"
                )),
                Expectation::Shown => self.add_stale(finding),
                _ if is_kubes => {}
                _ => self.note_once(format!("this build does not show {finding}")),
            }
        }
        let unguarded: Vec<_> = Bug::all().iter().filter(|bug| self.assess_bug(bug)).collect();
        if !unguarded.is_empty() {
            let numbers: Vec<_> = unguarded.iter().map(|bug| bug.number.to_string()).collect();
            self.note_once(format!(
                "to fail if a bug returns, put `fixed = [{}]` in a file of known findings \
                 (watchcheck's docs/guides/fix-a-bug.md)",
                numbers.join(", ")
            ));
        }
    }

    /// Returns whether the bug is gone, and could come back without failing a run.
    fn assess_bug(&mut self, bug: &Bug) -> bool {
        let replays = self.replays_for(bug);
        let Some(expected) = replays.first().map(|replay| replay.expected) else { return false };
        let gone = replays.iter().filter(|replay| !self.shows(&replay.finding));
        let gone: Vec<_> = gone.map(|replay| replay.finding.clone()).collect();
        let (replayed, name) = (replays.len(), format!("bug {}: {}", bug.number, bug.title));
        let note = match expected {
            Expectation::Shown => return false,
            Expectation::Fixed if gone.len() == replayed => return false,
            Expectation::Fixed => format!("this build has a bug that is listed as fixed, {name}"),
            _ if gone.is_empty() => return false,
            _ if gone.len() < replayed => {
                format!("this build lacks only {} of the {replayed} findings of {name}", gone.len())
            }
            _ if replayed < bug.entries().count() => {
                format!("in the subjects that were run, this build does not show {name}")
            }
            Expectation::ShownUntilListedAsFixed => {
                gone.into_iter().for_each(|finding| self.add_stale(finding));
                return false;
            }
            Expectation::MayBeGone => {
                self.note_once(format!("this build does not show {name}"));
                return true;
            }
        };
        self.note_once(note);
        false
    }

    /// A search of one shard is assessed again when it is merged.
    fn note_once(&mut self, note: String) {
        if !self.notes.contains(&note) {
            self.notes.push(note);
        }
    }

    fn replays_for(&self, bug: &Bug) -> Vec<&Replay> {
        bug.entries().filter_map(|entry| self.replay_of(&entry.id())).collect()
    }

    /// One for each stale entry. Those that `fixed` has to name count once for each bug.
    pub(super) fn stalenesses(&self) -> Vec<Staleness> {
        let is_unlisted = |replay: &&Replay| {
            replay.expected == Expectation::ShownUntilListedAsFixed
                && self.stale_findings.contains(&replay.finding)
        };
        let unlisted: Vec<_> = self.replays.iter().filter(is_unlisted).collect();
        let of_entry = |entry: &String| Staleness {
            name: entry.clone(),
            advice: format!("{entry} no longer reproduces; take it off the known findings"),
        };
        let of_bug = |Bug { number, title, .. }: &Bug| Staleness {
            name: format!("bug {number}"),
            advice: format!("add {number} to `fixed`, since this build does not show it: {title}"),
        };
        let is_own = |entry: &&String| unlisted.iter().all(|it| it.finding.to_string() != **entry);
        let is_fixed = |bug: &&Bug| {
            unlisted.iter().any(|it| Bug::of_entry(it.finding.identity()) == Some(bug))
        };
        let entries = self.stale.iter().filter(is_own).map(of_entry);
        entries.chain(Bug::all().iter().filter(is_fixed).map(of_bug)).collect()
    }
}
