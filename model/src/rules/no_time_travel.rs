//! `no-time-travel`

use std::collections::BTreeMap;

use super::cache::written_removal;
use super::chances::{first, first_after};
use super::{ClientRule, Harm, Level, Needs, Rule, Served, Span, Topic, Verdicts};
use crate::{
    Clock, Consistency, Event, Key, NO_VERSION, Observation, RequestId, Shown, Trace, Version,
    VersionParam, View, What,
};

pub(super) static RULE: ClientRule = ClientRule {
    rule: Rule {
        name: "no-time-travel",
        level: Level::Must,
        guarantee: "The cache never returns to an older state, unless the subject was configured to \
                    accept that.",
        source: "https://github.com/kubernetes/kubernetes/issues/59848",
    },
    causes: &["list-at-version-0", "streaming-list-at-version-0", "older-object-applied"],
    topic: Topic::Conduct,
    outlasts: Harm::None,
    span: Span::UntilRestore,
    needs: Needs::View(View::Cache),
    chance,
    check,
};

/// More is sent to a cache that has shown an object with its version.
fn chance(trace: &Trace) -> Option<usize> {
    let has_version = |(_, held): &(Key, Option<Version>)| held.is_some_and(|at| at != NO_VERSION);
    let filled = first(
        trace,
        |what| matches!(what, What::Cache(changes) if changes.iter().any(has_version)),
    )?;
    first_after(trace, filled, |what| match what {
        What::Reply(_, reply) => !reply.objects().is_empty(),
        _ => matches!(what, What::Snapshot(..)),
    })
}

fn check(trace: &Trace, out: &mut Verdicts) {
    let mut served = Served::default();
    // For each object, the version of the newest state shown to readers, its absence included,
    // and the latest load that had been sent whole by then. One that is still under way cannot have
    // brought that state.
    let mut shown: BTreeMap<&Key, (Version, Option<RequestId>)> = BTreeMap::new();
    let (mut last_delete, mut whole_load) = (None, None);
    // From a 410 to the next load, a client may empty its cache to start afresh.
    let mut expired = false;
    for (index, what) in trace.happenings() {
        served.see(trace, what);
        whole_load = served.load.filter(|load| load.whole).map(|load| load.request).or(whole_load);
        let changes = match what {
            What::Reply(_, reply) => {
                expired |= reply.status().is_some_and(|status| status.code == 410);
                continue;
            }
            What::Snapshot(..) => {
                expired = false;
                continue;
            }
            What::Observed(Observation::Event(event)) => {
                last_delete = if let Event::Delete(seen) = event { Some(seen) } else { None };
                continue;
            }
            What::Cache(changes) => changes,
            _ => continue,
        };
        // An object that is reported without a version has no place in time.
        for (key, held) in changes.iter().filter(|(_, held)| *held != Some(NO_VERSION)) {
            let (before, earlier_load) = shown.get(key).copied().unwrap_or_default();
            let now = match (held, last_delete.filter(|seen| seen.key == *key)) {
                (Some(version), _) => *version,
                (None, Some(deleted)) => deleted.version,
                (None, None) if expired && trace.subject.clock() == Clock::Real => {
                    written_removal(trace, key, before, served.written).unwrap_or(before)
                }
                (None, None) if trace.subject.shows(Shown::Events) => {
                    removal(trace, key, before, served.loaded_version())
                }
                // Without its events, a load and a delete look alike.
                (None, None) => written_removal(trace, key, before, served.written)
                    .unwrap_or(served.loaded_version().min(before)),
            };
            // If an old load failed to bring it, its absence need not be the delete's doing, and
            // the changes that follow that load may still be to come.
            let may_be_loaded = held.is_none()
                && !trace.subject.shows(Shown::Events)
                && !is_readable_at(trace, key, served.loaded_version());
            shown.insert(key, (now, if may_be_loaded { earlier_load } else { whole_load }));
            if now < before
                && let Some(cause) = cause(trace, &served, before, earlier_load)
            {
                out.about(key).report(cause, index, || {
                    let actual = match held {
                        Some(_) => format!("{key} back at version {now}"),
                        None => format!("{key} gone, as of version {now}"),
                    };
                    (format!("{key} as of version {before} or later"), actual)
                });
            }
        }
    }
}

/// Whether a load at `version` has this object, in a form that the client can decode.
fn is_readable_at(trace: &Trace, key: &Key, version: Version) -> bool {
    let stored = trace.history.get(key, version);
    stored.is_some_and(|object| trace.scope.contains(object) && !object.undecodable)
}

/// The version that an object's absence from a load at `loaded` stands for.
fn removal(trace: &Trace, key: &Key, shown: Version, loaded: Version) -> Version {
    // With no such write the load was older than the cache, or it is another rule's business.
    written_removal(trace, key, shown, loaded).unwrap_or(loaded.min(shown))
}

fn cause(
    trace: &Trace,
    served: &Served,
    shown: Version,
    earlier_load: Option<RequestId>,
) -> Option<&'static str> {
    let new_load = served.load.filter(|load| Some(load.request) != earlier_load);
    let Some(load) = new_load.filter(|load| load.began_at < shown) else {
        return Some("older-object-applied");
    };
    let request = &trace.requests[load.request];
    match (request.version, request.watch) {
        (VersionParam::Any, _) if trace.config.consistency == Consistency::Any => None,
        (VersionParam::Any, true) => Some("streaming-list-at-version-0"),
        (VersionParam::Any, false) => Some("list-at-version-0"),
        _ => Some("older-object-applied"),
    }
}
