//! Frozen: a report of format 1. A field may be added only if it is optional, and an older reader
//! loses nothing by ignoring it.
//!
//! `Plan`, `Exploration`, `Effort`, `Skipped` and `Shard` are stored as they are: all their names are
//! public, and so are frozen too.

mod convert;

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use watchcheck_model::{Level, Profile};

use crate::known::Expectation;
use crate::{Effort, Exploration, Plan, Shard, Skipped};

#[derive(Serialize, Deserialize)]
pub(crate) struct Report {
    command: String,
    cases: u64,
    seconds: f64,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    build: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    plan: Option<Plan>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    shard: Option<Shard>,
    #[serde(flatten)]
    exploration: Option<Exploration>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    effort: Option<Effort>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    stopped_by: Option<Stop>,
    findings: Vec<Finding>,
    #[serde(default)]
    checked: BTreeMap<String, Vec<String>>,
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    unexercised: BTreeMap<String, Vec<String>>,
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    transports: BTreeMap<String, BTreeSet<String>>,
    #[serde(default, skip_serializing_if = "is_zero")]
    ignored_writes: u64,
    #[serde(default)]
    skipped: Vec<Skipped>,
    #[serde(default)]
    inconclusive: Vec<String>,
    #[serde(default)]
    stale: Vec<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    stale_findings: Vec<FindingId>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    replays: Vec<Replay>,
    #[serde(default)]
    notes: Vec<String>,
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    situations: BTreeMap<String, BTreeMap<String, u64>>,
}

/// What stopped a search. Of several shards' stops, the last in this order is kept.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Stop {
    Time,
    Interrupt,
    Hang,
}

#[derive(Serialize, Deserialize)]
struct FindingId {
    subject: String,
    rule: String,
    cause: String,
}

#[derive(Serialize, Deserialize)]
struct Replay {
    #[serde(flatten)]
    finding: FindingId,
    expected: Expectation,
    shows: bool,
    behaviour: Vec<String>,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Finding {
    rule: String,
    cause: String,
    level: Level,
    profile: Profile,
    subject: String,
    known: bool,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    reason: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    inherited: Option<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    shares_code_with: Vec<String>,
    /// For scripts. A reader works it out again.
    #[serde(skip_deserializing, skip_serializing_if = "Option::is_none")]
    bug: Option<u32>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    follows_from: Option<FindingId>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    shown_with: Vec<FindingId>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    warning: bool,
    steps: usize,
    objects: usize,
    hits: u64,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    found_after: Option<u64>,
    scenario: Option<PathBuf>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    trace: Option<PathBuf>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    markdown: Option<PathBuf>,
    reproduce: Option<String>,
    guarantee: String,
    expected: String,
    actual: String,
    evidence: Vec<EvidenceLine>,
    scenario_text: Option<String>,
    /// The profile's place among the three, the number of steps, and the number of the case.
    #[serde(default)]
    rank: (u8, usize, u64),
}

#[derive(Serialize, Deserialize)]
pub(crate) struct EvidenceLine {
    text: String,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    guilty: bool,
    #[serde(flatten)]
    columns: Option<Columns>,
}

#[derive(Serialize, Deserialize)]
struct Columns {
    at: u64,
    actor: String,
    action: String,
    detail: String,
}

pub(crate) fn is_zero(count: &u64) -> bool {
    *count == 0
}
