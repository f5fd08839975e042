//! Ends a run that would never end by itself, and keeps one going that only echoes.

use std::collections::{BTreeMap, BTreeSet};

use super::ControllerRun;
use crate::Millis;
use crate::controller::Abort;
use crate::controller::describe::changed_fields;
use crate::controller::trace::{Happening, WriteRecord};

/// So many changes to one object, or to the like of it, since the last step or disturbance.
const CHANGES_MAX: u32 = 300;
/// While it is disturbed a controller may loop. After so many changes it is only slowed down.
const DISTURBED_CHANGES_MAX: u32 = 30;
const ALL_CHANGES_MAX: usize = 5000;
/// Changes must stop within so many times the patience.
const PATIENCES_MAX: Millis = 8;
/// So many writes in a row that change nothing that counts, each within `ECHO_GAP` of the last, are a loop.
const ECHOES_MAX: u32 = 25;
const ECHO_GAP: Millis = 1000;
/// So many calls within `FLOOD_SPAN`, with no change and no disturbance, are a flood.
const FLOOD_CALLS: u32 = 2000;
const FLOOD_SPAN: Millis = 10_000;
const CALLS_MAX: u32 = 200_000;
/// A list of a kind that the cluster lacks may be a probe. So many are a watcher that waits for it.
const UNKNOWN_LISTS_MAX: u32 = 8;

#[derive(Default)]
pub(super) struct Limits {
    /// By object.
    changes: BTreeMap<String, u32>,
    /// By object: the time of the last write that did not count, and how many came in a row.
    echoes: BTreeMap<String, (Millis, u32)>,
    /// When the present span began, and its calls.
    span: (Millis, u32),
    calls: u32,
    unknown_lists: BTreeMap<String, u32>,
    /// The invariants that have been reported.
    pub(super) broken: BTreeSet<String>,
}

impl Limits {
    pub(super) fn forget_changes(&mut self) {
        self.changes.clear();
    }

    pub(super) fn excuse(&mut self, now: Millis, time: Millis) {
        self.span.0 = now.min(self.span.0 + time);
    }
}

impl ControllerRun {
    /// A loop that a disturbance has excused starts afresh, at full speed.
    pub(super) fn end_leniency(&mut self) {
        self.limits.forget_changes();
        self.calls.release_echoes(self.now);
    }

    /// Tells whether the write is part of a loop that is to be slowed down.
    pub(super) fn limit_writes(&mut self, write: &WriteRecord) -> bool {
        let (now, object) = (self.now, &write.object);
        if write.counts {
            self.limits.span = (now, 0);
            let changes = self.limits.changes.entry(object.clone()).or_default();
            *changes += 1;
            let is_overdue =
                now > self.steps.stirred_at() + PATIENCES_MAX * self.setup.pace.patience;
            if self.disturbances.are_active() || (self.watches.have_lapsed() && !is_overdue) {
                return *changes > DISTURBED_CHANGES_MAX;
            }
            if *changes > CHANGES_MAX || is_overdue || self.limits.changes.len() > ALL_CHANGES_MAX {
                self.abort(Abort::Restless(object.clone()));
            }
            return false;
        }
        let (Some(before), Some(after)) = (&write.written.before, &write.written.after) else {
            return false;
        };
        if write.written.kind.is_bookkeeping() {
            return false;
        }
        let (last, count) = self.limits.echoes.entry(object.clone()).or_default();
        *count = if *count >= ECHOES_MAX || now - *last <= ECHO_GAP { *count + 1 } else { 1 };
        let count = *count;
        *last = now;
        if count == ECHOES_MAX {
            self.record(Happening::Echo(object.clone(), changed_fields(before, after)));
        }
        count >= ECHOES_MAX
    }

    /// Counts a call as it comes in, since a flood may never wait for an answer.
    pub(super) fn limit_calls(&mut self, call: &str) {
        let (began, calls) = &mut self.limits.span;
        if self.now > *began + FLOOD_SPAN || self.disturbances.are_active() {
            (*began, *calls) = (self.now, 0);
        }
        *calls += 1;
        self.limits.calls += 1;
        if *calls > FLOOD_CALLS {
            self.abort(Abort::Flood(call.into()));
        } else if self.limits.calls > CALLS_MAX {
            let why = format!(
                "it made {CALLS_MAX} calls in one run, such as `{call}`: set a shorter patience"
            );
            self.abort(Abort::Limit(why));
        }
    }

    pub(super) fn limit_unknown_lists(&mut self, path: &str) {
        let count = self.limits.unknown_lists.entry(path.into()).or_default();
        *count += 1;
        if *count > UNKNOWN_LISTS_MAX {
            let why = format!(
                "it keeps asking for {path}, which the cluster lacks: give it that kind's definition"
            );
            self.abort(Abort::Limit(why));
        }
    }
}
