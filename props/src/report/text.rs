//! A report as text.

use std::fmt;

use super::Report;
use super::groups::Group;
use crate::finding::Standing;
use crate::{Effort, Exploration, printable};

/// A longer line would not fit a usual terminal.
const COLUMNS: usize = 100;

/// The alternate form, `{:#}`, shows every finding in full and on its own, and counts each situation.
impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if f.alternate() {
            self.gravest_first().into_iter().try_for_each(|finding| writeln!(f, "{finding}"))?;
            self.write_situations(f)?;
        } else {
            self.open_groups().iter().try_for_each(|group| writeln!(f, "{group}"))?;
            f.write_str(&self.brief_lines())?;
        }
        let width = if f.alternate() { usize::MAX } else { COLUMNS };
        let mut lines = self.remarks().into_iter().chain(self.summary(width));
        lines.try_for_each(|line| writeln!(f, "{}", printable(&line)))
    }
}

impl Report {
    /// What is shown in full: each bug that is not accepted, and what is left of a half-fixed one.
    pub(super) fn open_groups(&self) -> Vec<Group<'_>> {
        let mut open = self.groups();
        open.retain(|group| !group.lead().known);
        for finding in self.half_fixed().into_iter().filter(|finding| finding.known) {
            if open.iter().all(|group| !group.findings.contains(&finding)) {
                open.push(Group { findings: vec![finding] });
            }
        }
        open
    }

    /// A line for each accepted bug.
    pub(super) fn brief_lines(&self) -> String {
        let mut accepted = self.groups();
        accepted.retain(|group| group.lead().known);
        let mut lines: Vec<_> = accepted.iter().map(Group::brief).collect();
        if accepted.iter().any(|group| group.lead().bug().is_some()) {
            lines.push("read more of kube's bugs in watchcheck's docs/evidence/findings.md".into());
        }
        lines.iter().map(|line| printable(line) + "\n").collect()
    }

    pub(super) fn remarks(&self) -> Vec<String> {
        let skipped =
            self.skipped.iter().map(|skip| format!("skipped[{}]: {}", skip.rule, skip.reason));
        let unexercised = self.unexercised.iter().filter(|_| !self.has_failures());
        let unexercised = unexercised
            .map(|(subject, rules)| format!("not exercised: {} ({subject})", rules.join(", ")));
        let missed = self.missed_situations();
        let met_by_others =
            missed.iter().filter(|missed| !missed.by_all).map(|missed| &missed.line);
        // A subject that fails has a good reason to miss situations, and they would drown the finding.
        let is_noise =
            |line: &String| self.has_failures() && missed.iter().any(|missed| missed.line == *line);
        let notes = self.notes.iter().chain(met_by_others).filter(|note| !is_noise(note));
        let notes = notes.map(|note| format!("note: {note}"));
        let stale = self.stalenesses().into_iter().map(|it| format!("error: {}", it.advice));
        let doubts = self.doubts().into_iter().filter(|doubt| !is_noise(doubt));
        let doubts = doubts.map(|doubt| format!("inconclusive: {doubt}"));
        skipped.chain(unexercised).chain(notes).chain(stale).chain(doubts).collect()
    }

    fn write_situations(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (subject, counts) in &self.situations {
            writeln!(f, "situations that {} met:", printable(subject))?;
            for (name, count) in counts {
                writeln!(f, "{count:>10}  {}", printable(name))?;
            }
            writeln!(f)?;
        }
        Ok(())
    }

    /// Subjects whose names do not fit the width are counted.
    pub(super) fn plan_lines(&self, width: usize) -> Vec<String> {
        let mut lines = Vec::new();
        if let Some(plan) = &self.plan {
            let profiles: Vec<_> = plan.profiles.iter().map(|profile| profile.name()).collect();
            let settings = plan.settings.iter().filter(|(name, _)| *name != "build");
            let settings = settings.map(|(name, value)| match value.as_str() {
                Some(text) => format!("{name} {text}"),
                None => format!("{name} {value}"),
            });
            let shard = self.shard.map(|shard| format!("shard {shard}"));
            let settings = settings.chain(shard).collect::<Vec<_>>().join(", ");
            lines.push(format!("{}: {settings}", self.command));
            let subjects = format!("subjects: {}", plan.subjects.join(", "));
            lines.push(match &plan.subjects[..] {
                all @ [first, .., last] if subjects.len() > width => {
                    format!("subjects: {}, from {first} to {last}", all.len())
                }
                _ => subjects,
            });
            lines.push(format!("profiles: {}", profiles.join(", ")));
        }
        for (verb, wires) in &self.transports {
            lines.extend(wires.iter().map(|wire| format!("{verb} transport: {wire}")));
        }
        lines.extend(self.effort.iter().flat_map(Effort::lines));
        lines
    }

    /// How many were reached, and how many there are, over all subjects.
    pub(super) fn situations_reached(&self) -> (usize, usize) {
        let counts = || self.situations.values().flat_map(|counts| counts.values());
        (counts().filter(|count| **count > 0).count(), counts().count())
    }

    pub(super) fn summary(&self, width: usize) -> Vec<String> {
        let mut lines = self.plan_lines(width);
        if let (met, all @ 1..) = self.situations_reached() {
            lines.push(format!("situations: {met} of {all} reached"));
        }
        if let Some(explored) = self.exploration {
            lines.push(format!(
                "{}: {}, depth {}, {:.0} states a second",
                explored.ending(),
                counted(explored.states, "state"),
                explored.depth,
                explored.states as f64 / self.seconds.max(0.001),
            ));
        }
        lines.push(self.last_line());
        lines
    }

    fn last_line(&self) -> String {
        let mut parts = vec![
            format!("{} in {:.1} s", counted(self.cases, "case"), self.seconds),
            counted(self.count(Standing::New), "new finding"),
            format!("{} known", self.count(Standing::Known)),
        ];
        if let inherited @ 1.. = self.count(Standing::Inherited) {
            parts.push(format!("{inherited} inherited"));
        }
        if let warnings @ 1.. = self.count(Standing::Warning) {
            parts.push(counted(warnings, "warning"));
        }
        let provisos: String =
            self.provisos().iter().map(|proviso| format!("; {proviso}")).collect();
        format!("{}: {}{provisos}", self.verdict().name(), parts.join(", "))
    }

    /// What the verdict must not be read without.
    pub(super) fn provisos(&self) -> Vec<String> {
        let mut provisos = Vec::new();
        if self.ignored_writes > 0 {
            provisos.push(format!("{} ignored", counted(self.ignored_writes, "write")));
        }
        if let Some(Exploration { merges: merges @ 1.., audits, .. }) = self.exploration {
            provisos.push(format!("rests on merging ({audits} of {merges} merges audited)"));
        }
        if self.is_part() {
            provisos.push("one shard, and only `merge` can pass the search".into());
        }
        provisos
    }
}

impl Effort {
    fn lines(&self) -> [String; 3] {
        let sorts = self.disturbances.iter().map(|(name, count)| format!("{name} {count}"));
        let all = if self.has_all_singles { "all " } else { "" };
        let masks: String = self.masks.iter().map(|mask| format!(", {mask}")).collect();
        [
            format!(
                "tried: {all}{} and {}, with {}",
                counted(self.singles, "single disturbance"),
                counted(self.combinations, "combination"),
                counted(self.writes, "write")
            ),
            format!(
                "disturbances: {}",
                sorts.reduce(|all, next| all + ", " + &next).unwrap_or("none".into())
            ),
            format!(
                "masked: versions, UIDs, generations, managedFields, times, generated names, Events, Leases{masks}"
            ),
        ]
    }
}

pub(crate) fn counted(count: u64, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}
