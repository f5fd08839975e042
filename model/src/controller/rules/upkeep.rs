//! What a controller should do for the objects that it has made.

use std::collections::BTreeSet;

use super::{Comparison, ControllerRule, Misstep};
use crate::cluster::Manifest;
use crate::controller::likeness::kind_of;
use crate::controller::trace::{Happening, State, WriteRecord, Writer};
use crate::controller::{ClusterTrace, Effect, RivalAct};
use crate::{Level, Rule};

pub(super) static CLEANS_UP: ControllerRule = ControllerRule {
    rule: Rule {
        name: "cleans-up",
        level: Level::Should,
        guarantee: "What the controller has made goes when the objects that it was made for do.",
        source: "https://kube.rs/controllers/gc/",
    },
    causes: &["leaves-*"],
    is_exercised: |comparison| {
        !made(comparison.trace).is_empty() && !empty_rests(comparison).is_empty()
    },
    check: cleans_up,
};

pub(super) static REPAIRS_DRIFT: ControllerRule = ControllerRule {
    rule: Rule {
        name: "repairs-drift",
        level: Level::Should,
        guarantee: "A child that someone else deletes comes back.",
        source: "https://kube.rs/controllers/relations/",
    },
    causes: &["never-remakes-*"],
    is_exercised: |comparison| deleted_child(comparison).is_some(),
    check: repairs_drift,
};

/// The UIDs of what the controller has created since the workload began.
fn made(trace: &ClusterTrace) -> BTreeSet<&str> {
    let writes =
        trace.writes().map(|(_, write)| write).skip_while(|write| write.by != Writer::User);
    writes
        .filter(|it| it.by == Writer::Controller && it.creates())
        .map(|it| it.document().uid())
        .collect()
}

/// The rests at which all that users have applied is gone again, in a run with no rival.
fn empty_rests<'a>(comparison: &Comparison<'a>) -> Vec<(usize, &'a State)> {
    let (mut applied, mut rests) = (BTreeSet::new(), Vec::new());
    for (entry, happening) in comparison.trace.happenings() {
        match happening {
            Happening::Write(write) if write.by == Writer::Rival => break,
            Happening::Write(write) if write.by == Writer::User => {
                _ = applied.insert(write.document().uid())
            }
            Happening::Rest(_, state)
                if !applied.is_empty()
                    && state.iter().all(|(_, it)| !applied.contains(it.uid())) =>
            {
                rests.push((entry, state));
            }
            _ => {}
        }
    }
    rests
}

fn cleans_up(comparison: &Comparison) -> Vec<Misstep> {
    let (trace, made) = (comparison.trace, made(comparison.trace));
    let left = empty_rests(comparison)
        .into_iter()
        .flat_map(|(entry, state)| state.iter().map(move |it| (entry, it)));
    let left = left.filter(|(_, (_, it))| {
        made.contains(it.uid()) && it.owners().is_empty() && !it.is_terminating()
    });
    // An orphan was meant to stay.
    let is_orphan = |uid| {
        trace
            .writes()
            .any(|(_, it)| it.document().uid() == uid && !it.document().owners().is_empty())
    };
    let missteps =
        left.filter(|(_, (_, it))| !is_orphan(it.uid())).map(|(entry, (kind, object))| {
            let expected = format!("{} is gone", trace.name_of_object(kind, object));
            Misstep::new(
                format!("leaves-{}", kind.label),
                entry,
                expected,
                "it is still there, with no owner",
            )
        });
    missteps.collect()
}

/// The rival's delete of one of the controller's objects at a rest, if nothing else disturbs the run.
fn deleted_child<'a>(comparison: &Comparison<'a>) -> Option<(usize, &'a WriteRecord)> {
    let is_deletion = comparison.has(|effect| matches!(effect, Effect::Rival(RivalAct::Delete, _)));
    if !is_deletion || !comparison.baselines.is_empty() {
        return None;
    }
    let made = made(comparison.trace);
    comparison
        .trace
        .writes()
        .find(|(_, it)| it.by == Writer::Rival && made.contains(it.document().uid()))
}

fn repairs_drift(comparison: &Comparison) -> Vec<Misstep> {
    let Some((deleted, WriteRecord { object, .. })) = deleted_child(comparison) else {
        return Vec::new();
    };
    let trace = comparison.trace;
    let is_remade = |until| {
        trace
            .writes()
            .any(|(at, it)| (deleted..until).contains(&at) && it.creates() && it.object == *object)
    };
    let rest =
        trace.rests().find(|(entry, ..)| *entry > deleted).filter(|(entry, ..)| !is_remade(*entry));
    let cause = format!("never-remakes-{}", kind_of(object));
    Vec::from_iter(rest.map(|(entry, ..)| {
        Misstep::new(cause, entry, format!("{object} is made again"), "it stays away")
    }))
}
