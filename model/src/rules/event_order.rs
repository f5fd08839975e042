//! `no-gap` and `no-replay`: between syncs, the events are the server's history.

use super::chances::{first_reply, settled};
use super::{API_CONCEPTS, ClientRule, Harm, Level, Needs, Rule, Served, Span, Topic, Verdicts};
use crate::{
    Change, ChangeKind, Event, Observation, Reply, Seen, Trace, Version, View, WatchEvent, What,
};

pub(super) static NO_GAP: ClientRule = ClientRule {
    rule: Rule {
        name: "no-gap",
        level: Level::Must,
        guarantee: "Between syncs every change arrives, in order, across reconnects.",
        source: API_CONCEPTS,
    },
    causes: &["change-skipped", "change-never-made"],
    topic: Topic::Conduct,
    outlasts: Harm::None,
    span: Span::UntilRestore,
    needs: Needs::View(View::Inside),
    chance: first_change,
    check: check_gaps,
};

pub(super) static NO_REPLAY: ClientRule = ClientRule {
    rule: Rule {
        name: "no-replay",
        level: Level::Must,
        guarantee: "Between syncs no change arrives twice, across reconnects.",
        source: API_CONCEPTS,
    },
    causes: &["old-change-delivered"],
    topic: Topic::Conduct,
    outlasts: Harm::None,
    span: Span::UntilRestore,
    needs: Needs::View(View::Inside),
    chance: first_change,
    check: check_replays,
};

/// The server sends a change between syncs.
fn first_change(trace: &Trace) -> Option<usize> {
    first_reply(trace, |reply| {
        matches!(reply, Reply::Event(WatchEvent::Change { initial: false, .. }))
    })
}

/// A change event, with the version that the subject's events had reached before it.
struct Delivery<'a> {
    entry: usize,
    event: &'a Event,
    object: &'a Seen,
    position: Version,
}

/// Visits each change between syncs. Returns the final position, unless a sync is under way.
fn walk(trace: &Trace, mut visit: impl FnMut(Delivery)) -> Option<Version> {
    let mut served = Served::default();
    let mut reached = None;
    for (entry, what) in trace.happenings() {
        served.see(trace, what);
        match what {
            What::Observed(Observation::Event(Event::SyncEnd)) => {
                // After a premature announcement there is no position to count from.
                reached = served.is_whole().then(|| served.loaded_version());
            }
            What::Observed(Observation::Event(
                event @ (Event::Apply(object) | Event::Delete(object)),
            )) => {
                if let Some(position) = reached {
                    visit(Delivery { entry, event, object, position });
                    reached = Some(position.max(object.version));
                }
            }
            What::Observed(Observation::Event(_)) => reached = None,
            _ => {}
        }
    }
    reached
}

fn check_replays(trace: &Trace, out: &mut Verdicts) {
    walk(trace, |Delivery { entry, object, position, .. }| {
        if object.version <= position {
            out.about(&object.key).report("old-change-delivered", entry, || {
                let actual = format!("{}@{}", object.key, object.version);
                (format!("only changes after version {position}"), actual)
            });
        }
    });
}

fn check_gaps(trace: &Trace, out: &mut Verdicts) {
    let reached = walk(trace, |Delivery { entry, event, object, position }| {
        if object.version <= position {
            return;
        }
        let actual = || format!("{} {}@{}", event.name(), object.key, object.version);
        if let Some(missed) = first_owed(trace, position, object.version - 1) {
            out.about(&missed.object.key)
                .report("change-skipped", entry, || (owed(trace, missed), actual()));
        }
        let change = trace.history.after(object.version - 1).first();
        let kind = change
            .filter(|change| Seen::from(&change.object) == *object)
            .and_then(|change| trace.history.seen_by(&trace.scope, change));
        let deleted = matches!(event, Event::Delete(_));
        if kind.is_none_or(|(kind, _)| (kind == ChangeKind::Deleted) != deleted) {
            out.about(&object.key)
                .report("change-never-made", entry, || ("a change that was made".into(), actual()));
        }
    });

    // A change dropped at the very end has no later one to give it away.
    let Some(end) = settled(trace) else { return };
    let last_sent = trace.happenings().rev().find_map(|(_, what)| match what {
        What::Reply(_, Reply::Event(WatchEvent::Change { object, .. })) => Some(object.version),
        What::Snapshot(..) => Some(0),
        _ => None,
    });
    if let Some(missed) = reached.zip(last_sent).and_then(|(at, sent)| first_owed(trace, at, sent))
    {
        out.about(&missed.object.key)
            .report("change-skipped", end, || (owed(trace, missed), "no such event".into()));
    }
}

/// The first change in `(after, up_to]` that the subject had to pass on. It cannot pass on one
/// that it cannot decode; `converges` judges what comes of that.
fn first_owed(trace: &Trace, after: Version, up_to: Version) -> Option<&Change> {
    let changes = trace.history.after(after).iter();
    changes.take_while(|change| change.object.version <= up_to).find(|change| {
        trace.history.seen_by(&trace.scope, change).is_some_and(|(_, object)| !object.undecodable)
    })
}

fn owed(trace: &Trace, change: &Change) -> String {
    let deleted =
        matches!(trace.history.seen_by(&trace.scope, change), Some((ChangeKind::Deleted, _)));
    let name = if deleted { "Delete" } else { "Apply" };
    format!("{name} {}@{} next", change.object.key, change.object.version)
}
