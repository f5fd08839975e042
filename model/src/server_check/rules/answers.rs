//! The rules about whether, and in what form, requests are answered.

use super::history::{EARLY_ENDS, is_from_the_past};
use crate::server_check::evidence::Silence;
use crate::server_check::exchange::Exchange;
use crate::server_check::{
    Flaw, Frame, FrameKind, Judgement, ListAnswer, Transcript, WatchEnd, WatchRecord,
};

pub(super) fn watch_survives(transcript: &Transcript) -> Judgement {
    let mut judgement = Judgement::default();
    // A watch from an old version that ends at once is for `expired-is-410`.
    let judged =
        |watch: &&WatchRecord| !is_from_the_past(transcript, watch) || !watch.frames.is_empty();
    let mut undecided = false;
    for watch in transcript.legal_watches().filter(judged) {
        let Some((_, ending)) = watch.ended.as_ref().filter(|_| watch.ended_early()) else {
            let of_start = |frame: &Frame| {
                let opens = matches!(frame.kind, FrameKind::Added | FrameKind::Marker);
                opens && watch.query.starts_with_state()
            };
            let lasted = matches!(watch.ended, None | Some((_, WatchEnd::Left)));
            if lasted && !watch.frames.iter().all(of_start) {
                judgement.saw_a_case();
            }
            continue;
        };
        let attempts = || transcript.legal_watches().filter(|other| other.url == watch.url);
        let endings = attempts().filter(|other| other.ended_early()).count();
        // A server that has gone away breaks every watch, through no fault in its protocol.
        let reached = attempts().filter(|other| other.ended_early() && other.answered.is_some());
        let answers_lists = transcript.lists.last().is_some_and(|list| list.page().is_some());
        if endings >= EARLY_ENDS && (reached.count() >= EARLY_ENDS || answers_lists) {
            let cause = match ending {
                WatchEnd::Closed => "closes-early",
                WatchEnd::Broken(_) => "connection-breaks",
                _ => "ends-with-error",
            };
            let required = format!("a watch that stays open; this one ended early {endings} times");
            judgement.blame(cause, watch, required);
        } else {
            undecided |= endings == attempts().count();
        }
    }
    if undecided {
        return judgement.undecided("a watch ended early, and could not be tried often enough");
    }
    judgement.or_needs_writes("no watch met a write or a bookmark")
}

pub(super) fn well_formed_answers(transcript: &Transcript) -> Judgement {
    let mut judgement = Judgement::default();
    let watchable = transcript.is_watchable();
    for list in &transcript.lists {
        match &list.answer {
            // One stall may be the network's.
            ListAnswer::Flawed(Flaw::Stall) => {
                let same = transcript.lists.iter().filter(|other| other.url == list.url);
                if same.filter(|l| matches!(l.answer, ListAnswer::Flawed(Flaw::Stall))).count() > 1
                {
                    blame_flaw(&Flaw::Stall, list, &mut judgement);
                }
            }
            ListAnswer::Flawed(flaw) => blame_flaw(flaw, list, &mut judgement),
            ListAnswer::Page(page) if watchable && page.version.is_empty() => {
                judgement.blame("list-without-version", list, "a version to watch from");
            }
            ListAnswer::Page(_) => judgement.saw_a_case(),
            ListAnswer::Refused(_) | ListAnswer::Unread(_) => {}
        }
    }
    for watch in &transcript.watches {
        if let Some((_, WatchEnd::Flawed(flaw))) = &watch.ended {
            blame_flaw(flaw, watch, &mut judgement);
        }
        judgement.waiting |= watch.partial && watch.ended.is_none();
        // `initial-events-end` covers a marker's version.
        if watch.frames.iter().any(|f| f.kind != FrameKind::Marker && f.object.version.is_empty()) {
            judgement.blame("event-without-version", watch, "a version on every event");
        }
    }
    // A server that holds only some status lines back is for `headers-come-first`.
    if !watchable && let Some(watch) = transcript.legal_watches().next() {
        match transcript.silence(watch, watch.sent, transcript.patience.timeout) {
            Silence::TooLong => blame_flaw(&Flaw::Stall, watch, &mut judgement),
            silence => judgement.waiting |= silence == Silence::Pending,
        }
    }
    judgement.or_unchecked("no list was answered")
}

fn blame_flaw(flaw: &Flaw, exchange: &dyn Exchange, judgement: &mut Judgement) {
    let (cause, required) = match flaw {
        Flaw::Garbage(_) => ("garbage", "a JSON list, or one JSON event on each line of a watch"),
        Flaw::Endless => ("endless-line", "objects and lines of a size that etcd could hold"),
        Flaw::Stall => ("stall", "an answer, and the end of each line, within --timeout"),
    };
    judgement.blame(cause, exchange, required);
}
