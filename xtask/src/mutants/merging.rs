//! Holds a mutant's merged exploration against one that merges nothing.

use std::collections::BTreeSet;

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use super::list::Mutant;
use crate::kube::Built;

const EXPLORATION: &str = "explore --objects 1 --writes 1 --faults 1";

/// What the two explorations of one mutant found.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Comparison {
    /// Whether the unmerged one has a new finding.
    pub(super) is_caught: bool,
    /// The findings that only one of them has, and any reason why one was not complete.
    pub(super) differences: Vec<String>,
    /// Whether it hung both. Each then ended early, so there is nothing to compare.
    pub(super) hangs: bool,
}

struct Explored {
    findings: BTreeSet<String>,
    has_new: bool,
    has_hung: bool,
    /// Why it is not complete.
    doubts: Vec<String>,
}

/// The subject that runs a mutant's code, for one that no search has caught.
pub(super) fn likely_subject(mutant: &Mutant) -> &'static str {
    match mutant.file.as_str() {
        "src/utils/predicate.rs" => "predicate-filter",
        "src/reflector/store.rs" => "wait-until-ready",
        _ => "list-watch",
    }
}

pub(super) fn compare(watchcheck: &Built, subject: &str) -> Result<Comparison> {
    let merged = explore(watchcheck, &format!("{EXPLORATION} --subject {subject}"))?;
    let unmerged = explore(watchcheck, &format!("{EXPLORATION} --subject {subject} --no-merge"))?;
    let hangs = merged.has_hung && unmerged.has_hung;
    if hangs {
        return Ok(Comparison { is_caught: unmerged.has_new, differences: Vec::new(), hangs });
    }
    let one_sided = merged.findings.symmetric_difference(&unmerged.findings).cloned();
    let differences = one_sided.chain(merged.doubts).chain(unmerged.doubts).collect();
    Ok(Comparison { is_caught: unmerged.has_new, differences, hangs })
}

fn explore(watchcheck: &Built, arguments: &str) -> Result<Explored> {
    let report = watchcheck.report(arguments)?;
    let findings = report["findings"].as_array().context("the report has no findings")?;
    let name = |finding: &serde_json::Value| {
        ["rule", "cause", "profile", "known"].map(|field| finding[field].to_string()).join(" ")
    };
    Ok(Explored {
        findings: findings.iter().map(name).collect(),
        has_new: findings.iter().any(|finding| finding["known"] == false),
        has_hung: report["stopped_by"] == "hang",
        doubts: Vec::deserialize(&report["inconclusive"])?,
    })
}
