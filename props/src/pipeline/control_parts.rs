//! The parts of the controls that name nothing of kube's.

use std::convert::Infallible;
use std::future::{Ready, ready};
use std::sync::Arc;

use futures::future::BoxFuture;
use futures::stream::BoxStream;
use futures::{FutureExt, StreamExt};
use watchcheck_model::Promise;

use super::Probe;

/// More than a generated scenario can fill. Which objects get through a full channel depends on a
/// randomly seeded hash.
pub const CHANNEL_SIZE: usize = 1024;

/// Polls a stream for as long as it lasts.
pub fn drain<T: 'static>(stream: BoxStream<'static, T>) -> BoxFuture<'static, ()> {
    stream.for_each(|_| ready(())).boxed()
}

/// The same, after one poll too many. A `Controller` polls its objects and its errors first by turns, and
/// can lose a wake-up on one of the two turns. The user's may be on either.
pub fn drain_out_of_step<T: 'static>(mut stream: BoxStream<'static, T>) -> BoxFuture<'static, ()> {
    Box::pin(async move {
        futures::future::poll_immediate(stream.next()).await;
        drain(stream).await;
    })
}

/// Hands each object to a consumer with this promise.
pub fn consume<K: 'static, E: 'static>(
    objects: BoxStream<'static, Result<K, E>>,
    probe: Probe<K>,
    promise: Promise,
) -> BoxFuture<'static, ()> {
    let consumer = probe.consumer("consumer", promise);
    drain(
        objects
            .map(move |object| object.map(|object| consumer.learns(probe.seen(&object))))
            .boxed(),
    )
}

/// Starts a subscriber of a shared store, which steps can pause.
pub fn subscribe<K: Send + Sync + 'static>(
    mut objects: BoxStream<'static, Arc<K>>,
    probe: Probe<K>,
) {
    let consumer = probe.pausable_consumer("subscriber", Promise::Touches);
    tokio::spawn(async move {
        while let Some(object) = consumer.paced(objects.next()).await {
            consumer.learns(probe.seen(&object));
        }
    });
}

/// A reconciler that only takes note of what it is handed, and then answers with `idle()`.
pub fn reconciler<K: 'static, Action: 'static>(
    probe: Probe<K>,
    promise: Promise,
    idle: fn() -> Action,
) -> impl FnMut(Arc<K>, Arc<()>) -> Ready<Result<Action, Infallible>> + Send {
    let consumer = probe.consumer("reconciler", promise);
    move |object, _| {
        consumer.learns(probe.seen(&object));
        ready(Ok(idle()))
    }
}

/// The error policy of that reconciler.
pub fn never_fails<K, Action>(_: Arc<K>, never: &Infallible, _: Arc<()>) -> Action {
    match *never {}
}

/// For a control that this kube lacks. It asks for nothing and shows nothing, so it excuses nothing.
pub fn show_nothing() -> BoxFuture<'static, ()> {
    std::future::pending().boxed()
}
