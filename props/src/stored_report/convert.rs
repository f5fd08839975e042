//! Between a report and its stored form.

use crate::finding::{Columns, FindingId, Rank};
use crate::report::Replay;
use crate::{EvidenceLine, Finding, Report, stored_report as stored};

/// Converts both ways between two structs. The first fields are alike in both, and the rest follow as
/// expressions of `$from`.
macro_rules! both_ways {
    (
        $name:ident { $($alike:ident),* } from $from:ident
        store { $($stored:ident: $to_stored:expr),* }
        load { $($own:ident: $to_own:expr),* }
    ) => {
        impl From<$name> for stored::$name {
            fn from($from: $name) -> Self {
                Self { $($stored: $to_stored,)* $($alike: $from.$alike,)* }
            }
        }

        impl From<stored::$name> for $name {
            fn from($from: stored::$name) -> Self {
                Self { $($own: $to_own,)* $($alike: $from.$alike,)* }
            }
        }
    };
}

both_ways! {
    Report {
        command, cases, seconds, build, plan, shard, exploration, effort, stopped_by, checked,
        unexercised, transports, ignored_writes, skipped, inconclusive, stale, notes, situations
    } from report
    store {
        findings: each(report.findings),
        stale_findings: each(report.stale_findings),
        replays: each(report.replays)
    }
    load {
        findings: each(report.findings),
        stale_findings: stale_findings(report.stale_findings, &report.stale),
        replays: each(report.replays),
        enclosures: Default::default()
    }
}

both_ways! {
    Finding {
        rule, cause, level, profile, subject, known, reason, inherited, shares_code_with, warning,
        steps, objects, hits, found_after, scenario, trace, markdown, reproduce, guarantee, expected,
        actual, scenario_text
    } from finding
    store {
        bug: finding.bug().map(|bug| bug.number),
        follows_from: finding.follows_from.map(Into::into),
        shown_with: each(finding.shown_with),
        evidence: each(finding.evidence),
        rank: (finding.rank.harshness, finding.rank.steps, finding.rank.case)
    }
    load {
        follows_from: finding.follows_from.map(Into::into),
        shown_with: each(finding.shown_with),
        evidence: each(finding.evidence),
        rank: Rank { harshness: finding.rank.0, steps: finding.rank.1, case: finding.rank.2 },
        recorded: Default::default()
    }
}

both_ways! {
    EvidenceLine { text, guilty } from line
    store { columns: line.columns.map(Into::into) }
    load { columns: line.columns.map(Into::into) }
}

both_ways! {
    Replay { expected, shows, behaviour } from replay
    store { finding: replay.finding.into() }
    load { finding: replay.finding.into() }
}

both_ways! { Columns { at, actor, action, detail } from columns store {} load {} }
both_ways! { FindingId { subject, rule, cause } from id store {} load {} }

fn each<From: Into<To>, To>(items: Vec<From>) -> Vec<To> {
    items.into_iter().map(Into::into).collect()
}

/// The first release stored only the text of each, as `RULE: CAUSE (SUBJECT)`.
fn stale_findings(stored: Vec<stored::FindingId>, texts: &[String]) -> Vec<FindingId> {
    let migrate = |text: &String| {
        let (rule, rest) = text.split_once(": ")?;
        let (cause, subject) = rest.strip_suffix(')')?.rsplit_once(" (")?;
        Some(FindingId { subject: subject.into(), rule: rule.into(), cause: cause.into() })
    };
    if stored.is_empty() { texts.iter().filter_map(migrate).collect() } else { each(stored) }
}
