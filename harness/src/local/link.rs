//! The state that the driver shares with the subject's service, bodies and recorder.

use std::sync::{Arc, Weak};
use std::task::Waker;

use parking_lot::{Mutex, MutexGuard};
use tokio::time::Instant;
use watchcheck_model::{Millis, Observation, RequestId, Run, Scenario, Stop, View};

use super::bystanders::Bystanders;
use super::pipe::Pipe;
use super::recorder::Probes;
use crate::wire::Encoder;
use crate::{Resource, Subject};

/// The subject is looked at once in so many wake-ups.
const WAKES_PER_LOOK: u64 = 4096;

pub(super) type Link = Mutex<State>;

/// Locks the link on the subject's behalf. Unwinds out of a subject that keeps calling after its
/// run has ended: it may be looping inside a single poll, where nothing else can stop it.
pub(super) fn enter(link: &Link) -> MutexGuard<'_, State> {
    let mut state = link.lock();
    if state.is_over() {
        state.calls_ignored += 1;
        if state.calls_ignored > 1000 && !std::thread::panicking() {
            std::panic::resume_unwind(Box::new("the run is over"));
        }
    }
    state
}

pub(super) struct State {
    /// Taken when the run is over.
    pub(super) run: Option<Run>,
    pub(super) start: Instant,
    /// The time as last read. Paused time moves only when the runtime parks, which clears this.
    pub(super) clock: Option<Millis>,
    pub(super) pipes: Vec<Pipe>,
    pub(super) driver: Option<Waker>,
    /// Whether the driver should have a turn once the subject is idle.
    pub(super) turn_due: bool,
    /// Whether it has that turn now.
    pub(super) turn_given: bool,
    /// Counts the subject's acts, so that the watchdog can tell work from a hang.
    pub(super) acts: u64,
    pub(super) wakes: u64,
    calls_ignored: u32,
    last_look: Option<(Millis, u64)>,
    /// Set once the subject's own future has ended. It may have left tasks behind, so it is finished
    /// only when this shows that nobody holds the service or a connection.
    pub(super) leftovers: Option<Weak<()>>,
    pub(super) is_pipeline: bool,
    pub(super) probes: Probes,
    /// What consumers have heard since the subject was last idle.
    pub(super) held: Vec<Observation>,
    /// The consumers that wait to be resumed.
    pub(super) paused: Vec<Waker>,
    pub(super) resource: Arc<Resource>,
    pub(super) bystanders: Bystanders,
    chunk_bytes: usize,
    encoded: Vec<u8>,
}

impl State {
    pub(super) fn new(run: Run, start: Instant, subject: &Subject, scenario: &Scenario) -> Self {
        let resources = subject.bystanders.clone();
        let keys = if resources.is_empty() { Vec::new() } else { Vec::from_iter(scenario.keys()) };
        let chunk_bytes = scenario.server.chunk_bytes;
        Self {
            run: Some(run),
            start,
            clock: None,
            pipes: Vec::with_capacity(8),
            driver: None,
            turn_due: true,
            turn_given: false,
            acts: 0,
            wakes: 0,
            calls_ignored: 0,
            last_look: None,
            leftovers: None,
            is_pipeline: subject.info.view != View::Inside,
            probes: Probes::default(),
            held: Vec::new(),
            paused: Vec::new(),
            resource: subject.resource.clone(),
            bystanders: Bystanders { resources, keys },
            encoded: Vec::with_capacity(2048),
            chunk_bytes: chunk_bytes.map_or(usize::MAX, |bytes| bytes.max(1) as usize),
        }
    }

    pub(super) fn now(&mut self) -> Millis {
        let read = || self.start.elapsed().as_millis().try_into().unwrap_or(Millis::MAX);
        *self.clock.get_or_insert_with(read)
    }

    pub(super) fn is_over(&self) -> bool {
        self.run.as_ref().is_none_or(Run::is_done)
    }

    /// Tells the run of something that the subject did, unless the run is over.
    pub(super) fn act<T>(&mut self, act: impl FnOnce(&mut Run, Millis) -> T) -> Option<T> {
        let now = self.now();
        let run = self.run.as_mut().filter(|run| !run.is_done())?;
        let result = act(run, now);
        self.acts += 1;
        self.turn_due = true;
        if run.is_done() {
            // A flooding subject may never go idle.
            self.give_turn();
        }
        Some(result)
    }

    pub(super) fn stop(&mut self, stop: Stop) {
        self.act(|run, now| run.observe(now, Observation::Stopped(stop)));
    }

    pub(super) fn give_turn(&mut self) {
        (self.turn_due, self.turn_given) = (false, true);
        if let Some(driver) = &self.driver {
            driver.wake_by_ref();
        }
    }

    /// Stops a subject that wakes again and again while neither time nor anything else moves.
    pub(super) fn count_wake(&mut self) {
        self.wakes += 1;
        if self.wakes.is_multiple_of(WAKES_PER_LOOK) {
            let look = Some((self.now(), self.acts));
            if std::mem::replace(&mut self.last_look, look) == look {
                self.stop(Stop::Spun);
            }
        }
    }

    /// Whether the subject has read all that it was sent on the connections that are still open.
    pub(super) fn is_listening(&self) -> bool {
        let mut open = self.pipes.iter().rev().take(8).filter(|p| !p.dropped && p.ending.is_none());
        open.all(|pipe| pipe.reader.is_some())
    }

    /// Encodes the run's last move and hands it to the subject.
    pub(super) fn send_outgoing(&mut self) {
        self.paused.drain(..).for_each(Waker::wake);
        let Some(run) = &self.run else { return };
        let mut outgoing = run.outgoing().peekable();
        while let Some((id, reply)) = outgoing.next() {
            let pipe = &mut self.pipes[id];
            let history = Some(run.server().history());
            let encoder = Encoder::new(&self.resource, pipe.metadata_only, history);
            pipe.take(reply, encoder, &mut self.encoded);
            // Lines sent together are cut up together, so a chunk can hold several.
            if outgoing.peek().is_none_or(|(next, _)| *next != id) {
                pipe.push(&self.encoded, self.chunk_bytes);
                self.encoded.clear();
            }
        }
    }

    pub(super) fn drop_pipe(&mut self, id: RequestId) {
        if let Some(pipe) = self.pipes.get_mut(id) {
            *pipe = Pipe { dropped: true, ..Pipe::default() };
            self.act(|run, now| run.hang_up(now, id));
        }
    }
}
