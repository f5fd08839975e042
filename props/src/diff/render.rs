//! A diff as text, as Markdown for a pull request, and as JSON.

use std::fmt;

use serde_json::json;

use super::{Change, Diff, Fate, Name, Status};
use crate::escape::{code_block, code_span, markup, printable_json};
use crate::printable;
use crate::report::{Group, counted, subjects_in_brief};

const FORMAT: u32 = 1;

impl fmt::Display for Status {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::New => "new",
            Self::Returned => "returned",
            Self::NotChecked => "not checked",
            Self::Fixed => "fixed",
            Self::PartlyFixed => "partly fixed",
            Self::StillThere => "still there",
        })
    }
}

impl fmt::Display for Fate {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::New => "new",
            Self::Returned => "returned",
            Self::NotChecked => "the second run did not repeat what showed",
            Self::Gone => "gone",
            Self::FoundOnlyBySearch => "its scenario is fixed, but the search still shows",
            Self::StillThere => "left",
        })
    }
}

impl Change {
    fn title(&self) -> String {
        match &self.name {
            Name::Bug(bug) => bug.to_string(),
            Name::Cause { rule, cause } => {
                let subjects = self.fates.iter().map(|(id, _)| id.subject.as_str());
                format!("{rule}: {cause} ({})", subjects_in_brief(subjects))
            }
        }
    }

    fn markdown_title(&self) -> String {
        match self.name {
            Name::Bug(bug) => format!("bug {bug}"),
            Name::Cause { .. } => code_span(&self.title()),
        }
    }

    /// A line for each of its findings, unless the status says all.
    fn details(&self) -> Vec<String> {
        let says_all = |(_, fate): &(_, Fate)| {
            *fate == self.fates[0].1 && !matches!(fate, Fate::NotChecked | Fate::FoundOnlyBySearch)
        };
        if self.fates.iter().all(says_all) {
            return Vec::new();
        }
        self.fates.iter().map(|(id, fate)| format!("{fate}: {id}")).collect()
    }
}

