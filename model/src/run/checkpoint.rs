//! Where a run stands between two steps. An exploration chooses the next step from this.

use super::Run;
use super::consumers::Consumers;
use super::stage::Stage;
use crate::{Object, Page, Refusal, Request, Status, Version, WatchEvent};

/// The moment after a step, once the subject has connected.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Checkpoint {
    /// How many entries the trace had.
    pub entries: usize,
    /// The objects in the store.
    pub objects: Vec<Object>,
    /// What the subject was waiting for.
    pub offer: Offer,
    /// How many of its requests had no answer yet, and how many of its watches were open.
    pub connections: (usize, usize),
    /// For each consumer that can be paused, whether it is.
    pub paused: Vec<bool>,
}

/// What the subject is waiting for, with what an honest server would send it.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[expect(missing_docs, reason = "each variant's text covers its fields")]
pub enum Offer {
    /// It has no connection, and has stopped asking.
    Nothing,
    /// A page. `stale` says whether a lagging replica could answer differently.
    Page { request: Request, stale: bool, answer: Result<Page, Box<Status>> },
    /// The headers of a watch, which may open with the state at some version.
    Watch { request: Request, stale: bool, answer: Result<Option<Version>, Refusal> },
    /// The next event of an open watch. `opening` holds until its initial state has ended.
    Event { next: Option<WatchEvent>, bookmark: Option<WatchEvent>, opening: bool },
}

#[derive(Clone, Debug)]
pub(super) enum Keeping {
    Off,
    /// After so many steps.
    Wanted(usize),
    Kept(Box<Checkpoint>),
}

impl Keeping {
    pub(super) fn is_due(&self, steps_done: usize) -> bool {
        matches!(self, Self::Wanted(after) if *after == steps_done)
    }
}

impl Run {
    /// Asks for a [`Checkpoint`] after the last step. Call it before the run starts.
    pub fn keep_checkpoint(&mut self) {
        self.keep_checkpoint_after(self.script.len());
    }

    /// Asks for one after so many steps.
    pub fn keep_checkpoint_after(&mut self, steps: usize) {
        self.checkpoint = Keeping::Wanted(steps);
    }

    /// The checkpoint, unless none was asked for or the subject stopped before it.
    pub fn take_checkpoint(&mut self) -> Option<Box<Checkpoint>> {
        match std::mem::replace(&mut self.checkpoint, Keeping::Off) {
            Keeping::Kept(checkpoint) => Some(checkpoint),
            _ => None,
        }
    }
}

impl Checkpoint {
    pub(super) fn of(stage: &Stage, consumers: &Consumers) -> Box<Self> {
        Box::new(Self {
            entries: stage.journal.entries().len(),
            objects: stage.server().history().objects(Version::MAX, None).cloned().collect(),
            offer: Offer::of(stage),
            connections: (stage.lane.unanswered().count(), stage.lane.open_watches().count()),
            paused: consumers.pauses(),
        })
    }
}

impl Offer {
    fn of(stage: &Stage) -> Self {
        let server = stage.server();
        if let Some(id) = stage.lane.next_pending() {
            let request = stage.journal.request(id).clone();
            let (stale, latest) = (server.reads_replica(&request), server.version());
            if request.watch {
                let answer = server.watch(&request, latest).map(|watch| watch.snapshot());
                return Self::Watch { request, stale, answer };
            }
            return Self::Page { answer: server.list(&request, latest), request, stale };
        }
        stage.lane.newest_watch().map_or(Self::Nothing, |watch| Self::Event {
            next: watch.clone().next(server),
            bookmark: watch.bookmark(server),
            opening: watch.is_opening(),
        })
    }
}
