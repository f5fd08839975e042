//! The state that the driver shares with the subject's service, bodies and recorder.

use std::collections::VecDeque;
use std::io;
use std::task::Waker;

use bytes::Bytes;
use http::Response;
use parking_lot::{Mutex, MutexGuard};
use tokio::time::Instant;
use watchcheck_model::{Ending, Millis, Observation, Reply, RequestId, Run, Seen, Stop};

use crate::wire;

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
    pub(super) cache: CacheReads,
    chunk_bytes: usize,
    encoded: Vec<u8>,
}

/// What the recorder keeps between reads of the subject's cache.
#[derive(Default)]
pub(super) struct CacheReads {
    pub(super) objects: Vec<Seen>,
    pub(super) skipped: usize,
    pub(super) ready: bool,
}

/// One request's connection, from the server to the subject.
#[derive(Default)]
pub(super) struct Pipe {
    pub(super) head: Option<io::Result<Response<()>>>,
    pub(super) chunks: VecDeque<Bytes>,
    pub(super) ending: Option<Ending>,
    /// Set while the subject waits for more.
    pub(super) reader: Option<Waker>,
    pub(super) dropped: bool,
    began: bool,
}

impl State {
    pub(super) fn new(run: Run, start: Instant, chunk_bytes: Option<u32>) -> Self {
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
            cache: CacheReads::default(),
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
        let Some(run) = &self.run else { return };
        let mut outgoing = run.outgoing().peekable();
        while let Some((id, reply)) = outgoing.next() {
            let pipe = &mut self.pipes[id];
            pipe.take(reply);
            wire::write_body(reply, &mut self.encoded);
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

impl Pipe {
    fn take(&mut self, reply: &Reply) {
        self.ending = reply.ending();
        if !self.began {
            self.head = match (wire::response_head(reply), reply) {
                (Some(head), _) => Some(Ok(head)),
                (None, Reply::Refused) => Some(Err(io::ErrorKind::ConnectionRefused.into())),
                (None, Reply::End(_)) => Some(Err(io::ErrorKind::ConnectionReset.into())),
                (None, _) => None,
            };
            self.began = self.head.is_some();
        }
    }

    fn push(&mut self, bytes: &[u8], chunk_bytes: usize) {
        let mut bytes = Bytes::copy_from_slice(bytes);
        while bytes.len() > chunk_bytes {
            self.chunks.push_back(bytes.split_to(chunk_bytes));
        }
        if !bytes.is_empty() {
            self.chunks.push_back(bytes);
        }
        if (self.head.is_some() || self.ending.is_some() || !self.chunks.is_empty())
            && let Some(reader) = self.reader.take()
        {
            reader.wake();
        }
    }
}
