//! Decides when a client has had its chance. It is told of time, and reads no clock.

use std::ops::RangeInclusive;
use std::time::Duration;

use watchcheck_model::{Reply, Request, StepProgress, Wire};

use super::Patience;

/// A backoff that doubles, with jitter, can wait this many times longer than it did before.
const GROWTH_MAX: u32 = 4;
/// A fault that repeats only so often is played to its end. It tests whether the client retries a
/// failed retry, which takes every strike, and is over before a backoff has grown far.
const SHORT_STREAK: RangeInclusive<u32> = 2..=4;

/// What a run should do next, as far as patience goes.
#[derive(Debug, PartialEq, Eq)]
pub(super) enum Ruling {
    Wait,
    SkipSteps,
    /// The client's cache is as good as it will get.
    Conclude,
    /// It has had no connection for this long.
    GaveUp(Duration),
}

/// The step that is being played.
#[derive(Clone, Copy)]
struct Playing {
    index: usize,
    /// Whether it is a short streak that began while there was still time for steps.
    is_played_whole: bool,
}

pub(super) struct Umpire {
    patience: Patience,
    playing: Option<Playing>,
    /// How long the client has slept since the last request or reply, and the most before that.
    pause: Duration,
    longest_pause: Duration,
    /// What is left of the wait that the server asked for. It is none of the client's backoff.
    asked_wait: Duration,
    slept_in_steps: Duration,
    slept_settling: Duration,
    attempts_settling: u32,
    last_request: Option<Request>,
    /// How often in a row that request has been told that it can never succeed.
    refusals: u32,
}

impl Umpire {
    pub(super) fn new(patience: Patience) -> Self {
        Self {
            patience,
            playing: None,
            pause: Duration::ZERO,
            longest_pause: Duration::ZERO,
            asked_wait: Duration::ZERO,
            slept_in_steps: Duration::ZERO,
            slept_settling: Duration::ZERO,
            attempts_settling: 0,
            last_request: None,
            refusals: 0,
        }
    }

    /// The run has made a move, and is now at this step.
    pub(super) fn follow(&mut self, current: Option<StepProgress>) {
        if current.map(|current| current.index) != self.playing.map(|playing| playing.index) {
            let is_in_time = self.slept_in_steps < self.patience.steps;
            self.playing = current.map(|StepProgress { index, step, .. }| Playing {
                index,
                is_played_whole: is_in_time && SHORT_STREAK.contains(&step.times()),
            });
        }
    }

    pub(super) fn asked(&mut self, request: &Request, settling: bool) {
        self.longest_pause = self.longest_pause.max(self.pause);
        (self.pause, self.asked_wait) = (Duration::ZERO, Duration::ZERO);
        self.attempts_settling += u32::from(settling && request.token.is_none());
        // client-go draws a new timeout for each attempt, and any attempt may be on a new connection.
        let request = Some(Request { timeout: None, wire: Wire::default(), ..request.clone() });
        if request != self.last_request {
            (self.last_request, self.refusals) = (request, 0);
        }
    }

    pub(super) fn answered(&mut self, reply: &Reply) {
        self.pause = Duration::ZERO;
        if let Reply::Failure(status, _) = reply {
            self.asked_wait = Duration::from_secs(status.retry_after.unwrap_or(0).into());
        }
        match reply.status() {
            Some(status) if matches!(status.code, 410 | 422) => self.refusals += 1,
            _ if matches!(reply, Reply::Page(_) | Reply::Event(_)) => self.refusals = 0,
            _ => {}
        }
    }

    pub(super) fn hung_up(&mut self) {
        self.pause = Duration::ZERO;
    }

    /// A client may back off between the events of an open watch, so one whose cache still moves
    /// is not at rest. That excuse wears out, or it could keep a run going for ever.
    pub(super) fn cache_moved(&mut self) {
        if self.slept_settling < self.patience.silence {
            self.pause = Duration::ZERO;
        }
    }

