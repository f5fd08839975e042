//! `complete-at-ready`

use super::cache::Cache;
use super::chances::{first_after, first_object};
use super::{ClientRule, Harm, KUBE_EVENT, Level, Needs, Rule, Served, Span, Topic, Verdicts};
use crate::{
    Breach, Event, Marker, NO_VERSION, Observation, Reply, RequestId, Shown, Trace, Version, View,
    WatchEvent, What,
};

pub(super) static RULE: ClientRule = ClientRule {
    rule: Rule {
        name: "complete-at-ready",
        level: Level::Must,
        guarantee: "When a sync is announced, the cache equals one whole server snapshot under the \
                    selectors.",
        source: KUBE_EVENT,
    },
    causes: &[
        "announced-before-any-answer",
        "announced-before-last-page",
        "announced-before-end-marker",
        "false-marker-believed",
        "left-over-from-earlier-sync",
        "undecodable-object-skipped",
        "delete-before-marker-dropped",
        "delete-not-applied",
        "object-not-applied",
        "change-never-received",
    ],
    topic: Topic::Conduct,
    outlasts: Harm::Misleading,
    span: Span::UntilRestore,
    needs: Needs::View(View::Outside),
    chance,
    check,
};

/// A sync is announced after an object was sent.
fn chance(trace: &Trace) -> Option<usize> {
    first_after(trace, first_object(trace)?, |what| {
        matches!(what, What::Observed(Observation::Ready | Observation::Event(Event::SyncEnd)))
    })
}

fn check(trace: &Trace, out: &mut Verdicts) {
    match trace.subject.view {
        View::Inside => check_in_step(trace, out),
        _ => check_lagging(trace, out),
    }
}

/// Another process's handlers run behind the wire. Its announcement may belong to an earlier load
/// than the latest, and each object may have moved on since that load.
fn check_lagging(trace: &Trace, out: &mut Verdicts) {
    let (mut served, mut cache) = (Served::default(), Cache::default());
    // The versions of the whole loads, from the one last announced.
    let mut loads = Vec::new();
    for (index, what) in trace.happenings() {
        let was_whole = served.is_whole();
        served.see(trace, what);
        cache.see(what);
        if served.is_whole() && !was_whole {
            loads.push(served.loaded_version());
        }
        if *what == What::Observed(Observation::Ready) {
            match loads.iter().position(|load| cache.is_between(trace, *load, served.written)) {
                Some(announced) => drop(loads.drain(..announced)),
                None => blame(trace, &served, &cache, index, out),
            }
        }
    }
}

fn check_in_step(trace: &Trace, out: &mut Verdicts) {
    let (mut served, mut cache) = (Served::default(), Cache::default());
    let mut announced = None;
    for (index, what) in trace.happenings() {
        // The cache changes just after the event that announces the sync.
        if !matches!(what, What::Cache(_) | What::Observed(Observation::Ready))
            && let Some(entry) = announced.take()
            && !cache.is_whole(trace, &served)
        {
            blame(trace, &served, &cache, entry, out);
        }
        served.see(trace, what);
        cache.see(what);
        if let What::Observed(Observation::Event(Event::SyncEnd) | Observation::Ready) = what {
            announced = announced.or(Some(index));
        }
    }
}

fn blame(trace: &Trace, served: &Served, cache: &Cache, entry: usize, out: &mut Verdicts) {
    let version = served.load.map_or(served.written, |load| {
        later_end(trace, load.request, entry).unwrap_or(load.version)
    });
    let contrast = || cache.contrast(trace, version);
    let early = match served.load {
        None => "announced-before-any-answer",
        Some(load) if load.whole => {
            let ahead = if trace.subject.shows(Shown::Events) { version } else { served.written };
            for (key, diagnosis) in cache.diagnose(trace, version..=ahead, entry) {
                out.about(key).report(diagnosis.cause, diagnosis.entry, contrast);
            }
            return;
        }
        Some(load) if !trace.requests[load.request].watch => "announced-before-last-page",
        Some(load) => {
            let false_marker = What::Breach(load.request, Breach::FalseMarker);
            match trace.entries[..entry].iter().any(|entry| entry.what == false_marker) {
                true => "false-marker-believed",
                false => "announced-before-end-marker",
            }
        }
    };
    out.report(early, entry, contrast);
}

/// A subject may be unable to read an end marker that has no version, and end its sync at a later one.
fn later_end(trace: &Trace, request: RequestId, until: usize) -> Option<Version> {
    let mut markers = trace.entries[..until].iter().filter_map(|entry| match entry.what {
        What::Reply(id, Reply::Event(WatchEvent::Bookmark { version, marker })) => {
            (id == request && marker != Marker::Absent).then_some(version)
        }
        _ => None,
    });
    markers.find(|version| *version == NO_VERSION)?;
    markers.find(|version| *version != NO_VERSION)
}
