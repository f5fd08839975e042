//! How something downstream of the watcher tells the trace what it has learned.

use std::future::poll_fn;
use std::pin::pin;
use std::sync::Arc;
use std::task::Poll;

use watchcheck_model::{Key, Observation, Seen, Version};

use super::link::{Link, enter};

/// A subscriber, reconciler or waiter, which `consumers-learn` holds to its promise.
#[derive(Clone)]
pub struct Consumer {
    pub(super) link: Arc<Link>,
    pub(super) index: usize,
}

impl Consumer {
    /// It was handed this object.
    pub fn learns(&self, seen: Seen) {
        self.hears(seen.key, Some(seen.version));
    }

    /// It was told that this object does not exist.
    pub fn learns_absence(&self, key: Key) {
        self.hears(key, None);
    }

    /// It was prompted to ask the server about this object, and so learns the truth.
    pub fn looks_up(&self, key: Key) {
        let version = enter(&self.link).run.as_mut().and_then(|run| {
            run.read_aside();
            run.look_up(&key)
        });
        self.hears(key, version);
    }

    /// It heard that the cache is ready.
    pub fn wakes(&self) {
        enter(&self.link).hold(Observation::Woke(self.index));
    }

    /// Does some of its work, but none while a step has it paused.
    pub async fn paced<T>(&self, work: impl Future<Output = T>) -> T {
        let mut work = pin!(work);
        poll_fn(|cx| {
            let mut state = self.link.lock();
            if state.run.as_ref().is_some_and(|run| run.is_paused(self.index)) {
                state.paused.push(cx.waker().clone());
                return Poll::Pending;
            }
            drop(state);
            work.as_mut().poll(cx)
        })
        .await
    }

    fn hears(&self, key: Key, version: Option<Version>) {
        enter(&self.link).hold(Observation::Learned { consumer: self.index, key, version });
    }
}
