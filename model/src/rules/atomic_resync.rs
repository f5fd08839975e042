//! `atomic-resync`

use super::cache::Cache;
use super::{ClientRule, KUBE_EVENT, Level, Rule, Served, Verdicts};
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
    needs: View::Inside,
    check,
};

fn check(trace: &Trace, out: &mut Verdicts) {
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
