//! From the recordings of the cases to findings. A new one counts only if a rerun shows it too.

use std::collections::BTreeMap;
use std::thread;
use std::time::{Duration, Instant};

use watchcheck_harness::foreign::Recording;
use watchcheck_model::{Scenario, Violation, judge};

use super::ClientCheck;
use super::player::{Played, Player};
use crate::at_once::map_at_once;
use crate::report::counted;
use crate::{EvidenceLine, Finding, KnownFinding, Report};

/// How often a finding is looked for again before it counts as not reproduced.
const RERUNS: usize = 2;
/// How much of the client's stderr goes with a crash.
const STDERR_LINES: usize = 8;

/// One rule and cause, with the cases that showed it, mildest and smallest first.
struct Suspicion<'a> {
    violation: Violation,
    witnesses: Vec<&'a Played>,
}

enum Rerun {
    Confirmed,
    /// The client was only slow.
    Cleared,
    NotReproduced,
}

impl ClientCheck<'_> {
    /// Plays a case again, alone, if the machine may have hidden a busy loop in it that no case shows.
    pub(super) fn uncover_busy_loops(
        &self,
        report: &mut Report,
        player: &Player,
        played: &mut Vec<Played>,
    ) {
        let mut shown: Vec<_> = played.iter().flat_map(|played| played.found.clone()).collect();
        let mut reruns = Vec::new();
        for Played { case, recording, .. } in played.iter() {
            let mut is_in_doubt = may_hide_more(recording, &shown);
            for _ in 0..RERUNS {
                if is_in_doubt && let Some(rerun) = player.play_again(case, self.patience()) {
                    shown.extend_from_slice(&rerun.found);
                    is_in_doubt = may_hide_more(&rerun.recording, &shown);
                    reruns.push(rerun);
                }
            }
            if is_in_doubt {
                report.inconclusive.push(format!(
                    "the machine is too slow or too busy to tell whether the command waits between \
                     its retries in {}",
                    case.name
                ));
            }
        }
        played.append(&mut reruns);
    }

    pub(super) fn add_findings(
        &self,
        report: &mut Report,
        player: &Player,
        played: &[Played],
        shrink_time: Duration,
    ) {
        let (known, new): (Vec<_>, Vec<_>) = suspicions(played)
            .into_iter()
            .partition(|suspicion| self.own_known().any(|k| k.is_about(&suspicion.violation)));
        report.findings.extend(known.iter().filter_map(|known| known.finding(None)));
        if !new.is_empty() {
            let findings = counted(new.len() as u64, "finding");
            (self.progress)(&format!("confirming and shrinking {findings}"));
        }
        let deadline = Instant::now().checked_add(shrink_time);
        let outcomes = thread::scope(|scope| {
            let reruns =
                scope.spawn(|| map_at_once(&new, self.jobs, |new| self.rerun(player, new)));
            let shrunk = map_at_once(&new, self.jobs, |new| {
                self.shrink(player, &new.witnesses[0].case.scenario, &new.violation, deadline)
            });
            reruns.join().expect("a rerun does not panic").into_iter().zip(shrunk)
        });

        for (new, (rerun, shrunk)) in new.iter().zip(outcomes) {
            let Violation { rule, cause, level, .. } = &new.violation;
            let (name, case) = (format!("{}: {cause}", rule.name), &new.witnesses[0].case.name);
            match rerun {
                Rerun::Confirmed => {
                    report.findings.extend(new.finding(shrunk.smallest.as_ref()));
                    if !shrunk.minimal && !shrink_time.is_zero() {
                        report.notes.push(format!("{name} may shrink with more --shrink-time"));
                    }
                }
                Rerun::Cleared => {
                    report.notes.push(format!("{case} passed with twice the patience"))
                }
                Rerun::NotReproduced => {
                    let remark = format!("{case} showed {name}, but no rerun confirmed it");
                    match self.policy().only_warns(self.client.name(), *level) {
                        true => report.notes.push(remark),
                        false => report.inconclusive.push(remark),
                    }
                }
            }
        }
    }

    /// Runs the scenario of each known finding that the cases did not show.
    pub(super) fn replay_known(&self, report: &mut Report, player: &Player) {
        let unseen: Vec<_> = (self.own_known())
            .filter(|known| report.findings.iter().all(|f| f.identity() != known.identity()))
            .filter_map(|known| Some((known, known.scenario.as_ref()?)))
            .collect();
        let outcomes = map_at_once(&unseen, self.jobs, |(known, scenario)| {
            let name = format!("the scenario of the known {}: {}", known.rule, known.cause);
            let mut is_gone = false;
            for _ in 0..RERUNS {
                let recording = player.play(&name, scenario, self.patience(), &|| false)?;
                let trace = &recording.trace;
                if let Some(found) = judge(trace).iter().find(|found| known.is_about(found)) {
                    return Some(Some(Finding::of(scenario, trace, found)));
                }
                is_gone |= !recording.possible_busy_loops().iter().any(|it| known.is_about(it));
            }
            is_gone.then_some(None)
        });
        for ((known, _), outcome) in unseen.iter().zip(outcomes) {
            let entry = known.id();
            match outcome {
                Some(Some(finding)) => report.findings.push(finding),
                Some(None) => report.add_stale(entry),
                None => report.inconclusive.push(format!("{entry} could not be replayed")),
            }
        }
    }

    fn rerun(&self, player: &Player, suspicion: &Suspicion) -> Rerun {
        let mut only_slow = true;
        for witness in suspicion.witnesses.iter().cycle().take(RERUNS) {
            let patience = self.patience().doubled();
            let Some(Played { found, .. }) = player.play_again(&witness.case, patience) else {
                return Rerun::NotReproduced;
            };
            if found.iter().any(|found| found.is_like(&suspicion.violation)) {
                return Rerun::Confirmed;
            }
            only_slow &= witness.recording.timed_out && suspicion.violation.needs_patience();
            only_slow &= !found.iter().any(Violation::needs_patience);
            if only_slow && suspicion.witnesses.len() == 1 {
                break;
            }
        }
        if only_slow { Rerun::Cleared } else { Rerun::NotReproduced }
    }

    fn own_known(&self) -> impl Iterator<Item = &KnownFinding> {
        self.known.iter().filter(|known| known.subject == self.client.name())
    }
}

