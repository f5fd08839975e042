//! From what a search has seen to its report.

use std::time::Duration;

use parking_lot::Mutex;
use watchcheck_model::Profile;
use watchcheck_model::controller::{ClusterTrace, ControllerScenario, Setup};

use super::search::{ControllerSearch, Sighting, Tally};
use super::trials::Trials;
use crate::finding::FindingId;
use crate::policy::Policy;
use crate::report::Mode;
use crate::rule_index::controller_rules;
use crate::{Error, EvidenceLine, Finding, Plan, Report, Skipped, printable};

pub(super) const BY_CHANCE: &str = "the controller is not deterministic";
pub(super) const ONLY_FINALIZERS: &str = "the controller wrote nothing but finalizers: if it should do more, its reconciler may refuse the sample";
pub(super) const INVALID_OBJECT: &str =
    "even undisturbed, the controller keeps sending something invalid";
/// A finding must show in so many of so many more runs, each against fresh baselines.
const CONFIRMATIONS: (usize, usize) = (2, 5);
/// The evidence is what follows the first disturbance, and what comes before the mistake.
const LINES_BEFORE: usize = 8;
const LINES_AT_EACH_END: usize = 22;

/// Replaces each sighting by the plainest that shows the same, and drops those that do not show again.
pub(super) fn shrink_and_confirm(trials: &Trials, tally: &Mutex<Tally>) -> Result<(), Error> {
    let sightings = tally.lock().sightings.clone();
    let fresh: Vec<_> = (0..CONFIRMATIONS.1)
        .map(|_| trials.with(Setup::clone(&trials.setup)))
        .collect::<Result<_, _>>()?;
    for (id, mut sighting) in sightings {
        let (scenario, violation) = (sighting.judged.trace.scenario(), &sighting.violation);
        let again =
            fresh.iter().filter(|trials| trials.judge(scenario).showing(violation).is_some());
        if again.take(CONFIRMATIONS.0).count() < CONFIRMATIONS.0 {
            let mut tally = tally.lock();
            tally.doubts.insert(format!(
                "{BY_CHANCE}: once and not again, {} ({})",
                violation.actual, id.0
            ));
            tally.sightings.remove(&id);
            continue;
        }
        while let Some(plainer) = plainer(trials, &sighting) {
            sighting = plainer;
        }
        tally.lock().sightings.insert(id, sighting);
    }
    Ok(())
}

fn plainer(trials: &Trials, sighting: &Sighting) -> Option<Sighting> {
    let scenario = sighting.judged.trace.scenario();
    let changed = |change: &dyn Fn(&mut ControllerScenario)| {
        let mut changed = scenario.clone();
        change(&mut changed);
        changed
    };
    let each = || 0..scenario.disturbances.len();
    let fewer = each().map(|index| changed(&|it| _ = it.disturbances.remove(index)));
    let shorter = each().map(|index| {
        changed(&|it| {
            it.disturbances[index].across = it.disturbances[index].across.saturating_sub(1)
        })
    });
    let steps = (1..=trials.setup.workload.len())
        .rev()
        .map(|step| changed(&|it| _ = it.without.insert(step)));
    fewer.chain(shorter).chain(steps).filter(|candidate| candidate != scenario).find_map(
        |candidate| {
            let (judged, mut plainer) = (trials.judge(&candidate), sighting.clone());
            (plainer.violation, plainer.judged) =
                (judged.showing(&sighting.violation)?.clone(), judged);
            Some(plainer)
        },
    )
}

pub(super) fn report(search: &ControllerSearch, tally: &Tally, took: Duration) -> Report {
    let (name, mut report) = (&search.name, Report::new(Mode::Controller));
    let settings = [("cases", search.cases), ("seed", search.seed)]
        .map(|(name, value)| (name.into(), value.into()));
    let plan = Plan {
        subjects: vec![name.clone()],
        profiles: vec![Profile::Apiserver],
        settings: settings.into(),
    };
    report.plan = tally.is_search.then_some(plan);
    (report.cases, report.effort) = (tally.runs, Some(tally.effort.clone()));
    report.notes.extend(tally.notes.iter().cloned());
    report.inconclusive.extend(tally.doubts.iter().cloned());
    report.findings.extend(tally.sightings.values().map(|sighting| finding(search, sighting)));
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
        evidence: evidence(trace, violation.entry),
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
    evidence.extend(trace.unheard_delete().map(|object| {
        EvidenceLine::remark(format!(
            "Only a relist showed that {object} was deleted, for which kube's `Controller` starts no reconcile (its bug 11)."
        ))
    }));
    evidence
}
