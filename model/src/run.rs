//! Plays the server's side of a scenario and records the trace. No I/O and no clock.
//!
//! A run is a [`Script`] that acts on a [`Stage`]: a store, one lane and a journal. [`OpenRun`] is no
//! more than that. [`Run`] also follows what its subject shows, so that it can be judged.

mod allowance;
mod attribution;
mod checkpoint;
mod consumers;
mod mirror;
mod open;
mod real_time;
mod reception;
mod script;
mod service;
mod settings;
mod stage;

use allowance::{Allowance, LIVE_REQUESTS_MAX};
pub use attribution::Attribution;
use attribution::Lists;
use checkpoint::Keeping;
pub use checkpoint::{Checkpoint, Offer};
use consumers::Consumers;
use mirror::Mirror;
pub use open::OpenRun;
pub use reception::{Asides, Receipt};
use script::Script;
pub use script::StepProgress;
use service::Service;
use settings::HeldTo;
use stage::{PLAYED, Stage};

use crate::{
    ConsumerInfo, Key, Millis, Observation, Reply, Request, RequestId, Scenario, Seen, Server,
    Settings, Shown, Step, Stop, Strategy, SubjectInfo, Trace, Version, What,
};

/// What the caller of [`Run::next`] must do.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Move {
    /// Send [`Run::outgoing`], and let the subject take it in.
    Send,
    /// Wait until this time, or until the subject does something.
    Wait(Millis),
    /// The run is over.
    Done,
}

/// How long a run waits for its subject.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Timing {
    /// How long a step waits for the next request.
    pub patience: Millis,
    /// How long the settle phase may last.
    pub settle: Millis,
}

impl Timing {
    /// For virtual time, where waiting is free: far beyond any sensible backoff.
    pub const VIRTUAL: Self = Self { patience: 600_000, settle: 900_000 };
}

#[derive(Clone, Debug)]
enum Phase {
    Steps,
    /// Honest service, until the subject is right or has had every chance.
    Settle(Service),
    Done,
}

/// One run of a scenario.
///
/// Tell it what the subject does with [`ask`](Self::ask), [`hang_up`](Self::hang_up),
/// [`observe`](Self::observe) and the cache methods. Whenever the subject is idle, call
/// [`next`](Self::next) and carry out the move. After [`Move::Done`], call
/// [`finish`](Self::finish).
#[derive(Clone, Debug)]
pub struct Run {
    stage: Stage,
    script: Script,
    phase: Phase,
    timing: Timing,
    earliest_end: Millis,
    checkpoint: Keeping,

    subject: SubjectInfo,
    held_to: HeldTo,
    cache: Mirror,
    is_ready: bool,
    consumers: Consumers,
    allowance: Allowance,
    asides: Asides,
    lists: Lists,
}

impl Run {
    /// Sets up the store. The subject starts at time 0.
    pub fn new(scenario: &Scenario, subject: SubjectInfo, timing: Timing) -> Self {
        Self {
            stage: Stage::new(scenario),
            script: Script::new(scenario.steps.clone(), Service::new(timing.patience)),
            phase: Phase::Steps,
            timing,
            earliest_end: 0,
            checkpoint: Keeping::Off,
            subject,
            held_to: HeldTo::told(&scenario.client),
            cache: Mirror::default(),
            is_ready: false,
            consumers: Consumers::default(),
            allowance: Allowance::default(),
            asides: Asides::default(),
            lists: Lists::default(),
        }
    }

    /// The subject's watcher sent a request.
    pub fn ask(&mut self, now: Millis, request: Request) -> RequestId {
        if !self.admit(now) {
            return self.stage.journal.requests().len();
        }
        let Stage { lane, journal, .. } = &mut self.stage;
        if self.subject.settings() == Settings::Observed && !journal.has_watch() {
            self.held_to.observe(&request, journal.requests());
            self.subject.strategy = Strategy::of(&self.held_to.config);
        }
        let id = lane.ask(journal, request);
        if lane.live_count() > LIVE_REQUESTS_MAX {
            self.observe(now, Observation::Stopped(Stop::Flooded));
        }
        id
    }

    /// The subject dropped a connection. Nothing is recorded if the server had ended it.
    pub fn hang_up(&mut self, now: Millis, id: RequestId) {
        if self.stage.lane.is_open(id) && self.admit(now) {
            self.stage.lane.hang_up(&mut self.stage.journal, id);
        }
    }

    /// The subject showed something to its consumer.
    pub fn observe(&mut self, now: Millis, observation: Observation) {
        if self.consumers.is_old_news(&observation, &self.stage.journal) {
            self.count_aside(now);
        } else if self.admit(now) {
            match observation {
                Observation::Ready => self.is_ready = true,
                Observation::Stopped(_) => self.phase = Phase::Done,
                _ => self.consumers.note(&observation, &self.stage.journal),
            }
            self.stage.journal.record(What::Observed(observation));
        }
    }

    /// The subject's cache now holds just these objects. Sorts them, and records what changed.
    pub fn cache_holds(&mut self, now: Millis, objects: &mut [Seen]) {
        objects.sort_unstable();
        if !self.cache.holds(objects) && self.admit(now) {
            self.stage.journal.record(What::Cache(self.cache.replace(objects)));
        }
    }

    /// The subject's cache now has this version under `key`, or nothing.
    pub fn cache_sets(&mut self, now: Millis, key: Key, version: Option<Version>) {
        if self.cache.version_of(&key) != version && self.admit(now) {
            self.cache.set(&key, version);
            self.stage.journal.record(What::Cache(vec![(key, version)]));
        }
    }

