//! Joins the reports of a search's shards.

use std::collections::BTreeMap;

use watchcheck_model::{View, client_rules};

use super::{Effort, Report};
use crate::{Error, Finding, KnownFindings};

impl Report {
    /// Joins one report from each shard into the report that an unsharded run would give. Each
    /// comes with a name for errors. `known`, if given, replaces the list that the shards used.
    pub fn merge(
        shards: Vec<(String, Self)>,
        known: Option<&KnownFindings>,
    ) -> Result<Self, Error> {
        check_shards(&shards)?;
        let mut reports = shards.into_iter().map(|(_, report)| report);
        let first = reports.next().ok_or_else(|| Error("no reports to merge".into()))?;
        let mut merged = reports.fold(Self { shard: None, ..first }, Self::absorb);
        for finding in &mut merged.findings {
            (finding.scenario, finding.reproduce) = (None, None);
            (finding.trace, finding.markdown) = (None, None);
        }
        for (subject, rules) in &mut merged.unexercised {
            rules.retain(|rule| merged.checked.get(subject).is_none_or(|all| !all.contains(rule)));
        }
        merged.unexercised.retain(|_, rules| !rules.is_empty());
        if let Some(known) = known {
            merged.findings.iter_mut().for_each(|finding| known.mark(finding));
        }
        merged.sort_findings();
        merged.assess_replays();
        Ok(merged)
    }

    fn absorb(mut self, other: Self) -> Self {
        self.cases = self.cases.saturating_add(other.cases);
        self.ignored_writes = self.ignored_writes.saturating_add(other.ignored_writes);
        self.seconds = self.seconds.max(other.seconds);
        self.stopped_by = self.stopped_by.max(other.stopped_by);
        if let Some((ours, theirs)) = self.exploration.as_mut().zip(other.exploration) {
            ours.states = ours.states.saturating_add(theirs.states);
            ours.depth = ours.depth.max(theirs.depth);
            ours.complete &= theirs.complete;
            ours.merges = ours.merges.saturating_add(theirs.merges);
            ours.failed_audits = ours.failed_audits.saturating_add(theirs.failed_audits);
            ours.audits = ours.audits.saturating_add(theirs.audits);
        }
        if let Some((ours, theirs)) = self.effort.as_mut().zip(other.effort) {
            ours.absorb(theirs);
        }
        for (subject, counts) in other.situations {
            let ours = self.situations.entry(subject).or_default();
            for (name, count) in counts {
                let total = ours.entry(name).or_default();
                *total = total.saturating_add(count);
            }
        }
        for replay in other.replays {
            match self.replays.iter_mut().find(|ours| ours.finding == replay.finding) {
                Some(ours) => ours.shows |= replay.shows,
                None => self.replays.push(replay),
            }
        }
        add_rules(&mut self.checked, other.checked);
        add_rules(&mut self.unexercised, other.unexercised);
        other.findings.into_iter().for_each(|finding| self.absorb_finding(finding));
        other.stale_findings.into_iter().for_each(|finding| self.add_stale(finding));
        for (ours, mut theirs) in [
            (&mut self.inconclusive, other.inconclusive),
            (&mut self.stale, other.stale),
            (&mut self.notes, other.notes),
        ] {
            theirs.retain(|text| !ours.contains(text));
            ours.append(&mut theirs);
        }
        self
    }

    fn absorb_finding(&mut self, finding: Finding) {
        let Some(ours) = self.findings.iter_mut().find(|f| f.identity() == finding.identity())
        else {
            return self.findings.push(finding);
        };
        let (hits, known) = (ours.hits.saturating_add(finding.hits), ours.known && finding.known);
        let inherited = ours.inherited.is_some() && finding.inherited.is_some();
        let alike = [&*ours, &finding].into_iter().filter(|f| f.inherited.is_some() == inherited);
        let found_after = alike.filter_map(|found| found.found_after).min();
        // A scenario in which the subject itself is to blame must not give way to an inherited one.
        if (finding.inherited.is_some(), finding.rank) < (ours.inherited.is_some(), ours.rank) {
            *ours = finding;
        }
        (ours.hits, ours.known, ours.found_after) = (hits, known, found_after);
    }
}

impl Effort {
    fn absorb(&mut self, other: Self) {
        self.writes = self.writes.saturating_add(other.writes);
        self.singles = self.singles.saturating_add(other.singles);
        self.combinations = self.combinations.saturating_add(other.combinations);
        self.has_all_singles &= other.has_all_singles;
        for (name, count) in other.disturbances {
            let total = self.disturbances.entry(name).or_default();
            *total = total.saturating_add(count);
        }
        let new: Vec<_> =
            other.masks.into_iter().filter(|mask| !self.masks.contains(mask)).collect();
        self.masks.extend(new);
    }
}

/// Each subject's rules stay in the order of reports.
fn add_rules(ours: &mut BTreeMap<String, Vec<String>>, theirs: BTreeMap<String, Vec<String>>) {
    for (subject, mut rules) in theirs {
        let ours = ours.entry(subject).or_default();
        rules.retain(|rule| !ours.contains(rule));
        ours.append(&mut rules);
        ours.sort_by_key(|name| client_rules(View::Inside).position(|rule| rule.name == name));
    }
}

fn check_shards(shards: &[(String, Report)]) -> Result<(), Error> {
    let Some((first_name, first)) = shards.first() else { return Ok(()) };
    let count = first.shard.map_or(0, |shard| shard.count());
    let mut names = BTreeMap::new();
    for (name, report) in shards {
        let shard =
            report.shard.ok_or_else(|| Error(format!("{name} was not run with --shard")))?;
        if let Some(difference) = difference(first, report) {
            return Err(Error(format!("{first_name} and {name} are not one search: {difference}")));
        }
        if let Some(other) = names.insert(shard.number(), name) {
            return Err(Error(format!("{other} and {name} are both shard {shard}")));
        }
    }
    match (1..=count).find(|number| !names.contains_key(number)) {
        Some(number) => Err(Error(format!(
            "shard {number}/{count} is missing: only {} of the reports are here",
            names.len()
        ))),
        None => Ok(()),
    }
}

fn difference(a: &Report, b: &Report) -> Option<String> {
    let describe = |report: &Report| {
        let plan = serde_json::to_value(&report.plan).unwrap_or_default();
        let mut fields = plan.as_object().cloned().unwrap_or_default();
        fields.insert("command".into(), report.command.as_str().into());
        fields.insert("shard count".into(), report.shard.map(|shard| shard.count()).into());
        fields
    };
    let (a, b) = (describe(a), describe(b));
    let mut names = ["command"].into_iter().chain(a.keys().chain(b.keys()).map(String::as_str));
    let name = names.find(|name| a.get(*name) != b.get(*name))?;
    let [a, b] = [&a, &b].map(|fields| fields.get(name).map_or("none".into(), |v| v.to_string()));
    Some(format!("{name} is {a} in one and {b} in the other"))
}
