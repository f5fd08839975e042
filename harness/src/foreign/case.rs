//! The event loop between one run, its server and its client process.

mod flush;

use std::time::{Duration, Instant};

use watchcheck_model::{Millis, Move, Observation, Run, Stop, View};

use super::cuts::Cuts;
use super::hold_ups::HoldUps;
use super::launcher::{ending, unusable};
use super::reader::Reader;
use super::umpire::{Ruling, Umpire};
use super::{CALM_LOOKS, NoRecording, Patience, Recording};
use crate::http::{Incoming, Listener, TurnedAway, Unserved};
use crate::process::{Act, Family, OUTPUT_BYTES_MAX, Process};

/// How often a client is looked at just after it was sent something.
const POLL: Duration = Duration::from_millis(5);
/// How often it is looked at otherwise.
const TICK: Duration = Duration::from_millis(100);
/// A client that has used this much CPU on one answer is not waited for any longer.
const WORK_MAX: Duration = Duration::from_secs(2);
/// A client that wants a core for this long, and hardly gets one, is starved.
const STARVED: Duration = Duration::from_secs(60);

pub(super) struct CaseLoop<'a> {
    run: Run,
    listener: Listener,
    process: Process,
    family: Family,
    patience: Patience,
    cancelled: &'a dyn Fn() -> bool,
    began: Instant,
    reader: Reader,
    cuts: Cuts,
    hold_ups: HoldUps,
    asked: bool,
    asked_to_watch: bool,
    /// Whether the client ended, or had to be stopped.
    stopped: bool,
    timed_out: bool,
    /// Since the last request or reply.
    lull: Lull,
    umpire: Umpire,
}

/// How a client has spent a stretch of time.
#[derive(Default)]
struct Lull {
    asleep: Duration,
    busy: Duration,
    cpu_before: Duration,
}

impl<'a> CaseLoop<'a> {
    pub(super) fn new(
        run: Run,
        listener: Listener,
        process: Process,
        patience: Patience,
        cancelled: &'a dyn Fn() -> bool,
    ) -> Self {
        Self {
            family: process.family(),
            cuts: Cuts::new(run.step_count()),
            hold_ups: HoldUps::default(),
            run,
            listener,
            process,
            patience,
            cancelled,
            began: Instant::now(),
            reader: Reader::new(),
            asked: false,
            asked_to_watch: false,
            stopped: false,
            timed_out: false,
            lull: Lull::default(),
            umpire: Umpire::new(patience),
        }
    }

    pub(super) async fn await_first_request(&mut self) -> Result<(), NoRecording> {
        // The command may well compile something first.
        let limit = self.patience.silence;
        while !self.asked {
            if !self.tick(TICK).await? {
                // A wrapper starts the program that does the work only now.
                self.family = self.process.family();
            }
            if self.run.is_done() {
                return Err(self.unusable("printed events without end before any request"));
            }
            if self.cpu_used() >= limit * 3 || (self.lull.asleep >= limit && self.is_asleep()) {
                let seconds = self.began.elapsed().as_secs();
                return Err(self.unusable(&format!("did not ask for ConfigMaps in {seconds} s")));
            }
        }
        self.family = self.process.family();
        self.end_lull();
        Ok(())
    }

    pub(super) async fn play(&mut self) -> Result<(), NoRecording> {
        loop {
            self.let_catch_up().await?;
            if self.umpire.has_repeated_enough() {
                self.cuts.repeats_stop(self.run.current_step());
                self.run.stop_repeating();
            }
            let now = self.now();
            let next = self.run.next(now);
            self.cuts.follow(self.run.current_step(), now);
            self.umpire.follow(self.run.current_step());
            self.listener.keep_up(self.run.conditions())?;
            match next {
                Move::Send => {
                    self.listener.send(self.run.outgoing(), self.run.server());
                    for (_, reply) in self.run.outgoing() {
                        self.umpire.answered(reply);
                        self.reader.note_sent(reply);
                    }
                    self.end_lull();
                }
                Move::Wait(until) => self.wait(until).await?,
                Move::Done => break,
            }
        }
        self.thwarted_by().map_or(Ok(()), |requests| Err(NoRecording::Unserved(requests)))
    }

    pub(super) fn finish(self) -> Recording {
        let cache_is_right = self.run.is_cache_right();
        let mut trace = self.run.finish();
        trace.subject.view = self.reader.view;
        Recording {
            trace,
            stderr: self.process.stderr().to_owned(),
            timed_out: self.timed_out,
            cache_is_right,
            may_leak: self.reader.incarnations.may_leak(),
            printout: self.reader.printout,
            cuts: self.cuts.made,
            unserved: self.listener.turned_away().ever,
            hold_ups: self.hold_ups,
        }
    }

    /// The requests that we do not serve, if they may be why the run did not end well.
    fn thwarted_by(&self) -> Option<Unserved> {
        let TurnedAway { ever, lately } = self.listener.turned_away();
        if !self.asked_to_watch && ever.concern_config_maps() {
            return Some(ever);
        }
        let shows_wrong_cache = self.reader.view > View::Requests && !self.run.is_cache_right();
        let fell_behind = shows_wrong_cache || !self.run.is_watched();
        let thwarted =
            (self.stopped && lately.count() > 0) || (fell_behind && lately.concern_config_maps());
        thwarted.then_some(lately)
    }

