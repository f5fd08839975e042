//! Walks through a scenario's steps.

use super::Move;
use super::consumers::Consumers;
use super::service::{ATTEMPTS_PER_STEP, Service};
use super::stage::Stage;
use crate::lane::{Serving, WireStep};
use crate::step::Effect;
use crate::{Aim, Conditions, Ending, Marker, Millis, Reply, Step, WatchEvent, What};

/// Kubernetes suggests that a token file is read again every five minutes. A backoff may add one.
const TOKEN_RENEWAL: Millis = 360_000;

/// The steps, and how far they have been played.
#[derive(Clone, Debug)]
pub(super) struct Script {
    steps: Vec<Step>,
    /// The current step's index. One past the last means that they are over.
    index: usize,
    /// How often the current step has struck.
    applied: u32,
    service: Service,
    /// If they are wanted, the steps so far with what the server did in place of each timed one.
    untimed: Option<Vec<Step>>,
}

/// How far a step has got.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct StepProgress<'a> {
    /// Its place in the scenario.
    pub index: usize,
    /// The step.
    pub step: &'a Step,
    /// How often it has struck.
    pub applied: u32,
}

impl Script {
    pub(super) fn new(steps: Vec<Step>, service: Service) -> Self {
        Self { steps, index: 0, applied: 0, service, untimed: None }
    }

    pub(super) fn len(&self) -> usize {
        self.steps.len()
    }

    pub(super) fn steps_done(&self) -> usize {
        self.index
    }

