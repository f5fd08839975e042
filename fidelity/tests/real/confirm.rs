//! The known findings of the `apiserver` profile, shown again with no model in the loop: the
//! stock watcher, its backoff and its store, on real time against a real kube-apiserver.
//!
//! Each test is named after the cause that it confirms, which `recorded.rs` checks.

mod consumers;
mod mishaps;
mod shapes;
mod throttling;

use std::net::SocketAddr;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use anyhow::{Context, Result};
use futures::StreamExt;
use http::Method;
use kube::api::{ApiResource, DynamicObject, GroupVersionKind};
use kube::runtime::WatchStreamExt;
use kube::runtime::reflector::store::Writer;
use kube::runtime::reflector::{Store, reflector};
use kube::runtime::watcher::{Config, watcher};
use kube::{Api, ResourceExt};
use parking_lot::Mutex;
use serde_json::{Value, json};
use tokio::io::AsyncReadExt;
use tokio::net::TcpStream;
use tokio::task::JoinHandle;
use tokio::time::{sleep, timeout};

use crate::apiserver::{PATIENCE, Remote, read_config, version_of};
use crate::proxy::{Fault, Proxy, gaps};
use crate::required;

/// A running watcher on the namespace `default`.
struct Subject {
    store: Store<DynamicObject>,
    errors: Arc<Mutex<Vec<String>>>,
    task: JoinHandle<()>,
}

impl Subject {
    fn start(proxy: &Proxy, group: &str, kind: &str, config: Config) -> Self {
        let resource = ApiResource::from_gvk(&GroupVersionKind::gvk(group, "v1", kind));
        let api = Api::<DynamicObject>::namespaced_with(proxy.client.clone(), "default", &resource);
        let writer = Writer::new(resource);
        let (store, errors) = (writer.as_reader(), Arc::<Mutex<Vec<String>>>::default());
        let noted = Arc::clone(&errors);
        let events = reflector(writer, watcher(api, config).default_backoff());
        let task = tokio::spawn(events.for_each(move |event| {
            noted.lock().extend(event.err().map(|error| error.to_string()));
            async {}
        }));
        Self { store, errors, task }
    }

    fn on_config_maps(proxy: &Proxy, config: Config) -> Self {
        Self::start(proxy, "", "ConfigMap", config)
    }

    /// The version of the store's one object.
    fn version(&self) -> Option<u64> {
        self.store.state().first()?.resource_version()?.parse().ok()
    }
}

async fn server(name: &str) -> Result<Remote> {
    Remote::apiserver(&required::<PathBuf>(name)).await
}

/// A proxy in front of the main server that applies `fault` to the URIs that contain `part`.
async fn faulty(part: &'static str, fault: Fault) -> Result<Proxy> {
    let main = server("KUBECONFIG").await?;
    Proxy::start(move |uri| (main.clone(), if uri.contains(part) { fault } else { Fault::None }))
        .await
}

async fn eventually(what: &str, holds: impl Fn() -> bool) -> Result<()> {
    let waiting = async {
        while !holds() {
            sleep(Duration::from_millis(20)).await;
        }
    };
    timeout(4 * PATIENCE, waiting).await.with_context(|| format!("never saw {what}"))
}

/// Checks that the wait after the fifth and sixth failures is still short. A backoff that doubles
/// from 0.8 s would by then wait 12.8 s at least. Returns the subject's errors.
async fn backoff_stays_flat(
    proxy: Proxy,
    config: Config,
    watches_fail: bool,
) -> Result<Vec<String>> {
    let subject = Subject::on_config_maps(&proxy, config);
    let waits = || {
        let requests = proxy.requests();
        let failed = requests.iter().map(|request| request.watch == watches_fail);
        let waits = gaps(&requests).into_iter().zip(failed).filter(|(_, failed)| *failed);
        waits.map(|(wait, _)| wait).collect::<Vec<_>>()
    };
    eventually("six retries", || waits().len() >= 6).await?;
    let (waits, errors) = (waits(), subject.errors.lock().clone());
    println!("waits of {waits:.1?} after: {:.100}", errors[0]);
    assert!(errors.len() >= 6 && waits[4].min(waits[5]) < Duration::from_secs(8));
    Ok(errors)
}

