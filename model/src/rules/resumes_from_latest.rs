//! `resumes-from-latest`

use super::chances::{first, first_after};
use super::{API_CONCEPTS, ClientRule, Harm, Level, Needs, Rule, Served, Span, Topic, Verdicts};
use crate::{
    Clock, Ending, Entry, Event, Object, Observation, Reply, Request, Shown, Trace, Version, View,
    WatchEvent, What,
};

pub(super) static RULE: ClientRule = ClientRule {
    rule: Rule {
        name: "resumes-from-latest",
        level: Level::Must,
        guarantee: "A watch resumes from the last version taken in; it should count bookmarks, and \
                    must not count initial events or undecoded lines.",
        source: API_CONCEPTS,
    },
    causes: &[
        "version-dropped",
        "version-ahead",
        "version-behind",
        "version-of-initial-event",
        "version-of-undecoded-line",
        "bookmark-ignored",
    ],
    topic: Topic::Conduct,
    outlasts: Harm::None,
    span: Span::UntilRestore,
    needs: Needs::View(View::Requests),
    chance,
    check,
};

/// The versions that the subject may resume from: `taken..=offered`.
#[derive(Default)]
struct Window {
    /// The last whole load, or the last change that the subject passed on.
    taken: Option<Version>,
    /// The last version that it was sent and could read.
    offered: Option<Version>,
    /// The last bookmark that it has no excuse to ignore.
    bookmark: Version,
    /// The last line that it could not decode since it last resumed.
    undecoded: Option<Version>,
    /// Whether the server has said that the window is gone.
    expired: bool,
    /// Whether the subject has announced a new sync since then.
    restarted: bool,
}

/// The subject watches after it was sent a state.
fn chance(trace: &Trace) -> Option<usize> {
    let load = first(trace, |what| matches!(what, What::Snapshot(..)))?;
    first_after(
        trace,
        load,
        |what| matches!(what, What::Ask(id) if trace.requests[*id].watch && !trace.requests[*id].is_streaming_list()),
    )
}

fn check(trace: &Trace, out: &mut Verdicts) {
    let (mut served, mut window) = (Served::default(), Window::default());
    let outside = !trace.subject.shows(Shown::Events);
    for (index, what) in trace.happenings() {
        let was_whole = served.is_whole();
        served.see(trace, what);
        if served.is_whole() && !was_whole {
            let loaded = Some(served.loaded_version());
            // Another process may list for some other purpose, and resume where its watch was.
            let may_carry_on = trace.subject.clock() == Clock::Real && !window.expired;
            let earlier = window.taken.filter(|_| may_carry_on);
            let taken = earlier.map_or(loaded, |earlier| loaded.min(Some(earlier)));
            window = Window { taken, offered: loaded, ..Window::default() };
        }
        match what {
            What::Reply(_, Reply::Event(WatchEvent::Change { object, initial: false, .. })) => {
                let unread = object.undecodable && !may_have_decoded(trace, object);
                let slot = if unread { &mut window.undecoded } else { &mut window.offered };
                *slot = Some(object.version);
            }
            What::Reply(_, Reply::Event(WatchEvent::Bookmark { version, .. })) => {
                window.offered = Some(*version);
                if served.is_whole() && window.undecoded.is_none() {
                    window.bookmark = *version;
                }
            }
            // A reset can destroy what another process had not yet read.
            What::Reply(_, Reply::End(Ending::Reset | Ending::Abort)) if outside => {
                window.bookmark = 0
            }
            What::Cache(changes) if outside && served.is_whole() => {
                let printed = changes.iter().filter_map(|(_, version)| *version).max();
                // A late line can stem from before a relist that went back in time.
                window.taken = window.taken.max(printed.filter(|_| printed <= window.offered));
            }
            What::Reply(_, reply) => window.expired |= reply.denies_version(),
            What::Observed(Observation::Event(Event::Apply(seen) | Event::Delete(seen)))
                if served.is_whole() =>
            {
                window.taken = window.taken.max(Some(seen.version));
                window.offered = window.offered.max(window.taken);
            }
            What::Observed(Observation::Event(Event::SyncStart)) => {
                window.restarted = window.expired
            }
            What::Ask(id) => {
                judge_request(trace, &trace.requests[*id], &served, &window, index, out)
            }
            _ => {}
        }
    }
}

/// A client without types can read any object. Inside, its events tell; outside, only a cache line
/// can, and that may come late.
fn may_have_decoded(trace: &Trace, object: &Object) -> bool {
    let removed = trace.history.get(&object.key, object.version);
    let removed = removed.is_none_or(|stored| !trace.scope.contains(stored));
    let line = (object.key.clone(), (!removed).then_some(object.version));
    let printed = |entry: &Entry| matches!(&entry.what, What::Cache(set) if set.contains(&line));
    match trace.subject.view {
        View::Inside => false,
        View::Requests => true,
        View::Cache | View::Outside => trace.entries.iter().any(printed),
    }
}

fn judge_request(
    trace: &Trace,
    request: &Request,
    served: &Served,
    window: &Window,
    entry: usize,
    out: &mut Verdicts,
) {
    if !request.watch || request.is_streaming_list() || request.is_malformed() {
        return;
    }
    let listed = served.load.is_some_and(|load| !trace.requests[load.request].watch);
    let (level, cause) = match (request.resumes_from(), window.offered) {
        // Starting afresh loses the deletes in between. After a 410 it can be the client's way to
        // relist: its events say so, or else `converges` judges what it makes of its cache.
        (None, Some(_))
            if !window.expired || (trace.subject.shows(Shown::Events) && !window.restarted) =>
        {
            (Level::Must, "version-dropped")
        }
        (None, _) => return,
        // Watching from an unfinished list is for `follows-pages` to report.
        (Some(asked), _) if listed && !served.is_whole() && asked == served.loaded_version() => {
            return;
        }
        (Some(asked), offered) if window.undecoded == Some(asked) && offered < Some(asked) => {
            (Level::Must, "version-of-undecoded-line")
        }
        (Some(_), None) => (Level::Must, "version-of-initial-event"),
        (Some(asked), Some(offered)) if asked > offered => (Level::Must, "version-ahead"),
        (Some(asked), _) if Some(asked) < window.taken => (Level::Must, "version-behind"),
        (Some(asked), _) if asked < window.bookmark => (Level::Should, "bookmark-ignored"),
        _ => return,
    };
    out.report_at(level, cause, entry, || {
        let from = |version: Version| format!("a watch from version {version}");
        (
            window.offered.map_or("a new list: no version is safe yet".into(), from),
            request.resumes_from().map_or("a watch from no version".into(), from),
        )
    });
}
