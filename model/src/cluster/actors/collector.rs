//! The garbage collector.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use serde_json::Value;

use super::MANAGER;
use crate::Key;
use crate::cluster::deletes::{FOREGROUND, ORPHAN};
use crate::cluster::document::{items_mut, set_meta_list, text};
use crate::cluster::kinds::Habit;
use crate::cluster::{Cluster, Document, Kind, Manifest, Propagation};

type Object = (Arc<Kind>, Document);

#[derive(Clone, Copy, PartialEq, Eq)]
enum Owner {
    Live,
    /// It is being deleted in the foreground, and waits for its dependents.
    Waiting,
    Gone,
    /// The reference cannot be looked up, so that nothing is done about its object.
    Unknown,
}

/// The objects that the collector has seen waiting, by UID, each with its dependents as last seen.
/// One stays here after its wait is over, as it does in a real collector's graph.
#[derive(Clone, Debug, Default)]
pub(in crate::cluster) struct Waiters(BTreeMap<String, BTreeSet<Dependent>>);

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
struct Dependent {
    uid: String,
    blocks: bool,
}

impl Waiters {
    /// The UIDs of those whose turn it is. An owner calls up all its dependents when it begins to wait,
    /// and those that block it whenever one lets go. A newcomer is thus left alone until then.
    fn call_up(&mut self, all: &[Object]) -> BTreeSet<String> {
        self.0.retain(|uid, _| all.iter().any(|(_, object)| object.uid() == uid));
        let mut due = BTreeSet::new();
        for (_, owner) in all.iter().filter(|(_, object)| is_waiting(object)) {
            let owned = all.iter().map(|(_, it)| it).filter(|it| it.is_owned_by(owner.uid()));
            let now: BTreeSet<_> = owned
                .map(|it| Dependent { uid: it.uid().into(), blocks: blocks(it, owner) })
                .collect();
            let before = self.0.insert(owner.uid().into(), now.clone());
            let is_due = |it: &&Dependent| {
                before.as_ref().is_none_or(|before| it.blocks && !before.is_subset(&now))
            };
            due.extend(now.iter().filter(is_due).map(|it| it.uid.clone()));
        }
        due
    }
}

pub(super) fn collect(cluster: &mut Cluster) {
    let mut all = objects(cluster, is_involved);
    // An owner that does not wait for a dependent still lets it be deleted in the foreground first.
    all.sort_by_key(|(_, object)| object.is_terminating());
    collect_among(cluster, all);
}

impl Cluster {
    /// One round of the garbage collector, in an order drawn from `seed`. A real one's order is chance.
    /// It decides whether a dependent is looked at while an owner still waits, or before another one does.
    pub fn collect_shuffled(&mut self, seed: u64) {
        let mut all = objects(self, is_involved);
        all.sort_by_cached_key(|(_, object)| self.draw((seed, object.uid())));
        collect_among(self, all);
    }
}

fn is_involved(object: &Value) -> bool {
    !object.owners().is_empty() || object.is_terminating()
}

fn collect_among(cluster: &mut Cluster, mut all: Vec<Object>) {
    all.retain(|(kind, _)| !kind.habits.has(Habit::Uncollected));
    let due = cluster.waiters.call_up(&all);
    for (kind, seen) in all {
        match cluster.get(&kind, &seen.key()).cloned() {
            Some(object) if object.is_terminating() => release(cluster, &kind, &object),
            Some(object) => judge(cluster, &kind, &object, &due),
            None => {}
        }
    }
}

