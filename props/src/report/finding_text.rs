//! A finding as text, which reads like a compiler error.

use std::fmt;

use super::coverage::distinct;
use super::groups::Group;
use super::text::counted;
use crate::{Finding, printable};

/// More subjects than this are counted, not named.
const NAMED_MAX: usize = 3;

impl fmt::Display for Finding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        Group { findings: vec![self] }.fmt(f)
    }
}

/// Its lead in full, and the names of the others.
impl fmt::Display for Group<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let lead = self.lead();
        let mut lines = vec![lead.headline()];
        lines.push(match lead.scenario_text {
            Some(_) => format!(
                "  --> {}, {} profile, {}, {}",
                lead.subject,
                lead.profile,
                counted(lead.objects as u64, "object"),
                counted(lead.steps as u64, "step")
            ),
            None => format!("  --> {}", lead.subject),
        });
        let field = |name: &str, text: &str| format!("{name:>10}: {text}");
        lines.extend(lead.bug().map(|bug| field("bug", &bug.to_string())));
        lines.push(field(&lead.level.to_string(), &lead.guarantee));
        lines.push(field("expected", &lead.expected));
        lines.push(field("actual", &lead.actual));
        lines.push("   |".into());
        lines.extend(lead.evidence_lines());
        lines.push("   |".into());
        lines.extend(self.also_lines().iter().map(|line| field("also", line)));
        lines.extend(lead.inherited.iter().map(|bare| field("from", bare)));
        lines.extend(lead.reason.iter().map(|reason| field("accepted", reason)));
        match (&lead.reproduce, &lead.scenario_text) {
            (Some(command), _) => lines.push(field("replay", command)),
            // Saving failed or was not asked for, and the scenario must not be lost.
            (None, Some(text)) if lead.scenario.is_none() => {
                lines.extend(text.lines().map(|line| format!("     {line}").trim_end().to_owned()));
            }
            _ => {}
        }
        lines.iter().try_for_each(|line| writeln!(f, "{}", printable(line)))
    }
}

impl Group<'_> {
    /// A line for each rule and cause among the others, with the subjects that show it.
    pub(super) fn also_lines(&self) -> Vec<String> {
        let headlines: Vec<_> = self.others().iter().map(|found| found.headline()).collect();
        let line = |headline: &str| {
            let alike = self.others().iter().filter(|found| found.headline() == headline);
            format!("{headline} ({})", subjects(alike.copied()))
        };
        distinct(headlines.iter().map(String::as_str)).into_iter().map(line).collect()
    }

    /// The one line for a bug that is accepted.
    pub(super) fn brief(&self) -> String {
        let lead = self.lead();
        let all = subjects(self.findings.iter().copied());
        match (lead.bug(), &lead.inherited, &lead.scenario_text) {
            (Some(bug), ..) => format!("{}: {bug}", lead.standing()),
            (None, Some(source), _) => format!("{} ({all}, from kube's {source})", lead.headline()),
            (None, None, Some(_)) => format!("{} ({all}, {})", lead.headline(), lead.profile),
            (None, None, None) => format!("{} ({all})", lead.headline()),
        }
    }
}

impl Finding {
    fn headline(&self) -> String {
        format!("{}[{}]: {}", self.standing().severity(), self.rule, self.cause)
    }

    pub(super) fn evidence_lines(&self) -> Vec<String> {
        let mark = |guilty| if guilty { ">>" } else { "  " };
        let lines = self.evidence.iter();
        lines.map(|line| format!("{} | {}", mark(line.guilty), printable(&line.text))).collect()
    }

    /// What a maintainer needs to act on its bug, as names and Markdown.
    pub(super) fn bug_facts(&self) -> Vec<(&'static str, &'static str)> {
        let Some(bug) = self.bug() else { return Vec::new() };
        let facts = [
            ("Place", Some(bug.place.as_str())),
            ("Fix", bug.fix.as_deref()),
            ("Confirmed on kube-apiserver", bug.confirmed.as_deref()),
        ];
        facts.into_iter().filter_map(|(name, text)| Some((name, text?))).collect()
    }
}

fn subjects<'a>(findings: impl Iterator<Item = &'a Finding>) -> String {
    subjects_in_brief(findings.map(|finding| finding.subject.as_str()))
}

pub(crate) fn subjects_in_brief<'a>(names: impl Iterator<Item = &'a str>) -> String {
    match distinct(names) {
        names if names.len() > NAMED_MAX => counted(names.len() as u64, "subject"),
        names => names.join(", "),
    }
}
