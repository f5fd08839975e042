//! A report as text. A finding reads like a compiler error.

use std::fmt;

use super::{Report, Verdict};
use crate::Finding;
use crate::files::printable;

impl fmt::Display for Finding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let severity = match self {
            Self { known: true, .. } => "known",
            Self { warning: true, .. } => "warning",
            _ => "error",
        };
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
        for line in &self.evidence {
            lines.push(format!("{} | {}", if line.guilty { ">>" } else { "  " }, line.text));
        }
        lines.push("   |".into());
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

/// The alternate form, `{:#}`, also shows known findings in full and counts each situation.
impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let in_full = f.alternate();
        let (full, brief): (Vec<_>, Vec<_>) =
            self.findings.iter().partition(|f| in_full || !f.known);
        for finding in &brief {
            let Finding { rule, cause, subject, profile, scenario_text, .. } = finding;
            let profile =
                scenario_text.as_ref().map(|_| format!(", {profile}")).unwrap_or_default();
            writeln!(f, "{}", printable(&format!("known[{rule}]: {cause} ({subject}{profile})")))?;
        }
        if !brief.is_empty() {
            writeln!(f)?;
        }
        full.iter().try_for_each(|finding| writeln!(f, "{finding}"))?;
        if in_full {
            self.write_situations(f)?;
        }
        let skipped =
            self.skipped.iter().map(|skip| format!("skipped[{}]: {}", skip.rule, skip.reason));
        let notes = self.notes.iter().map(|note| format!("note: {note}"));
        let stale = self.stale.iter().map(|entry| {
            format!("error: {entry} no longer reproduces; take it off the known findings")
        });
        let doubts = self.doubts().into_iter().map(|doubt| format!("inconclusive: {doubt}"));
        for line in skipped.chain(notes).chain(stale).chain(doubts).chain(self.summary()) {
            writeln!(f, "{}", printable(&line))?;
        }
        Ok(())
    }
}

impl Report {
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

    fn summary(&self) -> Vec<String> {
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
        let counts: Vec<_> = self.situations.values().flat_map(|counts| counts.values()).collect();
        if !counts.is_empty() {
            let met = counts.iter().filter(|count| ***count > 0).count();
            lines.push(format!("situations: {met} of {} reached", counts.len()));
        }
        if let Some(explored) = self.exploration {
            lines.push(format!(
                "{}: {}, depth {}, {:.0} states a second",
                if explored.complete { "complete" } else { "cut off" },
                counted(explored.states, "state"),
                explored.depth,
                explored.states as f64 / self.seconds.max(0.001),
            ));
        }
        lines.push(self.last_line());
        lines
    }

    fn last_line(&self) -> String {
        let count =
            |test: fn(&Finding) -> bool| self.findings.iter().filter(|f| test(f)).count() as u64;
        let verdict = match self.verdict() {
            Verdict::Pass => "pass",
            Verdict::Fail => "fail",
            Verdict::Inconclusive => "inconclusive",
        };
        let warnings = match count(|finding| finding.warning && !finding.known) {
            0 => String::new(),
            warnings => format!(", {}", counted(warnings, "warning")),
        };
        format!(
            "{verdict}: {} in {:.1} s, {}, {} known{warnings}",
            counted(self.cases, "case"),
            self.seconds,
            counted(count(Finding::is_failure), "new finding"),
            count(|finding| finding.known),
        )
    }
}

fn counted(count: u64, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}