    /// Adds a consumer, and returns its index.
    pub fn join(&mut self, consumer: ConsumerInfo) -> usize {
        let index = self.consumers.join(&consumer);
        self.subject.consumers.push(consumer);
        index
    }

    /// Decides what the server does now. Calling it early, as after any act of the subject during
    /// a wait, is harmless.
    pub fn next(&mut self, now: Millis) -> Move {
        self.stage.journal.advance_to(now);
        self.stage.journal.begin_move();
        loop {
            let next = match &mut self.phase {
                Phase::Steps => self.play_step(),
                Phase::Settle(service) => {
                    let next = service.serve_for(&mut self.stage, self.timing.settle);
                    self.end_if_settled(next)
                }
                Phase::Done => Some(Move::Done),
            };
            if let Some(next) = next {
                return next;
            }
        }
    }

    /// The replies of the last [`Move::Send`], in order.
    pub fn outgoing(&self) -> impl Iterator<Item = (RequestId, &Reply)> {
        self.stage.journal.outgoing()
    }

    /// Whether the consumer with this index must wait.
    pub fn is_paused(&self, consumer: usize) -> bool {
        self.consumers.is_paused(consumer)
    }

    /// Whether the run is over, so that nothing more is recorded.
    pub fn is_done(&self) -> bool {
        matches!(self.phase, Phase::Done)
    }

    /// How many entries the trace has so far.
    pub fn entry_count(&self) -> usize {
        self.stage.journal.entries().len()
    }

    /// How many of the subject's acts have left no entry.
    pub fn aside_count(&self) -> u64 {
        self.allowance.asides()
    }

    /// How much the subject may do at one instant before it is stopped as a flood.
    pub fn burst_allowed(&self) -> u64 {
        allowance::burst_allowed(&self.stage)
    }

    /// Keeps the settle phase going up to this time, even if all is right sooner.
    pub fn last_until(&mut self, time: Millis) {
        self.earliest_end = time;
    }

    /// Asks for [`take_untimed_steps`](Self::take_untimed_steps). Call it before the run starts.
    pub fn keep_untimed_steps(&mut self) {
        self.script.keep_untimed_steps();
    }

    /// The steps that were played, with what the server did in place of each timed one. How far a
    /// subject gets within those depends on its delays, so only these put another through just the same.
    pub fn take_untimed_steps(&mut self) -> Vec<Step> {
        self.script.take_untimed_steps()
    }

    /// What is known of the subject. One that is in this process says what it shows as it starts.
    pub fn subject_mut(&mut self) -> &mut SubjectInfo {
        &mut self.subject
    }

    /// The played collection.
    pub fn server(&self) -> Server<'_> {
        self.stage.server()
    }

    /// The record of the run so far.
    pub fn finish(self) -> Trace {
        let HeldTo { config, scope } = self.held_to;
        let (requests, entries) = self.stage.journal.into_parts();
        let history = self.stage.store.into_history(PLAYED);
        Trace { subject: self.subject, config, scope, history, requests, entries }
    }

    /// `None` means that a step or the last of them has ended.
    fn play_step(&mut self) -> Option<Move> {
        if self.checkpoint.is_due(self.script.steps_done()) {
            if let Some(wait) = self.script.await_connection(&self.stage) {
                return Some(wait);
            }
            self.checkpoint = Keeping::Kept(Checkpoint::of(&self.stage, &self.consumers));
        }
        if self.script.current().is_some() {
            return self.script.advance(&mut self.stage, &mut self.consumers);
        }
        self.phase = Phase::Settle(Service::new(self.timing.patience));
        self.stage.journal.record(What::Settle);
        self.stage.stop_faults();
        self.consumers.resume_all(&mut self.stage.journal).then_some(Move::Send)
    }

    /// Passes on the settle phase's next move, or ends the run if there is no use in waiting.
    fn end_if_settled(&mut self, next: Option<Move>) -> Option<Move> {
        let is_settled = match next {
            Some(Move::Wait(until)) => until > self.earliest_end && self.has_converged(),
            Some(_) => false,
            None => true,
        };
        if is_settled {
            self.end();
        }
        next.filter(|_| !is_settled)
    }

    fn has_converged(&self) -> bool {
        let (server, scope) = (self.server(), &self.held_to.scope);
        (self.is_ready || !self.subject.shows(Shown::Readiness))
            && self.stage.lane.is_watched()
            && (!self.subject.shows(Shown::Cache) || self.cache.fits(server.objects(scope)))
            && self.consumers.are_up_to_date(server, scope)
    }

    fn end(&mut self) {
        self.stage.journal.record(What::End);
        self.phase = Phase::Done;
    }

    /// Whether one more act of the subject may be recorded. If not, the run is over.
    fn admit(&mut self, now: Millis) -> bool {
        if self.is_done() {
            return false;
        }
        self.stage.journal.advance_to(now);
        if !self.allowance.spend_act(&self.stage) {
            self.stage.journal.record(What::Observed(Observation::Stopped(Stop::Flooded)));
            self.phase = Phase::Done;
        }
        !self.is_done()
    }

    /// The subject did something that leaves no entry. Doing so without end is a flood.
    fn count_aside(&mut self, now: Millis) {
        if !self.allowance.spend_aside(&self.stage, now) {
            self.observe(now, Observation::Stopped(Stop::Flooded));
        }
    }
}
