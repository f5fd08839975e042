//! `atomic-resync`

use super::cache::{Cache, written_removal};
use super::{ClientRule, KUBE_EVENT, Level, Needs, Rule, Served, Verdicts};
use crate::{Event, Observation, Trace, View, What};

pub(super) static RULE: ClientRule = ClientRule {
    rule: Rule {
        name: "atomic-resync",
        level: Level::Must,
        guarantee: "Readers never see a half-built or emptied cache, or readiness before the first \
                    sync.",
        source: KUBE_EVENT,
    },
    outlasts_breach: true,
    needs: Needs::InProcess(|subject| subject.view >= View::Cache),
    check,
};

fn check(trace: &Trace, out: &mut Verdicts) {
    match trace.subject.view {
        View::Inside => check_by_events(trace, out),
        _ => check_by_losses(trace, out),
    }
}

/// Without its events, a cache may be built in any way that never drops what the server still has.
fn check_by_losses(trace: &Trace, out: &mut Verdicts) {
    let (mut served, mut cache) = (Served::default(), Cache::default());
    let mut readable = false;
    for (index, what) in trace.happenings() {
        served.see(trace, what);
        readable |= match trace.subject.view {
            View::Cache => served.is_whole(),
            _ => *what == What::Observed(Observation::Ready),
        };
        let changes = match what {
            // An old state lacks objects for good reason. `no-time-travel` judges that.
            What::Snapshot(_, version) if *version < served.written => return,
            What::Cache(changes) => changes,
            _ => continue,
        };
        let lost = changes.iter().find(|(key, now)| {
            let held = cache.get(key).filter(|_| now.is_none());
            held.is_some_and(|held| written_removal(trace, key, held, served.written).is_none())
        });
        cache.see(what);
        if let Some((key, _)) = lost.filter(|_| readable) {
            let cause = if cache.is_empty() { "cache-emptied" } else { "cache-half-built" };
            out.report(cause, index, || {
                let expected = format!("{key} stays in the cache while the server has it");
                (expected, format!("cache {}", cache.describe()))
            });
        }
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
