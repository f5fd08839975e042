//! A watcher that priority and fairness turns away.

use std::time::Duration;

use anyhow::Result;
use http::Method;
use kube::runtime::watcher::Config;
use serde_json::{Value, json};
use tokio::task::JoinSet;
use tokio::time::sleep;

use super::{Subject, as_user, eventually, server};
use crate::apiserver::Remote;
use crate::proxy::{Fault, Passed, Proxy, gaps};

/// An administrator whose requests have one seat between them, and no queue.
async fn user_with_one_seat(name: &str) -> Result<Remote> {
    let flow_control = "/apis/flowcontrol.apiserver.k8s.io/v1";
    let limited = json!({
        "nominalConcurrencyShares": 0, "borrowingLimitPercent": 0, "limitResponse": {"type": "Reject"},
    });
    let everything = json!({
        "verbs": ["*"], "apiGroups": ["*"], "resources": ["*"], "namespaces": ["*"],
    });
    let rule = json!({"subjects": [{"kind": "User", "user": {"name": name}}], "resourceRules": [everything]});
    let objects = [
        (
            format!("{flow_control}/prioritylevelconfigurations"),
            json!({"spec": {"type": "Limited", "limited": limited}}),
        ),
        (
            format!("{flow_control}/flowschemas"),
            json!({"spec": {"priorityLevelConfiguration": {"name": name}, "rules": [rule]}}),
        ),
        (
            "/apis/rbac.authorization.k8s.io/v1/clusterrolebindings".into(),
            json!({
                "roleRef": {"kind": "ClusterRole", "name": "cluster-admin"},
                "subjects": [{"kind": "User", "name": name}],
            }),
        ),
    ];
    let main = server("KUBECONFIG").await?;
    for (path, mut object) in objects {
        object["metadata"]["name"] = name.into();
        main.expect(Method::POST, &path, &object).await?;
    }
    as_user(name).await
}

/// A proxy for a user whose seat others hold, for as long as their tasks are kept.
async fn crowded(name: &str) -> Result<(Proxy, JoinSet<()>)> {
    let user = user_with_one_seat(name).await?;
    // A list at a future version holds the seat for three seconds. The others are turned away, and so
    // raise the wait that the server asks for.
    let mut crowd = JoinSet::new();
    for user in std::iter::repeat_n(user.clone(), 4) {
        crowd.spawn(async move {
            let uri = "/api/v1/namespaces/default/configmaps?resourceVersion=100000000";
            while user.send(Method::GET, uri, &Value::Null).await.is_ok() {
                sleep(Duration::from_millis(50)).await;
            }
        });
    }
    Ok((Proxy::start(move |_| (user.clone(), Fault::None)).await?, crowd))
}

async fn retries_too_soon(name: &str, config: Config) -> Result<()> {
    let (proxy, _crowd) = crowded(name).await?;
    let proxy = proxy.without_retries()?;
    let hasty = || {
        let requests = proxy.requests();
        let asked = requests.iter().map(|request| request.retry_after);
        let mut retries = gaps(&requests).into_iter().zip(asked);
        retries.find(|(wait, asked)| asked.is_some_and(|asked| *wait < asked / 2))
    };
    // A watcher that slips into the seat is not turned away again.
    while hasty().is_none() {
        sleep(Duration::from_secs(5)).await;
        let (subject, before) =
            (Subject::on_config_maps(&proxy, config.clone()), proxy.requests().len());
        let is_over = || proxy.requests()[before..].last().is_some_and(|last| last.code == 200);
        eventually("a retry", || hasty().is_some() || is_over()).await?;
        subject.task.abort();
        anyhow::ensure!(proxy.requests().len() < 20, "no request was turned away for long");
    }
    println!("{name}: a wait, and what the server had asked for: {:.1?}", hasty());
    Ok(())
}

#[tokio::test]
#[ignore = "needs a server: run `cargo xtask servers confirm`"]
async fn retry_after_ignored_on_list() -> Result<()> {
    retries_too_soon("lister", Config::default()).await
}

#[tokio::test]
#[ignore = "needs a server: run `cargo xtask servers confirm`"]
async fn retry_after_ignored_on_watch() -> Result<()> {
    retries_too_soon("streamer", Config::default().streaming_lists()).await
}

#[tokio::test]
#[ignore = "needs a server: run `cargo xtask servers confirm`"]
async fn no_growth_after_failed_watches() -> Result<()> {
    let (proxy, _crowd) = crowded("retrier").await?;
    let subject = Subject::on_config_maps(&proxy, Config::default().streaming_lists().timeout(1));
    // The watcher gives a call five seconds more than it asks of the server.
    let is_its_timeout = |wait: &Duration| wait.abs_diff(Duration::from_secs(6)).as_millis() < 300;
    let is_in_step = || {
        let requests = proxy.requests();
        requests.windows(4).any(|run| {
            let is_told_to_wait_longer =
                |it: &Passed| it.retry_after >= Some(Duration::from_secs(8));
            run.iter().all(is_told_to_wait_longer) && gaps(run).iter().all(is_its_timeout)
        })
    };
    eventually("three retries, each at the watcher's timeout", is_in_step).await?;
    println!("waits of {:.1?}", gaps(&proxy.requests()));
    assert_eq!(*subject.errors.lock(), [""; 0]);
    Ok(())
}