/// Deletes an object that no live owner wants, or drops its references to those that are going.
fn judge(cluster: &mut Cluster, kind: &Arc<Kind>, object: &Value, due: &BTreeSet<String>) {
    let owners: Vec<_> = object.owners().iter().map(|it| look_up(cluster, object, it)).collect();
    let is_due = owners.contains(&Owner::Gone) || due.contains(object.uid());
    let is_wanted = owners.iter().all(|owner| *owner == Owner::Live);
    if !is_due || is_wanted || owners.contains(&Owner::Unknown) {
        return;
    }
    if owners.contains(&Owner::Live) {
        let live = object.owners().iter().zip(owners).filter(|(_, owner)| *owner == Owner::Live);
        let live = live.map(|(reference, _)| reference.clone());
        return cluster
            .edit(kind, object, MANAGER, |it| set_meta_list(it, "ownerReferences", live));
    }
    let dependents = dependents(cluster, object);
    let propagation = if owners.contains(&Owner::Waiting) && !dependents.is_empty() {
        // They may be waiting for each other.
        if dependents
            .iter()
            .any(|(_, it)| is_waiting(it) || cluster.waiters.0.contains_key(it.uid()))
        {
            cluster.edit(kind, object, MANAGER, unblock_owners);
        }
        Propagation::Foreground
    } else if object.has_finalizer(ORPHAN) {
        Propagation::Orphan
    } else if object.has_finalizer(FOREGROUND) {
        Propagation::Foreground
    } else {
        Propagation::Background
    };
    _ = cluster.delete_now(kind, &object.key(), propagation);
}

/// Does what a deleted object's finalizer asks for, and then removes that.
fn release(cluster: &mut Cluster, kind: &Arc<Kind>, owner: &Value) {
    let is_about_owner = |reference: &Value| reference["uid"] == owner.uid();
    let finalizer = if owner.has_finalizer(ORPHAN) {
        for (kind, dependent) in &dependents(cluster, owner) {
            let others = dependent.owners().iter().filter(|it| !is_about_owner(it)).cloned();
            cluster
                .edit(kind, dependent, MANAGER, |it| set_meta_list(it, "ownerReferences", others));
        }
        ORPHAN
    } else if is_waiting(owner) && !cluster.objects().any(|(_, it)| blocks(it, owner)) {
        FOREGROUND
    } else {
        return;
    };
    let others = owner.finalizers().filter(|name| *name != finalizer);
    cluster.edit(kind, owner, MANAGER, |it| set_meta_list(it, "finalizers", others));
}

fn look_up(cluster: &Cluster, dependent: &Value, reference: &Value) -> Owner {
    let kind = cluster.kinds.find(text(&reference["apiVersion"]), text(&reference["kind"]));
    let namespace = dependent.meta("namespace");
    let Some(kind) = kind.filter(|kind| !kind.namespaced || !namespace.is_empty()) else {
        return Owner::Unknown;
    };
    let key = Key::new(if kind.namespaced { namespace } else { "" }, text(&reference["name"]));
    match cluster.get(kind, &key).filter(|owner| reference["uid"] == owner.uid()) {
        Some(owner) if is_waiting(owner) => Owner::Waiting,
        Some(_) => Owner::Live,
        None => Owner::Gone,
    }
}

fn is_waiting(object: &Value) -> bool {
    object.is_terminating() && object.has_finalizer(FOREGROUND)
}

fn blocks(dependent: &Value, owner: &Value) -> bool {
    dependent.owners().iter().any(|it| it["uid"] == owner.uid() && it["blockOwnerDeletion"] == true)
}

fn unblock_owners(object: &mut Value) {
    let references = items_mut(object["metadata"].get_mut("ownerReferences")).iter_mut();
    let blocking = references.filter(|reference| reference["blockOwnerDeletion"] == true);
    blocking.for_each(|reference| reference["blockOwnerDeletion"] = false.into());
}

fn dependents(cluster: &Cluster, owner: &Value) -> Vec<Object> {
    objects(cluster, |object| object.is_owned_by(owner.uid()))
}

pub(super) fn objects(cluster: &Cluster, is_wanted: impl Fn(&Value) -> bool) -> Vec<Object> {
    let wanted = cluster.objects().filter(|(_, object)| is_wanted(object));
    wanted.map(|(kind, object)| (kind.clone(), object.clone())).collect()
}
