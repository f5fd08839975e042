//! The main job: the real watcher under both searches.

use std::collections::BTreeSet;

use proptest::prelude::*;
use proptest::test_runner::Config;
use watchcheck::{Bounds, KnownFindings, ScenarioFile, Verdict, core_subjects, scenarios, trace};
use watchcheck_model::{Profile, judge};

use crate::kube_search;

#[test]
fn the_search_finds_just_the_known_findings_at_their_recorded_profiles() {
    let report = kube_search().check(30_000, 1);
    assert_eq!(report.verdict(), Verdict::Pass, "{report}");
    let known = KnownFindings::bundled();
    let core = known.iter().filter(|known| report.situations.contains_key(&known.subject));
    let recorded: BTreeSet<_> = core.map(|k| (k.identity(), k.profile)).collect();
    let found: BTreeSet<_> =
        report.findings.iter().map(|f| (f.identity(), Some(f.profile))).collect();
    assert_eq!(found, recorded);
    assert!(report.findings.iter().all(|finding| finding.hits > 0), "one was only replayed");
    for known in known.iter() {
        assert_eq!(known.profile, known.scenario.as_ref().map(|scenario| scenario.profile()));
    }

    for finding in &report.findings {
        let file = ScenarioFile::parse("saved", finding.scenario_text.as_ref().unwrap()).unwrap();
        let subject = core_subjects().into_iter().find(|s| s.name() == finding.subject).unwrap();
        let shows = |scenario: &_| {
            let found = judge(&trace(&subject, scenario));
            found
                .iter()
                .any(|found| found.rule.name == finding.rule && found.cause == finding.cause)
        };
        assert!(shows(&file.scenario), "does not replay:\n{file}");
        for index in 0..file.scenario.steps.len() {
            let mut shorter = file.scenario.clone();
            shorter.steps.remove(index);
            assert!(!shows(&shorter), "step {index} is needless:\n{file}");
        }
    }
}

#[test]
fn a_situation_that_only_another_subject_met_is_a_note() {
    let mut report = kube_search().check(4000, 1);
    report.situations.get_mut("list-watch").unwrap().insert("resync".into(), 0);
    assert_eq!(report.verdict(), Verdict::Pass, "{report}");
    assert!(report.to_string().contains("note: list-watch never met: resync"), "{report}");
    report.situations.get_mut("streaming-list").unwrap().insert("resync".into(), 0);
    assert_eq!(report.verdict(), Verdict::Inconclusive);
}

#[test]
fn a_search_that_misses_a_situation_is_not_a_pass() {
    let report = kube_search().check(6, 1);
    assert_eq!(report.verdict(), Verdict::Inconclusive);
    assert!(report.to_string().contains("list-watch never met: "), "{report}");
    assert_eq!(kube_search().check(0, 1).verdict(), Verdict::Inconclusive);
}

/// The count changes when the steps, the merging or kube's behaviour do. Find out which.
#[test]
fn a_small_exploration_is_complete() {
    let report = kube_search().explore(Bounds::new(1, 1, 1));
    assert_eq!(report.verdict(), Verdict::Pass, "{report}");
    let explored = report.exploration.unwrap();
    assert_eq!((explored.complete, explored.states, explored.depth), (true, 4282, 11));
    assert!(
        report.to_string().lines().last().unwrap().contains("; rests on merging ("),
        "{report}"
    );
}

#[test]
fn a_cut_off_exploration_is_not_a_pass() {
    let mut bounds = Bounds::default();
    bounds.max_states = Some(50);
    let report = kube_search().explore(bounds);
    assert_eq!(report.verdict(), Verdict::Inconclusive);
    assert!(!report.exploration.unwrap().complete);
    assert!(report.to_string().contains("cut off: the limit on states was reached"), "{report}");
}

proptest! {
    #![proptest_config(Config { failure_persistence: None, ..Config::with_cases(500) })]

    #[test]
    fn a_scenario_always_gives_the_same_trace(scenario in scenarios(Profile::Broken)) {
        for subject in core_subjects() {
            prop_assert_eq!(trace(&subject, &scenario), trace(&subject, &scenario));
        }
    }

    #[test]
    fn a_saved_trace_is_judged_as_the_live_one(scenario in scenarios(Profile::Broken)) {
        let live = trace(&core_subjects()[1], &scenario);
        let saved = serde_json::from_str(&serde_json::to_string(&live).unwrap()).unwrap();
        prop_assert_eq!(judge(&saved), judge(&live));
        prop_assert_eq!(saved, live);
    }

    #[test]
    fn scenarios_stay_within_their_profile(
        mild in scenarios(Profile::Apiserver),
        middle in scenarios(Profile::Contract),
    ) {
        prop_assert_eq!(mild.profile(), Profile::Apiserver);
        prop_assert!(middle.profile() <= Profile::Contract);
    }
}
