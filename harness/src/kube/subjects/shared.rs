//! One store with several tasks behind it.

use std::sync::Arc;

use futures::StreamExt;
use k8s_openapi::api::core::v1::ConfigMap;
use kube::runtime::reflector::{self, ObjectRef, Store};
use kube::runtime::{WatchStreamExt, watcher};
use watchcheck_model::Promise;

use super::super::backoff::with_default_backoff;
use super::record::{drain, reflected, seen, show_store};
use super::watchers::{api, client};
use crate::{Session, watcher_config};

/// More than a generated scenario can fill. Which objects get through a full channel depends on a
/// randomly seeded hash, and no such run could be replayed.
const CHANNEL_SIZE: usize = 1024;

pub(super) async fn subscribers(session: Session) {
    let Session { config, recorder, .. } = &session;
    let (store, writer) = reflector::store_shared::<ConfigMap>(CHANNEL_SIZE);
    show_store(store, recorder);
    let subscribe = || writer.subscribe().expect("the store is shared");
    let first = subscribe();
    for (mut objects, number) in [first.clone(), first, subscribe()].into_iter().zip(1..) {
        let name = format!("subscriber {number}");
        let consumer = recorder.pausable_consumer(&name, Promise::ObjectsAndDeletes);
        tokio::spawn(async move {
            while let Some(object) = consumer.paced(objects.next()).await {
                consumer.learns(seen(&*object));
            }
        });
    }
    // One that leaves must not keep deleted objects in the store.
    tokio::spawn(subscribe().take(1).count());
    let events = watcher(api(client(&session), config), watcher_config!(config));
    drain(with_default_backoff(events).reflect_shared(writer), recorder, drop).await;
}

pub(super) async fn waiters(session: Session) {
    let Session { config, recorder, .. } = &session;
    let (store, writer) = reflector::store::<ConfigMap>();
    for number in 1..=3 {
        let consumer = recorder.pausable_consumer(&format!("waiter {number}"), Promise::Readiness);
        let store = store.clone();
        tokio::spawn(async move {
            if consumer.paced(store.wait_until_ready()).await.is_ok() {
                consumer.wakes();
            }
        });
    }
    recorder.invariant("store-reads-agree", move || reads_agree(&store));
    let events = watcher(api(client(&session), config), watcher_config!(config));
    drain(reflected(events, writer, recorder.clone()), recorder, drop).await;
}

/// The rules see the store through `find`. Readers also use its other methods.
fn reads_agree(store: &Store<ConfigMap>) -> Result<(), String> {
    let state = store.state();
    if state.len() != store.len() || store.is_empty() != store.find(|_| true).is_none() {
        return Err(format!("{} objects, but `len` is {}", state.len(), store.len()));
    }
    let finds = |object: &&Arc<ConfigMap>| {
        store.get(&ObjectRef::from_obj(&***object)).as_ref() == Some(*object)
    };
    match state.iter().find(|object| !finds(object)) {
        Some(object) => Err(format!("`get` does not give {}", seen(&**object).key)),
        None => Ok(()),
    }
}
