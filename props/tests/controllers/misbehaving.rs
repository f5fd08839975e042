//! Controllers that crash, spin, flood or cannot be judged. None may pass, and none may take us along.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Duration;

use k8s_openapi::api::core::v1::{ConfigMap, Pod};
use kube::{Api, Client};
use serde_json::{Value, json};
use watchcheck::Level::{Must, Should};
use watchcheck::{Report, Verdict, controller};
use watchcheck_model::controller::{CONTROLLER_RULES, ControllerRule};

use crate::kit::*;

fn report_of<F: Future<Output = Done> + Send + 'static>(reconcile: fn(Value, Cx) -> F) -> Report {
    bare(SOUND, false, reconcile).apply(thing("one", 1)).cases(0).report()
}

#[track_caller]
fn assert_inconclusive(report: &Report, reason: &str) {
    assert_eq!(report.verdict(), Verdict::Inconclusive, "{report}");
    assert!(report.inconclusive.iter().any(|doubt| doubt.contains(reason)), "{report}");
}

#[test]
fn one_that_never_writes_is_inconclusive() {
    assert_inconclusive(&report_of(|_, _| async { idle() }), "never wrote");
}

#[test]
fn one_that_gets_no_further_than_its_finalizer_is_told() {
    let is_told = |report: Report| report.notes.iter().any(|it| it.contains("but finalizers"));
    assert!(is_told(report_of(|thing, cx| async move {
        cx.settle_finalizer(&thing).await.and(idle())
    })));
    assert!(!is_told(report_of(|thing, cx| async move {
        cx.settle_finalizer(&thing).await?;
        cx.set_status(&thing, json!({"ready": true})).await.and(idle())
    })));
}

#[test]
fn one_whose_writes_all_fail_is_told_why() {
    let report = report_of(|_, cx| async move {
        cx.create(&object("ConfigMap", "Bad", json!({}))).await.and(idle())
    });
    assert_inconclusive(&report, "never wrote");
    assert!(report.notes.iter().any(|note| note.contains("gets 422")), "{report}");
}

#[test]
fn one_that_sends_a_number_as_a_string_is_told_although_its_other_writes_work() {
    let report = report_of(|thing, cx| async move {
        cx.apply(&settings(&thing)).await?;
        let ports = json!({"spec": {"ports": [{"port": 80, "targetPort": "80"}]}});
        cx.apply(&object("Service", "x", ports)).await.and(idle())
    });
    let is_told = |note: &String| note.contains("something invalid") && note.contains("targetPort");
    assert!(report.notes.iter().any(is_told), "{report}");
}

#[test]
fn a_call_that_the_model_cannot_answer_is_named() {
    let report = report_of(|thing, cx| async move {
        cx.apply(&settings(&thing)).await?;
        _ = Api::<Pod>::default_namespaced(cx.client.clone()).logs("x", &Default::default()).await;
        idle()
    });
    assert_inconclusive(&report, "does not model pods/log");
}

#[test]
fn a_watch_of_a_kind_that_was_not_given_is_named() {
    async fn reconcile(_: Value, _: Cx) -> Done {
        idle()
    }
    let test = controller!(|client| operate(client, SOUND, false, reconcile));
    assert_inconclusive(
        &test.apply(object("Secret", "x", json!({}))).report(),
        "/apis/example.com/v1/things",
    );
}

#[test]
fn a_panic_is_a_finding_in_any_task() {
    let report = report_of(|thing, cx| async move {
        tokio::spawn(async move { cx.apply(&settings(&thing)).await.unwrap() });
        again_in(300)
    });
    assert!(
        report.findings.iter().any(|it| it.cause.starts_with("panic-at-misbehaving.rs:")),
        "{report}"
    );
}

#[test]
fn an_end_is_a_finding_unless_tasks_go_on() {
    async fn reconcile(thing: Value, cx: Cx) -> Done {
        cx.apply(&settings(&thing)).await.and(again_in(300))
    }
    assert_shows(&controller!(|_| async {}).report(), "no-panic", "ends", Must);
    let spawns =
        controller!(|client| async { _ = tokio::spawn(operate(client, SOUND, true, reconcile)) });
    assert_passes(&spawns.given(definition()).apply(thing("one", 1)).cases(0).report());
}

#[test]
fn ending_at_each_start_is_a_finding() {
    let test = controller!(|client| async {
        Api::<ConfigMap>::default_namespaced(client).get("none").await.unwrap()
    });
    assert_shows(&test.report(), "comes-to-rest", "crash-loop", Must);
}

#[test]
fn spinning_and_flooding_are_findings() {
    assert_shows(&report_of(|_, _| async { again_in(0) }), "no-panic", "never-waits", Must);
    let polls =
        report_of(|_, cx| async move { cx.get("ConfigMap", "none").await.and(again_in(0)) });
    assert_shows(&polls, "comes-to-rest", "floods", Must);
    let never_awaits = controller!(|client: Client| async move {
        loop {
            let api = Api::<ConfigMap>::default_namespaced(client.clone());
            tokio::spawn(async move { api.get("none").await });
            tokio::task::yield_now().await;
        }
    });
    assert_shows(&never_awaits.report(), "comes-to-rest", "floods", Must);
}

