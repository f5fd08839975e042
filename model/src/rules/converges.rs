//! `converges`

use super::cache::Cache;
use super::chances::{first_after, settled};
use super::{API_CONCEPTS, ClientRule, Harm, Level, Needs, Rule, Span, Topic, Verdicts};
use crate::{
    Breach, Clock, Observation, Reply, Request, Shown, Status, Strategy, Trace, Version, View, What,
};

pub(super) static RULE: ClientRule = ClientRule {
    rule: Rule {
        name: "converges",
        level: Level::Must,
        guarantee: "After the settle phase the cache equals the server: nothing missing, stale or \
                    left over.",
        source: API_CONCEPTS,
    },
    causes: &[
        "never-ready",
        "retries-watch-after-http-410",
        "retries-watch-after-410-event",
        "retries-list-after-410",
        "retries-too-large-version",
        OLD_TOKEN,
        STALE_AFTER_RESTORE,
        "no-fallback-to-plain-list",
        "server-sent-no-end-marker",
        "left-over-from-earlier-sync",
        "undecodable-object-skipped",
        "delete-before-marker-dropped",
        "delete-not-applied",
        "object-not-applied",
        "change-never-received",
    ],
    topic: Topic::EndState,
    outlasts: Harm::Confusing,
    span: Span::Whole,
    needs: Needs::View(View::Cache),
    chance,
    check,
};

const STALE_AFTER_RESTORE: &str = "stale-after-restore";
const OLD_TOKEN: &str = "retries-with-expired-token";

/// A run with an object in it settles.
fn chance(trace: &Trace) -> Option<usize> {
    let has_objects =
        trace.history.changes().iter().any(|write| trace.scope.contains(&write.object));
    settled(trace).filter(|_| has_objects && !cannot_stream(trace) && !misses_restore(trace))
}

fn check(trace: &Trace, out: &mut Verdicts) {
    let Some(end) = settled(trace) else { return };
    let mut cache = Cache::default();
    // A process that never announces a sync is judged on its cache alone.
    let mut ready = trace.subject.view == View::Cache;
    for (_, what) in trace.happenings() {
        cache.see(what);
        ready |= matches!(what, What::Observed(Observation::Ready));
    }
    let unsynced = !ready || (cache.is_empty() && !cache.equals(trace, Version::MAX));
    let outside = trace.subject.clock() == Clock::Real;
    if unsynced && outside {
        blame_server(trace, out);
    }
    let excused =
        out.breaches.excuse(RULE.outlasts, end) || cannot_stream(trace) || misses_restore(trace);
    if (ready && cache.equals(trace, Version::MAX)) || excused {
        return;
    }
    let contrast = || cache.contrast(trace, Version::MAX);
    if let Some((cause, entry)) = hopeless_retry(trace) {
        out.report(cause, entry, contrast);
    } else if let Some(entry) = retry_with_old_token(trace) {
        // Not every token file is renewed, so a client may be meant for those that are not.
        out.report_at(Level::Should, OLD_TOKEN, entry, || {
            ("the new token from its file".into(), "the expired one, for minutes".into())
        });
    } else if let Some(entry) = refused_stream(trace).filter(|_| outside && unsynced) {
        out.report_at(Level::Should, "no-fallback-to-plain-list", entry, || {
            ("a plain list once streaming lists are refused".into(), "it never listed".into())
        });
    } else if !ready {
        out.report("never-ready", end, || {
            ("a ready cache once faults stop".into(), "it never became ready".into())
        });
    } else {
        for (key, diagnosis) in cache.diagnose(trace, Version::MAX..=Version::MAX, end) {
            // A cache that never lets a version go back is right on every other server.
            if trace.restores().next().is_some() && diagnosis.could_be_deliberate() {
                out.about(key).report_at(
                    Level::Should,
                    STALE_AFTER_RESTORE,
                    diagnosis.entry,
                    contrast,
                );
            } else {
                out.about(key).report(diagnosis.cause, diagnosis.entry, contrast);
            }
        }
    }
}

/// Whether the subject carried on across the last restore, and the server let it. A watch or a token
/// from a lost version is served like any other, so no client can tell.
fn misses_restore(trace: &Trace) -> bool {
    let loads = |what: &What| matches!(what, What::Snapshot(..));
    let restore = trace.restores().next_back();
    restore.is_some_and(|restore| first_after(trace, restore, loads).is_none())
        && hopeless_retry(trace).is_none()
}

