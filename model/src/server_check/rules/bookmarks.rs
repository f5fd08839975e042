//! The rules about bookmarks and the marker that ends the initial events.

use std::collections::BTreeMap;
use std::time::Duration;

use crate::Level;
use crate::server_check::evidence::{Silence, first_absent};
use crate::server_check::{Frame, FrameKind, Item, Judgement, Patience, Transcript, WatchRecord};

const MARKER: &str = "a BOOKMARK annotated k8s.io/initial-events-end";

pub(super) fn initial_events_end(transcript: &Transcript) -> Judgement {
    let mut judgement = Judgement::default();
    let streams: Vec<&WatchRecord> =
        transcript.watches.iter().filter(|w| w.wants_marker()).collect();
    // A server that is slow to send anything says nothing about markers by being slow.
    let slow_start = streams.iter().any(|watch| {
        watch.frames.first().is_some_and(|first| {
            let waited = first.at.saturating_sub(watch.answered.unwrap_or(watch.sent));
            is_initial(transcript, watch, first) && waited >= Patience::LATE / 2
        })
    });
    let late: Vec<&WatchRecord> =
        streams.iter().copied().filter(|watch| came_late(transcript, watch, slow_start)).collect();

    for watch in &streams {
        if watch.marker().is_some() {
            judgement.saw_a_case();
            judge_marker(transcript, watch, &mut judgement);
            continue;
        }
        let Patience { marker, timeout } = transcript.patience;
        let silence = match watch.answered {
            Some(answered) => transcript.silence(watch, answered, marker),
            None => transcript.silence(watch, watch.sent, marker.max(timeout)),
        };
        // Where markers are seen to wait for a write, one that had no write is not lost.
        let excused =
            !late.is_empty() && !watch.frames.iter().any(|f| is_live(transcript, watch, f));
        if silence == Silence::TooLong && !excused {
            let required = format!("{MARKER} after the initial events, also with no further write");
            judgement.blame("marker-missing", *watch, required);
        }
        judgement.waiting |= silence == Silence::Pending;
    }

    let unmarked = streams.iter().any(|w| w.marker().is_none() && w.answered.is_some());
    if late.len() >= 2 || (late.len() == 1 && unmarked) {
        let required = format!("{MARKER} right after the initial events");
        judgement.blame_at(Level::Should, "marker-late", late[0], required);
    }
    judgement.or_unchecked(if streams.is_empty() {
        "unsupported: the server took on no streaming list"
    } else {
        "no streaming list stayed open long enough"
    })
}

/// Whether an event is certainly a change made after the watch was sent.
fn is_live(transcript: &Transcript, watch: &WatchRecord, frame: &Frame) -> bool {
    match frame.kind {
        FrameKind::Modified | FrameKind::Deleted => true,
        FrameKind::Bookmark | FrameKind::Marker => false,
        FrameKind::Added => transcript.writes.iter().any(|write| {
            let settled = watch.answered.unwrap_or(watch.sent) + Patience::LATE / 2;
            write.sent > settled && write.after.as_ref() == Some(&frame.object)
        }),
    }
}

fn is_initial(transcript: &Transcript, watch: &WatchRecord, frame: &Frame) -> bool {
    frame.kind == FrameKind::Added && !is_live(transcript, watch, frame)
}

/// Whether the server fell silent between the last initial event and the marker.
fn came_late(transcript: &Transcript, watch: &WatchRecord, slow_start: bool) -> bool {
    let Some(end) = watch.frames.iter().position(|frame| frame.kind == FrameKind::Marker) else {
        return false;
    };
    let mut lists = transcript.latest_lists(&watch.query.selection);
    let listed = lists.rfind(|(list, _)| list.ended < watch.sent).map(|(_, page)| &page.items);
    // Someone else's new object looks like an initial event, but was not listed beforehand.
    let of_state = |frame: &Frame| listed.is_some_and(|items| items.contains(&frame.object));
    let whole_at: Option<Duration> = match watch.frames[..end].iter().rfind(|f| of_state(f)) {
        Some(last) => Some(last.at),
        None => watch.answered.filter(|_| !slow_start),
    };
    whole_at.is_some_and(|from| transcript.idled(from, watch.frames[end].at, Patience::LATE))
}

fn judge_marker(transcript: &Transcript, watch: &WatchRecord, judgement: &mut Judgement) {
    let Some(marker) = watch.marker() else { return };
    if watch.frames.iter().filter(|frame| frame.kind == FrameKind::Marker).count() > 1 {
        judgement.blame("marker-repeated", watch, "exactly one end marker");
    }
    if marker.object.version.is_empty() {
        judgement.blame("marker-without-version", watch, "a version to resume from on the marker");
    }

    let mut state: BTreeMap<_, &Item> = BTreeMap::new();
    for frame in watch.frames.iter().take_while(|frame| frame.kind != FrameKind::Marker) {
        match frame.kind {
            FrameKind::Added | FrameKind::Modified => {
                state.insert(frame.object.key(), &frame.object)
            }
            _ => state.remove(&frame.object.key()),
        };
    }
    let selection = &watch.query.selection;
    // `selectors-apply` covers objects from outside the selection.
    state.retain(|_, object| selection.holds(object));
    let exact = transcript.exact_list(selection, &marker.object.version);
    let due = match exact {
        Some(exact) => exact.items.iter().collect(),
        None => surely_in_state(transcript, watch, marker).unwrap_or_default(),
    };
    if let Some(object) = first_absent(due, state.values().copied()) {
        judgement.blame("state-incomplete", watch, format!("{object} before the end marker"));
    } else if let Some(exact) = exact
        && let Some(object) = first_absent(state.values().copied(), &exact.items)
    {
        let required = format!("the state at the marker's version, which lacks {object}");
        judgement.blame("state-has-extra", watch, required);
    }
}

/// The objects that are in every state which a streaming list may start with.
fn surely_in_state<'a>(
    transcript: &'a Transcript,
    watch: &'a WatchRecord,
    marker: &Frame,
) -> Option<Vec<&'a Item>> {
    let selection = &watch.query.selection;
    if watch.query.version.is_none() {
        return transcript.unchanged(selection, watch.sent, marker.at);
    }
    // A lagging replica may give a state as old as the version asked for, and any state for "0".
    let oldest = watch.query.fixed_version()?;
    let (_, before) =
        transcript.latest_lists(selection).find(|(_, page)| page.version == oldest)?;
    transcript.unchanged_since(before, selection, marker.at)
}

pub(super) fn no_unasked_bookmark(transcript: &Transcript) -> Judgement {
    let mut judgement = Judgement::default();
    for watch in transcript.legal_watches() {
        let query = &watch.query;
        if watch.marker().is_some() && !(query.bookmarks && query.starts_with_state()) {
            let required = "no end marker without both allowWatchBookmarks and sendInitialEvents";
            judgement.blame("unasked-end-marker", watch, required);
        }
        if !query.bookmarks && watch.frames.iter().any(|f| f.kind == FrameKind::Bookmark) {
            judgement.blame("unasked-bookmark", watch, "no BOOKMARK without allowWatchBookmarks");
        }
        // Some servers send the marker only with the next live event, so silence proves nothing.
        let plain = !query.bookmarks && query.starts_with_state();
        if plain && watch.frames.iter().any(|frame| is_live(transcript, watch, frame)) {
            judgement.saw_a_case();
        }
    }
    judgement.or_needs_writes(
        "some servers send the marker only with a live event, and no plain watch saw one",
    )
}
