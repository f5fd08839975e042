//! The rule about combinations of options, and which options a server turns out to know.

use crate::VersionMatch;
use crate::server_check::exchange::Exchange;
use crate::server_check::query::Criterion;
use crate::server_check::{
    ANCIENT_VERSION, Judgement, List, Query, Rejection, Selection, Transcript, WatchRecord,
};

/// A request that was either served or turned down.
struct Decided<'a> {
    exchange: &'a dyn Exchange,
    query: &'a Query,
    watch: bool,
    refusal: Option<&'a Rejection>,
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

fn is_invalid(refusal: &Rejection) -> bool {
    matches!(refusal.code, 400 | 422)
}

fn without_match(query: &Query) -> Query {
    Query { version_match: None, ..query.clone() }
}

/// Whether `resourceVersionMatch` changed any answer. The API lets a server be unaware of it.
pub(super) fn knows_version_match(transcript: &Transcript) -> bool {
    let refused_for_it = |request: Decided<'_>| {
        let plain = without_match(request.query);
        request.refusal.is_some_and(|refusal| is_invalid(refusal) || refusal.code == 410)
            && decided(transcript).any(|other| {
                other.watch == request.watch && *other.query == plain && other.refusal.is_none()
            })
    };
    let went_back = |exact: &List| {
        let (plain, asked) = (without_match(&exact.query), exact.query.fixed_version());
        let is_at_asked = |list: &List| list.page().map(|page| Some(&*page.version) == asked);
        let mut earlier = transcript.lists.iter().filter(|list| list.ended < exact.sent);
        is_at_asked(exact) == Some(true)
            && earlier.any(|list| list.query == plain && is_at_asked(list) == Some(false))
    };
    decided(transcript).filter(|request| request.query.version_match.is_some()).any(refused_for_it)
        || transcript.lists.iter().filter(|list| list.query.is_exact()).any(went_back)
}

/// The options that came late to the API, and that an older server rightly ignores.
struct Known {
    version_match: bool,
    initial_events: bool,
}

impl Known {
    fn of(transcript: &Transcript) -> Self {
        let version_match = knows_version_match(transcript);
        // Before `sendInitialEvents`, a watch with a `resourceVersionMatch` had to be refused.
        let shows_it = |watch: &WatchRecord| {
            watch.query.initial_events.is_some()
                && watch.is_served()
                && (version_match || watch.marker().is_some())
        };
        Self { version_match, initial_events: transcript.watches.iter().any(shows_it) }
    }

    /// Whether a forbidden request is still forbidden by the options that the server reads.
    fn forbids(&self, request: &Decided<'_>) -> bool {
        let initial_events = request.query.initial_events.filter(|_| self.initial_events);
        let forbidden_with = |version_match| {
            Query { version_match, initial_events, ..request.query.clone() }
                .is_forbidden(request.watch)
        };
        if self.version_match {
            forbidden_with(request.query.version_match.clone())
        } else {
            forbidden_with(None) && forbidden_with(Some(VersionMatch::NotOlderThan))
        }
    }
}

pub(super) fn validates_options(transcript: &Transcript) -> Judgement {
    let mut judgement = Judgement::default();
    let (known, watchable) = (Known::of(transcript), transcript.is_watchable());
    for request in decided(transcript).filter(|request| watchable || !request.watch) {
        let Decided { exchange, query, watch, refusal } = request;
        if !query.is_forbidden(watch) {
            let basic = query.selection == Selection::All
                && (query.version_match.is_none() && query.initial_events.is_none())
                && (query.limit.is_none() && !query.bookmarks)
                && query.version.as_deref() != Some(ANCIENT_VERSION);
            if basic && refusal.is_some_and(is_invalid) {
                judgement.blame("legal-options-refused", exchange, "200: every client sends this");
            }
            continue;
        }
        if !known.forbids(&request) {
            continue;
        }
        let required = "400 or 422 with a Status, as this combination of options is forbidden";
        match refusal {
            None if watch => judgement.blame("forbidden-watch-served", exchange, required),
            None => judgement.blame("forbidden-list-served", exchange, required),
            Some(refusal) if !refusal.is_status => {
                judgement.blame("refusal-without-status", exchange, required);
            }
            Some(refusal) if is_invalid(refusal) => judgement.saw_a_case(),
            // It failed for another reason, perhaps before its options were looked at.
            Some(_) => {}
        }
    }
    judgement.or_unchecked("no forbidden combination of options that the server knows was answered")
}

/// The optional features that the server turned down every time or ignored, each with its answer.
pub fn unsupported(transcript: &Transcript) -> Vec<(&'static str, String)> {
    type Uses = fn(&Decided<'_>) -> bool;
    let features: [(&str, Uses); 6] = [
        ("watch", |d| d.watch),
        ("streaming lists", |d| d.query.initial_events == Some(true) && d.query.bookmarks),
        ("watch bookmarks", |d| d.watch && d.query.bookmarks),
        ("resourceVersionMatch=Exact", |d| d.query.is_exact()),
        ("label selectors", |d| d.query.selection.criterion() == Some(Criterion::Label)),
        ("field selectors", |d| d.query.selection.criterion() == Some(Criterion::Field)),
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
    let mut served = decided(transcript).filter(|request| request.refusal.is_none());
    if served.any(|d| d.query.version_match.is_some()) && !knows_version_match(transcript) {
        found.push(("resourceVersionMatch", "it changed no answer".to_owned()));
    }
    let overfull = transcript.lists.iter().find(|list| {
        let limit = list.query.limit.filter(|_| list.query.version.is_none());
        limit.zip(list.page()).is_some_and(|(limit, page)| page.items.len() > limit)
    });
    found
        .extend(overfull.map(|_| ("paging", "a page held more objects than its limit".to_owned())));
    found
}
