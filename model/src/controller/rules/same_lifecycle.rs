use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;

use super::{Comparison, ControllerRule, Misstep};
use crate::cluster::document::{members, text};
use crate::cluster::{Document, Manifest};
use crate::controller::likeness::kind_of;
use crate::controller::trace::Writer;
use crate::controller::{ClusterTrace, Effect};
use crate::{Level, Rule};

pub(super) static RULE: ControllerRule = ControllerRule {
    rule: Rule {
        name: "same-lifecycle",
        level: Level::Must,
        guarantee: "Nothing is deleted that an undisturbed run keeps, and no child is made twice.",
        source: "https://www.usenix.org/conference/osdi22/presentation/sun",
    },
    causes: &[
        "deletes-*",
        "surplus-*",
        "revives-*",
        "passing-surplus-*",
        "extra-create-*",
        "futile-create-*",
    ],
    is_exercised: |comparison| {
        let is_own = |by| by == Writer::Controller;
        has_whole_baselines(comparison)
            && comparison
                .trace
                .writes()
                .any(|(_, it)| is_own(it.by) && (it.creates() || it.deletes()))
    },
    check,
};

/// No controller can take back the creates that are under way when their owner is deleted.
const FUTILE_CREATES_MAX: usize = 5;

/// By object, the entry at which each count first reached 1, 2 and so on.
type Counts<'a> = BTreeMap<&'a str, Vec<usize>>;

/// What the controller did to the lives of objects in one run.
#[derive(Default)]
struct Lives<'a> {
    /// One that replaces what a rival has deleted is left out, since that may come at any time.
    creates: Counts<'a>,
    /// The objects among those that were created twice for the same owners.
    remade: BTreeSet<&'a str>,
    /// The creates for an owner that had been deleted. These are not among the others.
    futile_creates: Counts<'a>,
    /// Of objects that the garbage collector would not have taken anyway.
    deletes: Counts<'a>,
    /// The most children that existed together, and differed in nothing but their generated names.
    twins: Counts<'a>,
}

impl<'a> Lives<'a> {
    fn of(trace: &'a ClusterTrace) -> Self {
        let mut lives = Self::default();
        // Each object that was written, by its UID, until it is deleted.
        let mut live = BTreeMap::<&str, Option<(&str, &Document)>>::new();
        let (mut made, mut to_repair) = (Vec::new(), Vec::new());
        for (entry, write) in trace.writes() {
            let (object, name) = (write.document(), write.object.as_str());
            let is_going =
                |owner: &Value| live.get(text(&owner["uid"])).is_some_and(Option::is_none);
            let is_doomed = !object.owners().is_empty() && object.owners().iter().all(is_going);
            let is_live = write.written.after.is_some() && !object.is_terminating();
            live.insert(object.uid(), is_live.then_some((name, object)));
            if write.by == Writer::Rival
                && write.deletes()
                && made.iter().any(|(it, _)| *it == name)
            {
                to_repair.push(name);
            }
            if write.by != Writer::Controller || trace.foreign.contains(object.uid()) {
                continue;
            }
            if write.deletes() && !is_doomed {
                lives.deletes.entry(name).or_default().push(entry);
            }
            if write.creates() && is_doomed {
                lives.futile_creates.entry(name).or_default().push(entry);
            } else if write.creates() {
                if let Some(index) = to_repair.iter().position(|it| *it == name) {
                    to_repair.swap_remove(index);
                } else {
                    lives.creates.entry(name).or_default().push(entry);
                    lives.remade.extend(made.contains(&(name, object.owners())).then_some(name));
                }
                made.push((name, object.owners()));
                let twins = live
                    .values()
                    .flatten()
                    .filter(|(other, it)| *other == name && are_twins(it, object));
                let (count, peaks) = (twins.count(), lives.twins.entry(name).or_default());
                peaks.resize(peaks.len().max(count), entry);
            }
        }
        lives
    }
}

