//! Runs a search's threads under the watchdog, the deadline and the monitor.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::thread;
use std::time::Instant;

use parking_lot::Mutex;
use watchcheck_harness::Hang;

use super::{Progress, Search};
use crate::tally::Tally;

/// What the threads of one search share.
pub(crate) struct Crew {
    pub(crate) search: Search,
    /// Cases run.
    pub(crate) cases: AtomicU64,
    next_item: AtomicU64,
    stop: AtomicBool,
    tallies: Mutex<Vec<Tally>>,
}

/// Why the threads stopped.
pub(crate) enum Stoppage {
    Finished,
    TimeUp,
    Interrupted,
    Hung(Box<Hang>),
}

pub(crate) struct Harvest {
    pub(crate) stoppage: Stoppage,
    pub(crate) started: Instant,
    pub(crate) cases: u64,
    /// One for each subject.
    pub(crate) tallies: Vec<Tally>,
}

impl Crew {
    pub(crate) fn new(search: &Search) -> Arc<Self> {
        Arc::new(Self {
            search: search.clone(),
            cases: AtomicU64::new(0),
            next_item: AtomicU64::new(0),
            stop: AtomicBool::new(false),
            tallies: Mutex::new(search.subjects.iter().map(|_| Tally::default()).collect()),
        })
    }

    /// Runs `work` on each thread. `progress` gives the amount done and its share of the whole.
    pub(crate) fn run(
        self: &Arc<Self>,
        work: impl Fn(&Arc<Self>) + Send + Sync + 'static,
        progress: impl Fn() -> (u64, f64),
    ) -> Harvest {
        let (search, started) = (&self.search, Instant::now());
        let crew = self.clone();
        let all_threads = move |_: &_| {
            thread::scope(|scope| {
                for _ in 0..crew.search.jobs.get() {
                    scope.spawn(|| work(&crew));
                }
            });
        };
        let mut stoppage = Stoppage::Finished;
        let result = search.watchdog.guard(all_threads, || {
            let (elapsed, (done, share)) = (started.elapsed(), progress());
            let time_share = search.time.map_or(0.0, |time| elapsed.div_duration_f64(time));
            let progress = Progress { done, share: share.max(time_share).min(1.0), elapsed };
            if (search.monitor)(progress).is_break() {
                stoppage = Stoppage::Interrupted;
            } else if time_share >= 1.0 {
                stoppage = Stoppage::TimeUp;
            }
            if !matches!(stoppage, Stoppage::Finished) {
                self.stop();
            }
        });
        self.stop();
        Harvest {
            stoppage: result.map_or_else(Stoppage::Hung, |()| stoppage),
            started,
            cases: self.cases.load(Relaxed),
            tallies: self.tallies.lock().iter_mut().map(std::mem::take).collect(),
        }
    }

    /// The number of the next piece of work, unless the search must stop.
    pub(crate) fn take_item(&self) -> Option<u64> {
        (!self.is_stopping()).then(|| self.next_item.fetch_add(1, Relaxed))
    }

    pub(crate) fn stop(&self) {
        self.stop.store(true, Relaxed);
    }

    pub(crate) fn is_stopping(&self) -> bool {
        self.stop.load(Relaxed)
    }

    /// Hands in results. Threads do so as they go, so that a hang loses little.
    pub(crate) fn hand_in(&self, subject: usize, tally: Tally) {
        self.tallies.lock()[subject].absorb(tally);
    }
}
