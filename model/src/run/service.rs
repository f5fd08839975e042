//! A stretch of honest service, bounded in time and in attempts, so that no subject can keep a run
//! going for ever.

use super::Move;
use super::stage::Stage;
use crate::lane::ToRequest;
use crate::{Millis, Reply};

/// How many fresh attempts a step answers honestly before it gives up on its goal.
pub(super) const ATTEMPTS_PER_STEP: u32 = 6;
/// The same for `wait` and the settle phase: enough for the rules to recognise a busy loop.
const ATTEMPTS_PER_PHASE: u32 = 28;

/// What one stretch has used up. Each method gives the next move, or `None` once the stretch is over.
#[derive(Clone, Debug)]
pub(super) struct Service {
    /// How long to wait for a request.
    patience: Millis,
    /// How many fresh attempts end a timed stretch before its time is up.
    attempts_per_phase: u32,
    began: Option<Millis>,
    waiting_since: Option<Millis>,
    attempts: u32,
}

impl Service {
    pub(super) fn new(patience: Millis) -> Self {
        let attempts_per_phase = ATTEMPTS_PER_PHASE;
        Self { patience, attempts_per_phase, began: None, waiting_since: None, attempts: 0 }
    }

    /// For any number of clients that nobody judges. Their requests are no sign of a loop, so a
    /// `wait` lasts its whole time.
    pub(super) fn for_anyone(patience: Millis) -> Self {
        Self { attempts_per_phase: u32::MAX, ..Self::new(patience) }
    }

    /// Begins the next stretch.
    pub(super) fn restart(&mut self) {
        (self.began, self.waiting_since, self.attempts) = (None, None, 0);
    }

    /// Serves until the subject is watching, and has been sent everything.
    pub(super) fn sync(&mut self, stage: &mut Stage) -> Option<Move> {
        if stage.lane.next_pending().is_some() {
            self.answer_next(stage, ATTEMPTS_PER_STEP)
        } else if stage.lane.is_watched() {
            stage.serving().serve_watches().then_some(Move::Send)
        } else {
            self.await_request(stage)
        }
    }

    /// Serves for this long, counted from the first call.
    pub(super) fn serve_for(&mut self, stage: &mut Stage, length: Millis) -> Option<Move> {
        let end = *self.began.get_or_insert(stage.journal.now()) + length;
        if stage.journal.now() >= end {
            None
        } else if stage.lane.next_pending().is_some() {
            self.answer_next(stage, self.attempts_per_phase)
        } else if stage.serving().serve_watches() {
            // A watch that lived out its timeout is no sign of a loop, and `end` bounds those.
            let timed_out = stage.journal.outgoing().any(|(_, sent)| matches!(sent, Reply::End(_)));
            self.attempts = self.attempts.saturating_sub(timed_out.into());
            Some(Move::Send)
        } else {
            Some(Move::Wait(stage.lane.next_deadline(end)))
        }
    }

    /// Refuses every request for this long, counted from the first call.
    pub(super) fn refuse_for(&mut self, stage: &mut Stage, length: Millis) -> Option<Move> {
        let end = *self.began.get_or_insert(stage.journal.now()) + length;
        if stage.journal.now() >= end || self.attempts >= self.attempts_per_phase {
            None
        } else if stage.lane.next_pending().is_some() {
            self.attempts += 1;
            stage.serving().act_on_request(ToRequest::Refuse);
            Some(Move::Send)
        } else {
            Some(Move::Wait(end))
        }
    }

    /// Turns away requests with an expired token, until one has the new token or this long has passed.
    pub(super) fn await_new_token(&mut self, stage: &mut Stage, length: Millis) -> Option<Move> {
        let next = stage.lane.next_pending().map(|id| stage.journal.request(id));
        if next.is_some_and(|request| !stage.lane.has_expired(request)) {
            return None;
        }
        // A client that retries every second is in no loop, and may read its file in a minute.
        self.attempts = 0;
        self.serve_for(stage, length)
    }

    pub(super) fn answer_next(&mut self, stage: &mut Stage, attempts_max: u32) -> Option<Move> {
        let request = stage.journal.request(stage.lane.next_pending()?);
        // Following a fresh token is progress, however long the list.
        if !stage.lane.take_fresh_token(request) {
            self.attempts = self.attempts.saturating_add(1);
        }
        if self.attempts > attempts_max {
            return None;
        }
        stage.serving().answer_next();
        self.waiting_since = None;
        Some(Move::Send)
    }

    pub(super) fn await_request(&mut self, stage: &Stage) -> Option<Move> {
        let now = stage.journal.now();
        let until = *self.waiting_since.get_or_insert(now) + self.patience;
        (now < until).then_some(Move::Wait(until))
    }

    /// Waits for a request, unless the subject has a connection. The time is not counted against the
    /// rest of the stretch.
    pub(super) fn await_connection(&mut self, stage: &Stage) -> Option<Move> {
        let wait = if stage.lane.live_count() == 0 { self.await_request(stage) } else { None };
        if wait.is_none() {
            self.waiting_since = None;
        }
        wait
    }
}