/// Another process's errors cannot be seen, so without this a client that waits in vain for an
/// end marker would pass unremarked.
fn blame_server(trace: &Trace, out: &mut Verdicts) {
    let withheld = trace.happenings().find(|(_, what)| {
        matches!(what, What::Breach(id, Breach::MissingMarker)
            if trace.requests[*id].is_streaming_list())
    });
    if let Some((entry, _)) = withheld {
        out.report_despite_breach(Level::Should, "server-sent-no-end-marker", entry, || {
            let actual = "the client never synced. The server is the cause: it never ended the \
                          streaming list with the k8s.io/initial-events-end bookmark";
            ("a sync, if need be from a plain list".into(), actual.into())
        });
    }
}

/// A subject that was told to stream need not fall back to lists when it cannot: with bookmarks
/// off, or on a server without the feature. It is enough that it says so. If its errors cannot be
/// seen, nothing can be said, and such a trace does not count as exercising the rule.
pub(super) fn cannot_stream(trace: &Trace) -> bool {
    let refused = |what: &What| {
        matches!(what, What::Reply(id, reply)
            if rules_out_streaming(reply) && trace.requests[*id].is_streaming_list())
    };
    let complained = |what: &What| matches!(what, What::Observed(Observation::Error { .. }));
    let any = |test: &dyn Fn(&What) -> bool| trace.happenings().any(|(_, what)| test(what));
    trace.subject.strategy == Strategy::StreamingList
        && !trace.happenings().any(|(_, what)| matches!(what, What::Snapshot(..)))
        && (any(&complained) || !trace.subject.shows(Shown::Errors))
        && (any(&refused) || (!trace.config.bookmarks && trace.requests.is_empty()))
}

fn rules_out_streaming(reply: &Reply) -> bool {
    reply.status().is_some_and(Status::rules_out_streaming)
}

/// The refusal of a streaming list, if the subject has asked for the state in no other way.
fn refused_stream(trace: &Trace) -> Option<usize> {
    let refusal = trace.entries.iter().rposition(
        |entry| matches!(&entry.what, What::Reply(_, reply) if rules_out_streaming(reply)),
    );
    let streams = |request: &Request| request.watch && request.resumes_from().is_none();
    refusal.filter(|_| trace.requests.iter().all(streams))
}

/// The last request, if it follows a token's expiry and still has that token.
fn retry_with_old_token(trace: &Trace) -> Option<usize> {
    let expiries = trace.happenings().filter(|(_, what)| **what == What::TokenExpiry).count();
    let last = trace.entries.iter().rposition(|entry| matches!(entry.what, What::Ask(_)))?;
    let is_old = (trace.requests.last()?.wire.token? as usize) < expiries;
    let is_retry = trace.entries[..last].iter().any(|entry| entry.what == What::TokenExpiry);
    (is_old && is_retry).then_some(last)
}

/// If the run ends with one request being told over and over that its version cannot be had: the cause
/// and the first retry.
fn hopeless_retry(trace: &Trace) -> Option<(&'static str, usize)> {
    let answers = trace.happenings().rev().filter_map(|(index, what)| match what {
        What::Reply(id, reply) if !matches!(reply, Reply::Headers | Reply::End(_)) => {
            Some((index, &trace.requests[*id], reply))
        }
        _ => None,
    });
    let mut answers = answers.peekable();
    let &(_, request, last) = answers.peek()?;
    let repeats: Vec<_> = answers
        .take_while(|(_, other, reply)| {
            reply.denies_version()
                && (other.version, &other.token) == (request.version, &request.token)
        })
        .collect();
    let [.., (second, ..), _] = repeats[..] else { return None };
    let cause = match (request.watch, last) {
        _ if last.status().is_some_and(Status::is_too_large) => "retries-too-large-version",
        (true, Reply::Failure(..)) => "retries-watch-after-http-410",
        (true, _) => "retries-watch-after-410-event",
        (false, _) => "retries-list-after-410",
    };
    let retry = trace.entries[..second].iter().rposition(|e| matches!(e.what, What::Ask(_)))?;
    Some((cause, retry))
}
