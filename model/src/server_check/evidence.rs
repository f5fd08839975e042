//! What a rule concludes, and the questions about a transcript that several rules ask.

use std::collections::HashSet;
use std::time::Duration;

use super::exchange::Exchange;
use super::{Item, List, ListedPage, Patience, Selection, Transcript, WatchRecord};
use crate::Level;

/// One way in which a server broke a rule.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Complaint {
    /// What went wrong, as a name that is the same in every run.
    pub cause: &'static str,
    /// How binding this cause is.
    pub level: Level,
    /// The request's method.
    pub method: &'static str,
    /// Its path and query string.
    pub request: String,
    /// What came back.
    pub observed: String,
    /// What was required.
    pub required: String,
}

/// What one rule makes of a transcript.
#[derive(Clone, Debug, Default)]
pub struct Judgement {
    /// The first complaint of each cause.
    pub complaints: Vec<Complaint>,
    /// Why the rule was not checked, if it found no complaint and could not look.
    pub unchecked: Option<&'static str>,
    /// Whether writes of the probe's own would have let the rule look.
    pub needs_writes: bool,
    /// Whether something is due that the server still has time to send.
    pub waiting: bool,
    checked: bool,
}

impl Judgement {
    pub(super) fn saw_a_case(&mut self) {
        self.checked = true;
    }

    pub(super) fn blame(
        &mut self,
        cause: &'static str,
        exchange: &dyn Exchange,
        required: impl Into<String>,
    ) {
        self.blame_at(Level::Must, cause, exchange, required);
    }

    pub(super) fn blame_at(
        &mut self,
        level: Level,
        cause: &'static str,
        exchange: &dyn Exchange,
        required: impl Into<String>,
    ) {
        if self.complaints.iter().all(|complaint| complaint.cause != cause) {
            self.complaints.push(Complaint {
                cause,
                level,
                method: exchange.method(),
                request: exchange.url().to_owned(),
                observed: exchange.to_string(),
                required: required.into(),
            });
        }
    }

    /// Ends a rule, with the reason to give if it saw no case.
    pub(super) fn or_unchecked(mut self, reason: &'static str) -> Self {
        self.unchecked = (!self.checked && self.complaints.is_empty()).then_some(reason);
        self
    }

    /// Ends a rule whose cases come with writes.
    pub(super) fn or_needs_writes(self, reason: &'static str) -> Self {
        Self { needs_writes: true, ..self.or_unchecked(reason) }
    }

    /// Ends a rule that has not held, whatever cases it saw. Its complaints stand.
    pub(super) fn undecided(self, reason: &'static str) -> Self {
        Self { checked: false, needs_writes: false, ..self }.or_unchecked(reason)
    }
}

/// What the silence of a watch proves about something that is due on it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Silence {
    /// The server had its time, and answered other requests meanwhile.
    TooLong,
    /// The watch is open and there is time left.
    Pending,
    /// The watch ended first.
    ProvesNothing,
}

impl Transcript {
    /// Whether the server answered several lists within a long enough span. Then neither it nor
    /// the prober was merely short of CPU or network.
    pub fn idled(&self, from: Duration, to: Duration, least: Duration) -> bool {
        let within = |list: &&List| list.sent > from && list.ended < to && list.page().is_some();
        let (mut round_trips, mut free) = (0, from);
        for list in self.lists.iter().filter(within) {
            if list.sent >= free {
                (round_trips, free) = (round_trips + 1, list.ended);
            }
        }
        to.saturating_sub(from) >= least.max(Patience::LATE) && round_trips >= 3
    }

    pub(super) fn silence(
        &self,
        watch: &WatchRecord,
        since: Duration,
        allowed: Duration,
    ) -> Silence {
        let until = watch.ended.as_ref().map_or(self.now, |(at, _)| *at);
        if self.idled(since.max(watch.sent), until, allowed) {
            Silence::TooLong
        } else if watch.ended.is_none() {
            Silence::Pending
        } else {
            Silence::ProvesNothing
        }
    }

    /// How far a watch may lag. On an overloaded server watches lag far more than lists do, so
    /// slow lists stretch it, if need be until the probe runs out of time and is inconclusive.
    pub(super) fn lag_allowed(&self) -> Duration {
        let answered = self.lists.iter().filter(|list| list.page().is_some());
        let slowest = answered.map(|list| list.ended.saturating_sub(list.sent)).max();
        self.patience.timeout.max(20 * slowest.unwrap_or_default())
    }