    /// `None` once the steps are over.
    pub(super) fn current(&self) -> Option<StepProgress<'_>> {
        let step = self.steps.get(self.index)?;
        Some(StepProgress { index: self.index, step, applied: self.applied })
    }

    /// Whether the current step lasts for a time, whatever the subject does.
    pub(super) fn is_at_timed_step(&self) -> bool {
        self.steps.get(self.index).is_some_and(Step::is_timed)
    }

    /// Whether the current step has struck, and gives the subject minutes to find its way out.
    pub(super) fn awaits_recovery(&self) -> bool {
        matches!(self.struck(), Some(Step::Blackhole {} | Step::ExpireToken {}))
    }

    pub(super) fn conditions(&self, stage: &Stage) -> Conditions {
        Conditions {
            is_down: matches!(self.struck(), Some(Step::Outage { .. })),
            dead_connection: stage.lane.blackhole().map(|hole| hole.connection),
            expired_tokens: stage.lane.expired_tokens(),
        }
    }

    fn struck(&self) -> Option<&Step> {
        self.steps.get(self.index).filter(|_| self.applied > 0)
    }

    /// Works on the current step. `None` means that it has ended, and the next may begin.
    pub(super) fn advance(&mut self, stage: &mut Stage, consumers: &mut Consumers) -> Option<Move> {
        let effect = self.steps.get(self.index)?.effect();
        let is_service = matches!(effect, Effect::Sync | Effect::Wait { .. });
        let next = match effect {
            Effect::World(step) => {
                self.applied = stage.change_world(step).into();
                None
            }
            Effect::Restore { writes } => {
                let acts = self.applied == 0 && stage.restore(writes);
                self.applied += u32::from(acts);
                acts.then_some(Move::Send)
            }
            Effect::Consumer(step) => {
                let acts = self.applied == 0 && consumers.take_step(step, &mut stage.journal);
                self.applied += u32::from(acts);
                // The consumer gets its turn before the next step.
                acts.then_some(Move::Send)
            }
            Effect::Wire(step) => self.pursue(stage, step),
            Effect::Sync => self.service.sync(stage),
            Effect::Wait { seconds } => self.wait(stage, seconds),
            Effect::Outage { seconds } => self.stay_down(stage, seconds),
            Effect::Blackhole if self.applied > 0 => await_other_connection(stage),
            Effect::Blackhole => self.strike_when_synced(stage, |it| it.open_blackhole()),
            Effect::ExpireToken if self.applied > 0 => {
                self.service.await_new_token(stage, TOKEN_RENEWAL)
            }
            Effect::ExpireToken => self.strike_when_synced(stage, |it| it.expire_token()),
        };
        if next.is_none() {
            if self.applied == 0 && !is_service {
                stage.journal.record(What::Skipped(self.index));
            }
            self.end_step();
        }
        next
    }

    /// Waits between two steps for the subject to connect. `None` once it has, or never will.
    pub(super) fn await_connection(&mut self, stage: &Stage) -> Option<Move> {
        self.service.await_connection(stage)
    }

    /// Ends the current step if it is a repeated fault that has struck at least once.
    pub(super) fn stop_repeating(&mut self) {
        if let Some(step) = self.steps.get(self.index).filter(|_| self.applied > 0) {
            self.applied = step.times();
        }
    }

    /// Leaves out every step that has not struck yet.
    pub(super) fn skip_rest(&mut self, stage: &mut Stage) {
        for index in self.index + usize::from(self.applied > 0)..self.steps.len() {
            stage.journal.record(What::Skipped(index));
        }
        self.go_to(self.steps.len());
    }

    pub(super) fn keep_untimed_steps(&mut self) {
        self.untimed = Some(Vec::new());
    }

    pub(super) fn take_untimed_steps(&mut self) -> Vec<Step> {
        self.untimed.take().unwrap_or_default()
    }

    /// Serves honestly until there is a connection that suits the step, and strikes it.
    fn pursue(&mut self, stage: &mut Stage, step: WireStep) -> Option<Move> {
        if let Some(stalled) = stage.lane.stalled() {
            if stage.journal.now() < stalled.overdue_at {
                return Some(Move::Wait(stalled.overdue_at));
            }
            stage.serving().send(stalled.id, Reply::End(Ending::Reset));
            return Some(Move::Send);
        }
        if let Some(delayed) = stage.lane.delayed() {
            if stage.journal.now() < delayed.until {
                return Some(Move::Wait(delayed.until));
            }
            stage.serving().end_delay();
            return Some(Move::Send);
        }
        if self.applied >= step.times {
            return None;
        }
        if let Some(id) = stage.lane.next_pending() {
            match step.for_request(stage.server(), stage.journal.request(id)) {
                Some(act) => stage.serving().act_on_request(act),
                None => return self.service.answer_next(stage, ATTEMPTS_PER_STEP),
            }
        } else if stage.lane.is_watched() {
            stage.serving().act_on_watch(step.for_watch()?)?;
        } else {
            return self.service.await_request(stage);
        }
        self.applied += 1;
        self.service.restart();
        Some(Move::Send)
    }

    fn strike_when_synced(
        &mut self,
        stage: &mut Stage,
        strike: fn(&mut Serving) -> Option<()>,
    ) -> Option<Move> {
        self.service.sync(stage).or_else(|| {
            strike(&mut stage.serving())?;
            self.applied = 1;
            self.service.restart();
            Some(Move::Send)
        })
    }

    fn wait(&mut self, stage: &mut Stage, seconds: u32) -> Option<Move> {
        let next = self.service.serve_for(stage, Millis::from(seconds) * 1000);
        self.spell_out(stage, next)
    }

    fn stay_down(&mut self, stage: &mut Stage, seconds: u32) -> Option<Move> {
        let next = if self.applied == 0 {
            self.applied = 1;
            stage.serving().break_watches();
            stage.journal.record(What::Outage(seconds));
            Some(Move::Send)
        } else {
            self.service.refuse_for(stage, Millis::from(seconds) * 1000)
        };
        self.spell_out(stage, next)
    }

    /// Passes on a move of a timed step, and notes the steps that would make it.
    fn spell_out(&mut self, stage: &Stage, next: Option<Move>) -> Option<Move> {
        if let (Some(Move::Send), Some(untimed)) = (next, &mut self.untimed) {
            untimed.extend(steps_that_send(stage.journal.outgoing().next().map(|(_, sent)| sent)));
        }
        next
    }

    fn end_step(&mut self) {
        let is_timed = self.is_at_timed_step();
        if let Some(untimed) = self.untimed.as_mut().filter(|_| !is_timed) {
            untimed.push(self.steps[self.index].clone());
        }
        self.go_to(self.index + 1);
    }

    fn go_to(&mut self, index: usize) {
        (self.index, self.applied) = (index, 0);
        self.service.restart();
    }
}

/// Keeps a dead connection dead, until the subject asks on another or is overdue.
fn await_other_connection(stage: &mut Stage) -> Option<Move> {
    let overdue_at = stage.lane.blackhole()?.overdue_at;
    if stage.serving().swallow_requests() {
        return Some(Move::Send);
    }
    if stage.lane.next_pending().is_none() && stage.journal.now() < overdue_at {
        return Some(Move::Wait(overdue_at));
    }
    stage.serving().close_blackhole();
    Some(Move::Send)
}

/// The steps that make the same move as a timed step did, told by the move's first reply.
fn steps_that_send(first: Option<&Reply>) -> Vec<Step> {
    let close = Step::Close { bytes: 0, times: 1 };
    match first {
        Some(Reply::Event(WatchEvent::Bookmark { marker: Marker::Absent, .. })) => {
            vec![Step::Bookmark { annotation: None }, close]
        }
        Some(Reply::End(Ending::Eof)) => {
            vec![Step::Break { on: Aim::Watch, bytes: 0, reset: false, times: 1 }]
        }
        Some(Reply::End(_)) => vec![close],
        Some(Reply::Refused) => vec![Step::Refuse { on: Aim::Any, times: 1 }],
        Some(Reply::Event(_)) => vec![Step::Sync {}],
        Some(_) => vec![Step::Answer {}],
        None => Vec::new(),
    }
}
