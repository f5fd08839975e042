//! Seeded faults: the ordinary mistakes of controller authors, each beside its fix.

use serde_json::{Value, json};
use watchcheck::Level::{Must, Should};

use crate::kit::*;

async fn keep_settings(thing: Value, cx: Cx) -> Done {
    cx.apply(&settings(&thing)).await?;
    if cx.is_fixed { again_in(300) } else { idle() }
}

#[test]
fn a_second_child_is_generated_while_the_first_is_not_cached() {
    async fn reconcile(thing: Value, cx: Cx) -> Done {
        if !cx.cached("ConfigMap").iter().any(|map| owns(&thing, map)) {
            let name = if cx.is_fixed { "only" } else { "made-" };
            cx.create(&child(&thing, "ConfigMap", name, json!({}))).await?;
        }
        cx.set_status(&thing, json!({"ready": true})).await?;
        again_in(300)
    }
    assert_told_apart(
        |fixed| usual(SOUND, fixed, reconcile),
        0,
        ("same-lifecycle", "surplus-ConfigMap", Must),
    );
}

#[test]
fn a_finalizer_stays_after_one_failed_write() {
    async fn reconcile(thing: Value, cx: Cx) -> Done {
        let settled = cx.settle_finalizer(&thing).await;
        if cx.is_fixed || !is_terminating(&thing) {
            settled?;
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
fn children_are_not_watched() {
    let test = |fixed| usual(Wiring { wakes_for_children: fixed, ..SOUND }, fixed, keep_settings);
    assert_told_apart(test, 0, ("repairs-drift", "never-remakes-ConfigMap", Should));
}

#[test]
fn each_status_write_starts_the_next_reconcile() {
    async fn reconcile(thing: Value, cx: Cx) -> Done {
        let count = thing["status"]["reconciles"].as_u64().filter(|_| !cx.is_fixed).unwrap_or(0);
        cx.set_status(&thing, json!({"reconciles": count + 1})).await?;
        idle()
    }
    assert_told_apart(
        |fixed| usual(SOUND, fixed, reconcile),
        0,
        ("comes-to-rest", "keeps-changing-Thing", Must),
    );
}

#[test]
fn a_blind_update_drops_what_another_writer_added() {
    async fn reconcile(thing: Value, cx: Cx) -> Done {
        let mut metadata = json!({"finalizers": finalizers(&thing)});
        if !is_terminating(&thing)
            && !finalizers(&thing).contains(&FINALIZER.into())
            && !cx.is_fixed
        {
            metadata["finalizers"].as_array_mut().unwrap().push(FINALIZER.into());
            cx.merge(&thing, json!({"metadata": metadata})).await?;
        } else {
            cx.settle_finalizer(&thing).await?;
        }
        idle()
    }
    assert_told_apart(
        |fixed| usual(SOUND, fixed, reconcile),
        0,
        ("keeps-others-work", "drops-finalizer-on-Thing", Must),
    );
}

#[test]
fn a_conflict_is_taken_for_success() {
    async fn reconcile(thing: Value, cx: Cx) -> Done {
        let updated = cx.update_status(&thing, json!({"content": thing["spec"]["content"]})).await;
        if cx.is_fixed || !has_code(&updated, 409) {
            updated?;
        }
        idle()
    }
    let test = |fixed| usual(Wiring { only_new_generations: true, ..SOUND }, fixed, reconcile);
    assert_told_apart(test, 0, ("same-end-state", "differs-in-Thing.status.content", Must));
}

#[test]
fn work_is_recorded_before_it_is_done() {
    async fn reconcile(thing: Value, cx: Cx) -> Done {
        let done = json!({"content": thing["spec"]["content"]});
        if cx.is_fixed {
            cx.apply(&settings(&thing)).await?;
            cx.set_status(&thing, done).await?;
        } else if thing["status"] != done {
            cx.set_status(&thing, done).await?;
            while cx.apply(&settings(&thing)).await.is_err() {}
        }
        again_in(300)
    }
    assert_told_apart(
        |fixed| usual(SOUND, fixed, reconcile),
        0,
        ("same-end-state", "missing-ConfigMap", Must),
    );
}

#[test]
fn the_error_policy_never_requeues() {
    let test = |fixed| usual(Wiring { retries: fixed, ..SOUND }, fixed, keep_settings);
    assert_told_apart(test, 0, ("same-end-state", "missing-ConfigMap", Must));
}

#[test]
fn a_second_cache_is_read_before_it_is_ready() {
    async fn reconcile(thing: Value, cx: Cx) -> Done {
        cx.set_status(&thing, json!({"hasToken": !cx.cached("Secret").is_empty()})).await?;
        idle()
    }
    let test = |fixed| {
        let wiring = Wiring {
            cached: "Secret",
            waits_for_cache: fixed,
            only_new_generations: true,
            ..SOUND
        };
        usual(wiring, fixed, reconcile).given(object("Secret", "token", json!({})))
    };
    assert_told_apart(test, 0, ("same-end-state", "differs-in-Thing.status.hasToken", Must));
}

#[test]
fn a_delete_names_no_uid() {
    async fn reconcile(thing: Value, cx: Cx) -> Done {
        if is_terminating(&thing) {
            match cx.get("ConfigMap", "settings").await?.filter(|map| owns(&thing, map)) {
                Some(map) if cx.is_fixed => cx.delete_exactly(&map).await?,
                Some(_) => cx.delete("ConfigMap", "settings").await?,
                None => {}
            }
        }
        cx.settle_finalizer(&thing).await?;
        if is_terminating(&thing) {
            return idle();
        }
        cx.apply(&settings(&thing)).await?;
        again_in(300)
    }
    assert_told_apart(
        |fixed| usual(SOUND, fixed, reconcile),
        0,
        ("keeps-others-work", "deletes-namesake-ConfigMap", Should),
    );
}
