//! States and steps as a person reads them.

use std::fmt::Write;

use serde::Serialize;
use watchcheck_model::{ClientConfig, LabelSelector, Scenario};

use super::starts::Start;
use crate::inherit::{Blamed, Case};
use crate::policy::Policy;
use crate::scenario_file::inline;
use crate::{Finding, ScenarioFile, Search};

/// A state for a person: the verdict, the trace that settles from it, and its scenario file.
pub(super) fn describe(case: Case, violations: &[Blamed], policy: &Policy) -> String {
    let Case { scenario, trace, .. } = case;
    let subject = trace.subject.name.as_str();
    let mut text = String::new();
    for blamed in violations {
        let standing = policy.standing(&trace.subject, blamed).severity();
        let Finding { rule, cause, expected, actual, .. } = blamed.finding(scenario, trace);
        let _ = writeln!(
            text,
            "{standing}[{rule}]: {cause}\n  expected: {expected}\n    actual: {actual}"
        );
    }
    if text.is_empty() {
        text.push_str("every rule holds\n");
    }
    let file = ScenarioFile { subject: Some(subject.into()), scenario: scenario.clone() };
    format!("{text}\n{trace}\n{file}")
}

/// Such as `list-watch, page-size=1, objects: a/x b/x`.
pub(super) fn describe_start(search: &Search, start: &Start) -> String {
    let Scenario { client, server, objects, .. } = &*start.setup;
    // Every starting point has the same selector.
    let client = in_words(&ClientConfig { labels: LabelSelector::default(), ..client.clone() });
    let names: Vec<_> = objects.iter().map(|initial| initial.object.as_str()).collect();
    let objects = if names.is_empty() { "no objects".into() } else { names.join(" ") };
    let mut parts = vec![search.subjects[start.subject].name().to_owned(), client, objects];
    parts.extend(server.quirks.iter().map(in_words));
    parts.retain(|part| !part.is_empty());
    parts.join(", ")
}

/// A step or a setting without TOML's punctuation, such as `fail status=500 times=14`.
pub(super) fn in_words(value: &impl Serialize) -> String {
    let text = inline(value).replace("do = ", "").replace(" = ", "=").replace(", ", " ");
    text.replace(['{', '}', '"'], "").trim().into()
}