/// The main server, as another user sees it.
async fn as_user(name: &str) -> Result<Remote> {
    let mut config = read_config(&required::<PathBuf>("KUBECONFIG")).await?;
    config.auth_info.impersonate = Some(name.into());
    Remote::new(config)
}

/// A proxy that passes requests on as a user to whom RBAC grants nothing.
async fn forbidden() -> Result<Proxy> {
    let forbidden = as_user("nobody").await?;
    Proxy::start(move |_| (forbidden.clone(), Fault::None)).await
}

fn assert_all_say(errors: &[String], part: &str) {
    assert!(errors.iter().all(|error| error.contains(part)), "{errors:?}");
}

/// The control for the tests below: here the same measurement shows growth.
#[tokio::test]
#[ignore = "needs a server: run `cargo xtask servers confirm`"]
async fn backoff_grows_while_watches_are_forbidden() -> Result<()> {
    let proxy = forbidden().await?;
    Subject::on_config_maps(&proxy, Config::default().streaming_lists());
    eventually("five retries", || proxy.requests().len() > 5).await?;
    let waits = gaps(&proxy.requests());
    println!("waits of {waits:.1?} after forbidden watches");
    assert!(waits[4] > Duration::from_secs(8));
    Ok(())
}

#[tokio::test]
#[ignore = "needs a server: run `cargo xtask servers confirm`"]
async fn no_growth_after_failed_lists() -> Result<()> {
    assert_all_say(
        &backoff_stays_flat(forbidden().await?, Config::default(), false).await?,
        "forbidden",
    );
    Ok(())
}

#[tokio::test]
#[ignore = "needs a server: run `cargo xtask servers confirm`"]
async fn no_growth_after_expired_watches() -> Result<()> {
    // The replica's cache started long after version 2.
    let (main, replica) = (server("KUBECONFIG").await?, server("REPLICA").await?);
    let proxy = Proxy::start(move |uri| match uri.contains("watch=true") {
        true => (replica.clone(), Fault::AskFor(2)),
        false => (main.clone(), Fault::None),
    });
    assert_all_say(&backoff_stays_flat(proxy.await?, Config::default(), true).await?, "too old");
    Ok(())
}

#[tokio::test]
#[ignore = "needs a server: run `cargo xtask servers confirm`"]
async fn no_growth_after_failed_streaming_lists() -> Result<()> {
    let proxy = faulty("watch=true", Fault::AskFor(1_000_000)).await?;
    let errors = backoff_stays_flat(proxy, Config::default().streaming_lists(), true).await?;
    assert_all_say(&errors, "Too large resource version");
    Ok(())
}

#[tokio::test]
#[ignore = "needs a server: run `cargo xtask servers confirm`"]
async fn no_growth_after_ended_streaming_lists() -> Result<()> {
    let proxy = faulty("watch=true", Fault::Reset).await?;
    backoff_stays_flat(proxy, Config::default().streaming_lists(), true).await.map(drop)
}

/// Ends every streaming list, or else every other watch, right after its headers.
async fn reopens_without_delay(config: Config, streaming_lists: bool) -> Result<()> {
    for fault in [Fault::Close, Fault::Break] {
        let main = server("KUBECONFIG").await?;
        let proxy = Proxy::start(move |uri| {
            let hit =
                uri.contains("watch=true") && uri.contains("sendInitialEvents") == streaming_lists;
            (main.clone(), if hit { fault } else { Fault::None })
        })
        .await?;
        let subject = Subject::on_config_maps(&proxy, config.clone());
        // With the shortest backoff, 0.8 s, this would take longer than `eventually` waits.
        eventually("200 watches", || proxy.requests().len() > 200).await?;
        subject.task.abort();
        let requests = proxy.requests();
        let waited: Duration = gaps(&requests[1..]).iter().sum();
        println!("{fault:?}: {} requests, with {waited:.1?} between them in all", requests.len());
        assert!(requests.iter().all(|request| request.code == 200));
        assert_eq!(*subject.errors.lock(), [""; 0]);
    }
    Ok(())
}

