//! `event-grammar`

use super::chances::first;
use super::{ClientRule, Harm, KUBE_EVENT, Level, Needs, Rule, Span, Topic, Verdicts};
use crate::{Event, Observation, Trace, View, What};

pub(super) static RULE: ClientRule = ClientRule {
    rule: Rule {
        name: "event-grammar",
        level: Level::Must,
        guarantee: "Each sync is start, objects, end; changes come only between syncs.",
        source: KUBE_EVENT,
    },
    causes: &["sync-without-start", "change-before-sync-ended"],
    topic: Topic::Conduct,
    outlasts: Harm::None,
    span: Span::Whole,
    needs: Needs::View(View::Inside),
    chance,
    check,
};

#[derive(Clone, Copy)]
enum Phase {
    Fresh,
    Syncing,
    Live,
}

/// The subject passes on an event that must have another before it.
fn chance(trace: &Trace) -> Option<usize> {
    first(
        trace,
        |what| matches!(what, What::Observed(Observation::Event(event)) if *event != Event::SyncStart),
    )
}

fn check(trace: &Trace, out: &mut Verdicts) {
    let mut phase = Phase::Fresh;
    for (index, what) in trace.happenings() {
        let What::Observed(Observation::Event(event)) = what else { continue };
        let wrong = match (event, phase) {
            (Event::SyncObject(_) | Event::SyncEnd, Phase::Fresh | Phase::Live) => {
                Some(("sync-without-start", "Init first"))
            }
            (Event::Apply(_) | Event::Delete(_), Phase::Fresh | Phase::Syncing) => {
                Some(("change-before-sync-ended", "InitDone first"))
            }
            _ => None,
        };
        if let Some((cause, expected)) = wrong {
            out.report(cause, index, || (expected.into(), format!("{} without it", event.name())));
        }
        phase = match event {
            Event::SyncStart | Event::SyncObject(_) => Phase::Syncing,
            Event::SyncEnd => Phase::Live,
            Event::Apply(_) | Event::Delete(_) => phase,
        };
    }
}
