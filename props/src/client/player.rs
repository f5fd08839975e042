//! Plays scenarios against the client from many threads, a bounded number at a time.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::thread;

use parking_lot::{Condvar, Mutex};
use watchcheck_harness::foreign::{NoRecording, Patience, Recording};
use watchcheck_model::{Scenario, View};

use super::{ClientCase, ClientCheck};
use crate::Error;

/// A case that was run to its end.
pub(super) struct Played {
    pub(super) case: ClientCase,
    pub(super) recording: Recording,
}

pub(super) struct Player<'a> {
    check: &'a ClientCheck<'a>,
    /// The most that the client has shown of itself. One run may not tell: a client that fails
    /// to sync looks just like one that never announces it.
    pub(super) view: View,
    running: Mutex<usize>,
    vacancy: Condvar,
    unusable: OnceLock<String>,
}

impl<'a> Player<'a> {
    pub(super) fn new(check: &'a ClientCheck<'a>) -> Self {
        Self {
            check,
            view: View::Requests,
            running: Mutex::new(0),
            vacancy: Condvar::new(),
            unusable: OnceLock::new(),
        }
    }

    /// `None` if the run told nothing: it was starved or cancelled, or the client is unusable.
    pub(super) fn play(
        &self,
        scenario: &Scenario,
        patience: Patience,
        cancelled: &dyn Fn() -> bool,
    ) -> Option<Recording> {
        let mut running = self.running.lock();
        self.vacancy.wait_while(&mut running, |running| *running >= self.check.jobs.max(1));
        *running += 1;
        drop(running);
        let outcome = self.check.client.run(scenario, patience, &|| self.is_over() || cancelled());
        *self.running.lock() -= 1;
        self.vacancy.notify_one();

        match outcome {
            Ok(mut recording) => {
                let view = &mut recording.trace.subject.view;
                *view = self.view.max(*view);
                Some(recording)
            }
            Err(NoRecording::Unusable(reason)) => {
                self.unusable.get_or_init(|| reason);
                None
            }
            Err(NoRecording::Starved | NoRecording::Cancelled) => None,
        }
    }

    /// The cases that could be run, in order.
    pub(super) fn play_all(&self, cases: &[ClientCase]) -> Vec<Played> {
        let played = map_at_once(cases, self.check.jobs, |case| {
            let recording = self.play(&case.scenario, self.check.patience(), &|| false)?;
            Some(Played { case: case.clone(), recording })
        });
        played.into_iter().flatten().collect()
    }

    /// Gives all traces the widest view. Unless that is certain, a case without faults decides.
    pub(super) fn learn_view(&mut self, played: &mut [Played]) {
        let widest = |played: &[Played]| {
            let views = played.iter().map(|played| played.recording.trace.subject.view);
            views.fold(View::Requests, View::max)
        };
        self.view = widest(played);
        let is_plain = |case: &ClientCase| case.name == "plain";
        if self.view < View::Outside && !played.iter().any(|played| is_plain(&played.case)) {
            let plain: Vec<_> = ClientCase::catalogue().into_iter().filter(is_plain).collect();
            self.view = self.view.max(widest(&self.play_all(&plain)));
        }
        for played in played {
            played.recording.trace.subject.view = self.view;
        }
    }

    pub(super) fn usable(&self) -> Result<(), Error> {
        self.unusable.get().map_or(Ok(()), |reason| Err(Error(reason.clone())))
    }

    pub(super) fn is_interrupted(&self) -> bool {
        self.check.interrupted.is_some_and(|flag| flag.load(Relaxed))
    }

    pub(super) fn is_over(&self) -> bool {
        self.is_interrupted() || self.unusable.get().is_some()
    }
}

/// Maps the items on up to `threads` threads, starting them in order.
pub(super) fn map_at_once<T: Sync, U: Send>(
    items: &[T],
    threads: usize,
    map: impl Fn(&T) -> U + Sync,
) -> Vec<U> {
    let (next, done) = (AtomicUsize::new(0), Mutex::new(Vec::new()));
    thread::scope(|scope| {
        for _ in 0..threads.max(1).min(items.len()) {
            scope.spawn(|| {
                loop {
                    let index = next.fetch_add(1, Relaxed);
                    let Some(item) = items.get(index) else { break };
                    let mapped = map(item);
                    done.lock().push((index, mapped));
                }
            });
        }
    });
    let mut done = done.into_inner();
    done.sort_by_key(|(index, _)| *index);
    done.into_iter().map(|(_, mapped)| mapped).collect()
}
