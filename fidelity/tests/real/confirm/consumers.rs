//! The known findings above the watcher: kube's `Controller` and stream adapters on a real server.

use std::collections::BTreeMap;
use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use futures::{FutureExt, StreamExt, TryStreamExt};
use http::Method;
use k8s_openapi::api::core::v1::ConfigMap;
use kube::api::ObjectMeta;
use kube::runtime::WatchStreamExt;
use kube::runtime::controller::{Action, Controller};
use kube::runtime::reflector::{self, ObjectRef};
use kube::runtime::watcher::{Config, watcher};
use kube::{Api, ResourceExt};
use parking_lot::Mutex;
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::time::sleep;

use super::{eventually, server};
use crate::apiserver::{Remote, version_of};
use crate::proxy::{Fault, Proxy};

/// Long enough for anything that a relist set off to have happened.
const AFTERMATH: Duration = Duration::from_secs(3);
/// On loopback, a page of one object can arrive before the next tick of a `Controller`'s scheduler.
/// A full page over a network does not.
const PAGE_TIME: Duration = Duration::from_millis(200);

/// A namespace with the ConfigMaps `x` and `y`, behind a proxy that can spoil its watches.
struct Scene {
    main: Remote,
    api: Api<ConfigMap>,
    path: String,
    watches: Arc<Mutex<Watches>>,
}

#[derive(Clone, Copy)]
enum Watches {
    Work,
    EndAtOnce,
    ExpireOnce,
}

impl Scene {
    async fn new(namespace: &str, first: Watches) -> Result<Self> {
        let (main, replica) = (server("KUBECONFIG").await?, server("REPLICA").await?);
        main.create_namespace(namespace).await?;
        let path = format!("/api/v1/namespaces/{namespace}/configmaps");
        for name in ["x", "y"] {
            main.expect(Method::POST, &path, &json!({"metadata": {"name": name}})).await?;
        }
        let watches = Arc::new(Mutex::new(first));
        let (mode, usual) = (watches.clone(), main.clone());
        let proxy = Proxy::start(move |uri| {
            let mut mode = mode.lock();
            match *mode {
                Watches::EndAtOnce if uri.contains("watch=true") => (usual.clone(), Fault::Close),
                Watches::ExpireOnce if uri.contains("watch=true") => {
                    *mode = Watches::Work;
                    // The replica's cache started long after version 2.
                    (replica.clone(), Fault::AskFor(2))
                }
                _ if uri.contains("continue=") => (usual.clone(), Fault::Late(PAGE_TIME)),
                _ => (usual.clone(), Fault::None),
            }
        });
        let api = Api::namespaced(proxy.await?.client, namespace);
        Ok(Self { main, api, path, watches })
    }

    async fn write_x(&self, method: Method, body: Value) -> Result<Value> {
        self.main.expect(method, &format!("{}/x", self.path), &body).await
    }

    fn expire(&self) {
        *self.watches.lock() = Watches::ExpireOnce;
    }
}

#[tokio::test]
#[ignore = "needs a server: run `cargo xtask servers confirm`"]
async fn change_found_by_resync_missed() -> Result<()> {
    let scene = Scene::new("stale-reconcile", Watches::EndAtOnce).await?;
    let controller = Controller::new(scene.api.clone(), Config::default().page_size(1));
    let (store, reconciled) = (controller.store(), Arc::new(Mutex::new(BTreeMap::new())));
    let reconcile = async |map: Arc<ConfigMap>, seen: Arc<Mutex<BTreeMap<_, _>>>| {
        seen.lock().insert(map.name_any(), map.resource_version());
        Ok::<_, Infallible>(Action::await_change())
    };
    let outcomes = controller.run(reconcile, |_, never, _| match *never {}, reconciled.clone());
    tokio::spawn(outcomes.for_each(|_| async {}));
    eventually("both reconciles", || reconciled.lock().len() == 2).await?;

    let old = reconciled.lock()["x"].clone();
    let changed = json!({"metadata": {"name": "x"}, "data": {"new": "yes"}});
    let new = Some(version_of(&scene.write_x(Method::PUT, changed).await?)?.to_string());
    scene.expire();
    let x = ObjectRef::new("x").within("stale-reconcile");
    eventually("the relist", || store.get(&x).is_some_and(|x| x.resource_version() == new)).await?;
    sleep(AFTERMATH).await;
    println!("the store has x at {new:?}, and the last reconcile saw {:?}", reconciled.lock()["x"]);
    assert_eq!(reconciled.lock()["x"], old);
    Ok(())
}

