//! A subject that hangs on an error which came in one burst with an object. Like a crash, that is one
//! finding, and the state that the subject is left in is no other.

use crate::{Clock, Millis, NO_VERSION, Observation, Reply, Trace, WatchEvent, What};

/// A subject that has had no connection for this long, or has left one unread, has given up.
pub(super) const GIVEN_UP: Millis = 600_000;

/// The error, if the subject neither asked for nor showed anything from then to the end of the run,
/// although its watch was over.
pub(super) fn hang_on_error(trace: &Trace) -> Option<usize> {
    let end = trace.entries.last().filter(|last| last.what == What::End)?;
    let unread = first_unread(trace)?;
    let quiet = &trace.entries[unread..];
    let (offset, id) = quiet.windows(2).enumerate().find_map(|(offset, pair)| {
        let (What::Reply(id, first), What::Reply(_, second)) = (&pair[0].what, &pair[1].what)
        else {
            return None;
        };
        (pair[0].at == pair[1].at && is_error_behind(first, second)).then_some((offset + 1, *id))
    })?;
    let is_over = trace.requests[id].timeout.is_some_and(|seconds| seconds < GIVEN_UP / 1000)
        || quiet.iter().any(|entry| matches!(entry.what, What::Reply(_, Reply::End(_))));
    let is_hang = is_over && end.at - quiet[offset].at >= GIVEN_UP;
    (is_hang && trace.subject.clock() == Clock::Virtual).then_some(unread + offset)
}

/// The entry from which the subject shows no sign of having read. That is its last act, unless this
/// was to show an error from a burst: then the rest of that burst is unread too.
fn first_unread(trace: &Trace) -> Option<usize> {
    let is_act = |what: &What| what.is_by_subject() && !matches!(what, What::HangUp(_));
    let active = trace.entries.iter().rposition(|entry| is_act(&entry.what))?;
    let asked = trace.entries.iter().rposition(|entry| matches!(entry.what, What::Ask(_)))?;
    let since_asking = || (asked..=active).map(|index| (index, &trace.entries[index].what));
    let is_shown_error = |what: &What| matches!(what, What::Observed(Observation::Error { .. }));
    let shown = since_asking().filter(|(_, what)| is_shown_error(what)).count();
    let mut sent =
        since_asking().filter(|(_, what)| matches!(what, What::Reply(_, reply) if is_error(reply)));
    let last_shown = shown.checked_sub(1).and_then(|before| sent.nth(before));
    // The backoff after one error of a burst delays the next.
    let last = &trace.entries[active];
    let is_last_read =
        |index: &usize| is_shown_error(&last.what) || trace.entries[*index].at == last.at;
    Some(last_shown.map(|(index, _)| index).filter(is_last_read).unwrap_or(active))
}

/// Whether `first` is a sound object, and `second` what a subject may take for an error.
fn is_error_behind(first: &Reply, second: &Reply) -> bool {
    let Reply::Event(WatchEvent::Change { object, initial, .. }) = first else { return false };
    !object.undecodable && (is_error(second) || *initial && matches!(second, Reply::End(_)))
}

/// Whether this is an error, or something that a subject may be unable to read.
fn is_error(reply: &Reply) -> bool {
    use WatchEvent::{Bookmark, Error};
    matches!(reply, Reply::Event(Error(_) | Bookmark { version: NO_VERSION, .. }))
        || reply.has_undecodable()
}
