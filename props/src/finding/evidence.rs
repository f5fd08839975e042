//! The lines of a trace that a finding shows.

use serde::{Deserialize, Serialize};
use watchcheck_model::{Line, Millis, Mistake, Trace};

use crate::stored_report;

/// A trace longer than this is shown in part.
const LINES_MAX: usize = 40;
/// How many lines of its start are shown then, unless the guilty line is near enough to show them all.
const OPENING_LINES: usize = 14;
/// How many are shown on each side of the guilty line.
const CONTEXT_LINES: usize = 7;

/// One line of a finding's evidence.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(from = "stored_report::EvidenceLine", into = "stored_report::EvidenceLine")]
#[non_exhaustive]
pub struct EvidenceLine {
    /// The line.
    pub text: String,
    /// Whether this is the subject's mistake.
    pub guilty: bool,
    /// Its columns, if it is a line of a trace.
    pub(crate) columns: Option<Columns>,
}

/// Who did what, and when: all that a diagram needs.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Columns {
    pub(crate) at: Millis,
    pub(crate) actor: String,
    pub(crate) action: String,
    pub(crate) detail: String,
}

impl EvidenceLine {
    /// A line that is not part of a trace.
    pub(crate) fn remark(text: String) -> Self {
        Self { text, guilty: false, columns: None }
    }

    pub(crate) fn of(line: &Line, guilty: bool) -> Self {
        let (action, detail) = (line.action.clone(), line.detail.clone());
        let columns = Columns { at: line.at, actor: line.actor.into(), action, detail };
        Self { text: line.to_string(), guilty, columns: Some(columns) }
    }

    pub(crate) fn gap(lines: usize, kind: &str) -> Self {
        Self::remark(format!("{:>9}  ({lines} {kind} left out)", "..."))
    }
}

/// The start, the mistake with its neighbours, and the end.
pub(super) fn excerpt(trace: &Trace, mistake: Mistake) -> Vec<EvidenceLine> {
    let mut lines = trace.lines();
    let guilty = place(mistake, &mut lines);
    let idle = trace.idle_tail();
    let line_of = |entry: usize| lines.partition_point(|line| line.entry < entry);
    let (start, end) = (line_of(idle.start), line_of(idle.end));
    let start = if (start..end).contains(&guilty) { guilty + 1 } else { start };
    // To leave out a single line would save nothing.
    let folded = if end - start > 1 { start..end } else { end..end };

    let is_short = lines.len() - folded.len() <= LINES_MAX;
    let opening = if guilty <= LINES_MAX { guilty } else { OPENING_LINES };
    let near =
        |at: usize| at < opening || at.abs_diff(guilty) <= CONTEXT_LINES || at + 1 == lines.len();
    let is_shown = |at: usize| {
        !folded.contains(&at) && (is_short || near(at) || (near(at - 1) && near(at + 1)))
    };
    let mut evidence = Vec::new();
    let mut next = 0;
    for at in (0..lines.len()).filter(|at| is_shown(*at)) {
        match next..at {
            gap if gap.is_empty() => {}
            gap if gap == folded => evidence.push(EvidenceLine::gap(gap.len(), "idle lines")),
            gap => evidence.push(EvidenceLine::gap(gap.len(), "lines")),
        }
        evidence.push(EvidenceLine::of(&lines[at], at == guilty));
        next = at + 1;
    }
    evidence
}

/// The index of the mistake's line. An omission gets a line of its own.
fn place(mistake: Mistake, lines: &mut Vec<Line>) -> usize {
    match mistake {
        Mistake::Act(entry) => lines.partition_point(|line| line.entry < entry),
        Mistake::Omission { before, actor, what } => {
            let index = lines.partition_point(|line| line.entry < before);
            let at = lines[..index].last().map_or(0, |line| line.at);
            let action = "(missing)".into();
            lines.insert(index, Line { entry: before, at, actor, action, detail: what });
            index
        }
    }
}
