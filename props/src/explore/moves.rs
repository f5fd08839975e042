//! The steps that can be taken from a state, and what each costs.
//!
//! A write is placed as late as it can be. If a step's reply is the same with or without the write
//! just before it, the subject cannot tell the two orders apart, and only step-then-write is kept.

use watchcheck_model::{
    Aim, Annotation, BodyFormat, Checkpoint, Details, Offer, Page, Profile, Request, Step, Version,
    WatchEvent,
};

use super::node::{Action, Budget};
use super::starts::Terms;
use crate::generate::LONG_RUN;

/// Far enough into an event or a page to be inside its JSON.
const MID_LINE: u32 = 40;
/// Longer than the timeout of any subject's watch.
const PAST_TIMEOUT: u32 = 310;
/// How long a slow answer takes, an outage lasts, or a server asks a client to wait.
const A_WHILE: u32 = 25;

/// What the step before this state means for the steps after it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Last {
    /// It was not a write, so anything may follow.
    Other,
    /// It was a write that changed the next honest reply.
    VisibleWrite,
    /// It was a write that did not.
    HiddenWrite,
}

/// How much of the world a step's reply shows.
#[derive(Clone, Copy)]
enum Shows {
    Nothing,
    /// What the next honest reply does.
    Next,
    /// Perhaps more than that.
    Anything,
}

pub(super) struct Moves<'a> {
    pub(super) checkpoint: &'a Checkpoint,
    pub(super) terms: &'a Terms,
    pub(super) profile: Profile,
    pub(super) budget: Budget,
    pub(super) last: Last,
    /// Whether no write has been made yet.
    pub(super) unwritten: bool,
    /// Whether the subject has taken in a whole state.
    pub(super) has_loaded: bool,
    pub(super) is_restored: bool,
    /// Whether the subject selects by one of its kind's own fields.
    pub(super) selects_content: bool,
    /// How many writes a replica can have missed.
    pub(super) writes_made: u32,
    /// The last version that the open watch has sent.
    pub(super) last_sent: Version,
    pub(super) actions: Vec<Action>,
}