    /// The silence of a watch about an event that has been due since then.
    ///
    /// Watches can lag while lists do not, so it gets longer while events still come on any watch.
    pub(super) fn overdue(&self, watch: &WatchRecord, since: Duration) -> Silence {
        let latest = self.watches.iter().filter_map(|w| w.frames.iter().rfind(|f| f.is_change()));
        let quiet_since = latest.map(|frame| frame.at).fold(since, Duration::max);
        match self.silence(watch, quiet_since, self.lag_allowed()) {
            Silence::TooLong => Silence::TooLong,
            _ => self.silence(watch, since, self.lag_allowed() * 5 / 2),
        }
    }

    /// Whether the server took on any legal watch.
    pub fn is_watchable(&self) -> bool {
        self.watches.iter().any(WatchRecord::is_served)
    }

    /// The watches that were legal and not turned down. Some may still be unanswered.
    pub(super) fn legal_watches(&self) -> impl Iterator<Item = &WatchRecord> {
        self.watches.iter().filter(|w| !w.query.is_forbidden(true) && w.refusal().is_none())
    }

    /// The lists that asked for a whole selection, and got it.
    pub(super) fn whole_lists<'a>(
        &'a self,
        selection: &'a Selection,
    ) -> impl DoubleEndedIterator<Item = (&'a List, &'a ListedPage)> {
        let legal = move |list: &&List| {
            let query = &list.query;
            query.selection == *selection && query.limit.is_none() && !query.is_forbidden(false)
        };
        self.lists.iter().filter(legal).filter_map(|list| Some((list, list.whole()?)))
    }

    /// Those of them that asked for the latest state.
    pub(super) fn latest_lists<'a>(
        &'a self,
        selection: &'a Selection,
    ) -> impl DoubleEndedIterator<Item = (&'a List, &'a ListedPage)> {
        self.whole_lists(selection).filter(|(list, _)| list.query.version.is_none())
    }

    /// The selection at exactly this version, if the server gave it and was not seen to err.
    pub(super) fn exact_list<'a>(
        &'a self,
        selection: &'a Selection,
        version: &str,
    ) -> Option<&'a ListedPage> {
        let mut exact = self.whole_lists(selection).filter(|(list, _)| list.query.is_exact());
        exact
            .find(|(list, page)| {
                page.version == version && list.query.version.as_deref() == Some(version)
            })
            .map(|(_, page)| page)
            .filter(|page| self.written_after(version, page).is_none())
    }

    /// The objects that were the same in a list before `from` and in one after `to`, and so at
    /// every moment between. `None` without two such lists.
    pub(super) fn unchanged<'a>(
        &'a self,
        selection: &'a Selection,
        from: Duration,
        to: Duration,
    ) -> Option<Vec<&'a Item>> {
        let (_, before) = self.latest_lists(selection).rfind(|(list, _)| list.ended < from)?;
        self.unchanged_since(before, selection, to)
    }

    /// The objects of an earlier list that were the same in a list after `to`.
    pub(super) fn unchanged_since<'a>(
        &'a self,
        before: &'a ListedPage,
        selection: &'a Selection,
        to: Duration,
    ) -> Option<Vec<&'a Item>> {
        let (_, after) = self.latest_lists(selection).find(|(list, _)| list.sent > to)?;
        let kept = states(&after.items);
        let is_kept = |item: &&Item| item.is_told_apart() && kept.contains(&item.state());
        Some(before.items.iter().filter(is_kept).collect())
    }
}

pub(super) fn states<'a>(
    objects: impl IntoIterator<Item = &'a Item>,
) -> HashSet<(&'a str, &'a str, &'a str)> {
    objects.into_iter().map(Item::state).collect()
}

/// The first of `wanted` that is not among `held` at the same version.
pub(super) fn first_absent<'a>(
    wanted: impl IntoIterator<Item = &'a Item>,
    held: impl IntoIterator<Item = &'a Item>,
) -> Option<&'a Item> {
    let held = states(held);
    wanted.into_iter().find(|object| !held.contains(&object.state()))
}
