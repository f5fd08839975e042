//! The test as its author meets it: saved scenarios, snapshots, reports and mistakes.

use std::fs;
use std::panic::{AssertUnwindSafe, catch_unwind};

use serde_json::{Value, json};
use watchcheck::{
    Actor, ControllerScenario, ControllerTest, Propagation, Report, ScenarioFile, Verdict,
};

use crate::kit::*;

async fn keep_settings(thing: Value, cx: Cx) -> Done {
    if !is_terminating(&thing) {
        cx.apply(&settings(&thing)).await?;
    }
    if cx.is_fixed { again_in(300) } else { idle() }
}

fn small(is_fixed: bool) -> ControllerTest {
    bare(Wiring { retries: is_fixed, ..SOUND }, is_fixed, keep_settings)
        .apply(thing("one", 1))
        .cases(0)
}

fn panic_of<T>(act: impl FnOnce() -> T) -> String {
    *catch_unwind(AssertUnwindSafe(act)).err().expect("it passes").downcast::<String>().unwrap()
}

#[test]
fn a_finding_is_shrunk_saved_and_replayed_first() {
    let folder = tempfile::tempdir().unwrap();
    let first = panic_of(|| small(false).saved_in(folder.path()).check());
    assert!(
        first.contains("error[same-end-state]: missing-ConfigMap") && first.contains("tried: all"),
        "{first}"
    );
    let saved = fs::read_dir(folder.path()).unwrap().next().unwrap().unwrap().path();
    insta::assert_snapshot!(fs::read_to_string(&saved).unwrap());

    let second = panic_of(|| small(false).saved_in(folder.path()).check());
    assert!(
        second.contains("this is the saved scenario") && second.contains("fail: 1 case"),
        "{second}"
    );
    small(true).saved_in(folder.path()).check();
}

#[test]
fn a_scenario_gives_the_same_trace_each_time() {
    let scenario: ControllerScenario = r#"disturbances = [
        { do = "crash", step = 1, call = "apply ConfigMap default/settings" },
        { do = "lag", watch = "Thing", step = 1, across = 1 },
    ]"#
    .parse()
    .unwrap();
    assert_eq!(scenario.to_string().parse(), Ok(scenario.clone()));
    insta::assert_snapshot!(
        small(true).lag(std::time::Duration::from_millis(600)).run(&scenario).to_string()
    );
}

#[test]
fn a_child_that_a_new_owner_adopts_may_keep_a_rivals_marks() {
    for act in ["label", "finalizer"] {
        let scenario = format!(
            r#"disturbances = [
                {{ do = "late-collector", step = 1, across = 2 }},
                {{ do = "rival", act = "{act}", object = "ConfigMap default/settings", step = 1 }},
            ]"#
        );
        let trace = small(true).run(&scenario.parse().unwrap()).to_string();
        assert!(trace.contains("changes metadata.ownerReferences.uid"), "{trace}");
    }
}

#[test]
fn a_scenario_whose_moment_never_comes_does_not_pass() {
    let scenario = r#"disturbances = [{ do = "refuse", step = 1, call = "create Job default/x" }]"#
        .parse()
        .unwrap();
    assert!(panic_of(|| small(true).run(&scenario)).contains("the moment never came"));
}

