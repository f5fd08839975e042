//! Lines the events of a watch up with the probe's own writes.

use std::collections::BTreeMap;
use std::time::Duration;

use super::versions::versions_count_up;
use crate::server_check::evidence::{Silence, first_absent};
use crate::server_check::transcript::number;
use crate::server_check::{
    ANCIENT_VERSION, FrameKind, Item, ListedPage, Query, Transcript, WatchEnd, WatchRecord, Write,
};

/// How often a watch has to end early before the server is blamed.
pub(super) const EARLY_ENDS: usize = 3;

/// The event that one write owes to one watch.
pub(super) struct Owed<'a> {
    pub(super) write: &'a Write,
    pub(super) kind: FrameKind,
    /// The object as written, or as it last was if the write deleted it.
    pub(super) object: &'a Item,
    /// Whether the write moved the object into or out of the watch's selector.
    pub(super) crosses_selector: bool,
    /// The index of the frame that delivered it.
    pub(super) frame: Option<usize>,
}

/// The version after which a watch delivers changes, unless it starts with the state.
pub(super) fn resumes_from(watch: &WatchRecord) -> Option<&str> {
    watch.query.fixed_version().filter(|_| !watch.query.starts_with_state())
}

/// The write that gave the version that a watch resumes from.
pub(super) fn resumed_write(transcript: &Transcript, watch: &WatchRecord) -> Option<usize> {
    let version = resumes_from(watch)?;
    let gave_it = |write: &Write| write.after.as_ref().is_some_and(|o| o.version == version);
    transcript.writes.iter().rposition(gave_it)
}

/// A time by which the watch's starting point was certainly in the past.
fn started_by(transcript: &Transcript, watch: &WatchRecord) -> Option<Duration> {
    // A status line is no proof: kube-apiserver sends it before it reads the state from etcd.
    let first_frame = watch.frames.first().map(|frame| frame.at);
    let Some(version) = resumes_from(watch) else { return first_frame };
    let written = resumed_write(transcript, watch).map(|index| transcript.writes[index].ended);
    // A server may use its newest object's version for lists, which a delete does not raise.
    let listed = transcript.lists.iter().rev().find(|list| {
        list.ended < watch.sent && list.page().is_some_and(|page| page.version == version)
    });
    written.or(listed.map(|list| list.ended)).or(first_frame)
}

/// The events that the probe's writes owe to a watch, in order.
pub(super) fn owed<'a>(transcript: &'a Transcript, watch: &WatchRecord) -> Vec<Owed<'a>> {
    let Some(start) = started_by(transcript, watch) else { return Vec::new() };
    let later = transcript.writes.iter().filter(|write| write.sent > start);
    let mut owed: Vec<_> = later.filter_map(|write| event_of(write, watch)).collect();
    owed.retain(|event| !is_ambiguous(transcript, watch, event));
    for index in 0..owed.len() {
        if owed[index].frame.is_none() && owed[index].kind == FrameKind::Deleted {
            owed[index].frame = find_delete(&owed, index, watch);
        }
    }
    owed
}

fn event_of<'a>(write: &'a Write, watch: &WatchRecord) -> Option<Owed<'a>> {
    let selected = |state: &Option<Item>| state.iter().any(|o| watch.query.selection.holds(o));
    let kind = match (selected(&write.before), selected(&write.after)) {
        (false, false) => return None,
        (false, true) => FrameKind::Added,
        (true, true) => FrameKind::Modified,
        (true, false) => FrameKind::Deleted,
    };
    let frame = write.after.as_ref().and_then(|after| {
        watch.frames.iter().position(|f| f.is_change() && f.object.state() == after.state())
    });
    Some(Owed {
        write,
        kind,
        object: write.after.as_ref().or(write.before.as_ref())?,
        crosses_selector: kind != FrameKind::Modified
            && write.before.is_some()
            && write.after.is_some(),
        frame,
    })
}

/// The frame that delivered the state which a write replaced.
fn replaced_frame(watch: &WatchRecord, write: &Write) -> Option<usize> {
    let before = write.before.as_ref()?.state();
    watch.frames.iter().position(|f| f.kind != FrameKind::Deleted && f.object.state() == before)
}

/// Whether a delete cannot be told from an earlier one of the same name, which a lagging watch
/// may deliver at any time.
fn is_ambiguous(transcript: &Transcript, watch: &WatchRecord, event: &Owed<'_>) -> bool {
    let unplaced = event.kind == FrameKind::Deleted && event.frame.is_none();
    let earlier = transcript.writes.iter().take_while(|write| write.sent < event.write.sent);
    let mut alike = earlier.filter_map(|write| event_of(write, watch));
    unplaced
        && replaced_frame(watch, event.write).is_none()
        && alike.any(|e| e.kind == FrameKind::Deleted && e.object.key() == event.object.key())
}

