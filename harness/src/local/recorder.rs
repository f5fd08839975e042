//! How a subject tells the trace what its consumers see.

use std::fmt::Display;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use parking_lot::MutexGuard;
use watchcheck_model::{ConsumerInfo, Event, Observation, Promise, Run, Seen, View};

use super::Consumer;
use super::link::{Link, State, enter};

/// During a sync, a large cache is read at most this many times. Reading it after each object
/// would make the run quadratic.
const READS_PER_SYNC: usize = 8;
/// A cache up to this size is read after every event.
const SMALL_CACHE: usize = 64;

/// Records what a subject shows: its cache, events, errors and consumers.
///
/// The closures that it takes are called after each event and error of a whole client, and
/// whenever a pipeline is idle. They must not block.
#[derive(Clone)]
pub struct Recorder(pub(super) Arc<Link>);

type ReadCache = Box<dyn FnMut(&mut Vec<Seen>) + Send>;
type Invariant = Box<dyn FnMut() -> Result<(), String> + Send>;

/// The subject's own code for looking at it. Each is dropped once it has nothing more to say.
#[derive(Default)]
pub(super) struct Probes {
    cache: Option<ReadCache>,
    ready: Option<Box<dyn FnMut() -> bool + Send>>,
    invariants: Vec<(String, Invariant)>,
    objects: Vec<Seen>,
    reads_skipped: usize,
}

impl Recorder {
    /// Shows the cache. `read` must push every object that a reader could see at that moment.
    pub fn cache(&self, read: impl FnMut(&mut Vec<Seen>) + Send + 'static) {
        let mut state = enter(&self.0);
        let _replaced = state.probes.cache.replace(Box::new(read));
        state.widen_view();
        drop(state);
    }

    /// Shows whether the cache is ready for readers.
    pub fn ready(&self, is_ready: impl FnMut() -> bool + Send + 'static) {
        let mut state = enter(&self.0);
        let _replaced = state.probes.ready.replace(Box::new(is_ready));
        state.widen_view();
        drop(state);
    }

    /// Adds an invariant. Its name is the cause of a finding under `own-invariants`.
    pub fn invariant(
        &self,
        name: &str,
        check: impl FnMut() -> Result<(), String> + Send + 'static,
    ) {
        let mut state = enter(&self.0);
        state.probes.invariants.push((name.into(), Box::new(check)));
        state.act(|run, _| run.subject_mut().invariants.push(name.into()));
    }

    /// Adds a consumer that runs as part of the watcher's own task.
    pub fn consumer(&self, name: &str, promise: Promise) -> Consumer {
        self.join(ConsumerInfo { name: name.into(), promise, pausable: false })
    }

    /// Adds a consumer that steps can pause. It must work inside [`Consumer::paced`], and
    /// the watcher must be able to go on meanwhile.
    pub fn pausable_consumer(&self, name: &str, promise: Promise) -> Consumer {
        self.join(ConsumerInfo { name: name.into(), promise, pausable: true })
    }

    /// Records an event that the subject has passed on.
    pub fn event(&self, event: Event) {
        let routine = matches!(event, Event::SyncObject(_));
        self.record(Observation::Event(event), routine);
    }

    /// Records an error that the subject has passed on, with the status code that a consumer can
    /// read from it.
    pub fn error(&self, status: Option<u16>, error: &dyn Display) {
        self.record(Observation::Error { status, message: error.to_string() }, false);
    }

    fn join(&self, info: ConsumerInfo) -> Consumer {
        let index = enter(&self.0).act(|run, _| run.join(info));
        Consumer { link: self.0.clone(), index: index.unwrap_or(usize::MAX) }
    }

    fn record(&self, observation: Observation, routine: bool) {
        let mut state = enter(&self.0);
        state.act(|run, now| run.observe(now, observation));
        let probes = &mut state.probes;
        let size = probes.objects.len();
        if routine && size > SMALL_CACHE && probes.reads_skipped * READS_PER_SYNC < size {
            probes.reads_skipped += 1;
        } else if !state.is_pipeline {
            sample(&mut state);
        }
    }
}

impl State {
    fn widen_view(&mut self) {
        let view = match (&self.probes.cache, &self.probes.ready) {
            (Some(_), Some(_)) => View::Outside,
            (Some(_), None) => View::Cache,
            (None, _) => View::Requests,
        };
        self.act(|run, _| run.subject_mut().view = run.subject_mut().view.max(view));
    }
}

/// Runs the probes, and records what has changed.
pub(super) fn sample(state: &mut MutexGuard<'_, State>) {
    let mut probes = std::mem::take(&mut state.probes);
    // The subject's own code may hang, and the watchdog must still get the lock. If it panics, the
    // hook has noted that.
    let looked = MutexGuard::unlocked(state, || catch_unwind(AssertUnwindSafe(|| probes.look())));
    if let Ok(observations) = looked {
        let (entries, turn_due) = (state.run.as_ref().map(Run::entry_count), state.turn_due);
        state.act(|run, now| {
            run.cache_holds(now, &mut probes.objects);
            observations.into_iter().for_each(|observation| run.observe(now, observation));
        });
        // Looking is no act of the subject's, or time would never move on.
        state.turn_due &= turn_due || entries != state.run.as_ref().map(Run::entry_count);
    }
    state.probes = probes;
}

impl Probes {
    fn look(&mut self) -> Vec<Observation> {
        self.objects.clear();
        self.reads_skipped = 0;
        if let Some(read) = &mut self.cache {
            read(&mut self.objects);
        }
        let ready = self.ready.take_if(|is_ready| is_ready());
        let mut observations: Vec<_> = ready.map(|_| Observation::Ready).into_iter().collect();
        self.invariants.retain_mut(|(name, check)| {
            let Err(message) = check() else { return true };
            observations.push(Observation::InvariantBroken { name: name.as_str().into(), message });
            false
        });
        observations
    }
}
