//! The rules about which changes a watch delivers.

use std::collections::HashSet;

use super::history::{Owed, behind, owed, owed_backlog, resumed_write, resumes_from};
use super::versions::versions_count_up;
use crate::server_check::evidence::{Silence, states};
use crate::server_check::transcript::number;
use crate::server_check::{
    ANCIENT_VERSION, FrameKind, Judgement, ListedPage, Patience, Transcript, WatchRecord,
};

pub(super) fn watch_is_complete(transcript: &Transcript) -> Judgement {
    let mut judgement = Judgement::default();
    for watch in transcript.legal_watches() {
        let owed = owed(transcript, watch);
        for (index, event) in owed.iter().enumerate().filter(|(_, e)| !e.crosses_selector) {
            let required = format!("{} {}, which the probe wrote", event.kind, event.object);
            match fate(transcript, watch, &owed, index, &mut judgement) {
                Fate::Lost => judgement.blame("event-lost", watch, required),
                Fate::Came(kind) if kind != event.kind => {
                    judgement.blame("wrong-event-type", watch, required);
                }
                Fate::Came(_) => judgement.saw_a_case(),
                Fate::Unknown => {}
            }
        }
        if owed.is_empty() {
            judge_against_lists(transcript, watch, &mut judgement);
        }
        judge_backlog(transcript, watch, &mut judgement);
        judge_initial_state(transcript, watch, &mut judgement);
    }
    judgement.or_needs_writes("no change was seen on a watch")
}

pub(super) enum Fate {
    Came(FrameKind),
    Lost,
    Unknown,
}

pub(super) fn fate(
    transcript: &Transcript,
    watch: &WatchRecord,
    owed: &[Owed<'_>],
    index: usize,
    judgement: &mut Judgement,
) -> Fate {
    if let Some(frame) = owed[index].frame {
        return Fate::Came(watch.frames[frame].kind);
    }
    if owed[index..].iter().any(|later| later.frame.is_some()) {
        return Fate::Lost;
    }
    match transcript.overdue(watch, owed[index].write.ended) {
        Silence::TooLong => Fate::Lost,
        silence => {
            judgement.waiting |= silence == Silence::Pending;
            Fate::Unknown
        }
    }
}

/// The list whose version a watch resumes from.
pub(super) fn resumed_list<'a>(
    transcript: &'a Transcript,
    watch: &'a WatchRecord,
) -> Option<&'a ListedPage> {
    let version = resumes_from(watch)?;
    let mut lists = transcript.latest_lists(&watch.query.selection);
    // Some fakes give every list the same version.
    lists.rfind(|(list, page)| list.ended < watch.sent && page.version == version).map(|(_, p)| p)
}

/// Other people's writes show as the difference between two lists.
fn judge_against_lists(transcript: &Transcript, watch: &WatchRecord, judgement: &mut Judgement) {
    let Some((last, after)) = transcript.latest_lists(&watch.query.selection).next_back() else {
        return;
    };
    let Some(before) = resumed_list(transcript, watch) else { return };
    let (old, sent) = (states(&before.items), states(watch.frames.iter().map(|f| &f.object)));
    let kept: HashSet<_> = after.items.iter().map(|object| object.key()).collect();
    let deletes = watch.frames.iter().filter(|frame| frame.kind == FrameKind::Deleted);
    let deleted: HashSet<_> = deletes.map(|frame| frame.object.key()).collect();

    let written = after.items.iter().filter(|object| !old.contains(&object.state()));
    let gone = before.items.iter().filter(|object| !kept.contains(&object.key()));
    let changes = written
        .map(|object| (object, "change to", sent.contains(&object.state())))
        .chain(gone.map(|object| (object, "deletion of", deleted.contains(&object.key()))));
    let silence = transcript.overdue(watch, last.ended);
    for (object, change, delivered) in changes {
        match silence {
            _ if delivered => judgement.saw_a_case(),
            Silence::TooLong => {
                let required = format!("the {change} {object}, which a later list shows");
                judgement.blame("event-lost", watch, required);
            }
            Silence::Pending => judgement.waiting = true,
            Silence::ProvesNothing => {}
        }
    }
}

