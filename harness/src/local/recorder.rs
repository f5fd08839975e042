//! How a subject tells the trace what its consumers see.

use std::fmt::Display;
use std::sync::Arc;

use watchcheck_model::{ConsumerInfo, Event, Observation, Promise, Role, Seen};

use super::consumer::Consumer;
use super::link::{Link, Shared, enter, look};

/// Records what a subject shows: its cache, events, errors and consumers.
///
/// The closures that it takes are called after each event and error of a whole client, and
/// whenever a pipeline is idle. They must not block.
#[derive(Clone)]
pub struct Recorder(pub(super) Arc<Link>);

impl Recorder {
    /// Shows the cache. `read` must push every object that a reader could see at that moment.
    pub fn cache(&self, read: impl FnMut(&mut Vec<Seen>) + Send + 'static) {
        let mut state = enter(&self.0);
        let _replaced = state.hooks.cache.replace(Box::new(read));
        widen_view(&mut state);
        drop(state);
    }

    /// Shows whether the cache is ready for readers.
    pub fn ready(&self, is_ready: impl FnMut() -> bool + Send + 'static) {
        let mut state = enter(&self.0);
        let _replaced = state.hooks.ready.replace(Box::new(is_ready));
        widen_view(&mut state);
        drop(state);
    }

    /// Adds an invariant. Its name is the cause of a finding under `own-invariants`.
    pub fn invariant(
        &self,
        name: &str,
        check: impl FnMut() -> Result<(), String> + Send + 'static,
    ) {
        let mut state = enter(&self.0);
        state.hooks.invariants.push((name.into(), Box::new(check)));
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
        self.record(Observation::Event(event));
    }

    /// Records an error that the subject has passed on, with the status code that a consumer can
    /// read from it.
    pub fn error(&self, status: Option<u16>, error: &dyn Display) {
        self.record(Observation::Error { status, message: error.to_string() });
    }

    fn join(&self, info: ConsumerInfo) -> Consumer {
        let index = enter(&self.0).act(|run, _| run.join(info));
        Consumer { link: self.0.clone(), index: index.unwrap_or(usize::MAX) }
    }

    fn record(&self, observation: Observation) {
        let is_sync_object = matches!(observation, Observation::Event(Event::SyncObject(_)));
        let mut state = enter(&self.0);
        state.act(|run, now| run.observe(now, observation));
        if state.role == Role::Client && (!is_sync_object || state.hooks.count_sync_object()) {
            look(&mut state);
        }
    }
}

/// Tells the run that the subject shows as much as its hooks do.
fn widen_view(state: &mut Shared) {
    let view = state.hooks.view();
    state.act(|run, _| run.subject_mut().view = run.subject_mut().view.max(view));
}
