//! The bundled scenarios' traces on the caller's kube, for snapshot review.

use std::panic::{AssertUnwindSafe, catch_unwind};

use include_dir::{Dir, include_dir};
use watchcheck_model::{Scenario, Trace};

use super::{KubeSuite, judged};
use crate::known::Bug;
use crate::test_case::or_panic;
use crate::{Report, ScenarioFile};

static SCENARIOS: Dir<'_> = include_dir!("$CARGO_MANIFEST_DIR/scenarios");

/// What one snapshot shows.
struct Shot {
    name: String,
    about: String,
    subject: String,
    scenario: Scenario,
}

impl KubeSuite {
    /// Plays the bundled scenarios, those of the known findings too, and hands each name and
    /// [behaviour](Trace::behaviour) to `compare`:
    ///
    /// ```ignore
    /// watchcheck::kube_suite!().snapshots(|name, text| insta::assert_snapshot!(name, text));
    /// ```
    ///
    /// # Panics
    /// If `compare` did, but only once all have been compared, so that one run leaves every change
    /// for `cargo insta review`. Also on a new finding, so that accepting a snapshot cannot approve one.
    #[track_caller]
    pub fn snapshots(self, mut compare: impl FnMut(&str, &str)) {
        let known = or_panic(self.known_findings());
        let (mut changed, mut failures) = (Vec::new(), String::new());
        let mut shots = shots();
        if !self.chosen.is_empty() {
            shots.retain(|shot| self.chosen.iter().any(|chosen| chosen.name() == shot.subject));
            assert!(!shots.is_empty(), "no bundled scenario is for {:?}", self.chosen);
        }
        for shot in shots {
            let subject = match self.named(&shot.subject) {
                Ok(subject) => subject.clone(),
                Err(why) => {
                    self.test().tell(&format!("no snapshot of {}: {why}", shot.name));
                    continue;
                }
            };
            let (report, traces) = judged(vec![subject], &shot.scenario, &known);
            let text = shot.text(&report, &traces[0]);
            if catch_unwind(AssertUnwindSafe(|| compare(&shot.name, &text))).is_err() {
                changed.push(shot.name.clone());
            }
            if report.has_failures() {
                failures += &format!("\n{} has a new finding:\n\n{report}", shot.name);
            }
        }
        assert!(failures.is_empty(), "{failures}");
        assert!(changed.is_empty(), "these snapshots are new or differ: {}", changed.join(", "));
    }
}

impl Shot {
    fn text(&self, report: &Report, trace: &Trace) -> String {
        let mut broken: Vec<_> =
            report.findings.iter().map(|it| format!("breaks {}: {}", it.rule, it.cause)).collect();
        broken.sort();
        let verdict = if broken.is_empty() { "keeps every rule".into() } else { broken.join("\n") };
        format!("{}: {}\n\n{}\n{verdict}\n", self.subject, self.about, trace.behaviour())
    }
}

fn shots() -> Vec<Shot> {
    let plain = SCENARIOS.files().map(|file| {
        let name = file.path().file_stem().unwrap_or_default().to_string_lossy().into_owned();
        let text = file.contents_utf8().unwrap_or_default();
        let parsed = ScenarioFile::parse(&name, text);
        let ScenarioFile { subject, scenario } =
            parsed.expect("the bundled files are checked by this crate's tests");
        let about = text.lines().next().unwrap_or_default().trim_start_matches("# ").into();
        Shot { name, about, subject: subject.unwrap_or_default(), scenario }
    });
    let mut shots: Vec<_> = plain.collect();
    for bug in Bug::all() {
        for entry in bug.entries() {
            let Some(scenario) = entry.scenario.clone() else { continue };
            // Two rules that one run breaks share its snapshot.
            if shots.iter().all(|it| it.subject != entry.subject || it.scenario != scenario) {
                let (subject, rule, cause) = entry.identity();
                let name = format!("bug-{:02}-{subject}-{rule}-{cause}", bug.number);
                let about = format!("The scenario of bug {}. {}.", bug.number, bug.title);
                shots.push(Shot { name, about, subject: subject.into(), scenario });
            }
        }
    }
    shots
}

#[cfg(all(test, feature = "kube"))]
mod tests {
    use super::*;
    use crate::{core_subjects, derived_subjects, trace};

    #[test]
    fn every_step_applies_and_jitter_changes_no_snapshot() {
        let subjects = [core_subjects(), derived_subjects()].concat();
        let mut timings_differ = 0;
        for Shot { name, subject, mut scenario, .. } in shots() {
            let subject = subjects.iter().find(|other| other.name() == subject).unwrap();
            let first = trace(subject, &scenario);
            assert_eq!(
                first.skipped_steps().next(),
                None,
                "a step of {name} did nothing:\n{first}"
            );
            for seed in 1..100 {
                scenario.client.jitter_seed = seed;
                let other = trace(subject, &scenario);
                assert_eq!(first.behaviour(), other.behaviour(), "{name}, jitter {seed}");
                timings_differ += usize::from(first.to_string() != other.to_string());
            }
        }
        assert!(timings_differ > 1000, "{timings_differ}");
    }
}