fn may_hide_more(recording: &Recording, shown: &[Violation]) -> bool {
    let is_shown = |possible: &Violation| shown.iter().any(|found| found.is_like(possible));
    !recording.possible_busy_loops().iter().all(is_shown)
}

fn suspicions(played: &[Played]) -> Vec<Suspicion<'_>> {
    let mut played: Vec<_> = played.iter().collect();
    played.sort_by_key(|Played { case, .. }| {
        let scenario = &case.scenario;
        (scenario.profile(), scenario.steps.len() + scenario.object_count())
    });
    let mut all = BTreeMap::new();
    for played in played {
        for violation in played.found.iter().cloned() {
            // Those that matter most get their turn to shrink first.
            let key = (violation.level, violation.rule.name, violation.cause.clone());
            let suspicion = Suspicion { violation, witnesses: Vec::new() };
            all.entry(key).or_insert(suspicion).witnesses.push(played);
        }
    }
    all.into_values().collect()
}

impl Suspicion<'_> {
    fn finding(&self, shrunk: Option<&(Scenario, Recording)>) -> Option<Finding> {
        let Played { case, recording, .. } = self.witnesses[0];
        let (scenario, recording) = shrunk.map_or((&case.scenario, recording), |(s, r)| (s, r));
        let found = judge(&recording.trace).into_iter().find(|v| v.is_like(&self.violation))?;
        let mut finding = Finding::of(scenario, &recording.trace, &found);
        finding.hits = self.witnesses.len() as u64;

        let remark = EvidenceLine::remark;
        let origin = if shrunk.is_some() { "shrunk from" } else { "in" };
        finding.evidence.insert(0, remark(format!("{origin} the case {}", case.name)));
        if found.is_about_stopping() {
            let lines: Vec<_> = recording.stderr.lines().collect();
            let last = &lines[lines.len().saturating_sub(STDERR_LINES)..];
            finding.evidence.extend(last.iter().map(|line| remark(format!("stderr: {line:.200}"))));
        }
        Some(finding)
    }
}
