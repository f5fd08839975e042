//! `atomic-resync`

use std::collections::BTreeSet;

use super::cache::{Cache, held_at, written_removal};
use super::chances::{first, first_after};
use super::{ClientRule, Harm, KUBE_EVENT, Level, Needs, Rule, Served, Span, Topic, Verdicts};
use crate::{Event, Key, Observation, Shown, Trace, Version, View, What};

pub(super) static RULE: ClientRule = ClientRule {
    rule: Rule {
        name: "atomic-resync",
        level: Level::Must,
        guarantee: "Readers never see a half-built or emptied cache, or readiness before the first \
                    sync.",
        source: KUBE_EVENT,
    },
    causes: &["ready-before-first-sync", "cache-emptied", "cache-half-built"],
    topic: Topic::Conduct,
    outlasts: Harm::Misleading,
    span: Span::UntilRestore,
    needs: Needs::InProcess(|subject| subject.shows(Shown::Cache)),
    chance,
    check,
};

/// A load begins while the cache holds something.
fn chance(trace: &Trace) -> Option<usize> {
    let filled = first(trace, |what| matches!(what, What::Cache(_)))?;
    first_after(trace, filled, |what| matches!(what, What::Snapshot(..)))
}

fn check(trace: &Trace, out: &mut Verdicts) {
    match trace.subject.view {
        View::Inside => check_by_events(trace, out),
        _ => check_by_losses(trace, out),
    }
}

/// Without its events, a cache may be built in any way that never drops what the server still has.
fn check_by_losses(trace: &Trace, out: &mut Verdicts) {
    let (mut served, mut cache) = (Served::default(), Cache::default());
    let mut old_states = OldStates::default();
    let mut readable = false;
    for (index, what) in trace.happenings() {
        served.see(trace, what);
        readable |= match trace.subject.view {
            View::Cache => served.is_whole(),
            _ => *what == What::Observed(Observation::Ready),
        };
        let changes = match what {
            What::Snapshot(_, version) if *version < served.written => {
                old_states.versions.push(*version);
                continue;
            }
            What::Cache(changes) => changes,
            _ => continue,
        };
        let removed = changes.iter().filter(|(_, now)| now.is_none()).map(|(key, _)| key);
        let mut lost = Vec::new();
        for key in removed {
            let is_stored = |held| written_removal(trace, key, held, served.written).is_none();
            if cache.get(key).is_some_and(is_stored) && !old_states.explain_loss(trace, key) {
                lost.push(key);
            }
        }
        cache.see(what);
        for key in lost.into_iter().filter(|_| readable) {
            let cause = if cache.is_empty() { "cache-emptied" } else { "cache-half-built" };
            out.about(key).report(cause, index, || {
                let expected = format!("{key} stays in the cache while the server has it");
                (expected, format!("cache {}", cache.describe()))
            });
        }
    }
}

/// The loads from lagging replicas so far. An object that one of them lacks may leave the cache once
/// for it. Whether that was allowed is for `no-time-travel` to say.
#[derive(Default)]
struct OldStates<'a> {
    versions: Vec<Version>,
    /// Each object that has left, with the index of the load that explained it.
    used: BTreeSet<(&'a Key, usize)>,
}

impl<'a> OldStates<'a> {
    fn explain_loss(&mut self, trace: &Trace, key: &'a Key) -> bool {
        for (load, version) in self.versions.iter().enumerate() {
            if !held_at(trace, key, *version) && self.used.insert((key, load)) {
                return true;
            }
        }
        false
    }
}

fn check_by_events(trace: &Trace, out: &mut Verdicts) {
    let (mut served, mut cache) = (Served::default(), Cache::default());
    let (mut syncing, mut synced_once) = (true, false);
    for (index, what) in trace.happenings() {
        served.see(trace, what);
        cache.see(what);
        match what {
            What::Observed(Observation::Event(Event::SyncStart)) => syncing = true,
            What::Observed(Observation::Event(Event::SyncEnd)) => {
                (syncing, synced_once) = (false, true);
            }
            What::Observed(Observation::Ready) if !synced_once && !served.is_whole() => {
                out.report("ready-before-first-sync", index, || {
                    ("readers wait for the first sync".into(), "they were let in before it".into())
                });
            }
            What::Cache(_) if syncing && !cache.is_whole(trace, &served) => {
                let cause = if cache.is_empty() { "cache-emptied" } else { "cache-half-built" };
                out.report(cause, index, || {
                    let expected = "the old cache until the sync ends, then the whole new one";
                    (expected.into(), format!("cache {} during the sync", cache.describe()))
                });
            }
            _ => {}
        }
    }
}
