//! Bugs that a crash, a failed call or a restart on an older state sets off.

use serde_json::{Value, json};
use watchcheck::Level::Must;

use crate::kit::*;

fn unowned(name: &str, thing: &Value) -> Value {
    object("ConfigMap", name, json!({"data": {"of": thing["metadata"]["uid"]}}))
}

#[test]
#[ignore = "run by .ci/run"]
fn an_old_deletion_mark_is_acted_on_again() {
    async fn reconcile(thing: Value, cx: Cx) -> Done {
        if is_terminating(&thing) {
            let found = cx.get("ConfigMap", "data").await?;
            if let Some(map) =
                found.filter(|map| !cx.is_fixed || map["data"] == unowned("data", &thing)["data"])
            {
                cx.delete_exactly(&map).await?;
            }
        }
        cx.settle_finalizer(&thing).await?;
        let is_current = cx.get("Thing", "x").await?.is_some_and(|it| {
            it["metadata"]["uid"] == thing["metadata"]["uid"] && !is_terminating(&it)
        });
        if is_current {
            cx.apply(&unowned("data", &thing)).await?;
        }
        again_in(300)
    }
    let test = |fixed| usual(Wiring { takes_any_version: true, ..SOUND }, fixed, reconcile);
    assert_told_apart(test, 0, ("same-lifecycle", "deletes-ConfigMap", Must));
}

#[test]
#[ignore = "run by .ci/run"]
fn an_old_scale_down_is_repeated() {
    async fn reconcile(thing: Value, cx: Cx) -> Done {
        if size(&thing) == 2 {
            cx.apply(&child(&thing, "ConfigMap", "second", json!({}))).await?;
        } else if let Some(second) = cx.get("ConfigMap", "second").await? {
            cx.delete_exactly(&second).await?;
        }
        again_in(300)
    }
    let test = |fixed: bool| {
        usual(Wiring { takes_any_version: !fixed, ..SOUND }, fixed, reconcile)
            .apply(thing("three", 2))
    };
    assert_told_apart(test, 0, ("same-lifecycle", "deletes-ConfigMap", Must));
}

#[test]
#[ignore = "run by .ci/run"]
fn the_only_sign_that_work_is_due_is_deleted_first() {
    async fn reconcile(thing: Value, cx: Cx) -> Done {
        let volume =
            child(&thing, "Secret", "volume", json!({"stringData": content_of(&thing)["data"]}));
        let old = cx
            .get("ConfigMap", "settings")
            .await?
            .filter(|old| old["data"] != content_of(&thing)["data"]);
        if let Some(old) = &old {
            cx.delete_exactly(old).await?;
        }
        if cx.is_fixed
            || old.is_some()
            || cx.get("Secret", "volume").await?.is_none_or(|it| !owns(&thing, &it))
        {
            while cx.apply(&volume).await.is_err() {}
        }
        cx.apply(&settings(&thing)).await?;
        again_in(300)
    }
    assert_told_apart(
        |fixed| usual(SOUND, fixed, reconcile),
        0,
        ("same-end-state", "differs-in-Secret.data.content", Must),
    );
}

#[test]
#[ignore = "run by .ci/run"]
fn new_settings_are_saved_before_the_restart_that_they_need() {
    async fn reconcile(thing: Value, cx: Cx) -> Done {
        let is_new = cx
            .get("ConfigMap", "settings")
            .await?
            .is_none_or(|it| !owns(&thing, &it) || it["data"] != content_of(&thing)["data"]);
        cx.apply(&settings(&thing)).await?;
        if is_new || cx.is_fixed {
            cx.set_status(&thing, json!({"restartedFor": thing["spec"]["content"]})).await?;
        }
        again_in(300)
    }
    assert_told_apart(
        |fixed| usual(SOUND, fixed, reconcile),
        0,
        ("same-end-state", "differs-in-Thing.status.restartedFor", Must),
    );
}