/// Writes from before the probe. `expired-is-410` covers a loss since the first version.
fn judge_backlog(transcript: &Transcript, watch: &WatchRecord, judgement: &mut Judgement) {
    if resumes_from(watch) == Some(ANCIENT_VERSION) {
        return;
    }
    match behind(transcript, watch) {
        None if owed_backlog(transcript, watch).is_empty() => {}
        None => judgement.saw_a_case(),
        Some((object, Silence::TooLong)) => {
            let required = format!("410, or {object}, which is newer than the version asked for");
            judgement.blame("event-lost", watch, required);
        }
        Some((_, silence)) => judgement.waiting |= silence == Silence::Pending,
    }
}

/// A watch without a version starts with the state. `initial-events-end` covers streaming lists.
fn judge_initial_state(transcript: &Transcript, watch: &WatchRecord, judgement: &mut Judgement) {
    if !watch.query.starts_with_state() || watch.wants_marker() {
        return;
    }
    let answered = watch.answered.unwrap_or(watch.sent);
    let due = transcript.unchanged(&watch.query.selection, watch.sent, answered + Patience::LATE);
    let sent: HashSet<_> = watch.frames.iter().map(|frame| frame.object.key()).collect();
    let Some(object) = due.into_iter().flatten().find(|o| !sent.contains(&o.key())) else { return };
    match transcript.overdue(watch, answered) {
        Silence::TooLong => {
            let required = format!("ADDED {object}, which was there all along");
            judgement.blame("initial-object-missing", watch, required);
        }
        silence => judgement.waiting |= silence == Silence::Pending,
    }
}

pub(super) fn watch_is_ordered(transcript: &Transcript) -> Judgement {
    let mut judgement = Judgement::default();
    let numeric = versions_count_up(transcript);
    for watch in transcript.legal_watches() {
        let owed = owed(transcript, watch);
        let delivered: Vec<_> = owed.iter().filter_map(|e| Some((e.frame?, e.object))).collect();
        for pair in delivered.windows(2) {
            judgement.saw_a_case();
            if pair[1].0 < pair[0].0 {
                let required = format!("{} before {}, as they were written", pair[0].1, pair[1].1);
                judgement.blame("out-of-order", watch, required);
            }
        }
        judge_repeats(transcript, watch, &mut judgement);
        judge_bookmarks(watch, numeric, &mut judgement);
    }
    judgement.or_needs_writes("no watch delivered two writes of the probe's own")
}

fn judge_repeats(transcript: &Transcript, watch: &WatchRecord, judgement: &mut Judgement) {
    let mut known = HashSet::new();
    if let Some(list) = resumed_list(transcript, watch) {
        known.extend(states(&list.items));
    }
    if let Some(last) = resumed_write(transcript, watch) {
        known.extend(states(transcript.writes[..=last].iter().filter_map(|w| w.after.as_ref())));
    }
    let mut seen = HashSet::new();
    for frame in watch.frames.iter().filter(|f| f.is_change() && f.object.is_told_apart()) {
        // A delete at the version that the object last had is for `delete-has-own-version`.
        let deletes = frame.kind == FrameKind::Deleted;
        if !seen.insert((deletes, frame.object.state())) {
            judgement.blame("event-repeated", watch, format!("{frame} only once"));
        } else if !deletes && known.contains(&frame.object.state()) {
            let required = format!("only changes after the version asked for, so not {frame}");
            judgement.blame("old-event-replayed", watch, required);
        }
    }
}

fn judge_bookmarks(watch: &WatchRecord, numeric: bool, judgement: &mut Judgement) {
    let mut passed: Option<&str> = None;
    for frame in watch.frames.iter().filter(|frame| !frame.object.version.is_empty()) {
        let version = frame.object.version.as_str();
        match (frame.kind, passed) {
            (FrameKind::Bookmark | FrameKind::Marker, _) => passed = Some(version),
            (FrameKind::Added | FrameKind::Modified, Some(bookmark)) => {
                let below = number(version).zip(number(bookmark)).is_some_and(|(v, b)| v < b);
                if version == bookmark || (numeric && below) {
                    let required = format!("{frame} before the bookmark at {bookmark:?}");
                    judgement.blame("bookmark-ahead", watch, required);
                }
            }
            _ => {}
        }
    }
}
