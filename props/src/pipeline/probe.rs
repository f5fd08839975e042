//! How a user's pipeline shows itself.

use std::borrow::Borrow;

use watchcheck_harness::{Consumer, Recorder};
use watchcheck_model::{Promise, Seen};

/// A pipeline's way to show its cache, its consumers and its invariants. Hand them over at the
/// start of each run.
///
/// The closures are called whenever the pipeline is idle, on its own thread. They must not block, so
/// read an async lock with `try_read` or `try_lock`.
pub struct Probe<K> {
    pub(super) recorder: Recorder,
    pub(super) identify: fn(&K) -> Seen,
}

impl<K> Clone for Probe<K> {
    fn clone(&self) -> Self {
        Self { recorder: self.recorder.clone(), identify: self.identify }
    }
}

impl<K: 'static> Probe<K> {
    /// Shows a cache of whole objects: `probe.cache(move || store.state())`. It must mirror the
    /// collection that the pipeline watches.
    pub fn cache<I>(&self, mut objects: impl FnMut() -> I + Send + 'static)
    where
        I: IntoIterator<Item: Borrow<K>>,
    {
        let identify = self.identify;
        self.recorder.cache(move |all| {
            all.extend(objects().into_iter().map(|object| identify(object.borrow())));
        });
    }

    /// Shows a cache that keeps less than whole objects. An entry without a version is checked for
    /// its presence, but cannot be found stale.
    pub fn cache_entries<I>(&self, mut entries: impl FnMut() -> I + Send + 'static)
    where
        I: IntoIterator<Item = Seen>,
    {
        self.recorder.cache(move |all| all.extend(entries()));
    }

    /// Shows whether the cache is ready for readers. It must be whole when this first says so.
    pub fn ready(&self, is_ready: impl FnMut() -> bool + Send + 'static) {
        self.recorder.ready(is_ready);
    }

    /// Adds an invariant of your own. An `Err` is a finding with `name` as its cause, and is shrunk
    /// like any other.
    pub fn invariant(
        &self,
        name: &str,
        check: impl FnMut() -> Result<(), String> + Send + 'static,
    ) {
        self.recorder.invariant(name, check);
    }

    /// Adds a consumer, such as a handler or a reconciler. Tell it of each object that reaches it
    /// with `consumer.learns(probe.seen(&object))`.
    pub fn consumer(&self, name: &str, promise: Promise) -> Consumer {
        self.recorder.consumer(name, promise)
    }

    /// Adds a consumer that runs as a task of its own, inside [`Consumer::paced`], so that scenarios
    /// can pause and resume it.
    pub fn pausable_consumer(&self, name: &str, promise: Promise) -> Consumer {
        self.recorder.pausable_consumer(name, promise)
    }

    /// An object's key and version.
    pub fn seen(&self, object: &K) -> Seen {
        (self.identify)(object)
    }
}
