//! The scenarios that both runs played, and on which the subject behaved differently.

use serde::Serialize;
use similar::TextDiff;
use watchcheck_model::Clock;

use super::run::SavedRun;
use crate::known::Bug;
use crate::report::Replay;

#[derive(Serialize)]
pub(super) struct ChangedTrace {
    pub(super) name: String,
    /// In the unified format, without its headers.
    pub(super) diff: Vec<String>,
}

pub(super) fn changed(before: &SavedRun, after: &SavedRun) -> Vec<ChangedTrace> {
    let replays = after.report.replays.iter().filter_map(|replay| {
        let text = |replay: &Replay| replay.behaviour.iter().map(|it| format!("{it}\n")).collect();
        let earlier = before.report.replay_of(&replay.finding)?;
        let name = match Bug::of_entry(replay.finding.identity()) {
            Some(bug) => format!("bug {}, {}", bug.number, replay.finding),
            None => replay.finding.to_string(),
        };
        Some((name, [earlier, replay].map(text)))
    });
    let files = after.traces.iter().filter_map(|(name, file)| {
        let subject = &file.trace().subject;
        // In real time no two runs are alike.
        let scenario = file.scenario().filter(|_| subject.clock() == Clock::Virtual)?;
        let (_, earlier) = before.traces.iter().find(|(_, earlier)| {
            earlier.trace().subject.name == subject.name && earlier.scenario() == Some(scenario)
        })?;
        Some((name.clone(), [earlier, file].map(|file| file.trace().behaviour())))
    });
    let (mut seen, mut changed) = (Vec::<[String; 2]>::new(), Vec::new());
    for (name, texts) in replays.chain(files) {
        if texts[0] != texts[1] && !seen.contains(&texts) {
            changed.push(ChangedTrace { name, diff: unified(&texts[0], &texts[1]) });
            seen.push(texts);
        }
    }
    changed
}

fn unified(before: &str, after: &str) -> Vec<String> {
    let diff = TextDiff::from_lines(before, after);
    let mut lines = Vec::new();
    for hunk in diff.unified_diff().iter_hunks() {
        lines.extend((!lines.is_empty()).then(|| "  ...".into()));
        lines.extend(
            hunk.iter_changes().map(|it| format!("{} {}", it.tag(), it.value().trim_end())),
        );
    }
    lines
}
