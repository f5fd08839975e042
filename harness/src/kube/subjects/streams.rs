//! The adapters that turn events into objects.

use futures::{Stream, TryStreamExt};
use k8s_openapi::api::core::v1::ConfigMap;
use kube::runtime::reflector::store::Writer;
use kube::runtime::{WatchStreamExt, watcher};
use watchcheck_model::Promise;

use super::super::newer::{check_filtered_reads, check_predicates, with_typed_selector};
use super::super::predicate::by_generation;
use super::record::{Kind, drain, reflected, seen};
use super::resources::Widget;
use super::watchers::{api, client};
use crate::{Recorder, Session, watcher_config};

pub(super) async fn applied(session: Session) {
    consume(config_maps(&session).applied_objects(), Promise::Objects, &session.recorder).await;
}

pub(super) async fn touched(session: Session) {
    let objects = config_maps(&session).touched_objects();
    consume(objects, Promise::ObjectsAndDeletes, &session.recorder).await;
}

/// Objects are trimmed before the store and filtered after it.
pub(super) async fn filtered(session: Session) {
    let Session { config, recorder, .. } = &session;
    let settings = with_typed_selector(watcher_config!(config));
    let events = watcher(api::<Widget>(client(&session), config), settings);
    let events = events.modify(|widget| widget.spec.size = 0);
    let writer = Writer::<Widget>::default();
    let store = writer.as_reader();
    recorder.invariant("store-holds-modified-objects", move || {
        let whole = store.find(|widget| widget.spec.size != 0);
        whole.map_or(Ok(()), |widget| Err(format!("{} is unmodified", seen(&*widget).key)))
    });
    check_filtered_reads(writer.as_reader(), recorder);
    let objects = reflected(events, writer, recorder.clone()).applied_objects();
    let objects = objects.inspect_ok(check_predicates(recorder));
    consume(by_generation(objects), Promise::Generations, recorder).await;
}

fn config_maps(
    session: &Session,
) -> impl Stream<Item = watcher::Result<watcher::Event<ConfigMap>>> + use<> {
    let Session { config, recorder, .. } = session;
    let events = watcher(api(client(session), config), watcher_config!(config));
    reflected(events, Writer::default(), recorder.clone())
}

async fn consume(
    objects: impl Stream<Item = watcher::Result<impl Kind>>,
    promise: Promise,
    recorder: &Recorder,
) {
    let consumer = recorder.consumer("consumer", promise);
    drain(objects, recorder, |object| consumer.learns(seen(&object))).await;
}
