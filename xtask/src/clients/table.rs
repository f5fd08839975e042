//! The table of clients against rules in `docs/evidence/clients.md`.

use anyhow::Result;

use crate::judged::Judged;
use crate::page;

/// The rules that a default run can judge.
const RULES: [&str; 13] = [
    "complete-at-ready",
    "no-time-travel",
    "converges",
    "no-double-delete",
    "resumes-from-latest",
    "follows-pages",
    "legal-requests",
    "no-needless-list",
    "backs-off",
    "respects-retry-after",
    "no-early-timeout",
    "no-watch-leak",
    "no-panic",
];

/// Writes the table if `update` is set, and otherwise checks that it is up to date.
pub(super) fn sync(reports: &[Judged], update: bool) -> Result<()> {
    page::sync("docs/evidence/clients.md", "clients", &table(reports), update)
}

fn table(reports: &[Judged]) -> String {
    let mut rows: Vec<_> = (reports.iter())
        .map(|judged| {
            let cells = RULES.map(|rule| cell(judged, rule)).join(" | ");
            (judged.subject, format!("| {} | {} | {cells} |\n", judged.subject, judged.transport()))
        })
        .collect();
    rows.sort();
    let rows: String = rows.into_iter().map(|(_, row)| row).collect();
    format!(
        "| Client | Watches over | {} |\n|{}\n{rows}",
        RULES.join(" | "),
        "---|".repeat(RULES.len() + 2)
    )
}

fn cell(judged: &Judged, rule: &str) -> String {
    let count = |level: &str| {
        judged
            .each_finding()
            .filter(|found| found["rule"] == rule && found["level"] == level)
            .count()
    };
    match (count("must"), count("should")) {
        _ if judged.skipped(rule) => "skipped".into(),
        _ if judged.unexercised(rule) => "not exercised".into(),
        (0, 0) => "ok".into(),
        (0, should) => format!("{should} should"),
        (must, 0) => format!("**{must} must**"),
        (must, should) => format!("**{must} must**, {should} should"),
    }
}
