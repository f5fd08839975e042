//! `kube_suite!`, as a test in kube's workspace calls it. `cargo xtask outside` does so on a checkout that
//! is really fixed, half fixed and broken.

use std::fs;

use watchcheck::{Bounds, KubeSuite, Report, Verdict, core_subjects, derived_subjects, kube_suite};

use crate::panic_of;

/// A package with a `known.toml`, for a suite that may save scenarios.
fn package(known: &str) -> (tempfile::TempDir, impl Fn() -> KubeSuite) {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("known.toml"), known).unwrap();
    let path = folder.path().to_str().unwrap().to_owned();
    (folder, move || KubeSuite::new(&path, core_subjects(), derived_subjects()).known("known.toml"))
}

fn suite() -> KubeSuite {
    kube_suite!()
}

#[test]
fn stock_kube_passes_with_nothing_inherited_and_what_is_left_out_is_listed() {
    let report = suite().report();
    assert_eq!(report.verdict(), Verdict::Pass, "{report}");
    assert!(
        report.findings.iter().all(|found| found.inherited.is_none() && found.reason.is_some())
    );
    assert_eq!(report.checked.len(), core_subjects().len() + derived_subjects().len() - 1);
    let text = report.to_string();
    assert!(text.contains("default-client is left out") && text.ends_with("15 known\n"));
    assert!(panic_of(|| drop(suite().subject("default-client"))).contains("needs tower"));
    assert!(panic_of(|| drop(suite().subject("controler"))).contains("mean \"controller\""));
    suite().explore(Bounds::new(1, 1, 0));
}

#[test]
#[ignore = "takes a minute"]
fn stock_code_passes_a_long_search_with_nothing_inherited() {
    let report = suite().cases(300_000).seed(2).report();
    assert_eq!(report.verdict(), Verdict::Pass, "{report}");
}

#[test]
fn a_bug_of_the_watcher_fails_the_subjects_on_top_of_it() {
    let (_package, suite) = package("format = 2\nbuilt-in = true\nfixed = [5]");
    let report = suite().subject("controller-owns").cases(3000).report();
    let failures: Vec<_> = report.findings.iter().filter(|found| found.is_failure()).collect();
    assert!(!failures.is_empty(), "{report}");
    assert!(
        failures.iter().all(|it| it.scenario_text.as_ref().unwrap().contains("gone-as-status"))
    );
}

#[test]
#[ignore = "too slow for every run; .ci/run runs it"]
fn a_returned_bug_is_one_finding_and_its_scenario_is_replayed_first_from_then_on() {
    let (package, suite) = package("format = 2\nbuilt-in = true\nfixed = [5]");
    let check = || panic_of(|| suite().cases(4000).out("out").check());
    let first = check();
    assert_eq!(first.matches("\nerror[").count(), 1, "{first}");
    assert!(first.contains("listed as fixed, bug 5") && first.contains("1 new finding, 15 known"));
    assert!(first.contains("also: error[consumers-learn]: change-never-received ("), "{first}");
    let saved = package.path().join("watchcheck-regressions/kube-suite");
    assert_eq!(fs::read_dir(saved).unwrap().count(), 1);
    assert!(check().contains("this is the saved scenario"));
    assert_eq!(Report::load(&package.path().join("out/report.json")).unwrap().cases, 4000);
}

#[test]
fn a_regression_test_fails_on_a_bug_that_is_on_the_built_in_list() {
    assert!(panic_of(|| suite().replay("known/http-410.toml")).contains("bug: 5. HTTP 410"));
    assert!(panic_of(|| suite().replay("known/stale-reconcile.toml")).contains("bug: 10. "));
    assert!(
        panic_of(|| suite().subject("controller-owns").replay("known/http-410.toml"))
            .contains("error[")
    );
    suite().replay("scenarios/three_pages.toml");

    let scenario = fs::canonicalize("known/stale-reconcile.toml").unwrap();
    let (_package, suite) = package("built-in = true");
    assert!(panic_of(|| suite().replay(&scenario)).contains("1 new finding"));
    let (_package, suite) = package(
        "[[finding]]\nsubject = 'controller'\nrule = 'consumers-learn'\n\
         cause = 'change-found-by-resync-missed'\nreason = 'later'",
    );
    suite().replay(&scenario);
}

#[test]
fn every_snapshot_is_compared_even_after_one_has_differed() {
    let mut names = Vec::new();
    let failure = panic_of(|| {
        suite().snapshots(|name, _| {
            names.push(name.to_owned());
            assert!(!name.contains("_page"));
        })
    });
    assert!(failure.contains("one_page, ") && failure.contains("three_pages"), "{failure}");
    let none = || suite().subject("cluster-scoped").snapshots(|_, _| {});
    assert!(panic_of(none).contains("no bundled scenario"));
    assert!(names.len() > 60 && !names.contains(&"retry_layer".into()));
}

#[test]
fn accepting_a_snapshot_cannot_approve_a_bug_that_has_returned() {
    let (_package, suite) = package("format = 2\nbuilt-in = true\nfixed = [13]");
    assert!(panic_of(|| suite().snapshots(|_, _| {})).contains("has a new finding"));
}
