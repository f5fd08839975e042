//! From what a search has seen to its report.

use std::time::Duration;

use watchcheck_model::Profile;
use watchcheck_model::controller::ClusterTrace;

use super::confirm::MORE_PATIENCE;
use super::player::Clock;
use super::search::ControllerSearch;
use super::tally::{BY_CHANCE, INVALID_OBJECT, ONLY_FINALIZERS, Sighting, Tally};
use crate::finding::FindingId;
use crate::policy::Policy;
use crate::report::Mode;
use crate::rule_index::controller_rules;
use crate::{EvidenceLine, Finding, Plan, Report, Skipped, printable};

/// The evidence is what follows the first disturbance, and what comes before the mistake.
const LINES_BEFORE: usize = 8;
const LINES_AT_EACH_END: usize = 22;
/// How much of a process's stderr follows it, if that has ended.
const LAST_WORDS_LINES: usize = 20;

pub(super) fn report(search: &ControllerSearch, tally: &Tally, took: Duration) -> Report {
    let (name, mut report) = (&search.name, Report::new(Mode::Controller));
    let mut settings = vec![("cases", search.cases.into()), ("seed", search.seed.into())];
    if search.player.clock() == Clock::Real {
        let pace = search.setup.pace;
        settings.extend([
            ("patience", seconds(pace.patience).into()),
            ("lag", seconds(pace.lag).into()),
        ]);
    }
    let names = &search.choice.names;
    settings.extend((!names.is_empty()).then(|| ("only", names.join(", ").into())));
    let plan = Plan {
        subjects: vec![name.clone()],
        profiles: vec![Profile::Apiserver],
        settings: settings.into_iter().map(|(name, value)| (name.into(), value)).collect(),
    };
    (report.plan, report.shard) = (tally.is_search.then_some(plan), search.choice.shard);
    (report.cases, report.effort) = (tally.runs, Some(tally.effort.clone()));
    report.notes.extend(tally.notes.iter().cloned());
    report.inconclusive.extend(tally.doubts.iter().cloned());
    report.findings.extend(tally.sightings.values().map(|sighting| finding(search, sighting)));
    if tally.effort.has_all_singles && !report.is_part() {
        let unseen = search.known.iter().filter(|known| {
            known.subject == *name
                && report.findings.iter().all(|it| !known.matches(&it.rule, &it.cause))
        });
        let unseen: Vec<_> = unseen
            .map(|known| format!("no case showed the known finding {}", known.id()))
            .collect();
        report.notes.extend(unseen);
    }
    for rule in controller_rules() {
        let is_broken = report.findings.iter().any(|finding| finding.rule == rule.name);
        let list = match rule.name {
            _ if search.skipped.contains(&rule) => {
                let reason = format!("for {name}: the test leaves it out");
                report.skipped.push(Skipped { rule: rule.name.into(), reason });
                continue;
            }
            rule if is_broken || tally.exercised.contains(rule) => &mut report.checked,
            _ => &mut report.unexercised,
        };
        list.entry(name.clone()).or_default().push(rule.name.into());
    }
    report.conclude(&Policy::for_one(&search.known, name, search.is_strict), took);
    report
}

/// What the author of a passing test must still learn.
pub(super) fn asides(report: &Report) -> impl Iterator<Item = String> {
    let warnings = report.findings.iter().filter(|finding| finding.warning && !finding.known);
    let warnings = warnings.map(|it| {
        format!(
            "warning[{}]: {}; `--nocapture` shows it, and `.strict()` fails on it",
            it.rule, it.cause
        )
    });
    let is_urgent = |note: &&String| {
        [BY_CHANCE, ONLY_FINALIZERS, INVALID_OBJECT].iter().any(|it| note.starts_with(it))
    };
    warnings.chain(report.notes.iter().filter(is_urgent).cloned())
}

fn finding(
    search: &ControllerSearch,
    Sighting { judged, violation, hits, .. }: &Sighting,
) -> Finding {
    let (trace, scenario) = (&judged.trace, judged.trace.scenario());
    let others = judged.violations.iter().filter(|other| other.cause != violation.cause);
    let title = printable(&format!("{}: {}", violation.rule.name, violation.cause));
    Finding {
        level: violation.level,
        hits: *hits,
        objects: trace.object_count(),
        steps: search.setup.workload.len().saturating_sub(scenario.without.len()),
        shown_with: others
            .map(|it| FindingId::new((&search.name, it.rule.name, &it.cause)))
            .collect(),
        expected: violation.expected.clone(),
        actual: violation.actual.clone(),
        evidence: [evidence(trace, violation.entry), remarks(search, trace, violation.entry)]
            .concat(),
        scenario_text: Some(format!("# {title}\n{}", super::ControllerScenario(scenario.clone()))),
        ..Finding::new(&search.name, violation.rule, &violation.cause)
    }
}

fn evidence(trace: &ClusterTrace, entry: usize) -> Vec<EvidenceLine> {
    let lines = trace.lines();
    let guilty = lines.partition_point(|line| line.entry <= entry).saturating_sub(1);
    let first_disturbance = trace.disturbances().next().map(|(_, it)| it.effect.name());
    let disturbed =
        lines.iter().position(|line| Some(line.action.as_str()) == first_disturbance).unwrap_or(0);
    let start = if guilty < 2 * LINES_AT_EACH_END {
        0
    } else {
        disturbed.min(guilty).saturating_sub(LINES_BEFORE)
    };
    let start = if start == 1 { 0 } else { start };
    let (mut evidence, mut next) = (Vec::new(), 0);
    let is_shown = |at: &usize| {
        *at < start + LINES_AT_EACH_END
            || at + LINES_AT_EACH_END > guilty
            || guilty <= start + 2 * LINES_AT_EACH_END
    };
    for (at, line) in
        lines.iter().enumerate().take(guilty + 1).skip(start).filter(|(at, _)| is_shown(at))
    {
        evidence.extend((at > next).then(|| EvidenceLine::gap(at - next, "lines")));
        evidence.push(EvidenceLine::of(line, at == guilty));
        next = at + 1;
    }
    evidence
}

fn remarks(search: &ControllerSearch, trace: &ClusterTrace, entry: usize) -> Vec<EvidenceLine> {
    let remark = match search.player.clock() {
        Clock::Virtual => trace.unheard_delete().map(|object| {
            format!("Only a relist showed that {object} was deleted, for which kube's `Controller` starts no reconcile (its bug 11).")
        }),
        Clock::Real => trace.is_at_rest(entry).then(|| {
            let waited = seconds(MORE_PATIENCE * search.setup.pace.patience);
            format!("A rest is at most {waited} with no change. If the controller retries later than that, raise --patience.")
        }),
    };
    let stderr: Vec<_> =
        trace.last_words().lines().map(|line| format!("stderr: {line:.200}")).collect();
    let last_words = stderr[stderr.len().saturating_sub(LAST_WORDS_LINES)..].iter().cloned();
    remark.into_iter().chain(last_words).map(EvidenceLine::remark).collect()
}

fn seconds(millis: u64) -> String {
    format!("{}s", millis as f64 / 1000.0)
}
