//! How each subject fared under each rule. Not checked is never passed.

use watchcheck_model::{RuleSet, SubjectInfo, View, client_rules, rules_for};

use super::{Report, Skipped};
use crate::Finding;
use crate::rule_index::{controller_rules, server_rules};

/// One subject under one rule.
pub(super) enum RuleOutcome<'a> {
    /// Its findings, the gravest first.
    Broken(Vec<&'a Finding>),
    /// A known finding no longer reproduces.
    Stale,
    Held,
    /// Nothing was found, but the run proves too little.
    Undecided,
    /// With the reason.
    NotChecked(&'a str),
}

impl Report {
    /// Records which rules a subject was judged by, and which it was let off.
    pub(crate) fn note_rules(&mut self, subject: &SubjectInfo) {
        let checked = self.checked.entry(subject.name.to_string()).or_default();
        for rule in rules_for(subject) {
            if !checked.iter().any(|name| name == rule.name) {
                checked.push(rule.name.into());
            }
        }
        checked.sort_by_key(|name| client_rules(View::Inside).position(|rule| rule.name == name));
        for (rule, reason) in &subject.skips {
            let reason = format!("for {}: {reason}", subject.name);
            let skipped = Skipped { rule: rule.to_string(), reason };
            if !self.skipped.contains(&skipped) {
                self.skipped.push(skipped);
            }
        }
    }

    /// Takes the rules that had no chance to fail off those that a subject was judged by. Call it once
    /// its findings are in.
    pub(crate) fn note_exercised(&mut self, subject: &str, exercised: RuleSet) {
        let Some(checked) = self.checked.get_mut(subject) else { return };
        let is_broken =
            |rule: &str| self.findings.iter().any(|f| f.subject == subject && f.rule == rule);
        let idle: Vec<_> =
            checked.extract_if(.., |rule| !exercised.contains(rule) && !is_broken(rule)).collect();
        if !idle.is_empty() {
            self.unexercised.insert(subject.into(), idle);
        }
    }

    /// Every subject that the report mentions.
    pub(super) fn subjects(&self) -> Vec<&str> {
        let planned = self.plan.iter().flat_map(|plan| &plan.subjects);
        let found = self.findings.iter().map(|finding| &finding.subject);
        let all = planned.chain(self.checked.keys()).chain(self.situations.keys()).chain(found);
        distinct(all.map(String::as_str))
    }

    /// Every rule for this kind of subject, and any other that the report mentions.
    pub(super) fn rules(&self) -> Vec<&str> {
        let usual: Vec<_> = match self.is_of_server() {
            true => server_rules().map(|rule| rule.name).collect(),
            false if self.is_of_controller() => controller_rules().map(|rule| rule.name).collect(),
            false => client_rules(View::Inside).map(|rule| rule.name).collect(),
        };
        let skipped = self.skipped.iter().map(|skipped| &skipped.rule);
        let found = self.findings.iter().map(|finding| &finding.rule);
        let mentioned = self.checked.values().flatten().chain(skipped).chain(found);
        distinct(usual.into_iter().chain(mentioned.map(String::as_str)))
    }

    pub(super) fn outcome(&self, subject: &str, rule: &str) -> RuleOutcome<'_> {
        let mut found = self.gravest_first();
        found.retain(|finding| finding.subject == subject && finding.rule == rule);
        let checked = self.checked.get(subject).is_some_and(|all| all.iter().any(|r| r == rule));
        let stale = self.stale_findings.iter().any(|id| id.subject == subject && id.rule == rule);
        if stale && !found.iter().any(|finding| finding.is_failure()) {
            RuleOutcome::Stale
        } else if !found.is_empty() {
            RuleOutcome::Broken(found)
        } else if self.unexercised.get(subject).is_some_and(|all| all.iter().any(|r| r == rule)) {
            RuleOutcome::NotChecked("it was not exercised: nothing gave it a chance to fail")
        } else if !checked {
            let skipped = self.skipped.iter().find(|skipped| skipped.rule == rule);
            RuleOutcome::NotChecked(
                skipped.map_or("this subject was not judged by it", |s| &s.reason),
            )
        } else if self.doubts().is_empty() {
            RuleOutcome::Held
        } else {
            RuleOutcome::Undecided
        }
    }
}

pub(super) fn distinct<'a>(names: impl Iterator<Item = &'a str>) -> Vec<&'a str> {
    let mut seen = std::collections::BTreeSet::new();
    names.filter(|name| seen.insert(*name)).collect()
}
