//! The rules about whether, and in what form, requests are answered.

use super::history::{EARLY_ENDS, backlog, resumes_from};
use crate::probe::evidence::{Exchange, Silence};
use crate::probe::{
    ANCIENT_VERSION, Ending, Flaw, Frame, FrameKind, Judgement, ListAnswer, Query, Refusal,
    Selection, Transcript, Watch,
};

pub(super) fn watch_survives(transcript: &Transcript) -> Judgement {
    let mut judgement = Judgement::default();
    // A watch from an old version that ends at once is for `expired-is-410`.
    let judged = |watch: &&Watch| {
        let old =
            resumes_from(watch) == Some(ANCIENT_VERSION) || !backlog(transcript, watch).is_empty();
        !old || !watch.frames.is_empty()
    };
    for watch in transcript.legal_watches().filter(judged) {
        let Some((_, ending)) = watch.ended.as_ref().filter(|_| watch.ended_early()) else {
            let of_start = |frame: &Frame| {
                let opens = matches!(frame.kind, FrameKind::Added | FrameKind::Marker);
                opens && watch.query.starts_with_state()
            };
            let lasted = matches!(watch.ended, None | Some((_, Ending::Left)));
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
                Ending::Closed => "closes-early",
                Ending::Broken(_) => "connection-breaks",
                _ => "ends-with-error",
            };
            let required = format!("a watch that stays open; this one ended early {endings} times");
            judgement.blame(cause, watch, required);
        }
    }
    judgement.or_unchecked("no watch met a write or a bookmark, which takes --write")
}

/// A request that was either served or turned down.
struct Decided<'a> {
    exchange: &'a dyn Exchange,
    query: &'a Query,
    watch: bool,
    refusal: Option<&'a Refusal>,
}

fn decided(transcript: &Transcript) -> impl Iterator<Item = Decided<'_>> {
    let lists = (transcript.lists.iter())
        .filter(|list| list.page().is_some() || list.refusal().is_some())
        .map(|l| Decided { exchange: l, query: &l.query, watch: false, refusal: l.refusal() });
    let watches = (transcript.watches.iter())
        .filter(|watch| watch.answered.is_some() || watch.refusal().is_some())
        .map(|w| Decided { exchange: w, query: &w.query, watch: true, refusal: w.refusal() });
    // Load shedding and outages happen before, and regardless of, validation.
    lists.chain(watches).filter(|d| !d.refusal.is_some_and(|r| matches!(r.code, 429 | 502..=504)))
}

pub(super) fn validates_options(transcript: &Transcript) -> Judgement {
    let mut judgement = Judgement::default();
    let knows_initial_events =
        transcript.watches.iter().any(|w| w.query.initial_events.is_some() && w.is_served());
    let watchable = transcript.watches.iter().any(Watch::is_served);
    for Decided { exchange, query, watch, refusal } in decided(transcript) {
        if !query.is_forbidden(watch) {
            let basic = query.selection == Selection::All
                && (query.version_match.is_none() && query.initial_events.is_none())
                && (query.limit.is_none() && !query.bookmarks)
                && query.version.as_deref() != Some(ANCIENT_VERSION)
                && (watchable || !watch);
            if basic && refusal.is_some_and(|refusal| matches!(refusal.code, 400 | 422)) {
                judgement.blame("legal-options-refused", exchange, "200: every client sends this");
            }
            continue;
        }
        // A server from before `sendInitialEvents` rightly ignores it.
        let without = Query { initial_events: None, ..query.clone() };
        if (!knows_initial_events && !without.is_forbidden(watch)) || (watch && !watchable) {
            continue;
        }
        let required = "400 or 422 with a Status, as this combination of options is forbidden";
        match refusal {
            None if watch => judgement.blame("forbidden-watch-served", exchange, required),
            None => judgement.blame("forbidden-list-served", exchange, required),
            Some(refusal) if !refusal.is_status => {
                judgement.blame("refusal-without-status", exchange, required);
            }
            Some(_) => judgement.saw_a_case(),
        }
    }
    judgement.or_unchecked("no forbidden request was answered")
}

/// The optional features that the server turned down every time, each with its answer.
pub fn unsupported(transcript: &Transcript) -> Vec<(&'static str, String)> {
    type Uses = fn(&Decided<'_>) -> bool;
    let features: [(&str, Uses); 6] = [
        ("watch", |d| d.watch),
        ("streaming lists", |d| d.query.initial_events == Some(true) && d.query.bookmarks),
        ("watch bookmarks", |d| d.watch && d.query.bookmarks),
        ("resourceVersionMatch=Exact", |d| d.query.is_exact()),
        ("label selectors", |d| matches!(d.query.selection, Selection::Own | Selection::Picked)),
        ("field selectors", |d| matches!(d.query.selection, Selection::Named { .. })),
    ];
    let mut found = Vec::new();
    for (feature, uses) in features {
        let legal = |d: &Decided<'_>| {
            !d.query.is_forbidden(d.watch) && d.query.version.as_deref() != Some(ANCIENT_VERSION)
        };
        let refusals: Option<Vec<_>> =
            decided(transcript).filter(legal).filter(uses).map(|d| d.refusal).collect();
        if let Some(refusal) = refusals.unwrap_or_default().first() {
            found.push((feature, refusal.to_string()));
        }
    }
    let overfull = transcript.lists.iter().find(|list| {
        let limit = list.query.limit.filter(|_| list.query.version.is_none());
        limit.zip(list.page()).is_some_and(|(limit, page)| page.items.len() > limit)
    });
    found
        .extend(overfull.map(|_| ("paging", "a page held more objects than its limit".to_owned())));
    found
}

pub(super) fn well_formed_answers(transcript: &Transcript) -> Judgement {
    let mut judgement = Judgement::default();
    let watchable = transcript.watches.iter().any(Watch::is_served);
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
        if let Some((_, Ending::Flawed(flaw))) = &watch.ended {
            blame_flaw(flaw, watch, &mut judgement);
        }
        judgement.waiting |= watch.partial && watch.ended.is_none();
        // `initial-events-end` covers a marker's version.
        if watch.frames.iter().any(|f| f.kind != FrameKind::Marker && f.object.version.is_empty()) {
            judgement.blame("event-without-version", watch, "a version on every event");
        }
    }
    // Some servers hold the status line back until the first event, which harms no client.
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
