//! What a controller does before it reconciles, and what happens to a namespace.

use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use http::Method;
use serde_json::{Value, json};

use super::history::Step;
use super::pair::Pair;
use super::side::{Side, difference};
use crate::apiserver::PATIENCE;

async fn send(pair: &mut Pair, method: Method, path: &str, body: Value) -> Result<()> {
    let media_type =
        if method == Method::PATCH { "application/merge-patch+json" } else { "application/json" };
    let step = Step { verb: "send", method, path: path.into(), media_type, body, builds_on: None };
    pair.send(&step).await.with_context(|| format!("{} {path}", step.method))
}

/// Waits until a GET gives the same on both, in the part that `view` picks.
async fn await_alike(pair: &mut Pair, path: &str, view: impl Fn(&Value) -> Value) -> Result<()> {
    let (started, side) = (Instant::now(), Side::new(""));
    pair.collect();
    let model = view(&side.plain(&pair.ask_model(&Method::GET, path, "", &Value::Null)?.1));
    loop {
        let real = pair.real.call(Method::GET, path, &Value::Null).await?.1;
        let Some(place) = difference(&view(&side.plain(&real)), &model) else { return Ok(()) };
        ensure!(started.elapsed() < 2 * PATIENCE, "{path}: {place}");
        tokio::time::sleep(Duration::from_millis(200)).await;
    }
}

#[tokio::test]
#[ignore = "needs a server: run `cargo xtask servers writes`"]
async fn a_definition_is_established_and_discovered() -> Result<()> {
    let mut pair = Pair::open("definitions").await?;
    let path = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions/gadgets.watchcheck.test";
    await_alike(&mut pair, path, |it| json!([it["spec"], it["status"]])).await?;
    await_alike(&mut pair, "/apis/watchcheck.test", Value::clone).await?;
    for path in ["/apis/watchcheck.test/v1", "/apis/coordination.k8s.io/v1", "/apis/batch/v1"] {
        let resources = |list: &Value| {
            let each = list["resources"].as_array().into_iter().flatten();
            each.map(|it| json!([it["name"], it["singularName"], it["kind"], it["namespaced"]]))
                .collect()
        };
        await_alike(&mut pair, path, resources).await?;
    }
    await_alike(&mut pair, "/version", |it| json!([it["major"], it["minor"]])).await?;
    send(&mut pair, Method::GET, "/apis/apps/v1/nothings", Value::Null).await
}

#[tokio::test]
#[ignore = "needs a server: run `cargo xtask servers writes`"]
async fn a_deleted_namespace_refuses_new_objects_and_waits_for_finalizers() -> Result<()> {
    let mut pair = Pair::open("doomed").await?;
    let (namespace, maps) = ("/api/v1/namespaces/doomed", "/api/v1/namespaces/doomed/configmaps");
    let map = |name: &str, finalizers: &[&str]| json!({"metadata": {"name": name, "finalizers": finalizers}});
    send(&mut pair, Method::POST, "/api/v1/namespaces/none/configmaps", map("x", &[])).await?;
    send(&mut pair, Method::POST, maps, map("held", &["example.com/a"])).await?;
    send(&mut pair, Method::POST, maps, map("free", &[])).await?;
    pair.real.expect(Method::DELETE, namespace, &Value::Null).await?;
    pair.ask_model(&Method::DELETE, namespace, "", &Value::Null)?;
    let marks = |list: &Value| {
        let each = list["items"].as_array().into_iter().flatten();
        each.map(|it| json!([it["metadata"]["name"], it["metadata"]["deletionTimestamp"]]))
            .collect()
    };
    await_alike(&mut pair, maps, marks).await?;
    await_alike(&mut pair, namespace, |it| json!([it["spec"], it["status"]["phase"]])).await?;
    send(&mut pair, Method::POST, maps, map("late", &[])).await?;
    send(&mut pair, Method::PATCH, &format!("{maps}/held"), map("held", &[])).await?;
    await_alike(&mut pair, namespace, Value::clone).await
}

#[tokio::test]
#[ignore = "needs a server: run `cargo xtask servers writes`"]
async fn a_pod_on_a_node_has_a_grace_period() -> Result<()> {
    let mut pair = Pair::open("grace").await?;
    let (pods, pod) = ("/api/v1/namespaces/grace/pods", "/api/v1/namespaces/grace/pods/x");
    let spec = json!({"nodeName": "n", "containers": [{"name": "c", "image": "i"}]});
    send(&mut pair, Method::POST, pods, json!({"metadata": {"name": "x"}, "spec": spec})).await?;
    for seconds in [None, Some(60), Some(10), Some(0)] {
        send(&mut pair, Method::DELETE, pod, json!({"gracePeriodSeconds": seconds})).await?;
        send(&mut pair, Method::GET, pod, Value::Null).await?;
    }
    Ok(())
}