    /// Time has passed in which a step kept the client waiting.
    pub(super) fn waited_on_server(&mut self, time: Duration) {
        self.asked_wait = self.asked_wait.saturating_sub(time);
    }

    pub(super) fn slept(&mut self, time: Duration, settling: bool) {
        let own = time.saturating_sub(self.asked_wait);
        self.waited_on_server(time);
        self.pause += own;
        *(if settling { &mut self.slept_settling } else { &mut self.slept_in_steps }) += own;
    }

    /// Whether a repeated fault should stop.
    pub(super) fn has_repeated_enough(&self) -> bool {
        self.slept_in_steps >= self.patience.repeats && !self.awaits_next_strike()
    }

    /// A client that has been silent for all its patience may never come back for the rest.
    fn awaits_next_strike(&self) -> bool {
        self.playing.is_some_and(|step| step.is_played_whole) && self.pause < self.patience.silence
    }

    pub(super) fn rule(&self, settling: bool, watched: bool) -> Ruling {
        let Patience { steps, quiet, silence, attempts, .. } = self.patience;
        if !settling {
            let is_late = self.slept_in_steps >= steps && !self.awaits_next_strike();
            return if is_late { Ruling::SkipSteps } else { Ruling::Wait };
        }
        if watched {
            return if self.pause >= quiet { Ruling::Conclude } else { Ruling::Wait };
        }
        let stubborn = self.refusals >= attempts && self.attempts_settling > 0;
        let circling = self.attempts_settling >= attempts && self.slept_settling >= silence / 2;
        let allowed = (self.longest_pause * GROWTH_MAX).clamp(silence, silence * GROWTH_MAX);
        if (stubborn && self.slept_in_steps + self.slept_settling >= quiet) || circling {
            Ruling::Conclude
        } else if self.pause >= allowed {
            Ruling::GaveUp(allowed)
        } else {
            Ruling::Wait
        }
    }
}

#[cfg(test)]
mod tests {
    use watchcheck_model::{BodyFormat, Status};

    use super::*;

    const SECOND: Duration = Duration::from_secs(1);

    /// A settling client that has slept so many seconds after each answer with this status.
    fn after(status: u16, pauses: &[u32]) -> Umpire {
        let mut umpire = Umpire::new(Patience::new(20 * SECOND));
        for &seconds in pauses {
            umpire.asked(&Request::default(), true);
            umpire.answered(&Reply::Failure(Status::typical(status), BodyFormat::Json));
            umpire.slept(seconds * SECOND, true);
        }
        umpire
    }

    #[test]
    fn a_backoff_that_has_grown_is_given_longer() {
        assert_eq!(after(500, &[1, 19]).rule(true, false), Ruling::Wait);
        assert_eq!(after(500, &[1, 20]).rule(true, false), Ruling::GaveUp(20 * SECOND));
        assert_eq!(after(500, &[10, 39]).rule(true, false), Ruling::Wait);
        assert_eq!(after(500, &[10, 40]).rule(true, false), Ruling::GaveUp(40 * SECOND));
    }

    #[test]
    fn a_hopeless_request_is_not_waited_out() {
        assert_eq!(after(410, &[1, 2, 4]).rule(true, false), Ruling::Wait);
        assert_eq!(after(410, &[1, 2, 4, 0]).rule(true, false), Ruling::Conclude);
        assert_eq!(after(500, &[1, 2, 4, 0]).rule(true, false), Ruling::Wait);
        assert_eq!(after(500, &[1, 2, 4, 3]).rule(true, false), Ruling::Conclude);
    }

    #[test]
    fn a_watching_client_gets_a_quiet_spell() {
        assert_eq!(after(500, &[3]).rule(true, true), Ruling::Wait);
        assert_eq!(after(500, &[4]).rule(true, true), Ruling::Conclude);
        for (seconds, ruling) in [(4, Ruling::Wait), (20, Ruling::Conclude)] {
            let mut umpire = after(500, &[seconds]);
            umpire.cache_moved();
            assert_eq!(umpire.rule(true, true), ruling);
        }
    }
}
