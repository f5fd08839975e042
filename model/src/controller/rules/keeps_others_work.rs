use std::collections::{BTreeMap, BTreeSet};

use super::{Comparison, ControllerRule, Misstep};
use crate::cluster::document::text;
use crate::cluster::{Document, Manifest};
use crate::controller::likeness::kind_of;
use crate::controller::trace::{WriteRecord, Writer};
use crate::controller::{ClusterTrace, Effect, RivalAct};
use crate::{Level, Rule};

pub(super) static RULE: ControllerRule = ControllerRule {
    rule: Rule {
        name: "keeps-others-work",
        level: Level::Must,
        guarantee: "No label, finalizer or owner of another writer is dropped, and nothing of theirs is deleted.",
        source: "https://github.com/kubernetes/community/blob/master/contributors/devel/sig-api-machinery/controllers.md",
    },
    causes: &[
        "drops-label-on-*",
        "drops-finalizer-on-*",
        "drops-owner-on-*",
        "deletes-others-*",
        "deletes-shared-*",
        "deletes-namesake-*",
        "deletes-lookalike-*",
    ],
    is_exercised: |comparison| {
        let mut writers = comparison.trace.writes().map(|(_, write)| write.by);
        writers.any(|by| by == Writer::Rival) && writers.any(|by| by == Writer::Controller)
    },
    check,
};

/// What sort of thing a writer has put on an object, and its name or UID.
type Mark<'a> = (&'static str, &'a str);

fn marks(state: Option<&Document>) -> BTreeSet<Mark<'_>> {
    let all = state.into_iter().flat_map(|object| {
        let labels = object.labels().map(|(name, _)| ("label", name));
        let owners = object.owners().iter().map(|owner| ("owner", text(&owner["uid"])));
        labels.chain(object.finalizers().map(|name| ("finalizer", name))).chain(owners)
    });
    all.collect()
}

fn check(comparison: &Comparison) -> Vec<Misstep> {
    let mut missteps = Vec::new();
    let mut made = BTreeSet::new();
    // By UID: the rival's marks, and whether it made the object.
    let mut rivals = BTreeMap::<&str, (BTreeSet<Mark>, bool)>::new();
    for (entry, write) in comparison.trace.writes() {
        let (uid, object, kind) = (write.document().uid(), &write.object, kind_of(&write.object));
        let [before, after] =
            [&write.written.before, &write.written.after].map(|it| marks(it.as_ref()));
        if write.by == Writer::Rival {
            let (theirs, _) = rivals.entry(uid).or_insert((BTreeSet::new(), write.creates()));
            // The labels of a copy are the original's.
            theirs.extend(
                (&after - &before)
                    .into_iter()
                    .filter(|(sort, _)| !write.creates() || *sort == "owner"),
            );
        } else if write.by == Writer::Controller && write.creates() {
            made.insert(object);
        } else if write.by == Writer::Controller
            && !write.deletes()
            && !comparison.trace.foreign.contains(uid)
        {
            // It has adopted a namesake.
            rivals.entry(uid).and_modify(|(_, is_theirs)| *is_theirs = false);
        }
        let Some((theirs, is_theirs)) = rivals.get(uid).filter(|_| write.by == Writer::Controller)
        else {
            continue;
        };
        let has_their_owner = before.iter().any(|mark| mark.0 == "owner" && theirs.contains(mark));
        let deleted = |word| {
            Misstep::new(format!("deletes-{word}-{kind}"), entry, format!("{object} stays"), "")
        };
        let because = |misstep, why: &str| Misstep {
            actual: format!("it is deleted, although {why}"),
            ..misstep
        };
        if write.deletes() {
            missteps.extend(match (is_theirs, has_their_owner) {
                (true, false) if made.contains(object) => Some(
                    because(
                        deleted("namesake"),
                        "another writer made it: check that it is yours, and name its UID in a precondition",
                    )
                    .mild(),
                ),
                (true, true)
                    if comparison.has(|it| matches!(it, Effect::Rival(RivalAct::Lookalike, _))) =>
                {
                    Some(
                        because(deleted("lookalike"), "only its labels are the controller's")
                            .mild(),
                    )
                }
                (false, true)
                    if made.contains(object) || is_deleted_by_design(comparison, write) =>
                {
                    Some(because(deleted("shared"), "it has another live owner").mild())
                }
                (_, true) => Some(because(deleted("others"), "it has another live owner")),
                (_, false) => None,
            });
            continue;
        }
        // The write that removes an object drops whatever finalizers it still had.
        let is_dropped = |mark: &&Mark| {
            theirs.contains(mark) && (write.written.after.is_some() || mark.0 == "finalizer")
        };
        for (sort, _) in before.difference(&after).filter(is_dropped) {
            let expected = format!("{object} keeps another writer's {sort}");
            let misstep = Misstep::new(
                format!("drops-{sort}-on-{kind}"),
                entry,
                expected,
                "this write drops it",
            );
            missteps.push(if made.contains(object) { misstep.mild() } else { misstep });
        }
    }
    missteps
}

/// Whether the controller deletes this object even when it has had time to see the other owner.
fn is_deleted_by_design(comparison: &Comparison, write: &WriteRecord) -> bool {
    let deletes = |trace: &ClusterTrace, needs_owner: bool| {
        trace.writes().any(|(_, it)| {
            let is_shared = it
                .document()
                .owners()
                .iter()
                .any(|owner| trace.foreign.contains(text(&owner["uid"])));
            it.by == Writer::Controller
                && it.deletes()
                && it.object == write.object
                && (is_shared || !needs_owner)
        })
    };
    match comparison.baselines {
        [] => deletes(comparison.reference, false),
        baselines => baselines.iter().any(|baseline| deletes(baseline, true)),
    }
}
