//! Bugs that a lagging cache or a hidden state sets off.

use std::time::Duration;

use serde_json::{Value, json};
use tokio::time::Instant;
use watchcheck::Level::{Must, Should};

use crate::designs::with_expectations;
use crate::kit::*;

const PODS: Wiring = Wiring { cached: "Pod", ..SOUND };

fn own_pods(thing: &Value, cx: &Context) -> Vec<Value> {
    cx.cached("Pod").into_iter().filter(|pod| owns(thing, pod)).collect()
}

#[test]
#[ignore = "run by .ci/run"]
fn a_passing_state_must_be_seen() {
    async fn reconcile(thing: Value, cx: Cx) -> Done {
        let pods = own_pods(&thing, &cx);
        let has_started = |pod: &Value| {
            pod["status"]["phase"] == "Running"
                || (cx.is_fixed && pod["status"]["phase"] == "Succeeded")
        };
        if pods.is_empty() {
            cx.create(&child(&thing, "Pod", "task", pod("Never"))).await?;
        } else if pods.iter().any(has_started) {
            cx.set_status(&thing, json!({"hasStarted": true})).await?;
        }
        again_in(300)
    }
    assert_told_apart(
        |fixed| usual(PODS, fixed, reconcile),
        0,
        ("same-end-state", "differs-in-Thing.status.hasStarted", Must),
    );
}

#[test]
#[ignore = "run by .ci/run"]
fn a_finalizer_is_appended_twice() {
    async fn reconcile(thing: Value, cx: Cx) -> Done {
        if cx.is_fixed || is_terminating(&thing) || finalizers(&thing).is_empty() {
            cx.settle_finalizer(&thing).await?;
        } else if !finalizers(&thing).contains(&FINALIZER.into()) {
            let append =
                json!([{"op": "add", "path": "/metadata/finalizers/-", "value": FINALIZER}]);
            let patch = kube::api::Patch::<()>::Json(serde_json::from_value(append).unwrap());
            cx.api("Thing").patch("x", &Default::default(), &patch).await?;
        }
        cx.apply(&settings(&thing)).await.and(again_in(300))
    }
    let mut held = thing("one", 1);
    held["metadata"]["finalizers"] = json!(["example.com/other"]);
    let test = |fixed| {
        bare(SOUND, fixed, reconcile).apply(&held).delete(object("Secret", "none", json!({})))
    };
    assert_told_apart(test, 0, ("same-end-state", "differs-in-Thing.metadata.finalizers", Must));
}

#[test]
#[ignore = "run by .ci/run"]
fn children_are_remade_for_an_owner_that_is_only_cached() {
    async fn reconcile(thing: Value, cx: Cx) -> Done {
        if !cx.is_fixed || cx.get("Thing", "x").await?.is_some_and(|it| it == thing) {
            cx.apply(&settings(&thing)).await?;
        }
        again_in(300)
    }
    assert_told_apart(
        |fixed| usual(SOUND, fixed, reconcile),
        0,
        ("same-lifecycle", "futile-create-ConfigMap", Should),
    );
}

#[test]
#[ignore = "run by .ci/run"]
fn a_half_built_store_is_published() {
    async fn run(client: kube::Client, is_fixed: bool) {
        use futures::StreamExt;
        use kube::runtime::WatchStreamExt;
        use kube::runtime::watcher::{Event, watcher};
        let api = |kind| {
            kube::Api::<kube::api::DynamicObject>::default_namespaced_with(
                client.clone(),
                &resource(kind),
            )
        };
        let (mut names, mut is_whole) = (std::collections::BTreeSet::new(), false);
        let mut events = watcher(api("Thing"), Default::default()).default_backoff().boxed();
        while let Some(event) = events.next().await {
            match event {
                Ok(Event::Init) => (names, is_whole) = Default::default(),
                Ok(Event::InitDone) => is_whole = true,
                Ok(Event::Apply(it) | Event::InitApply(it)) => _ = names.insert(it.metadata.name),
                Ok(Event::Delete(it)) => _ = names.remove(&it.metadata.name),
                Err(_) => continue,
            }
            let list = kube::api::Patch::Apply(object(
                "ConfigMap",
                "members",
                json!({"data": {"all": json!(names).to_string()}}),
            ));
            let options = kube::api::PatchParams::apply("kit").force();
            while (is_whole || !is_fixed)
                && api("ConfigMap").patch("members", &options, &list).await.is_err()
            {}
        }
    }
    let test = |fixed| {
        let test = watchcheck::controller!(move |client| run(client, fixed)).given(definition());
        let founder = object("Thing", "founder", json!({}));
        let is_listed = |map: Value| map["data"]["all"].to_string().contains("founder");
        test.given(founder).apply(thing("one", 1)).invariant(
            "the founder stays listed",
            move |cluster| {
                cluster.all::<Value>("Thing").len() < 2
                    || cluster.get("ConfigMap", "default/members").is_none_or(is_listed)
            },
        )
    };
    assert_shows(
        &test(false).cases(0).report(),
        "own-invariants",
        "the founder stays listed",
        Must,
    );
    assert!(test(true).cases(0).report().findings.iter().all(|it| it.rule != "own-invariants"));
}