#[tokio::test]
#[ignore = "needs a server: run `cargo xtask servers confirm`"]
async fn no_delay_after_ended_watches() -> Result<()> {
    reopens_without_delay(Config::default(), false).await?;
    // The streaming list has to time out before the first plain watch is sent.
    reopens_without_delay(Config::default().streaming_lists().timeout(3), false).await
}

#[tokio::test]
#[ignore = "needs a server: run `cargo xtask servers confirm`"]
async fn no_delay_after_ended_streaming_lists() -> Result<()> {
    reopens_without_delay(Config::default().streaming_lists(), true).await
}

#[tokio::test]
#[ignore = "needs a server: run `cargo xtask servers confirm`"]
async fn streaming_list_at_version_0() -> Result<()> {
    let (main, replica) = (server("KUBECONFIG").await?, server("REPLICA").await?);
    let widgets = "/apis/watchcheck.test/v1/namespaces/default/widgets";
    let mut widget =
        json!({"apiVersion": "watchcheck.test/v1", "kind": "Widget", "metadata": {"name": "x"}});
    widget = main.expect(Method::POST, widgets, &widget).await?;
    let old = version_of(&widget)?;
    let cached = format!("{widgets}?resourceVersion={old}");
    while replica.call(Method::GET, &cached, &Value::Null).await?.0 != 200 {
        sleep(Duration::from_millis(200)).await;
    }

    // The balancer sends the second sync to the replica, and all else to the main server.
    let (first, synced) = (main.clone(), AtomicBool::new(false));
    let proxy = Proxy::start(move |uri| {
        let resync = uri.contains("sendInitialEvents") && synced.swap(true, Ordering::Relaxed);
        (if resync { replica.clone() } else { first.clone() }, Fault::None)
    })
    .await?;
    let subject =
        Subject::start(&proxy, "watchcheck.test", "Widget", Config::default().streaming_lists());
    eventually("the first sync", || subject.version() == Some(old)).await?;

    let mut replica_cut_off = TcpStream::connect(required::<SocketAddr>("HOLD")).await?;
    replica_cut_off.read_u8().await?;
    widget["spec"] = json!({"colour": "red"});
    let new = version_of(&main.expect(Method::PUT, &format!("{widgets}/x"), &widget).await?)?;
    eventually("the update", || subject.version() == Some(new)).await?;

    // A changed definition makes the server start a new watch cache, which expires the watch.
    let uri = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions/widgets.watchcheck.test";
    let mut definition = main.expect(Method::GET, uri, &Value::Null).await?;
    definition["spec"]["versions"][0]["schema"]["openAPIV3Schema"]["description"] =
        "changed".into();
    main.expect(Method::PUT, uri, &definition).await?;
    eventually("the store go back", || subject.version() == Some(old)).await?;

    let errors = subject.errors.lock();
    println!("the store went from version {new} back to {old}, after {errors:?}");
    assert!(errors.iter().any(|error| error.contains("too old resource version")));
    Ok(())
}

async fn list_is_never_given_up(fault: Fault) -> Result<()> {
    let lists = faulty("limit=", fault).await?;
    let subject = Subject::on_config_maps(&lists, Config::default());
    // The control: a watch that hangs in the same way is given up after five minutes.
    let watches = faulty("watch=true", fault).await?;
    Subject::on_config_maps(&watches, Config::default());
    sleep(Duration::from_secs(11 * 60)).await;

    let (lists, watches) = (lists.requests().len(), watches.requests().len() - 1);
    println!("{fault:?}: in 11 minutes, {lists} list and {watches} watches");
    assert!(lists == 1 && watches > 1);
    assert_eq!(*subject.errors.lock(), [""; 0]);
    Ok(())
}

#[tokio::test]
#[ignore = "needs a server: run `cargo xtask servers confirm --slow`"]
async fn slow_waits_for_list_headers() -> Result<()> {
    list_is_never_given_up(Fault::Stall).await
}

#[tokio::test]
#[ignore = "needs a server: run `cargo xtask servers confirm --slow`"]
async fn slow_waits_for_list_body() -> Result<()> {
    list_is_never_given_up(Fault::StallAfterHeaders).await
}
