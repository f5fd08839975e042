//! A run that is open to any client, takes writes from outside, and never ends.

use super::consumers::Consumers;
use super::script::Script;
use super::service::Service;
use super::stage::{PLAYED, Stage};
use super::{Move, Timing};
use crate::api::{Api, Call, Outcome};
use crate::describe::Teller;
use crate::{Conditions, Line, Millis, Reply, Request, RequestId, Scenario, Server, Version, What};

/// Later than any real run gets, and small enough to add to.
const NEVER: Millis = Timing::ENDLESS.patience;
/// How long a client has to react to one step's reply before the next step acts.
const REACTION_TIME: Millis = 100;

/// Plays a scenario's steps to whoever connects, and then serves honestly without end.
///
/// Drive it like a [`Run`](super::Run). Nobody is judged, so no client counts as a flood, and the
/// trace is given out as text by [`take_lines`](Self::take_lines) instead of being kept.
#[derive(Clone, Debug)]
pub struct OpenRun {
    stage: Stage,
    script: Script,
    is_settled: bool,
    resting_until: Millis,
    bookmark_period: Millis,
    bookmarks_at: Millis,
    /// The version of the last write that has been given out as a line.
    last_write_told: Version,
}

impl OpenRun {
    /// Sets up the store. After the steps, watches get a bookmark once in each `bookmark_period`.
    pub fn new(scenario: &Scenario, bookmark_period: Millis) -> Self {
        let mut stage = Stage::new(scenario);
        let set_up = stage.journal.take_entries().into_iter();
        for entry in set_up.skip(scenario.server.filler_objects as usize) {
            stage.journal.record(entry.what);
        }
        let bookmark_period = bookmark_period.clamp(1, NEVER);
        Self {
            stage,
            script: Script::new(scenario.steps.clone(), Service::for_anyone(NEVER)),
            is_settled: false,
            resting_until: 0,
            bookmark_period,
            bookmarks_at: bookmark_period,
            last_write_told: 0,
        }
    }

    /// A client sent a list or a watch.
    pub fn ask(&mut self, now: Millis, request: Request) -> RequestId {
        self.stage.journal.advance_to(now);
        self.stage.lane.ask(&mut self.stage.journal, request)
    }

    /// A client dropped a connection.
    pub fn hang_up(&mut self, now: Millis, id: RequestId) {
        if self.stage.lane.is_open(id) {
            self.stage.journal.advance_to(now);
            self.stage.lane.hang_up(&mut self.stage.journal, id);
        }
    }

    /// A client got or wrote one object.
    pub fn call(&mut self, now: Millis, api: &Api, call: &Call, body: &[u8]) -> Outcome {
        self.stage.journal.advance_to(now);
        let outcome = api.carry_out(&mut self.stage.store, PLAYED, call, body);
        self.stage.record_writes();
        outcome
    }

    /// Decides what the server does now. It is never [`Move::Done`].
    pub fn next(&mut self, now: Millis) -> Move {
        self.stage.journal.advance_to(now);
        self.stage.journal.begin_move();
        self.play_steps().unwrap_or_else(|| self.serve_honestly())
    }

    /// The replies of the last [`Move::Send`], in order, until the lines are taken.
    pub fn outgoing(&self) -> impl Iterator<Item = (RequestId, &Reply)> {
        self.stage.journal.outgoing()
    }

    /// What the transport is to keep up now.
    pub fn conditions(&self) -> Conditions {
        self.script.conditions(&self.stage)
    }

    /// The played collection.
    pub fn server(&self) -> Server<'_> {
        self.stage.server()
    }

    /// What has happened since the last call. The creation of filler objects is left out.
    pub fn take_lines(&mut self) -> Vec<Line> {
        let entries = self.stage.journal.take_entries();
        let (history, requests) = (self.stage.store.history(PLAYED), self.stage.journal.requests());
        let mut teller = Teller::new(history, requests, &[]);
        teller.last_write = self.last_write_told;
        let lines = teller.lines(&entries);
        self.last_write_told = teller.last_write;
        lines
    }

    /// `None` once the steps are over.
    fn play_steps(&mut self) -> Option<Move> {
        while self.script.current().is_some() {
            let now = self.stage.journal.now();
            // A person needs time to start the client, and that must not use up a wait.
            if self.script.is_at_timed_step() && self.stage.journal.requests().is_empty() {
                return Some(Move::Wait(NEVER));
            }
            if now < self.resting_until && self.stage.lane.next_pending().is_none() {
                return Some(Move::Wait(self.resting_until));
            }
            if let Some(next) = self.script.advance(&mut self.stage, &mut Consumers::default()) {
                if next == Move::Send {
                    self.resting_until = now + REACTION_TIME;
                }
                return Some(next);
            }
        }
        None
    }

    fn serve_honestly(&mut self) -> Move {
        if !self.is_settled {
            self.is_settled = true;
            if self.script.len() > 0 {
                self.stage.journal.record(What::Settle);
            }
            self.stage.stop_faults();
        }
        let (now, mut serving) = (self.stage.journal.now(), self.stage.serving());
        if serving.answer_next() || serving.serve_watches() {
            return Move::Send;
        }
        if now < self.bookmarks_at {
            return Move::Wait(serving.lane.next_deadline(self.bookmarks_at));
        }
        serving.send_bookmarks();
        self.bookmarks_at = now + self.bookmark_period;
        Move::Send
    }
}
