//! Bugs that another writer sets off.

use serde_json::{Value, json};
use watchcheck::Level::{Must, Should};

use crate::kit::*;

#[test]
#[ignore = "run by .ci/run"]
fn whatever_has_its_labels_is_pruned() {
    async fn reconcile(thing: Value, cx: Cx) -> Done {
        let wanted = thing["spec"]["content"].as_str().unwrap();
        cx.apply(&child(&thing, "ConfigMap", wanted, json!({}))).await?;
        for map in cx.list("ConfigMap", "thing=x").await? {
            if name(&map) != wanted && (owns(&thing, &map) || !cx.is_fixed) {
                cx.delete_exactly(&map).await?;
            }
        }
        again_in(300)
    }
    assert_told_apart(
        |fixed| usual(SOUND, fixed, reconcile),
        0,
        ("keeps-others-work", "deletes-lookalike-ConfigMap", Should),
    );
}

#[test]
#[ignore = "run by .ci/run"]
fn two_controllers_each_want_their_status_entry_first() {
    async fn reconcile(thing: Value, cx: Cx) -> Done {
        let old = thing["status"]["parents"].as_array().cloned().unwrap_or_default();
        let new: Vec<_> = std::iter::once(json!("mine"))
            .chain(old.iter().filter(|it| *it != "mine").cloned())
            .collect();
        if !(cx.is_fixed && old.contains(&json!("mine"))) {
            cx.update_status(&thing, json!({"parents": new})).await?;
        }
        idle()
    }
    let test = |fixed| {
        usual(SOUND, fixed, reconcile).environment(|cluster| {
            for mut thing in cluster
                .state()
                .all::<Value>("Thing")
                .into_iter()
                .filter(|it| it["status"]["parents"][0] == "mine")
            {
                thing["status"]["parents"] = json!(["theirs", "mine"]);
                cluster.put(&thing);
            }
        })
    };
    assert_told_apart(test, 0, ("comes-to-rest", "keeps-changing-Thing", Must));
}

#[test]
#[ignore = "run by .ci/run"]
fn finalizers_that_it_does_not_need_are_stripped() {
    async fn reconcile(thing: Value, cx: Cx) -> Done {
        if !finalizers(&thing).is_empty() && !cx.is_fixed {
            cx.merge(&thing, json!({"metadata": {"finalizers": null}})).await?;
        }
        cx.set_status(&thing, json!({"seen": true})).await.and(idle())
    }
    assert_told_apart(
        |fixed| usual(SOUND, fixed, reconcile),
        0,
        ("keeps-others-work", "drops-finalizer-on-Thing", Must),
    );
}

#[test]
#[ignore = "run by .ci/run"]
fn an_apply_with_no_uid_brings_back_what_was_deleted() {
    async fn reconcile(thing: Value, cx: Cx) -> Done {
        let uid = thing["metadata"].get("uid").filter(|_| cx.is_fixed);
        let mut patch = object("Thing", "x", json!({"metadata": {"annotations": {"seen": "yes"}}}));
        uid.into_iter().for_each(|uid| patch["metadata"]["uid"] = uid.clone());
        cx.apply(&patch).await.and(idle())
    }
    assert_told_apart(
        |fixed| usual(SOUND, fixed, reconcile),
        0,
        ("same-lifecycle", "revives-Thing", Must),
    );
}

#[test]
#[ignore = "run by .ci/run"]
fn one_conflict_marks_the_work_as_failed() {
    async fn reconcile(thing: Value, cx: Cx) -> Done {
        if thing["status"]["phase"].is_null() {
            let updated = cx.update_status(&thing, json!({"phase": "Done"})).await;
            if has_code(&updated, 409) && !cx.is_fixed {
                return cx.set_status(&thing, json!({"phase": "Failed"})).await.and(idle());
            }
            updated?;
        }
        idle()
    }
    assert_told_apart(
        |fixed| usual(SOUND, fixed, reconcile),
        0,
        ("same-end-state", "differs-in-Thing.status.phase", Must),
    );
}

/// It collects each Thing that has no owner.
#[test]
#[ignore = "run by .ci/run"]
fn what_has_just_gained_an_owner_is_deleted() {
    async fn reconcile(_: Value, cx: Cx) -> Done {
        match cx
            .get("Thing", "x")
            .await?
            .filter(|it| it["metadata"]["ownerReferences"].is_null() && size(it) == 1)
        {
            Some(garbage) if cx.is_fixed => cx.delete_exactly(&garbage).await?,
            Some(_) => cx.delete("Thing", "x").await?,
            None => {}
        }
        idle()
    }
    assert_told_apart(
        |fixed| usual(SOUND, fixed, reconcile),
        0,
        ("keeps-others-work", "deletes-others-Thing", Must),
    );
}

#[test]
#[ignore = "run by .ci/run"]
fn everything_of_a_kind_is_deleted() {
    async fn reconcile(thing: Value, cx: Cx) -> Done {
        let wanted = thing["spec"]["content"].as_str().unwrap();
        for map in cx.list("ConfigMap", "").await?.iter().filter(|map| name(map) != wanted) {
            if owns(&thing, map) || !cx.is_fixed {
                cx.delete_exactly(map).await?;
            }
        }
        cx.apply(&child(&thing, "ConfigMap", wanted, json!({}))).await.and(again_in(300))
    }
    assert_told_apart(
        |fixed| usual(SOUND, fixed, reconcile),
        0,
        ("keeps-others-work", "deletes-others-ConfigMap", Must),
    );
}