    /// Waits until the client has done all that it wants to do at once. That keeps its lines
    /// nearly in step with the wire, so that one scenario gives much the same trace each time.
    async fn let_catch_up(&mut self) -> Result<(), NoRecording> {
        let (began, cpu_before) = (self.now(), self.family.cpu());
        let mut calm_looks = 0;
        while calm_looks < CALM_LOOKS && !self.run.is_done() && self.cpu_used() < WORK_MAX {
            let waited = Duration::from_millis(self.now() - began);
            let until = Instant::now() + (waited / 4).clamp(POLL, TICK);
            while self.listen(until).await? {}
            let busy = self.family.is_busy();
            if busy && waited >= STARVED {
                return Err(NoRecording::Starved);
            }
            // A client that does not read what it is sent must not hold the run up.
            let sending = !self.listener.is_flushed() && waited < self.patience.quiet;
            calm_looks = if busy || sending { 0 } else { calm_looks + 1 };
        }
        let own = self.family.cpu().saturating_sub(cpu_before) + POLL * CALM_LOOKS;
        self.hold_ups.note(began..self.now(), crate::millis(own));
        Ok(())
    }

    /// Waits for the client's next act, or until it has had its chance.
    async fn wait(&mut self, until: Millis) -> Result<(), NoRecording> {
        while self.now() < until && !self.run.is_done() {
            let left = Duration::from_millis(until.saturating_sub(self.now()));
            let asleep_before = self.lull.asleep;
            if self.tick(left.min(TICK)).await? {
                break;
            }
            if self.run.is_pausing() {
                self.umpire.waited_on_server(left.min(TICK));
                self.end_lull();
                continue;
            }
            self.umpire.slept(self.lull.asleep - asleep_before, self.run.is_settling());
            if self.cpu_used() >= (self.patience.silence / 2).max(WORK_MAX) {
                self.stop(Stop::Spun);
            }
            match self.umpire.rule(self.run.is_settling(), self.run.is_watched()) {
                Ruling::Wait => {}
                Ruling::SkipSteps => {
                    self.cuts.steps_stop(self.run.current_step());
                    self.run.skip_steps(self.now());
                    break;
                }
                _ if !self.is_asleep() => {}
                Ruling::Conclude => self.run.conclude(self.now()),
                Ruling::GaveUp(after) => self.stop(Stop::Idle(after.as_secs())),
            }
            self.timed_out = self.run.is_done();
        }
        Ok(())
    }

    /// Listens for one tick. If nothing happens, notes how the client spent it.
    async fn tick(&mut self, length: Duration) -> Result<bool, NoRecording> {
        let began = Instant::now();
        if self.listen(began + length).await? {
            return Ok(true);
        }
        if self.family.is_busy() {
            self.lull.busy += began.elapsed();
        } else {
            // If we woke late, the client may have been held up just as long.
            self.lull.asleep += length;
        }
        match self.lull.busy >= STARVED + self.cpu_used() * 4 {
            true => Err(NoRecording::Starved),
            false => Ok(false),
        }
    }

    /// Records the client's next act and returns true, or returns false at the deadline.
    async fn listen(&mut self, deadline: Instant) -> Result<bool, NoRecording> {
        let mut timeout = std::pin::pin!(tokio::time::sleep_until(deadline.into()));
        while !self.run.is_done() {
            if (self.cancelled)() {
                return Err(NoRecording::Cancelled);
            }
            // A line that is ready was printed before a request that is ready, as a rule.
            tokio::select! {
                biased;
                act = self.process.next() => {
                    if self.take_act(act?)? {
                        return Ok(true);
                    }
                }
                incoming = self.listener.next() => {
                    self.take_incoming(incoming);
                    return Ok(true);
                }
                () = &mut timeout => break,
            }
        }
        Ok(false)
    }

    fn take_incoming(&mut self, incoming: Incoming) {
        match incoming {
            Incoming::Request(_, request) => {
                self.asked = true;
                self.asked_to_watch |= request.watch;
                self.umpire.asked(&request, self.run.is_settling());
                self.run.ask(self.now(), *request);
            }
            Incoming::HungUp(id) => {
                self.umpire.hung_up();
                self.run.hang_up(self.now(), id);
            }
        }
        self.end_lull();
    }

    /// Returns whether the act was news to the run.
    fn take_act(&mut self, act: Act) -> Result<bool, NoRecording> {
        let entries = self.run.entry_count();
        match act {
            Act::Printed(text) => {
                let now = self.now();
                if let Some(line) = self.reader.read(&text)? {
                    self.reader.record(line, &mut self.run, now);
                }
            }
            Act::Logged(text) => self.reader.read_log(&text),
            Act::Flooded if !self.asked => {
                let size = OUTPUT_BYTES_MAX >> 20;
                return Err(self.unusable(&format!("printed {size} MiB before any request")));
            }
            Act::Exited(status) if !self.asked => {
                return Err(self.unusable(&format!("ended before any request ({status})")));
            }
            Act::Flooded => self.stop(Stop::Flooded),
            Act::Exited(status) => self.stop(ending(status, self.process.stderr())),
        }
        let news = self.run.entry_count() > entries;
        if news && self.run.is_watched() {
            self.umpire.cache_moved();
        }
        Ok(news)
    }

    /// Also looks all over the machine for processes that were started since the last look.
    fn is_asleep(&mut self) -> bool {
        self.family = self.process.family();
        !self.family.is_busy()
    }

    fn cpu_used(&self) -> Duration {
        self.family.cpu().saturating_sub(self.lull.cpu_before)
    }

    fn end_lull(&mut self) {
        self.lull = Lull { cpu_before: self.family.cpu(), ..Lull::default() };
    }

    fn stop(&mut self, stop: Stop) {
        self.stopped = true;
        self.run.observe(self.now(), Observation::Stopped(stop));
    }

    fn now(&self) -> Millis {
        crate::millis(self.began.elapsed())
    }

    fn unusable(&self, what: &str) -> NoRecording {
        unusable(what, &self.listener.turned_away().ever, self.process.stderr())
    }
}
