//! How a subject tells the trace what its consumers see.

use std::fmt::Display;
use std::sync::Arc;

use parking_lot::MutexGuard;
use watchcheck_model::{Event, Observation, Seen};

use super::link::{Link, enter};

/// During a sync, a large cache is read at most this many times. Reading it after each object
/// would make the run quadratic.
const READS_PER_SYNC: usize = 8;
/// A cache up to this size is read after every event.
const SMALL_CACHE: usize = 64;

/// Records a subject's events, errors and cache.
#[derive(Clone)]
pub struct Recorder(pub(super) Arc<Link>);

impl Recorder {
    /// Records an event that the subject has passed on, and its cache just after.
    ///
    /// `read_cache` must push every object that a reader could see now.
    pub fn event(&self, event: Event, read_cache: impl FnOnce(&mut Vec<Seen>)) {
        let routine = matches!(event, Event::SyncObject(_));
        self.record(Observation::Event(event), routine, read_cache);
    }

    /// Records an error that the subject has passed on, with the status code that a consumer can
    /// read from it, and its cache just after.
    pub fn error(
        &self,
        status: Option<u16>,
        error: &dyn Display,
        read_cache: impl FnOnce(&mut Vec<Seen>),
    ) {
        self.record(Observation::Error { status, message: error.to_string() }, false, read_cache);
    }

    /// Records that the cache is ready for readers. Only the first call counts.
    pub fn ready(&self) {
        let mut state = enter(&self.0);
        if !std::mem::replace(&mut state.cache.ready, true) {
            state.act(|run, now| run.observe(now, Observation::Ready));
        }
    }

    fn record(&self, seen: Observation, routine: bool, read_cache: impl FnOnce(&mut Vec<Seen>)) {
        let mut state = enter(&self.0);
        state.act(|run, now| run.observe(now, seen));
        let (size, skipped) = (state.cache.objects.len(), state.cache.skipped);
        if routine && size > SMALL_CACHE && skipped * READS_PER_SYNC < size {
            state.cache.skipped += 1;
            return;
        }
        let mut objects = std::mem::take(&mut state.cache.objects);
        objects.clear();
        // The subject's own code may hang, and the watchdog must still get the lock.
        MutexGuard::unlocked(&mut state, || read_cache(&mut objects));
        state.act(|run, now| run.cache_holds(now, &mut objects));
        (state.cache.objects, state.cache.skipped) = (objects, 0);
    }
}