#[test]
#[ignore = "run by .ci/run"]
fn a_step_is_recorded_as_done_before_its_last_call() {
    async fn reconcile(thing: Value, cx: Cx) -> Done {
        let done = json!({"rebootedFor": thing["spec"]["content"]});
        let node = |cordoned: &str| {
            child(&thing, "ConfigMap", "node", json!({"data": {"cordoned": cordoned}}))
        };
        if thing["status"] != done {
            cx.apply(&node("yes")).await?;
            cx.set_status(&thing, done).await?;
            cx.apply(&node("no")).await?;
        } else if cx.is_fixed {
            cx.apply(&node("no")).await?;
        }
        again_in(300)
    }
    assert_told_apart(
        |fixed| usual(SOUND, fixed, reconcile),
        0,
        ("same-end-state", "differs-in-ConfigMap.data.cordoned", Must),
    );
}

#[test]
#[ignore = "run by .ci/run"]
fn a_failed_write_is_answered_with_a_delete() {
    async fn reconcile(thing: Value, cx: Cx) -> Done {
        let applied = cx.apply(&child(&thing, "StatefulSet", "db", workload(&thing))).await;
        if applied.is_err() && !cx.is_fixed {
            cx.delete("StatefulSet", "db").await?;
        }
        applied.and(again_in(300))
    }
    let test = |fixed| usual(Wiring { cached: "StatefulSet", ..SOUND }, fixed, reconcile);
    assert_told_apart(test, 0, ("same-lifecycle", "deletes-StatefulSet", Must));
}

#[test]
#[ignore = "run by .ci/run"]
fn a_delete_while_it_is_down_is_never_noticed() {
    async fn reconcile(thing: Value, cx: Cx) -> Done {
        cx.apply(&settings(&thing)).await.and(again_in(300))
    }
    async fn run(client: kube::Client, is_fixed: bool) {
        use futures::StreamExt;
        use k8s_openapi::api::core::v1::ConfigMap;
        use kube::runtime::{WatchStreamExt, watcher};
        if is_fixed {
            return operate(client, SOUND, true, reconcile).await;
        }
        let maps = kube::Api::<ConfigMap>::default_namespaced(client.clone());
        let map = serde_json::from_value(object("ConfigMap", "outside", json!({}))).unwrap();
        let things = kube::Api::<kube::api::DynamicObject>::all_with(client, &resource("Thing"));
        let mut events = watcher(things, Default::default()).default_backoff().boxed();
        while let Some(event) = events.next().await {
            match event {
                Ok(watcher::Event::Delete(_)) => {
                    while {
                        let it = maps.delete("outside", &Default::default()).await;
                        it.is_err() && !has_code(&it, 404)
                    } {}
                }
                Ok(watcher::Event::Apply(_) | watcher::Event::InitApply(_)) => {
                    while has_code(&maps.create(&Default::default(), &map).await, 500) {}
                }
                _ => {}
            }
        }
    }
    let test = |fixed| {
        watchcheck::controller!(move |client| run(client, fixed))
            .given(definition())
            .apply(thing("one", 1))
    };
    assert_told_apart(test, 0, ("same-end-state", "extra-ConfigMap", Must));
}

#[test]
#[ignore = "run by .ci/run"]
fn what_is_terminating_when_first_seen_is_ignored() {
    async fn reconcile(thing: Value, cx: Cx) -> Done {
        let uid = thing["metadata"]["uid"].to_string();
        if !is_terminating(&thing) {
            cx.memory.lock().insert(uid.clone(), tokio::time::Instant::now());
        }
        if cx.is_fixed || cx.memory.lock().contains_key(&uid) {
            cx.settle_finalizer(&thing).await?;
        }
        idle()
    }
    assert_told_apart(
        |fixed| usual(SOUND, fixed, reconcile),
        0,
        ("deletion-finishes", "finalizer-left-on-Thing", Must),
    );
}

#[test]
#[ignore = "run by .ci/run"]
fn a_create_that_timed_out_is_taken_to_have_worked() {
    async fn reconcile(thing: Value, cx: Cx) -> Done {
        if cx.cached("Pod").iter().any(|pod| owns(&thing, pod)) {
            return again_in(300);
        }
        let created = cx.create(&child(&thing, "Pod", "only", pod("Always"))).await;
        if has_code(&created, 500) && !cx.is_fixed { idle() } else { created.and(again_in(300)) }
    }
    let test = |fixed| usual(Wiring { cached: "Pod", ..SOUND }, fixed, reconcile);
    assert_told_apart(test, 0, ("same-end-state", "missing-Pod", Must));
}
