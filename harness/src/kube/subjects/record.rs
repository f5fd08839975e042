//! Tells the recorder what kube's streams and stores show.

use std::cell::RefCell;
use std::fmt::Debug;
use std::hash::Hash;
use std::pin::pin;

use futures::{FutureExt, Stream, StreamExt, TryStreamExt};
use kube::Resource;
use kube::runtime::reflector::Store;
use kube::runtime::reflector::store::Writer;
use kube::runtime::{WatchStreamExt, watcher};
use watchcheck_model::{Event, Seen};

use super::super::backoff::with_default_backoff;
use crate::Recorder;

/// All that kube's runtime asks of an object's type.
pub(crate) trait Kind:
    Resource<DynamicType: Clone + Eq + Hash + Send + Sync> + Clone + Debug + Send + Sync + 'static
{
}

impl<K> Kind for K where
    K: Resource<DynamicType: Clone + Eq + Hash + Send + Sync>
        + Clone
        + Debug
        + Send
        + Sync
        + 'static
{
}

/// Stacks the backoff and a store on a watcher as kube's docs advise, and records the events and
/// the store. Errors are left for [`drain`], so that an adapter which loses one is caught.
pub(super) fn reflected<K: Kind>(
    events: impl Stream<Item = watcher::Result<watcher::Event<K>>>,
    writer: Writer<K>,
    recorder: Recorder,
) -> impl Stream<Item = watcher::Result<watcher::Event<K>>> {
    show_store(writer.as_reader(), &recorder);
    let events = with_default_backoff(events).reflect(writer);
    events.inspect_ok(move |event| recorder.event(translate(event)))
}

/// Polls a stream to its end, and records its errors.
pub(super) async fn drain<T>(
    stream: impl Stream<Item = watcher::Result<T>>,
    recorder: &Recorder,
    mut consume: impl FnMut(T),
) {
    let mut stream = pin!(stream);
    while let Some(item) = stream.next().await {
        item.map_or_else(|error| record_error(&error, recorder), &mut consume);
    }
}

pub(super) fn show_store<K: Kind>(store: Store<K>, recorder: &Recorder) {
    let waiter = store.clone();
    recorder.ready(move || matches!(waiter.wait_until_ready().now_or_never(), Some(Ok(()))));
    recorder.cache(move |objects| {
        let objects = RefCell::new(objects);
        // `find` is the one way to visit a store without copying it.
        let _ = store.find(|object| {
            objects.borrow_mut().push(seen(object));
            false
        });
    });
}

pub(super) fn seen(object: &impl Resource) -> Seen {
    let meta = object.meta();
    Seen::new(meta.namespace.as_deref(), meta.name.as_deref(), meta.resource_version.as_deref())
}

pub(super) fn record_error(error: &watcher::Error, recorder: &Recorder) {
    use kube::Error::Api;
    use watcher::Error::{InitialListFailed, WatchError, WatchFailed, WatchStartFailed};
    let (variant, code, reason) = match error {
        InitialListFailed(Api(status)) => ("InitialListFailed", status.code, &status.reason),
        WatchStartFailed(Api(status)) => ("WatchStartFailed", status.code, &status.reason),
        WatchFailed(Api(status)) => ("WatchFailed", status.code, &status.reason),
        WatchError(status) => ("WatchError", status.code, &status.reason),
        _ => return recorder.error(None, error),
    };
    // kube's own text for these holds a whole `Debug` dump, which would drown a trace.
    recorder.error(Some(code), &format_args!("{variant}: {reason}"));
}

fn translate(event: &watcher::Event<impl Resource>) -> Event {
    match event {
        watcher::Event::Init => Event::SyncStart,
        watcher::Event::InitApply(object) => Event::SyncObject(seen(object)),
        watcher::Event::InitDone => Event::SyncEnd,
        watcher::Event::Apply(object) => Event::Apply(seen(object)),
        watcher::Event::Delete(object) => Event::Delete(seen(object)),
    }
}