#[test]
fn a_bad_scenario_is_refused_with_its_line() {
    for (entry, problem) in [
        (r#"do = "lag", step = 1"#, "needs `watch`"),
        (r#"do = "refuse", step = 1"#, "needs `call`"),
        (r#"do = "crash", step = 1, watch = "Pod""#, "`watch` means nothing"),
        (r#"do = "lose", step = 1, call = "x", across = 1"#, "`across` means nothing"),
        (r#"do = "crash", step = 1, call = "x", nth = 0"#, "counts from 1"),
        (r#"do = "rewind", step = 1, to = 2"#, "cannot be after"),
        (r#"do = "crash", step = 1, across = 101"#, "limit"),
        (r#"do = "crush", step = 1"#, "crash"),
    ] {
        let error = format!("disturbances = [\n{{ {entry} }}]")
            .parse::<ControllerScenario>()
            .unwrap_err()
            .to_string();
        assert!(error.starts_with("the scenario:2") && error.contains(problem), "{error}");
    }
}

#[test]
fn a_scenario_is_not_taken_for_a_watchers() {
    let error = ScenarioFile::parse("saved", &ControllerScenario::default().to_string());
    assert!(error.unwrap_err().to_string().contains("it is a controller's scenario"));
}

#[test]
fn a_mistake_in_the_test_is_named() {
    let mut elsewhere = thing("one", 1);
    elsewhere["metadata"]["namespace"] = "prod".into();
    for (test, problem) in [
        (
            small(true)
                .apply(json!({"apiVersion": "a.b/v1", "kind": "App", "metadata": {"name": "x"}})),
            "give it that kind's definition",
        ),
        (small(true).apply(elsewhere), "namespaces \"prod\" not found"),
        (small(true).given(json!({"kind": "Secret"})), "needs an `apiVersion`"),
        (small(true).mask("Thnig.status"), "\"Thing.status.note\""),
        (
            small(true).environment(|cluster| _ = cluster.state().all::<Value>("Thnig")),
            "no kind \"Thnig\"",
        ),
    ] {
        let message = panic_of(|| test.report());
        assert!(message.contains(problem), "{message}");
    }
    assert!(panic_of(|| small(true).skip("same-state")).contains("did you mean `same-end-state`"));
}

#[test]
fn a_report_counts_its_effort_and_survives_its_files() {
    let (mut report, folder) = (small(false).report(), tempfile::tempdir().unwrap());
    let effort = report.effort.clone().unwrap();
    assert!(
        effort.has_all_singles
            && effort.writes > effort.singles
            && effort.disturbances["crash"] > 0
    );
    assert_eq!(report.unexercised["bare"], ["deletion-finishes", "reaches-goal", "own-invariants"]);
    report.save(folder.path(), |_| "cargo test".into()).unwrap();
    assert_eq!(Report::load(&folder.path().join("report.json")).unwrap(), report);
    let html = fs::read_to_string(folder.path().join("report.html")).unwrap();
    for part in [
        "`apply ConfigMap default/settings` fails",
        "1 of ConfigMap default/settings, as when undisturbed",
        "single disturbances",
        "repairs-drift",
    ] {
        assert!(html.contains(part), "{part}");
    }
}

#[test]
fn shoulds_fail_only_a_strict_test_and_findings_can_be_accepted() {
    assert_eq!(small(true).strict().report().verdict(), Verdict::Fail);
    assert_passes(&small(true).strict().skip("same-lifecycle").report());
    let known = tempfile::NamedTempFile::new().unwrap();
    let entry = "subject = 'bare'\nrule = 'same-lifecycle'\ncause = 'futile-create-ConfigMap'\nreason = 'Harmless.'";
    fs::write(&known, format!("[[finding]]\n{entry}\n")).unwrap();
    assert_passes(&small(true).strict().known(known.path()).report());
}

#[test]
fn actors_and_propagation_are_the_tests_to_choose() {
    let trace = |test: ControllerTest| test.run(&ControllerScenario::default()).to_string();
    assert!(trace(small(true)).contains("collector     removes ConfigMap"));
    assert!(!trace(small(true).without(Actor::GarbageCollector)).contains("collector"));
    assert!(
        trace(small(true).propagation(Propagation::Foreground))
            .contains("collector     removes Thing")
    );
    assert!(
        trace(small(true).propagation(Propagation::Orphan))
            .contains("changes metadata.ownerReferences in ConfigMap")
    );
}

#[test]
fn an_empty_scenario_file_is_refused() {
    let file = tempfile::NamedTempFile::new().unwrap();
    let error = watchcheck::ControllerScenario::load(file.path()).unwrap_err();
    assert!(error.to_string().contains("it is empty"), "{error}");
}
