//! Bugs that need no disturbance, only a cluster that is real enough.

use std::time::SystemTime;

use serde_json::{Value, json};
use watchcheck::Level::Must;

use crate::kit::*;

#[test]
#[ignore = "run by .ci/run"]
fn a_filter_on_generations_drops_a_recreated_object() {
    async fn reconcile(thing: Value, cx: Cx) -> Done {
        let seen = format!(
            "{} {}",
            thing["metadata"][if cx.is_fixed { "uid" } else { "name" }],
            thing["metadata"]["generation"]
        );
        if !cx.memory.lock().contains_key(&seen) {
            cx.set_status(&thing, json!({"ready": true})).await?;
            cx.memory.lock().insert(seen, tokio::time::Instant::now());
        }
        idle()
    }
    let test = |fixed| {
        let is_ready = |thing: &Value| thing["status"]["ready"] == true;
        usual(SOUND, fixed, reconcile)
            .goal("ready", move |cluster| cluster.all("Thing").iter().all(is_ready))
    };
    assert_told_apart(test, 0, ("reaches-goal", "ready", Must));
}

#[test]
#[ignore = "run by .ci/run"]
fn each_status_is_stamped_with_the_time() {
    async fn reconcile(thing: Value, cx: Cx) -> Done {
        let now = json!(humantime::format_rfc3339_nanos(SystemTime::now()).to_string());
        let time = thing["status"].get("since").filter(|_| cx.is_fixed).unwrap_or(&now);
        cx.set_status(&thing, json!({"since": time})).await.and(idle())
    }
    assert_told_apart(
        |fixed| usual(SOUND, fixed, reconcile),
        0,
        ("comes-to-rest", "wakes-itself-through-Thing", Must),
    );
    let report = bare(SOUND, false, reconcile).apply(thing("one", 1)).report();
    assert_eq!(report.effort.unwrap().combinations, 0);
}

#[test]
#[ignore = "run by .ci/run"]
fn cleanup_needs_an_event_that_a_terminating_namespace_forbids() {
    async fn reconcile(thing: Value, cx: Cx) -> Done {
        if is_terminating(&thing) {
            let published = cx
                .create(&object("Event", "deleted-", json!({"metadata": {"namespace": "team"}})))
                .await;
            published.map(drop).or_else(|error| if cx.is_fixed { Ok(()) } else { Err(error) })?;
        }
        cx.settle_finalizer(&thing).await.and(idle())
    }
    let (team, mut placed) = (object("Namespace", "team", json!({})), thing("one", 1));
    placed["metadata"]["namespace"] = "team".into();
    let test = |fixed| {
        bare(SOUND, fixed, reconcile)
            .given(&team)
            .apply(&placed)
            .delete(&team)
            .patience(std::time::Duration::from_secs(30))
    };
    assert_told_apart(test, 0, ("deletion-finishes", "finalizer-left-on-Thing", Must));
}

#[test]
#[ignore = "run by .ci/run"]
fn defaults_are_taken_for_drift() {
    async fn reconcile(thing: Value, cx: Cx) -> Done {
        let wanted = child(&thing, "Deployment", "web", workload(&thing));
        match cx.get("Deployment", "web").await? {
            Some(found) if found["spec"] != wanted["spec"] && !cx.is_fixed => {
                cx.delete_exactly(&found).await?
            }
            _ => _ = cx.apply(&wanted).await?,
        }
        again_in(300)
    }
    let test = |fixed| usual(Wiring { cached: "Deployment", ..SOUND }, fixed, reconcile);
    assert_told_apart(test, 0, ("comes-to-rest", "keeps-changing-Deployment", Must));
}
