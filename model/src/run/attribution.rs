//! Tells the lists of a pipeline's watcher from its other lists of the same resource, such as a
//! check at start-up or a reconciler's. Those are served honestly, and stay out of the trace.
//!
//! The evidence is a watch: a list is the watcher's if a watch builds on it. That shows only
//! afterwards, but steps must be aimed at once. So each list is recorded, and is taken for the
//! watcher's if it is like one that a watch has built on. When the run is over the record is checked,
//! and if a watch built on a list that was served aside, the scenario is played again.

use super::settings::HeldTo;
use super::stage::Stage;
use crate::journal::Journal;
use crate::{Observation, Reply, Request, RequestId, Scope, Trace, Version, WatchEvent, What};

/// What earlier runs have shown about whose lists are whose.
#[derive(Clone, Debug, Default)]
pub struct Attribution {
    /// How many lists come before the watcher's first.
    startup_lists: usize,
    /// Lists that are the watcher's, although they are unlike its first.
    relists: Vec<ListShape>,
}

#[derive(Clone, Debug, PartialEq)]
struct ListShape {
    scope: Scope,
    limit: Option<u64>,
}

/// A list that was served aside while no watch was open.
#[derive(Clone, Debug)]
struct AsideList {
    shape: ListShape,
    version: Version,
    /// The watcher's next request, which may build on it.
    next_request: RequestId,
}

/// The record of one run's lists.
#[derive(Clone, Debug, Default)]
pub(super) struct Lists {
    pub(super) known: Attribution,
    startup_served: usize,
    /// The last one before each of the watcher's requests.
    aside: Vec<AsideList>,
}

impl Attribution {
    /// Learns from a run without faults. A start-up list is one that another load follows before any
    /// watch does, and of which the pipeline shows nothing.
    pub fn from_honest_run(trace: &Trace) -> Self {
        let is_shown = |what: &What| {
            matches!(
                what,
                What::Cache(_) | What::Observed(Observation::Ready | Observation::Learned { .. })
            )
        };
        let unshown = trace.happenings().take_while(|(_, what)| !is_shown(what));
        let mut loads = 0_usize;
        for (_, what) in unshown {
            match what {
                What::Snapshot(..) => loads += 1,
                What::Reply(_, Reply::Headers) => break,
                _ => {}
            }
        }
        let watches = trace.requests.iter().any(|request| request.watch);
        let startup_lists = if watches { loads.saturating_sub(1) } else { 0 };
        Self { startup_lists, relists: Vec::new() }
    }
}

impl Lists {
    /// Records the first page of a list, and says whether to serve it as the watcher's.
    pub(super) fn record(&mut self, request: &Request, stage: &Stage, held_to: &HeldTo) -> Owner {
        if !stage.journal.has_watch() {
            if self.startup_served == self.known.startup_lists {
                return Owner::Watcher;
            }
            self.startup_served += 1;
        } else if !is_watching(stage) {
            let shape = ListShape { scope: request.scope.clone(), limit: request.limit };
            if shape.is_like_first_list(held_to) || self.known.relists.contains(&shape) {
                return Owner::Watcher;
            }
            let next_request = stage.journal.requests().len();
            self.aside.pop_if(|earlier| earlier.next_request == next_request);
            self.aside.push(AsideList { shape, version: stage.store.version(), next_request });
        }
        Owner::Other
    }

    /// What to play the scenario again with, if a list that was served aside was the watcher's.
    pub(super) fn better_attribution(&self, journal: &Journal) -> Option<Attribution> {
        let misplaced = self.aside.iter().find(|list| list.was_built_on(journal))?;
        let mut better = self.known.clone();
        better.relists.push(misplaced.shape.clone());
        Some(better)
    }
}

/// Whose a list is taken to be.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Owner {
    Watcher,
    Other,
}

/// A watcher does not list while it has a watch, or waits for one.
fn is_watching(stage: &Stage) -> bool {
    stage.lane.is_watched() || stage.lane.unanswered().any(|id| stage.journal.request(id).watch)
}

impl ListShape {
    fn is_like_first_list(&self, HeldTo { config, scope }: &HeldTo) -> bool {
        // One that streams may fall back to lists of any size.
        self.scope == *scope && (config.streaming || self.limit == config.page_size.map(u64::from))
    }
}

impl AsideList {
    /// Whether the next request is a watch from a version that only this list can have told.
    fn was_built_on(&self, journal: &Journal) -> bool {
        let next = journal.requests().get(self.next_request);
        let happenings = journal.entries().iter().map(|entry| &entry.what);
        let mut before = happenings.take_while(|what| **what != What::Ask(self.next_request));
        next.and_then(Request::resumes_from) == Some(self.version)
            && !before.any(|what| tells_of(what, self.version))
    }
}

fn tells_of(what: &What, version: Version) -> bool {
    match what {
        What::Snapshot(_, sent)
        | What::Reply(_, Reply::Event(WatchEvent::Bookmark { version: sent, .. })) => {
            *sent == version
        }
        What::Reply(_, reply) => reply.objects().iter().any(|object| object.version == version),
        _ => false,
    }
}