impl Moves<'_> {
    /// The plainest first, so that of two equally short paths the plainer is kept.
    pub(super) fn list(mut self) -> Vec<Action> {
        match &self.checkpoint.offer {
            Offer::Nothing => return Vec::new(),
            Offer::Page { request, stale, answer } => {
                self.on_request(request, *stale, answer.is_ok());
                self.on_page(request, answer.as_ref().ok());
            }
            Offer::Watch { request, stale, answer } => {
                self.on_request(request, *stale, answer.is_ok())
            }
            Offer::Event { next, bookmark, opening } => {
                self.on_stream(next.is_some(), bookmark.as_ref(), *opening);
            }
        }
        self.pauses();
        self.writes();
        self.details();
        self.actions
    }

    fn pauses(&mut self) {
        for (&paused, consumer) in self.checkpoint.paused.iter().zip(1..) {
            match paused {
                // A consumer may ask the server for itself, and so see any write.
                true => self.free(Step::Resume { consumer }, Shows::Anything),
                false => self.fault(Step::Pause { consumer }, Shows::Nothing),
            }
        }
    }

    fn writes(&mut self) {
        let Some(writes) = self.budget.writes.checked_sub(1) else { return };
        let budget = Budget { writes, ..self.budget };
        let Terms { keys, inside, outside, can_corrupt } = self.terms;
        for key in keys {
            let object = || key.clone();
            let Some(stored) = self.checkpoint.objects.iter().find(|stored| stored.key == *key)
            else {
                for labels in [inside.clone(), outside.clone()] {
                    self.add(Step::Create { object: object(), labels }, Shows::Anything, budget);
                }
                continue;
            };
            let labels = if stored.labels == *outside { inside.clone() } else { outside.clone() };
            self.add(Step::Update { object: object() }, Shows::Anything, budget);
            self.add(Step::Delete { object: object() }, Shows::Anything, budget);
            self.add(Step::Relabel { object: object(), labels }, Shows::Anything, budget);
            if self.selects_content {
                self.add(Step::Move { object: object() }, Shows::Anything, budget);
            }
            if let Some(faults) = budget.faults.checked_sub(1).filter(|_| *can_corrupt) {
                let budget = Budget { faults, ..budget };
                self.add(Step::Corrupt { object: object() }, Shows::Anything, budget);
            }
        }
    }

    /// These writes look like an update to a correct client. So they are tried only as the first write,
    /// on the first object, and each counts as a fault too.
    fn details(&mut self) {
        let Budget { writes: writes @ 1.., faults: faults @ 1.., .. } = self.budget else { return };
        let Some(first) = self.checkpoint.objects.first().filter(|_| self.unwritten) else {
            return;
        };
        let object = || first.key.clone();
        for step in [
            Step::Annotate { object: object() },
            Step::UpdateStatus { object: object() },
            Step::Terminate { object: object() },
            Step::Fill { object: object(), bytes: Details::FILLING_LARGE },
        ] {
            self.add(
                step,
                Shows::Anything,
                Budget { writes: writes - 1, faults: faults - 1, ..self.budget },
            );
        }
    }

    fn on_request(&mut self, request: &Request, stale: bool, servable: bool) {
        self.free(Step::Answer {}, Shows::Next);
        // A compaction shows only in the answer to a request that names a version.
        if servable && (request.token.is_some() || request.resumes_from().is_some()) {
            match self.budget.compactions.checked_sub(1) {
                Some(compactions) => {
                    self.add(
                        Step::Compact {},
                        Shows::Anything,
                        Budget { compactions, ..self.budget },
                    );
                }
                None => self.fault(Step::Compact {}, Shows::Anything),
            }
        }
        // A restore can be told only by a subject that loads the state, and has been sent an earlier one.
        let loads = !request.watch || request.is_streaming_list();
        if let Some(writes) = self.budget.writes.checked_sub(1)
            && loads
            && (self.has_loaded || request.token.is_some())
            && !self.is_restored
        {
            self.add(
                Step::Restore { writes: 1 },
                Shows::Anything,
                Budget { writes, ..self.budget },
            );
        }
        if self.budget.faults == 0 {
            return;
        }
        for writes in (1..=self.writes_made).filter(|_| stale) {
            self.fault(Step::Lag { writes }, Shows::Anything);
        }
        let on = Aim::Any;
        for (status, body) in [
            (500, BodyFormat::Json),
            (403, BodyFormat::Json),
            (404, BodyFormat::Plain),
            (429, BodyFormat::Json),
            (504, BodyFormat::Json),
            (410, BodyFormat::Json),
            (403, BodyFormat::MultiLine),
        ] {
            self.fault(Step::Fail { on, status, body, times: 1 }, Shows::Nothing);
        }
        self.long_run(|times| Step::Fail { on, status: 500, body: BodyFormat::Json, times });
        self.fault(Step::Refuse { on, times: 1 }, Shows::Nothing);
        self.fault(Step::Stall { on, after_headers: false }, Shows::Nothing);
        if self.writes_made > 0 && (stale || request.is_streaming_list()) {
            self.long_run(|times| Step::Behind { writes: 1, times });
        }
        let (status, body, seconds) = (429, BodyFormat::Json, A_WHILE);
        self.timed(Step::Throttle { on, status, body, seconds, times: 1 });
        self.timed(Step::Slow { on, seconds, after_headers: false });
    }

    fn on_page(&mut self, request: &Request, page: Option<&Page>) {
        let on = Aim::List;
        self.fault(Step::Break { on, bytes: MID_LINE, reset: false, times: 1 }, Shows::Next);
        self.fault(Step::Stall { on, after_headers: true }, Shows::Nothing);
        let Some(page) = page else { return };
        self.timed(Step::Slow { on, seconds: A_WHILE, after_headers: true });
        self.fault(Step::OmitVersion { on }, Shows::Next);
        if request.limit.is_some() {
            // Empty pages could go on without end, so each is a fault.
            self.fault(Step::Page { size: 0 }, Shows::Next);
            let honest = page.items.len() as u32;
            for size in (1..=honest).filter(|size| *size < honest || page.next.is_none()) {
                self.free(Step::Page { size }, Shows::Next);
            }
        }
    }

    fn on_stream(&mut self, has_next: bool, bookmark: Option<&WatchEvent>, opening: bool) {
        if has_next {
            self.free(Step::Deliver {}, Shows::Next);
        }
        if matches!(bookmark, Some(WatchEvent::Bookmark { version, .. }) if *version > self.last_sent)
        {
            self.free(Step::Bookmark { annotation: None }, Shows::Anything);
        }
        if self.budget.faults == 0 {
            return;
        }
        let endings: [fn(u32) -> Step; 4] = [
            |times| Step::Close { bytes: 0, times },
            |times| Step::Error { status: 410, times },
            |times| Step::Error { status: 500, times },
            |times| Step::Break { on: Aim::Watch, bytes: 0, reset: true, times },
        ];
        endings.iter().for_each(|ending| self.fault(ending(1), Shows::Nothing));
        endings.into_iter().for_each(|ending| self.long_run(ending));
        let on = Aim::Watch;
        self.fault(Step::Stall { on, after_headers: true }, Shows::Nothing);
        self.fault(Step::Wait { seconds: PAST_TIMEOUT }, Shows::Anything);
        self.timed(Step::Outage { seconds: A_WHILE });
        if has_next {
            self.timed(Step::Slow { on, seconds: A_WHILE, after_headers: true });
            for status in [None, Some(500)] {
                self.long_run(|times| Step::EndAfter { events: 1, status, times });
            }
            self.fault(Step::Break { on, bytes: MID_LINE, reset: false, times: 1 }, Shows::Next);
            self.fault(Step::Close { bytes: MID_LINE, times: 1 }, Shows::Next);
        }
        if has_next || bookmark.is_some() {
            self.fault(Step::OmitVersion { on }, Shows::Anything);
        }
        self.fault(Step::Bookmark { annotation: Some(Annotation::False) }, Shows::Anything);
        if opening {
            self.fault(Step::Bookmark { annotation: Some(Annotation::Empty) }, Shows::Anything);
        } else {
            self.fault(Step::Bookmark { annotation: Some(Annotation::Unasked) }, Shows::Anything);
        }
    }

    /// A long run of one fault tests the backoff, which does not depend on the store. It costs as
    /// much as a dozen other steps, so it is tried only before the first write.
    fn long_run(&mut self, step: impl FnOnce(u32) -> Step) {
        self.timed(step(LONG_RUN));
    }

    /// The same goes for a fault that tests the subject's timers.
    fn timed(&mut self, step: Step) {
        if self.unwritten {
            self.fault(step, Shows::Anything);
        }
    }

    fn free(&mut self, step: Step, shows: Shows) {
        self.add(step, shows, self.budget);
    }

    fn fault(&mut self, step: Step, shows: Shows) {
        if let Some(faults) = self.budget.faults.checked_sub(1) {
            self.add(step, shows, Budget { faults, ..self.budget });
        }
    }

    fn add(&mut self, step: Step, shows: Shows, budget: Budget) {
        let worthwhile = match (self.last, shows) {
            (Last::Other, _) | (Last::VisibleWrite, Shows::Next) | (_, Shows::Anything) => true,
            (Last::HiddenWrite, Shows::Next) | (_, Shows::Nothing) => false,
        };
        if worthwhile && step.profile() <= self.profile {
            self.actions.push(Action::Take(step, budget));
        }
    }
}
