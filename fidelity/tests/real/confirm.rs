//! The known findings of the `apiserver` profile, shown again with no model in the loop: the
//! stock watcher, its backoff and its store, on real time against a real kube-apiserver.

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
use tokio::time::{sleep, timeout};

use crate::apiserver::{PATIENCE, Remote, read_config, version_of};
use crate::proxy::{Fault, Proxy, gaps};
use crate::required;

/// A running watcher on the namespace `default`.
struct Subject {
    store: Store<DynamicObject>,
    errors: Arc<Mutex<Vec<String>>>,
}

impl Subject {
    fn start(proxy: &Proxy, group: &str, kind: &str, config: Config) -> Self {
        let resource = ApiResource::from_gvk(&GroupVersionKind::gvk(group, "v1", kind));
        let api = Api::<DynamicObject>::namespaced_with(proxy.client.clone(), "default", &resource);
        let writer = Writer::new(resource);
        let subject = Self { store: writer.as_reader(), errors: Arc::default() };
        let errors = Arc::clone(&subject.errors);
        let events = reflector(writer, watcher(api, config).default_backoff());
        tokio::spawn(events.for_each(move |event| {
            errors.lock().extend(event.err().map(|error| error.to_string()));
            async {}
        }));
        subject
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

#[tokio::test]
#[ignore = "needs a server: run `cargo xtask servers confirm`"]
async fn backoff_does_not_grow_while_lists_fail() -> Result<()> {
    // RBAC grants this user nothing.
    let mut config = read_config(&required::<PathBuf>("KUBECONFIG")).await?;
    config.auth_info.impersonate = Some("nobody".into());
    let forbidden = Remote::new(config)?;
    let start = || {
        let forbidden = forbidden.clone();
        Proxy::start(move |_| (forbidden.clone(), Fault::None))
    };
    let (lists, watches) = (start().await?, start().await?);
    Subject::on_config_maps(&lists, Config::default());
    // The control: with streaming lists the same refusal is met by a backoff that grows.
    Subject::on_config_maps(&watches, Config::default().streaming_lists());
    eventually("15 lists", || lists.requests().len() >= 15).await?;

    let (lists, watches) = (lists.requests(), watches.requests());
    println!("403: lists {:.1?} apart, watches {:.1?}", gaps(&lists), gaps(&watches));
    assert!(lists.iter().chain(&watches).all(|request| request.code == 403));
    assert!(watches.len() > 1 && lists.len() >= 2 * watches.len());
    Ok(())
}

async fn reopens_without_delay(config: Config, fault: Fault) -> Result<()> {
    let proxy = faulty("watch=true", fault).await?;
    let subject = Subject::on_config_maps(&proxy, config);
    // With the shortest backoff, 0.8 s, this would take longer than `eventually` waits.
    eventually("200 watches", || proxy.requests().len() > 200).await?;
    let requests = proxy.requests();
    println!(
        "{fault:?}: {} requests in {:.1?}",
        requests.len(),
        gaps(&requests).iter().sum::<Duration>()
    );
    assert!(requests.iter().all(|request| request.code == 200));
    assert_eq!(*subject.errors.lock(), [""; 0]);
    Ok(())
}

#[tokio::test]
#[ignore = "needs a server: run `cargo xtask servers confirm`"]
async fn watch_that_ends_at_once_is_reopened_without_delay() -> Result<()> {
    tokio::try_join!(
        reopens_without_delay(Config::default(), Fault::Close),
        reopens_without_delay(Config::default(), Fault::Break),
        reopens_without_delay(Config::default().streaming_lists(), Fault::Close),
        reopens_without_delay(Config::default().streaming_lists(), Fault::Break),
    )?;
    Ok(())
}

#[tokio::test]
#[ignore = "needs a server: run `cargo xtask servers confirm`"]
async fn streaming_resync_moves_the_store_backwards() -> Result<()> {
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

#[tokio::test]
#[ignore = "needs a server: run `cargo xtask servers confirm --slow`"]
async fn slow_list_that_hangs_is_never_retried() -> Result<()> {
    let mut stalled = Vec::new();
    for fault in [Fault::Stall, Fault::StallAfterHeaders] {
        let proxy = faulty("limit=", fault).await?;
        stalled.push((Subject::on_config_maps(&proxy, Config::default()), proxy));
    }
    // The control: a watch that hangs in the same way is given up after five minutes.
    let watches = faulty("watch=true", Fault::StallAfterHeaders).await?;
    Subject::on_config_maps(&watches, Config::default());
    sleep(Duration::from_secs(11 * 60)).await;

    println!("in 11 minutes the hanging watch was sent {} times", watches.requests().len() - 1);
    assert!(watches.requests().len() > 2);
    for (subject, proxy) in stalled {
        assert_eq!(proxy.requests().len(), 1);
        assert_eq!(*subject.errors.lock(), [""; 0]);
    }
    Ok(())
}
