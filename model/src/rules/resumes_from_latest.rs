//! `resumes-from-latest`

use super::{API_CONCEPTS, ClientRule, Level, Rule, Served, Verdicts};
use crate::{Event, Observation, Reply, Request, Trace, Version, WatchEvent, What};

pub(super) static RULE: ClientRule = ClientRule {
    rule: Rule {
        name: "resumes-from-latest",
        level: Level::Must,
        guarantee: "A watch resumes from the last version taken in; it should count bookmarks, and \
                    must not count initial events or undecoded lines.",
        source: API_CONCEPTS,
    },
    outlasts_breach: false,
    needs_inside: false,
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
}

fn check(trace: &Trace, out: &mut Verdicts) {
    let (mut served, mut window) = (Served::default(), Window::default());
    for (index, what) in trace.happenings() {
        let was_whole = served.is_whole();
        served.see(trace, what);
        if served.is_whole() && !was_whole {
            let loaded = Some(served.loaded_version());
            window = Window { taken: loaded, offered: loaded, ..Window::default() };
        }
        match what {
            What::Reply(_, Reply::Event(WatchEvent::Change { object, initial: false, .. })) => {
                let slot =
                    if object.undecodable { &mut window.undecoded } else { &mut window.offered };
                *slot = Some(object.version);
            }
            What::Reply(_, Reply::Event(WatchEvent::Bookmark { version, .. })) => {
                window.offered = Some(*version);
                if served.is_whole() && window.undecoded.is_none() {
                    window.bookmark = *version;
                }
            }
            What::Reply(_, reply) => {
                window.expired |= reply.status().is_some_and(|s| s.code == 410)
            }
            What::Observed(Observation::Event(Event::Apply(seen) | Event::Delete(seen)))
                if served.is_whole() =>
            {
                window.taken = window.taken.max(Some(seen.version));
                window.offered = window.offered.max(window.taken);
            }
            What::Ask(id) => {
                judge_request(trace, &trace.requests[*id], &served, &window, index, out)
            }
            _ => {}
        }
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
        // Starting afresh loses the deletes in between, unless it is the client's way to relist.
        (None, Some(_)) if listed || !window.expired => (Level::Must, "version-dropped"),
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