/// The answer to a delete need not tell its version, so its event is found by its place among
/// the other events of the same object.
fn find_delete(owed: &[Owed<'_>], index: usize, watch: &WatchRecord) -> Option<usize> {
    let key = owed[index].object.key();
    let frame_of = |other: &Owed<'_>| other.frame.filter(|_| other.object.key() == key);
    let replaced = replaced_frame(watch, owed[index].write);
    let from = owed[..index].iter().rev().find_map(frame_of).max(replaced).map_or(0, |f| f + 1);
    let to = owed[index..].iter().find_map(frame_of).unwrap_or(watch.frames.len());
    (from..to).find(|&frame| {
        let frame = &watch.frames[frame];
        frame.kind == FrameKind::Deleted && frame.object.key() == key
    })
}

fn listed_before<'a>(transcript: &'a Transcript, watch: &'a WatchRecord) -> Option<&'a ListedPage> {
    let mut lists = transcript.latest_lists(&watch.query.selection);
    lists.rfind(|(list, _)| list.ended < watch.sent).map(|(_, page)| page)
}

/// The objects that a watch from an old version seems to be behind on: those listed before it was
/// sent, at a version with a higher number.
fn backlog<'a>(transcript: &'a Transcript, watch: &'a WatchRecord) -> Vec<&'a Item> {
    let from = resumes_from(watch).and_then(number).filter(|_| transcript.own_versions_rise());
    let (Some(page), Some(from)) = (listed_before(transcript, watch), from) else {
        return Vec::new();
    };
    let by_age = page.by_age().unwrap_or_default();
    by_age.into_iter().filter(|item| number(&item.version) > Some(from)).collect()
}

/// Whether a watch asks for a version that the server had already left, and may have let expire.
pub(super) fn is_from_the_past(transcript: &Transcript, watch: &WatchRecord) -> bool {
    let Some(version) = resumes_from(watch) else { return false };
    let of_an_object = listed_before(transcript, watch).is_some_and(|page| {
        page.version != version && page.items.iter().any(|item| item.version == version)
    });
    version == ANCIENT_VERSION || of_an_object || !backlog(transcript, watch).is_empty()
}

/// The part of the backlog that is certainly owed. Versions are opaque, so digits alone prove no
/// order.
pub(super) fn owed_backlog<'a>(
    transcript: &'a Transcript,
    watch: &'a WatchRecord,
) -> Vec<&'a Item> {
    let mut backlog = backlog(transcript, watch);
    if resumes_from(watch) != Some(ANCIENT_VERSION) && !versions_count_up(transcript) {
        backlog.retain(|object| is_later_by_the_server(transcript, watch, object));
    }
    backlog
}

/// Of two objects one was written first, so a watch from its version owes the other. A server
/// whose watch from `object` leaves out the one that `watch` starts from has said which.
fn is_later_by_the_server(transcript: &Transcript, watch: &WatchRecord, object: &Item) -> bool {
    let is_start = |item: &Item| Some(&*item.version) == resumes_from(watch);
    let leaves_it_out = |reverse: &WatchRecord| {
        reverse.query.selection == watch.query.selection
            && resumes_from(reverse) == Some(&object.version)
            && reverse.is_served()
            && matches!(reverse.ended, None | Some((_, WatchEnd::Left)))
            && !reverse.frames.iter().any(|frame| is_start(&frame.object))
    };
    listed_before(transcript, watch).is_some_and(|page| page.items.iter().any(is_start))
        && transcript.watches.iter().any(leaves_it_out)
}

fn missing_backlog<'a>(transcript: &'a Transcript, watch: &'a WatchRecord) -> Option<&'a Item> {
    first_absent(owed_backlog(transcript, watch), watch.frames.iter().map(|frame| &frame.object))
}

/// An object that a watch from an old version has not caught up on, and what that proves.
///
/// Other people's watches can hold a catch-up or a 410 back for many seconds, and the probe cannot
/// see them. So a second attempt has to stay silent as well.
pub(super) fn behind<'a>(
    transcript: &'a Transcript,
    watch: &'a WatchRecord,
) -> Option<(&'a Item, Silence)> {
    let object = missing_backlog(transcript, watch)?;
    let attempts = || transcript.watches.iter().filter(|other| other.url == watch.url);
    let silence = |w: &WatchRecord| transcript.silence(w, w.sent, transcript.lag_allowed());
    if attempts().any(|w| w.refusal().is_some() || missing_backlog(transcript, w).is_none()) {
        Some((object, Silence::ProvesNothing))
    } else if attempts().filter(|w| silence(w) == Silence::TooLong).count() > 1 {
        Some((object, Silence::TooLong))
    } else if attempts().all(|w| w.ended.is_none()) {
        Some((object, Silence::Pending))
    } else {
        Some((object, Silence::ProvesNothing))
    }
}

impl Transcript {
    /// The watches to send again, because only a repeat of what they did counts against a server.
    pub fn to_repeat(&self) -> Vec<Query> {
        let mut attempts: BTreeMap<&str, Vec<&WatchRecord>> = BTreeMap::new();
        for watch in &self.watches {
            attempts.entry(&watch.url).or_default().push(watch);
        }
        let again = attempts.into_values().filter(|attempts| match attempts[..] {
            [only] if only.ended.is_none() => {
                let waited = self.now > only.sent + self.patience.timeout;
                waited && missing_backlog(self, only).is_some()
            }
            _ => attempts.len() < EARLY_ENDS && attempts.iter().all(|watch| watch.ended_early()),
        });
        again.map(|attempts| attempts[0].query.clone()).collect()
    }
}