impl Diff {
    /// The findings that a reader has to look into.
    fn open_groups(&self) -> Vec<Group<'_>> {
        let fates = self.changes.iter().flat_map(|change| &change.fates);
        let open: Vec<_> = fates
            .filter(|(_, fate)| {
                matches!(fate, Fate::New | Fate::Returned | Fate::FoundOnlyBySearch)
            })
            .collect();
        let mut groups = self.after.report.groups();
        for group in &mut groups {
            group.findings.retain(|finding| open.iter().any(|(id, _)| finding.is_case_of(id)));
        }
        groups.retain(|group| !group.findings.is_empty());
        groups
    }

    fn remarks(&self) -> Vec<String> {
        let mut notes = self.notes.clone();
        for change in self.changes.iter().filter(|change| change.status() == Status::Fixed) {
            let is_replayed = |(id, _): &(_, _)| self.after.report.replay_of(id).is_some();
            let is_partial = |name: &Name| {
                matches!(name, Name::Bug(bug) if bug.entries().count() > change.fates.len()
                    && bug.entries().any(|entry| !self.after.report.checked.contains_key(&entry.subject)))
            };
            if !self.after.report.is_of_one_scenario() && !change.fates.iter().any(is_replayed) {
                notes.push(format!(
                    "{} is gone from the same cases; to be sure, replay its saved scenario too",
                    change.title()
                ));
            } else if is_partial(&change.name) {
                notes.push(format!("{} is also in subjects that were not run", change.title()));
            }
        }
        let doubts = self.after.doubts().into_iter();
        let doubts = doubts.map(|doubt| format!("inconclusive: in the second run, {doubt}"));
        notes.iter().map(|note| format!("note: {note}")).chain(doubts).collect()
    }

    fn tally(&self) -> String {
        let count = |status| self.changes.iter().filter(|it| it.status() == status).count();
        let always = [Status::Fixed, Status::PartlyFixed, Status::StillThere, Status::New];
        let rare = [Status::Returned, Status::NotChecked].into_iter().filter(|it| count(*it) > 0);
        let counts = always.into_iter().chain(rare).map(|it| format!("{} {it}", count(it)));
        let traces = counted(self.traces.len() as u64, "trace");
        format!("{}; {traces} changed", counts.collect::<Vec<_>>().join(", "))
    }

    /// The diff as a comment for a pull request. Text from outside is always code.
    pub fn to_markdown(&self) -> String {
        let mut parts = vec![format!("# watchcheck diff: {}", self.verdict().name()), self.tally()];
        let item = |change: &Change| {
            let details =
                change.details().into_iter().map(|it| format!("\n  - {}", code_span(&it)));
            let status = change.status();
            format!("- **{status}:** {}{}", change.markdown_title(), details.collect::<String>())
        };
        let (old, moved): (Vec<_>, Vec<_>) =
            self.changes.iter().partition(|change| change.status() == Status::StillThere);
        let list =
            |changes: &[&Change]| changes.iter().map(|it| item(it)).collect::<Vec<_>>().join("\n");
        parts.extend((!moved.is_empty()).then(|| list(&moved)));
        parts.extend((!old.is_empty()).then(|| fold("Still there", &list(&old))));
        let remarks = self.remarks();
        let remarks: Vec<_> = remarks.iter().map(|remark| printable(remark)).collect();
        parts.extend((!remarks.is_empty()).then(|| code_block("text", &remarks.join("\n"))));
        let report = |group: &Group| self.after.report.bug_report(group, "##").trim_end().into();
        parts.extend(self.open_groups().iter().map(report));
        parts.extend((!self.traces.is_empty()).then(|| "## Traces that changed".into()));
        for trace in &self.traces {
            let lines: Vec<_> = trace.diff.iter().map(|line| printable(line)).collect();
            let name = format!("<code>{}</code>", markup(&trace.name));
            parts.push(fold(&name, &code_block("diff", &lines.join("\n"))));
        }
        parts.join("\n\n") + "\n"
    }

    /// The diff as one JSON object.
    pub fn to_json(&self) -> String {
        let changes = self.changes.iter().map(|change| {
            let findings = change.fates.iter().map(|(id, fate)| {
                json!({"subject": id.subject, "rule": id.rule, "cause": id.cause, "status": fate})
            });
            json!({
                "status": change.status(),
                "bug": if let Name::Bug(bug) = change.name { Some(bug.number) } else { None },
                "title": change.title(),
                "findings": findings.collect::<Vec<_>>(),
            })
        });
        let document = json!({
            "format": FORMAT,
            "command": "diff",
            "verdict": self.verdict(),
            "changes": changes.collect::<Vec<_>>(),
            "traces": self.traces,
            "notes": self.remarks(),
        });
        printable_json(&format!("{document:#}\n"))
    }
}

impl fmt::Display for Diff {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for trace in &self.traces {
            writeln!(f, "trace of {}", printable(&trace.name))?;
            trace.diff.iter().try_for_each(|line| writeln!(f, "  {}", printable(line)))?;
            writeln!(f)?;
        }
        self.open_groups().iter().try_for_each(|group| writeln!(f, "{group}"))?;
        let mut lines = Vec::new();
        for change in &self.changes {
            lines.push(format!("{}: {}", change.status(), change.title()));
            lines.extend(change.details().iter().map(|detail| format!("    {detail}")));
        }
        lines.extend(self.remarks());
        lines.push(format!("{}: {}", self.verdict().name(), self.tally()));
        lines.iter().try_for_each(|line| writeln!(f, "{}", printable(line)))
    }
}

/// `summary` is HTML, and `body` Markdown.
fn fold(summary: &str, body: &str) -> String {
    format!("<details><summary>{summary}</summary>\n\n{body}\n\n</details>")
}