/// A run that ended early has nothing to say of what a controller would have done later.
fn has_whole_baselines(comparison: &Comparison) -> bool {
    comparison.is_comparable() && comparison.baselines.iter().all(|it| it.abort().is_none())
}

fn are_twins(a: &Value, b: &Value) -> bool {
    let is_content = |name: &str| name != "metadata" && name != "status";
    // A server writes a Job's own name and UID into its spec.
    let has_same_content =
        a["kind"] == "Job" || members(a).all(|(name, it)| !is_content(name) || b[name] == *it);
    a.owners() == b.owners()
        && a["metadata"]["annotations"] == b["metadata"]["annotations"]
        && has_same_content
}

fn check(comparison: &Comparison) -> Vec<Misstep> {
    if !has_whole_baselines(comparison) {
        return Vec::new();
    }
    let own = Lives::of(comparison.trace);
    let usual: Vec<_> = comparison.baselines.iter().map(|it| Lives::of(it)).collect();
    // The object, the most that any baseline has, and the entry of the first one beyond that.
    let excess = |counts: for<'a> fn(&'a Lives<'a>) -> &'a Counts<'a>,
                  least: usize|
     -> Vec<(&str, usize, usize)> {
        let beyond = counts(&own).iter().filter_map(|(object, entries)| {
            let most = usual
                .iter()
                .filter_map(|it| Some(counts(it).get(object)?.len()))
                .max()
                .unwrap_or(0)
                .max(least);
            Some((*object, most, *entries.get(most)?))
        });
        beyond.collect()
    };
    // No controller can know whether a create took effect if it never hears, or reads an older state.
    let is_unanswered = comparison.has(|it| matches!(it, Effect::Lose | Effect::Late));
    let is_blind = is_unanswered || comparison.has(|it| matches!(it, Effect::Rewind(_)));
    let (surplus, mut missteps) = (excess(|it| &it.twins, 1), Vec::new());
    let has_surplus = |object: &str| surplus.iter().any(|(other, ..)| *other == object);
    for (object, most, entry) in &surplus {
        let expected = format!("at most {most} of {object} alike, as when undisturbed");
        let found = |word| {
            Misstep::new(
                format!("{word}-{}", kind_of(object)),
                *entry,
                &expected,
                format!("{} at once", most + 1),
            )
        };
        missteps.push(if is_blind { found("passing-surplus").mild() } else { found("surplus") });
    }
    for (object, most, entry) in excess(|it| &it.deletes, 0) {
        // Such a twin is an extra create, even where an undisturbed run once has as many.
        let is_twin = has_surplus(object) || (is_unanswered && object.ends_with('*'));
        if !is_twin {
            let expected = format!("{} of {object}, as when undisturbed", times(most, "delete"));
            missteps.push(Misstep::new(
                format!("deletes-{}", kind_of(object)),
                entry,
                expected,
                times(most + 1, "delete"),
            ));
        }
    }
    for (object, most, entry) in
        excess(|it| &it.creates, 0).into_iter().filter(|(it, ..)| !has_surplus(it))
    {
        // Whether a new owner adopts its namesake's child or makes one depends on the collector's pace.
        if most > 0 && !own.remade.contains(object) {
            continue;
        }
        let is_users =
            comparison.trace.writes().any(|(_, it)| it.by == Writer::User && it.object == object);
        let expected = format!("{} of {object}, as when undisturbed", times(most, "create"));
        let found = |word| {
            Misstep::new(
                format!("{word}-{}", kind_of(object)),
                entry,
                &expected,
                times(most + 1, "create"),
            )
        };
        missteps.push(if is_users && most == 0 {
            found("revives")
        } else {
            found("extra-create").mild()
        });
    }
    for (object, _, entry) in excess(|it| &it.futile_creates, FUTILE_CREATES_MAX) {
        let (cause, expected) =
            (format!("futile-create-{}", kind_of(object)), "no child for a deleted owner");
        missteps.push(
            Misstep::new(
                cause,
                entry,
                expected,
                format!("{object} is created for one again and again"),
            )
            .mild(),
        );
    }
    missteps
}

fn times(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}
