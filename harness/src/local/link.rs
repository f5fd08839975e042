//! The state that the driver shares with the subject's service, bodies and recorder.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Weak;
use std::task::Waker;

use parking_lot::{Mutex, MutexGuard};
use tokio::time::Instant;
use watchcheck_model::api::{Api, Head};
use watchcheck_model::{Key, Millis, Observation, Receipt, RequestId, Role, Run, Stop};

use super::hooks::Hooks;
use super::pipe::Pipes;
use super::pulse::Pulse;
use super::turn::Turn;

/// A subject may call this often after its run has ended, as it is dropped.
const CALLS_IGNORED_MAX: u32 = 1000;

pub(super) type Link = Mutex<Shared>;

pub(super) struct Shared {
    /// Taken when the run is over.
    pub(super) run: Option<Run>,
    api: Api,
    pub(super) role: Role,
    pub(super) pipes: Pipes,
    pub(super) hooks: Hooks,

    pub(super) start: Instant,
    /// The time as last read. Paused time moves only when the runtime parks, which clears this.
    pub(super) clock: Option<Millis>,
    pub(super) turn: Turn,
    pub(super) driver: Option<Waker>,

    pub(super) pulse: Pulse,
    calls_ignored: u32,
    /// Set once the subject's own future has ended. It may have left tasks behind, so it is finished
    /// only when this shows that nobody holds the service or a connection.
    pub(super) leftovers: Option<Weak<()>>,

    /// What consumers have heard since the subject was last idle.
    held: Vec<Observation>,
    /// The consumers that wait to be resumed.
    pub(super) paused: Vec<Waker>,
}

/// Locks the link on the subject's behalf. Unwinds out of a subject that keeps calling after its
/// run has ended: it may be looping inside a single poll, where nothing else can stop it.
pub(super) fn enter(link: &Link) -> MutexGuard<'_, Shared> {
    let mut shared = link.lock();
    if shared.is_over() {
        shared.calls_ignored += 1;
        if shared.calls_ignored > CALLS_IGNORED_MAX && !std::thread::panicking() {
            std::panic::resume_unwind(Box::new("the run is over"));
        }
    }
    shared
}

/// Runs the subject's hooks, and records what has changed.
pub(super) fn look(shared: &mut MutexGuard<'_, Shared>) {
    let mut hooks = std::mem::take(&mut shared.hooks);
    // The subject's own code may hang, and the watchdog must still get the lock. If it panics, the
    // panic hook has noted that.
    let looked = MutexGuard::unlocked(shared, || catch_unwind(AssertUnwindSafe(|| hooks.look())));
    if let Ok(observations) = looked {
        let (entries_before, turn_before) = (shared.entry_count(), shared.turn);
        shared.act(|run, now| {
            run.cache_holds(now, &mut hooks.objects);
            observations.into_iter().for_each(|observation| run.observe(now, observation));
        });
        // A pipeline is looked at whenever it is idle. If each look asked for a turn, the runtime
        // would never park, and time would stand still.
        if shared.entry_count() == entries_before {
            shared.turn = turn_before;
        }
    }
    shared.hooks = hooks;
}

impl Shared {
    pub(super) fn new(run: Run, api: Api, role: Role, chunk_bytes: Option<u32>) -> Self {
        Self {
            run: Some(run),
            api,
            role,
            pipes: Pipes::new(chunk_bytes),
            hooks: Hooks::default(),
            start: Instant::now(),
            clock: None,
            turn: Turn::DriverNext,
            driver: None,
            pulse: Pulse::default(),
            calls_ignored: 0,
            leftovers: None,
            held: Vec::new(),
            paused: Vec::new(),
        }
    }

    pub(super) fn now(&mut self) -> Millis {
        let read = || crate::millis(self.start.elapsed());
        *self.clock.get_or_insert_with(read)
    }

    pub(super) fn is_over(&self) -> bool {
        self.run.as_ref().is_none_or(Run::is_done)
    }

    /// Tells the run of something that the subject did, unless the run is over.
    pub(super) fn act<T>(&mut self, act: impl FnOnce(&mut Run, Millis) -> T) -> Option<T> {
        self.act_on_api(|run, now, _| act(run, now))
    }

    /// Takes a request of the subject's, unless the run is over.
    pub(super) fn receive(&mut self, head: Head) -> Option<Receipt> {
        let receipt = self.act_on_api(|run, now, api| run.receive(now, api, head))?;
        if let Receipt::Queued { writer, .. } = receipt {
            self.pipes.open(writer);
        }
        Some(receipt)
    }

    pub(super) fn hang_up(&mut self, id: RequestId) {
        self.pipes.abandon(id);
        self.act(|run, now| run.hang_up(now, id));
    }

    pub(super) fn stop(&mut self, stop: Stop) {
        self.act(|run, now| run.observe(now, Observation::Stopped(stop)));
    }

    pub(super) fn give_turn(&mut self) {
        self.turn.give();
        if let Some(driver) = &self.driver {
            driver.wake_by_ref();
        }
    }

    /// Counts a wake-up, and stops a subject that spins.
    pub(super) fn count_wake(&mut self) {
        if self.pulse.count_wake() {
            let now = self.now();
            if self.pulse.look(now) {
                self.stop(Stop::Spun);
            }
        }
    }

    /// Hands the run's last move to the subject.
    pub(super) fn send_outgoing(&mut self) {
        self.paused.drain(..).for_each(Waker::wake);
        if let Some(run) = &self.run {
            self.pipes.send(run.outgoing(), self.api.encoder(run.server()));
        }
    }

    /// Keeps what a consumer has heard until the subject is idle.
    pub(super) fn hold(&mut self, observation: Observation) {
        self.pulse.count_act();
        self.held.push(observation);
        // A subject that spins is never idle, so the run must hear of it now to stop it.
        if self.run.as_ref().is_none_or(|run| self.held.len() as u64 > run.burst_allowed()) {
            self.release_held();
        }
    }

    /// Records what consumers have heard since the subject was last idle. It is sorted by consumer
    /// and key, because kube hands objects out in the order of a randomly seeded hash.
    pub(super) fn release_held(&mut self) {
        fn place(observation: &Observation) -> (usize, Option<&Key>) {
            match observation {
                Observation::Learned { consumer, key, .. } => (*consumer, Some(key)),
                Observation::Woke(consumer) => (*consumer, None),
                _ => (usize::MAX, None),
            }
        }
        if self.held.is_empty() {
            return;
        }
        let mut held = std::mem::take(&mut self.held);
        held.sort_by(|a, b| place(a).cmp(&place(b)));
        for observation in held {
            self.act(|run, now| run.observe(now, observation));
        }
    }

    fn act_on_api<T>(&mut self, act: impl FnOnce(&mut Run, Millis, &Api) -> T) -> Option<T> {
        let now = self.now();
        let run = self.run.as_mut().filter(|run| !run.is_done())?;
        let result = act(run, now, &self.api);
        self.pulse.count_act();
        self.turn.ask();
        if run.is_done() {
            self.give_turn();
        }
        Some(result)
    }

    fn entry_count(&self) -> Option<usize> {
        self.run.as_ref().map(Run::entry_count)
    }
}
