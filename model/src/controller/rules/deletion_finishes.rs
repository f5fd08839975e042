use std::collections::BTreeSet;

use super::{Comparison, ControllerRule, Misstep};
use crate::cluster::Manifest;
use crate::controller::ClusterTrace;
use crate::controller::trace::{WriteRecord, Writer};
use crate::{Level, Rule};

pub(super) static RULE: ControllerRule = ControllerRule {
    rule: Rule {
        name: "deletion-finishes",
        level: Level::Must,
        guarantee: "No finalizer of the controller's is left on a deleted object.",
        source: "https://kubernetes.io/docs/concepts/overview/working-with-objects/finalizers/",
    },
    causes: &["finalizer-left-on-*"],
    is_exercised: |comparison| {
        let own = own_finalizers(comparison);
        let holds = |write: &WriteRecord| write.document().finalizers().any(|it| own.contains(it));
        comparison.trace.writes().any(|(_, write)| write.deletes() && holds(write))
    },
    check,
};

fn check(comparison: &Comparison) -> Vec<Misstep> {
    let (trace, own) = (comparison.trace, own_finalizers(comparison));
    let stuck = trace.rests().flat_map(|(entry, _, state)| state.iter().map(move |it| (entry, it)));
    let missteps =
        stuck.filter(|(_, (_, it))| it.is_terminating()).filter_map(|(entry, (kind, object))| {
            let (finalizer, name) = (
                object.finalizers().find(|it| own.contains(it))?,
                trace.name_of_object(kind, object),
            );
            let actual = format!("it is still terminating, with the finalizer {finalizer}");
            Some(Misstep::new(
                format!("finalizer-left-on-{}", kind.label),
                entry,
                format!("{name} is gone"),
                actual,
            ))
        });
    missteps.collect()
}

/// Those that it adds or removes, here or when undisturbed. A delete's own are the garbage collector's.
fn own_finalizers<'a>(comparison: &Comparison<'a>) -> BTreeSet<&'a str> {
    let touched = |trace: &'a ClusterTrace| {
        let writes = trace.writes().filter(|(_, it)| it.by == Writer::Controller && !it.deletes());
        writes.flat_map(|(_, WriteRecord { written, .. })| {
            let [before, after] = [&written.before, &written.after]
                .map(|state| state.iter().flat_map(|it| it.finalizers()).collect::<BTreeSet<_>>());
            &before ^ &after
        })
    };
    touched(comparison.trace).chain(touched(comparison.reference)).collect()
}