#[test]
fn a_change_at_every_requeue_never_rests_unless_it_is_masked() {
    async fn reconcile(thing: Value, cx: Cx) -> Done {
        let runs =
            cx.get("Thing", "x").await?.and_then(|it| it["status"]["runs"].as_u64()).unwrap_or(0);
        cx.set_status(&thing, json!({"runs": runs + 1, "ready": true})).await.and(again_in(300))
    }
    let test = || {
        bare(Wiring { only_new_generations: true, ..SOUND }, false, reconcile)
            .apply(thing("one", 1))
            .cases(0)
    };
    assert_shows(&test().report(), "comes-to-rest", "keeps-changing-Thing", Must);
    assert_passes(&test().mask("Thing.status.runs").report());
}

#[test]
#[ignore = "waits for the watchdog: run by .ci/run"]
fn a_blocked_thread_is_a_finding() {
    let report = report_of(|_, _| async {
        std::thread::sleep(Duration::from_secs(3600));
        idle()
    });
    assert_shows(&report, "no-panic", "never-waits", Must);
}

#[test]
fn what_it_draws_by_chance_is_masked_and_told() {
    static DRAWN: AtomicU64 = AtomicU64::new(100_000);
    let report = report_of(|thing, cx| async move {
        if !cx.list("Secret", "").await?.iter().any(|it| owns(&thing, it)) {
            let drawn = DRAWN.fetch_add(1, Relaxed).to_string();
            cx.create(&child(
                &thing,
                "Secret",
                &format!("key-{drawn}"),
                json!({"stringData": {"key": drawn}}),
            ))
            .await?;
        }
        again_in(300)
    });
    assert_passes(&report);
    assert_eq!(
        report.effort.as_ref().unwrap().masks,
        ["Secret.data.key (it varies)", "Secret.metadata.name (it varies)"]
    );
    assert!(report.effort.as_ref().unwrap().disturbances["lose"] > 0, "{report}");
    assert!(
        report
            .notes
            .iter()
            .any(|note| note.contains("not deterministic") && note.contains("Secret.")),
        "{report}"
    );
}

#[test]
fn one_that_makes_something_else_each_time_is_inconclusive() {
    static RUNS: AtomicU64 = AtomicU64::new(0);
    let report = report_of(|thing, cx| async move {
        if cx.memory.lock().insert("once".into(), tokio::time::Instant::now()).is_none() {
            for _ in 0..=RUNS.fetch_add(1, Relaxed) % 2 {
                cx.create(&child(&thing, "ConfigMap", "x-", json!({}))).await?;
            }
        }
        idle()
    });
    assert_inconclusive(&report, "not deterministic");
    assert_inconclusive(&report, "of ConfigMap");
}

#[test]
fn each_remaining_cause_has_a_controller_that_shows_it() {
    let replaces_metadata = report_of(|thing, cx| async move {
        let own = json!({"name": "x", "annotations": {"seen": "yes"}, "uid": thing["metadata"]["uid"], "resourceVersion": thing["metadata"]["resourceVersion"]});
        cx.replace(&object("Thing", "x", json!({"metadata": own, "spec": thing["spec"]}))).await?;
        cx.apply(&object("ConfigMap", "unowned", json!({}))).await.and(again_in(300))
    });
    assert_shows(&replaces_metadata, "keeps-others-work", "drops-label-on-Thing", Must);
    assert_shows(&replaces_metadata, "keeps-others-work", "drops-owner-on-Thing", Must);
    assert_shows(&replaces_metadata, "cleans-up", "leaves-ConfigMap", Should);

    let logs_each_life = report_of(|thing, cx| async move {
        let uid = thing["metadata"]["uid"].to_string();
        if cx.memory.lock().insert(uid, tokio::time::Instant::now()).is_none() {
            let data = json!({"data": {"number": cx.cached("ConfigMap").len().to_string()}});
            cx.create(&child(&thing, "ConfigMap", "log-", data)).await?;
        }
        idle()
    });
    assert_shows(&logs_each_life, "same-lifecycle", "extra-create-ConfigMap", Should);

    let careful = usual(Wiring { cached: "Pod", ..SOUND }, true, crate::designs::with_expectations)
        .cases(300)
        .report();
    assert_shows(&careful, "same-lifecycle", "passing-surplus-Pod", Should);
    assert_shows(&careful, "keeps-others-work", "deletes-shared-Pod", Should);
}

#[test]
fn each_cause_is_expected_by_some_test() {
    let tests = [
        include_str!("misbehaving.rs"),
        include_str!("planted.rs"),
        // Only a process can crash.
        include_str!("../../../cli/tests/controller/verdicts.rs"),
        include_str!("field_bugs/crashes.rs"),
        include_str!("field_bugs/lags.rs"),
        include_str!("field_bugs/rivals.rs"),
        include_str!("field_bugs/undisturbed.rs"),
    ];
    let tests: String = tests.concat().split_whitespace().collect();
    for ControllerRule { rule, causes, .. } in CONTROLLER_RULES {
        for cause in causes.iter().map(|cause| cause.trim_end_matches('*')) {
            let expected = format!("\"{}\",\"{cause}", rule.name);
            let by_prefix = format!("starts_with(\"{cause}");
            let is_open = !cause.is_empty() && tests.contains(&by_prefix);
            assert!(tests.contains(&expected) || is_open, "no test shows {expected}");
        }
    }
}
