//! A report as text. A finding reads like a compiler error.

use std::collections::BTreeMap;
use std::fmt;

use super::Report;
use super::coverage::distinct;
use crate::finding::Standing;
use crate::{Exploration, Finding, printable};

impl fmt::Display for Finding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let severity = self.standing().severity();
        let mut lines = vec![format!("{severity}[{}]: {}", self.rule, self.cause)];
        lines.push(match self.scenario_text {
            Some(_) => format!(
                "  --> {}, {} profile, {}, {}",
                self.subject,
                self.profile,
                counted(self.objects as u64, "object"),
                counted(self.steps as u64, "step")
            ),
            None => format!("  --> {}", self.subject),
        });
        let field = |name: &str, text: &str| format!("{name:>10}: {text}");
        lines.push(field(&self.level.to_string(), &self.guarantee));
        lines.push(field("expected", &self.expected));
        lines.push(field("actual", &self.actual));
        lines.push("   |".into());
        lines.extend(self.evidence_lines());
        lines.push("   |".into());
        lines.extend(self.inherited.iter().map(|bare| field("from", bare)));
        lines.extend(self.reason.iter().map(|reason| field("accepted", reason)));
        match (&self.reproduce, &self.scenario_text) {
            (Some(command), _) => lines.push(field("replay", command)),
            // Saving failed or was not asked for, and the scenario must not be lost.
            (None, Some(text)) if self.scenario.is_none() => {
                lines.extend(text.lines().map(|line| format!("     {line}").trim_end().to_owned()));
            }
            _ => {}
        }
        lines.iter().try_for_each(|line| writeln!(f, "{}", printable(line)))
    }
}

impl Finding {
    pub(super) fn evidence_lines(&self) -> Vec<String> {
        let mark = |guilty| if guilty { ">>" } else { "  " };
        let lines = self.evidence.iter();
        lines.map(|line| format!("{} | {}", mark(line.guilty), printable(&line.text))).collect()
    }
}

/// The alternate form, `{:#}`, also shows known and inherited findings in full, and counts each
/// situation.
impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let in_full = f.alternate();
        let mut full = self.gravest_first().into_iter().filter(|found| in_full || !found.known);
        full.try_for_each(|finding| writeln!(f, "{finding}"))?;
        if in_full {
            self.write_situations(f)?;
        } else if self.findings.iter().any(|finding| finding.known) {
            writeln!(f, "{}", self.brief_lines())?;
        }
        let mut lines = self.remarks().into_iter().chain(self.summary());
        lines.try_for_each(|line| writeln!(f, "{}", printable(&line)))
    }
}

impl Report {
    /// A line for each known finding, and for each inherited one, however many subjects have it.
    pub(super) fn brief_lines(&self) -> String {
        let known = self.findings.iter().filter(|finding| finding.standing() == Standing::Known);
        let known =
            known.map(|Finding { rule, cause, subject, profile, scenario_text, .. }| {
                let profile = scenario_text.as_ref().map(|_| format!(", {profile}"));
                format!("known[{rule}]: {cause} ({subject}{})", profile.unwrap_or_default())
            });
        let mut heirs = BTreeMap::<_, Vec<_>>::new();
        for finding in self.findings.iter().filter(|found| found.standing() == Standing::Inherited)
        {
            heirs.entry((&finding.rule, &finding.cause)).or_default().push(finding);
        }
        let inherited = heirs.into_iter().map(|((rule, cause), findings)| {
            let sources = distinct(findings.iter().filter_map(|found| found.inherited.as_deref()));
            let subjects = match findings[..] {
                [only] => only.subject.clone(),
                _ => counted(findings.len() as u64, "subject"),
            };
            format!(
                "inherited[{rule}]: {cause} ({subjects}, from kube's {})",
                sources.join(" and ")
            )
        });
        known.chain(inherited).map(|line| printable(&line) + "\n").collect()
    }

    /// The subjects that have inherited findings, and how many.
    pub(super) fn inherited_counts(&self) -> Vec<(&str, u64)> {
        let count = |subject| {
            let own = self.findings.iter().filter(|finding| finding.subject == subject);
            (subject, own.filter(|found| found.standing() == Standing::Inherited).count() as u64)
        };
        self.subjects().into_iter().map(count).filter(|(_, count)| *count > 0).collect()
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
        let stale = self.stale.iter().map(|entry| format!("error: {}", stale_line(entry)));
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

    pub(super) fn plan_lines(&self) -> Vec<String> {
        let mut lines = Vec::new();
        if let Some(plan) = &self.plan {
            let profiles: Vec<_> = plan.profiles.iter().map(|profile| profile.name()).collect();
            let settings = plan.settings.iter().filter(|(name, _)| *name != "build");
            let settings = settings.map(|(name, value)| format!("{name} {value}"));
            let shard = self.shard.map(|shard| format!("shard {shard}"));
            let settings = settings.chain(shard).collect::<Vec<_>>().join(", ");
            lines.push(format!("{}: {settings}", self.command));
            lines.push(format!("subjects: {}", plan.subjects.join(", ")));
            lines.push(format!("profiles: {}", profiles.join(", ")));
        }
        lines
    }

    /// How many were reached, and how many there are, over all subjects.
    pub(super) fn situations_reached(&self) -> (usize, usize) {
        let counts = || self.situations.values().flat_map(|counts| counts.values());
        (counts().filter(|count| **count > 0).count(), counts().count())
    }

    pub(super) fn summary(&self) -> Vec<String> {
        let mut lines = self.plan_lines();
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

pub(super) fn stale_line(entry: &str) -> String {
    format!("{entry} no longer reproduces; take it off the known findings")
}

pub(crate) fn counted(count: u64, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}
