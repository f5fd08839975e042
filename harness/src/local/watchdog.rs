//! Catches the one misbehaviour that cannot be stopped from inside: a poll that never returns.

use std::any::Any;
use std::cell::RefCell;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::sync::{Arc, Weak};
use std::thread;
use std::time::Duration;

use parking_lot::Mutex;
use watchcheck_model::{Entry, Observation, Scenario, Stop, Trace, What};

use super::link::Link;
use super::pulse::Pulse;

const TICK: Duration = Duration::from_millis(100);

/// A subject that never gave control back. Its thread is lost, so whatever it was part of must end.
#[derive(Debug)]
pub struct Hang {
    /// What it was watched.
    pub scenario: Scenario,
    /// What happened up to there.
    pub trace: Trace,
}

/// A run that can be looked at from another thread. A held lock means that our own code is at work, and
/// gives `None`.
pub(super) trait Watchable: Send {
    fn pulse(&self) -> Option<Pulse>;
    /// What to report, now that it hangs.
    fn hang(&self) -> Option<Box<dyn Any + Send>>;
}

/// Runs subjects on other threads and watches them from this one.
#[derive(Clone)]
pub struct Watchdog {
    threads: Arc<Mutex<Vec<Arc<Slot>>>>,
    ticks_allowed: u32,
}

/// What one thread is watched. Aligned so that two threads' slots share no cache line.
#[derive(Default)]
#[repr(align(128))]
struct Slot(Mutex<Watched>);

#[derive(Default)]
struct Watched {
    case: Option<Box<dyn Watchable>>,
    pulse: Pulse,
    quiet_ticks: u32,
}

type Registration = (Weak<Mutex<Vec<Arc<Slot>>>>, Arc<Slot>);

thread_local! {
    static REGISTERED: RefCell<Option<Registration>> = const { RefCell::new(None) };
}

impl Default for Watchdog {
    /// Allows ten seconds without a sign of life. A whole case usually takes microseconds.
    fn default() -> Self {
        Self::allowing(Duration::from_secs(10))
    }
}

impl Watchdog {
    /// Allows a subject this long without a sign of life.
    pub fn allowing(silence: Duration) -> Self {
        let ticks_allowed = silence.div_duration_f64(TICK).ceil() as u32;
        Self { threads: Arc::default(), ticks_allowed }
    }

    /// Does `work` on a new thread, and calls `tick` on this one ten times a second. Every run
    /// that `work` causes, on any thread, is watched.
    pub fn guard<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Self) -> T + Send + 'static,
        tick: impl FnMut(),
    ) -> Result<T, Box<Hang>> {
        self.guard_against(work, tick)
    }

    /// The same, for runs whose hang is an `H`.
    #[doc(hidden)]
    pub fn guard_against<T: Send + 'static, H: 'static>(
        &self,
        work: impl FnOnce(&Self) -> T + Send + 'static,
        mut tick: impl FnMut(),
    ) -> Result<T, Box<H>> {
        let (sender, receiver) = mpsc::channel();
        let watchdog = self.clone();
        let worker = thread::spawn(move || drop(sender.send(work(&watchdog))));
        loop {
            // Counting ticks rather than reading a clock means that a suspended process, or a
            // laptop's closed lid, raises no alarm.
            match receiver.recv_timeout(TICK) {
                Ok(result) => return Ok(result),
                Err(RecvTimeoutError::Timeout) => tick(),
                Err(RecvTimeoutError::Disconnected) => {
                    std::panic::resume_unwind(worker.join().err().unwrap_or_else(|| Box::new(())));
                }
            }
            let threads = self.threads.lock();
            if let Some(hang) = threads.iter().find_map(|slot| slot.hang(self.ticks_allowed)) {
                return Err(hang.downcast().expect("a search has one kind of run"));
            }
        }
    }

    pub(super) fn watch_this_thread(&self) -> Vigil {
        REGISTERED.with_borrow_mut(|registered| {
            registered.take_if(|(owner, _)| owner.as_ptr() != Arc::as_ptr(&self.threads));
            let (_, slot) = registered.get_or_insert_with(|| {
                let slot = Arc::<Slot>::default();
                self.threads.lock().push(slot.clone());
                (Arc::downgrade(&self.threads), slot)
            });
            Vigil(slot.clone())
        })
    }
}

/// Keeps watch over one run, until it is dropped.
pub(super) struct Vigil(Arc<Slot>);

impl Vigil {
    pub(super) fn begin(&self, case: impl Watchable + 'static) {
        *self.0.0.lock() = Watched { case: Some(Box::new(case)), ..Watched::default() };
    }
}

impl Drop for Vigil {
    fn drop(&mut self) {
        self.0.0.lock().case = None;
    }
}

impl Slot {
    fn hang(&self, ticks_allowed: u32) -> Option<Box<dyn Any + Send>> {
        let mut watched = self.0.lock();
        let pulse = watched.case.as_ref()?.pulse()?;
        watched.quiet_ticks = if watched.pulse == pulse { watched.quiet_ticks + 1 } else { 0 };
        watched.pulse = pulse;
        let hang =
            watched.case.as_ref().filter(|_| watched.quiet_ticks >= ticks_allowed)?.hang()?;
        watched.case = None;
        Some(hang)
    }
}

/// With the scenario that a hang is reported with.
impl Watchable for (Arc<Link>, Scenario) {
    fn pulse(&self) -> Option<Pulse> {
        Some(self.0.try_lock()?.pulse)
    }

    fn hang(&self) -> Option<Box<dyn Any + Send>> {
        // Added by hand, because a subject can also hang while it is dropped, after its run.
        let mut trace = self.0.try_lock()?.run.clone()?.finish();
        let at = trace.entries.last().map_or(0, |entry| entry.at);
        trace.entries.push(Entry { at, what: What::Observed(Observation::Stopped(Stop::Spun)) });
        Some(Box::new(Hang { scenario: self.1.clone(), trace }))
    }
}