#[test]
#[ignore = "run by .ci/run"]
fn a_handler_runs_again_for_a_state_from_before_its_own_patch() {
    async fn reconcile(thing: Value, cx: Cx) -> Done {
        let thing = if cx.is_fixed { cx.get("Thing", "x").await?.unwrap_or(thing) } else { thing };
        if thing["status"]["handled"] != true {
            cx.create(&child(&thing, "ConfigMap", "effect-", json!({}))).await?;
            cx.set_status(&thing, json!({"handled": true})).await?;
        }
        idle()
    }
    // The fix, like kopf's, leaves a handler to run again after a crash.
    let lags = |fixed| {
        let scenario = r#"disturbances = [{ do = "lag", watch = "Thing", step = 1, call = "patch Thing default/x/status" }]"#;
        std::panic::catch_unwind(|| usual(SOUND, fixed, reconcile).run(&scenario.parse().unwrap()))
            .is_ok()
    };
    assert_shows(
        &usual(SOUND, false, reconcile).cases(0).report(),
        "same-lifecycle",
        "surplus-ConfigMap",
        Must,
    );
    assert_eq!([lags(false), lags(true)], [false, true]);
}

#[test]
#[ignore = "run by .ci/run"]
fn surplus_pods_are_started_and_then_deleted() {
    async fn reconcile(thing: Value, cx: Cx) -> Done {
        if cx.is_fixed {
            return with_expectations(thing, cx).await;
        }
        let pods = own_pods(&thing, &cx);
        for _ in pods.len()..size(&thing) {
            cx.create(&child(&thing, "Pod", "x-", pod("Always"))).await?;
        }
        for surplus in pods.iter().skip(size(&thing)) {
            cx.delete_exactly(surplus).await?;
        }
        cx.set_status(&thing, json!({"size": size(&thing)})).await.and(again_in(300))
    }
    assert_told_apart(
        |fixed| usual(PODS, fixed, reconcile),
        0,
        ("same-lifecycle", "surplus-Pod", Must),
    );
}

#[test]
#[ignore = "run by .ci/run"]
fn a_child_is_made_again_while_the_cache_fills() {
    let test = |fixed| usual(Wiring { waits_for_cache: fixed, ..PODS }, fixed, with_expectations);
    assert_told_apart(test, 400, ("same-lifecycle", "deletes-Pod", Must));
}

#[test]
#[ignore = "run by .ci/run"]
fn its_own_pod_already_exists_and_that_is_fatal() {
    async fn reconcile(thing: Value, cx: Cx) -> Done {
        if own_pods(&thing, &cx).is_empty() && thing["status"]["failed"] != true {
            let created = cx.create(&child(&thing, "Pod", "task", pod("Always"))).await;
            if has_code(&created, 409) && !cx.is_fixed {
                return cx.set_status(&thing, json!({"failed": true})).await.and(idle());
            }
            created?;
        }
        cx.set_status(&thing, json!({"started": true})).await.and(again_in(300))
    }
    assert_told_apart(
        |fixed| usual(PODS, fixed, reconcile),
        0,
        ("same-end-state", "differs-in-Thing.status.failed", Must),
    );
}

/// Runs one Pod to its end, counts that, and deletes it.
#[test]
#[ignore = "run by .ci/run"]
fn a_finished_task_is_started_again() {
    async fn reconcile(thing: Value, cx: Cx) -> Done {
        let pods = own_pods(&thing, &cx);
        match pods.first() {
            Some(pod) if pod["status"]["phase"] == "Succeeded" => {
                cx.set_status(&thing, json!({"complete": true})).await?;
                cx.delete_exactly(pod).await?;
            }
            None if thing["status"]["complete"] != true => {
                if cx.is_fixed
                    && cx.get("Thing", "x").await?.is_none_or(|it| it["status"]["complete"] == true)
                {
                    return idle();
                }
                cx.create(&child(&thing, "Pod", "task", pod("Never"))).await?;
            }
            _ => {}
        }
        again_in(300)
    }
    assert_told_apart(
        |fixed| usual(PODS, fixed, reconcile),
        0,
        ("same-lifecycle", "deletes-Pod", Must),
    );
}

#[test]
#[ignore = "run by .ci/run"]
fn a_finished_pod_is_counted_twice() {
    async fn reconcile(thing: Value, cx: Cx) -> Done {
        let count = thing["status"]["succeeded"].as_u64().unwrap_or(0);
        match own_pods(&thing, &cx).first() {
            None => _ = cx.create(&child(&thing, "Pod", "task", pod("Never"))).await?,
            Some(pod) if pod["status"]["phase"] == "Succeeded" && cx.is_fixed => {
                cx.set_status(&thing, json!({"succeeded": 1})).await?;
            }
            Some(pod)
                if pod["status"]["phase"] == "Succeeded"
                    && pod["metadata"]["labels"]["counted"].is_null() =>
            {
                cx.merge(pod, json!({"metadata": {"labels": {"counted": "yes"}}})).await?;
                cx.update_status(&thing, json!({"succeeded": count + 1})).await?;
                tokio::time::sleep(Duration::from_secs(2)).await;
            }
            Some(_) => {}
        }
        again_in(300)
    }
    assert_told_apart(
        |fixed| usual(PODS, fixed, reconcile),
        0,
        ("same-end-state", "differs-in-Thing.status.succeeded", Must),
    );
}

#[test]
#[ignore = "run by .ci/run"]
fn an_object_inherits_what_was_expected_for_its_namesake() {
    async fn reconcile(thing: Value, cx: Cx) -> Done {
        let key = thing["metadata"][if cx.is_fixed { "uid" } else { "name" }].to_string();
        if own_pods(&thing, &cx).iter().any(|pod| !is_terminating(pod)) {
            cx.memory.lock().remove(&key);
        } else if !cx.memory.lock().contains_key(&key) || cx.is_fixed {
            cx.create(&child(&thing, "Pod", "only", pod("Always"))).await?;
            cx.memory.lock().insert(key, Instant::now());
        }
        again_in(300)
    }
    let test = |fixed| bare(PODS, fixed, reconcile).apply(thing("one", 1));
    assert_told_apart(test, 0, ("same-end-state", "missing-Pod", Must));
}