#[tokio::test]
#[ignore = "needs a server: run `cargo xtask servers confirm`"]
async fn delete_found_by_resync_missed() -> Result<()> {
    let scene = Scene::new("delete-in-gap", Watches::EndAtOnce).await?;
    let ((store, writer), touched) = (reflector::store(), Arc::new(Mutex::new(Vec::new())));
    let events = watcher(scene.api.clone(), Config::default()).default_backoff().reflect(writer);
    let noted = touched.clone();
    let objects = events.touched_objects().map_ok(move |map| noted.lock().push(map.name_any()));
    tokio::spawn(objects.for_each(|_| async {}));
    eventually("the first sync", || store.len() == 2).await?;

    scene.write_x(Method::DELETE, Value::Null).await?;
    scene.expire();
    eventually("the relist", || store.len() == 1).await?;
    sleep(AFTERMATH).await;
    assert_eq!(*touched.lock(), ["x", "y", "y"]);
    Ok(())
}

#[tokio::test]
#[ignore = "needs a server: run `cargo xtask servers confirm`"]
async fn delete_missed_while_paused() -> Result<()> {
    let scene = Scene::new("slow-subscriber", Watches::Work).await?;
    let (store, writer) = reflector::store_shared(16);
    let [mut quick, mut slow] = [(); 2].map(|()| writer.subscribe().expect("it is shared").boxed());
    let events = watcher(scene.api.clone(), Config::default().timeout(2)).default_backoff();
    tokio::spawn(events.reflect_shared(writer).for_each(|_| async {}));
    for subscriber in [&mut quick, &mut slow] {
        assert_eq!(subscriber.take(2).count().await, 2);
    }

    scene.write_x(Method::DELETE, Value::Null).await?;
    assert_eq!(quick.next().await.map(|map| map.name_any()).as_deref(), Some("x"));
    scene.expire();
    eventually("the relist", || store.len() == 1).await?;
    sleep(AFTERMATH).await;
    let waiting = std::iter::from_fn(|| slow.next().now_or_never().flatten());
    assert_eq!(waiting.map(|map| map.name_any()).collect::<Vec<_>>(), ["y"]);
    Ok(())
}

/// A ConfigMap to a program that takes all its values for numbers.
#[derive(Clone, Debug, Deserialize)]
struct Numbers {
    metadata: ObjectMeta,
    #[serde(default, rename = "data")]
    _data: BTreeMap<String, u32>,
}

impl k8s_openapi::Resource for Numbers {
    const API_VERSION: &str = ConfigMap::API_VERSION;
    const GROUP: &str = ConfigMap::GROUP;
    const KIND: &str = ConfigMap::KIND;
    const VERSION: &str = ConfigMap::VERSION;
    const URL_PATH_SEGMENT: &str = ConfigMap::URL_PATH_SEGMENT;
    type Scope = k8s_openapi::NamespaceResourceScope;
}

impl k8s_openapi::Metadata for Numbers {
    type Ty = ObjectMeta;

    fn metadata(&self) -> &ObjectMeta {
        &self.metadata
    }

    fn metadata_mut(&mut self) -> &mut ObjectMeta {
        &mut self.metadata
    }
}

/// The error here is for an object that cannot be decoded.
#[tokio::test]
#[ignore = "needs a server: run `cargo xtask servers confirm`"]
async fn hangs_on_error_behind_object() -> Result<()> {
    let Scene { main, path, .. } = Scene::new("lost-wake-up", Watches::Work).await?;
    let bad = json!({"metadata": {"name": "z"}, "data": {"size": "large"}});
    main.expect(Method::POST, &path, &bad).await?;
    // Whether it hangs depends on how often it has been polled.
    let mut controllers = Vec::new();
    for extra_polls in [0, 1, 0, 1] {
        let main = main.clone();
        let proxy = Proxy::start(move |_| (main.clone(), Fault::CloseAfter(3))).await?;
        let api = Api::<Numbers>::namespaced(proxy.client.clone(), "lost-wake-up");
        let idle = async |_, _| Ok::<_, Infallible>(Action::await_change());
        let controller = Controller::new(api, Config::default().streaming_lists());
        let mut outcomes =
            controller.run(idle, |_, never, _| match *never {}, Arc::new(())).boxed();
        let (wake, woken) = tokio::sync::oneshot::channel::<()>();
        tokio::spawn(async move {
            for _ in 0..extra_polls {
                futures::future::poll_immediate(outcomes.next()).await;
            }
            futures::future::join(outcomes.count(), woken).await
        });
        controllers.push((proxy, wake));
    }
    sleep(5 * AFTERMATH).await;
    let earlier: Vec<_> = controllers.iter().map(|(proxy, _)| proxy.requests().len()).collect();
    // Each object resets the backoff, so a live one asks every two seconds.
    sleep(3 * AFTERMATH).await;
    let counted = controllers.into_iter().zip(earlier);
    let hung: Vec<_> =
        counted.filter(|((proxy, _), count)| proxy.requests().len() == *count).collect();
    println!("{} of 4 Controllers have stopped asking", hung.len());
    assert!(!hung.is_empty());
    // The control: a poll is all that they lack.
    for ((proxy, wake), count) in hung {
        drop(wake);
        eventually("another request", || proxy.requests().len() > count).await?;
    }
    Ok(())
}
