//! `kube_runtime::watcher` with its backoff and reflector, stacked as kube's docs advise.
//!
//! This file must compile against every kube release from 0.92.0 on.

use std::cell::RefCell;
use std::pin::pin;

use futures::{FutureExt, StreamExt};
use k8s_openapi::api::core::v1::ConfigMap;
use kube::runtime::reflector::{self, Store};
use kube::runtime::{WatchStreamExt, watcher};
use kube::{Api, Client};
use watchcheck_model::{ClientConfig, Consistency, Event, Key, NO_VERSION, Seen, Strategy};

use super::backoff::with_default_backoff;
use crate::{Session, Subject};

/// The watcher in each of its two modes.
pub fn subjects() -> Vec<Subject> {
    [("list-watch", Strategy::ListWatch), ("streaming-list", Strategy::StreamingList)]
        .map(|(name, strategy)| Subject::new(name, strategy, move |session| run(session, strategy)))
        .into()
}

/// A scenario's client settings in kube's terms.
pub fn watcher_config(config: &ClientConfig, strategy: Strategy) -> watcher::Config {
    watcher::Config {
        label_selector: (!config.labels.is_empty()).then(|| config.labels.to_string()),
        field_selector: (!config.fields.is_empty()).then(|| config.fields.to_string()),
        timeout: config.timeout,
        page_size: config.page_size,
        bookmarks: config.bookmarks,
        list_semantic: match config.consistency {
            Consistency::MostRecent => watcher::ListSemantic::MostRecent,
            Consistency::Any => watcher::ListSemantic::Any,
        },
        initial_list_strategy: match strategy {
            Strategy::StreamingList => watcher::InitialListStrategy::StreamingList,
            _ => watcher::InitialListStrategy::ListWatch,
        },
    }
}

async fn run(session: Session, strategy: Strategy) {
    let Session { service, config, recorder, .. } = session;
    let client = Client::new(service, "default");
    let api: Api<ConfigMap> = match &config.namespace {
        Some(namespace) => Api::namespaced(client, namespace),
        None => Api::all(client),
    };
    let (store, writer) = reflector::store();
    let events = watcher(api, watcher_config(&config, strategy));
    let mut events = pin!(with_default_backoff(events).reflect(writer));
    let mut ready = false;
    while let Some(item) = events.next().await {
        let read_cache = |objects: &mut Vec<Seen>| read(&store, objects);
        match item {
            Ok(event) => recorder.event(translate(&event), read_cache),
            Err(error) => match status(&error) {
                // kube's own text for these holds a whole `Debug` dump, which would drown a trace.
                Some((variant, code, reason)) => {
                    recorder.error(Some(code), &format_args!("{variant}: {reason}"), read_cache)
                }
                None => recorder.error(None, &error, read_cache),
            },
        }
        if !ready && matches!(store.wait_until_ready().now_or_never(), Some(Ok(()))) {
            ready = true;
            recorder.ready();
        }
    }
}

/// `find` is the one way to visit a store without copying it.
fn read(store: &Store<ConfigMap>, objects: &mut Vec<Seen>) {
    let objects = RefCell::new(objects);
    let _ = store.find(|object| {
        objects.borrow_mut().push(seen(object));
        false
    });
}

fn translate(event: &watcher::Event<ConfigMap>) -> Event {
    match event {
        watcher::Event::Init => Event::SyncStart,
        watcher::Event::InitApply(object) => Event::SyncObject(seen(object)),
        watcher::Event::InitDone => Event::SyncEnd,
        watcher::Event::Apply(object) => Event::Apply(seen(object)),
        watcher::Event::Delete(object) => Event::Delete(seen(object)),
    }
}

fn seen(object: &ConfigMap) -> Seen {
    let meta = &object.metadata;
    let [namespace, name, version] = [&meta.namespace, &meta.name, &meta.resource_version]
        .map(|text| text.as_deref().unwrap_or_default());
    Seen { key: Key::new(namespace, name), version: version.parse().unwrap_or(NO_VERSION) }
}

/// The variant and the `Status` of an error that has one.
fn status(error: &watcher::Error) -> Option<(&'static str, u16, &str)> {
    use kube::Error::Api;
    use watcher::Error::{InitialListFailed, WatchError, WatchFailed, WatchStartFailed};
    match error {
        InitialListFailed(Api(status)) => Some(("InitialListFailed", status.code, &status.reason)),
        WatchStartFailed(Api(status)) => Some(("WatchStartFailed", status.code, &status.reason)),
        WatchFailed(Api(status)) => Some(("WatchFailed", status.code, &status.reason)),
        WatchError(status) => Some(("WatchError", status.code, &status.reason)),
        _ => None,
    }
}
