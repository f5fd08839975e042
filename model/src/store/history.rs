//! Every write ever made. Compaction hides the past from clients, never from the rules.

use std::collections::BTreeMap;
use std::ops::Bound;

use crate::{ChangeKind, Key, NO_VERSION, Object, Scope, Version};

/// One write.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Change {
    /// The object as written. For a delete, its last state under the version of the delete.
    pub object: Object,
    /// Whether this write removed it.
    pub deleted: bool,
    /// The index of the write before this one to the same key.
    previous: Option<usize>,
}

/// All writes in order, readable as of any version.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct History {
    changes: Vec<Change>,
    latest: BTreeMap<Key, usize>,
}

impl Change {
    /// The same write, as it stands outside any history.
    pub(crate) fn detached(&self) -> Self {
        Self { previous: None, ..self.clone() }
    }

    pub(crate) fn write(object: Object) -> Self {
        Self { object, deleted: false, previous: None }
    }

    pub(crate) fn delete(object: Object) -> Self {
        Self { object, deleted: true, previous: None }
    }
}

impl History {
    pub(super) fn push(&mut self, change: Change) {
        let previous = self.latest.insert(change.object.key.clone(), self.changes.len());
        self.changes.push(Change { previous, ..change });
    }

    pub(super) fn take_back_after(&mut self, version: Version) {
        while let Some(lost) = self.changes.pop_if(|change| change.object.version > version) {
            match lost.previous {
                Some(previous) => self.latest.insert(lost.object.key, previous),
                None => self.latest.remove(&lost.object.key),
            };
        }
    }

    /// All writes, oldest first.
    pub fn changes(&self) -> &[Change] {
        &self.changes
    }

    /// How many different keys have been written.
    pub(crate) fn key_count(&self) -> usize {
        self.latest.len()
    }

    /// The writes with a version above `version`.
    pub fn after(&self, version: Version) -> &[Change] {
        &self.changes[self.changes.partition_point(|change| change.object.version <= version)..]
    }

    /// The object under `key` as of `version`.
    pub fn get(&self, key: &Key, version: Version) -> Option<&Object> {
        self.as_of(*self.latest.get(key)?, version)
    }

    /// The objects that existed at `version`, in key order, starting past `after`.
    pub fn objects(&self, version: Version, after: Option<&Key>) -> impl Iterator<Item = &Object> {
        let start = after.map_or(Bound::Unbounded, Bound::Excluded);
        let keys = self.latest.range::<Key, _>((start, Bound::Unbounded));
        keys.filter_map(move |(_, &latest)| self.as_of(latest, version))
    }

    /// The collection that `scope` picks out at `version`, in key order.
    pub fn snapshot(&self, scope: &Scope, version: Version) -> impl Iterator<Item = &Object> {
        self.objects(version, None).filter(|object| scope.contains(object))
    }

    /// What the object was just before `change`, if it existed.
    pub fn before(&self, change: &Change) -> Option<&Object> {
        let previous = &self.changes[change.previous?];
        (!previous.deleted).then_some(&previous.object)
    }

    /// The `metadata.generation` of the object under `key` as of `version`: how many times its
    /// content has been written. A delete leaves it alone, and so does a write of its labels,
    /// annotations, finalizers or status.
    pub fn generation(&self, key: &Key, version: Version) -> u64 {
        let earlier = |change: &&Change| Some(&self.changes[change.previous?]);
        let latest = self.latest.get(key).map(|index| &self.changes[*index]);
        let mut changes = std::iter::successors(latest, earlier)
            .skip_while(|change| change.object.version > version)
            .peekable();
        let created = changes.peek().map(|change| change.object.created);
        let life = changes.take_while(|change| Some(change.object.created) == created);
        let rewrites = |change: &&Change| {
            let new = &change.object;
            !change.deleted
                && self.before(change).is_none_or(|old| {
                    old.labels == new.labels && !new.details.keep_generation_of(old.details)
                })
        };
        life.filter(rewrites).count() as u64
    }

    /// The generation in an object as it is sent. One that leaves a selector is sent as it was before the
    /// write, under the write's version.
    pub fn generation_of(&self, sent: &Object) -> u64 {
        let version = if sent.version == NO_VERSION { Version::MAX } else { sent.version };
        let written = self.get(&sent.key, version);
        let is_earlier = written.is_some_and(|written| written.details.moved != sent.details.moved);
        self.generation(&sent.key, version - Version::from(is_earlier))
    }

    /// Whether `change` creates an object under a key that had been deleted.
    pub(crate) fn is_reborn(&self, change: &Change) -> bool {
        change.previous.is_some_and(|previous| self.changes[previous].deleted)
    }

    /// How `change` looks to a watch on `scope`: entering is an add, and leaving is a delete that
    /// carries the last state inside. That state still has its own version, not the event's.
    pub fn seen_by<'a>(
        &'a self,
        scope: &Scope,
        change: &'a Change,
    ) -> Option<(ChangeKind, &'a Object)> {
        let before = self.before(change).filter(|object| scope.contains(object));
        let inside = !change.deleted && scope.contains(&change.object);
        match (before, inside) {
            (None, false) => None,
            (None, true) => Some((ChangeKind::Added, &change.object)),
            (Some(_), true) => Some((ChangeKind::Modified, &change.object)),
            (Some(before), false) => Some((ChangeKind::Deleted, before)),
        }
    }

    fn as_of(&self, latest: usize, version: Version) -> Option<&Object> {
        let mut change = &self.changes[latest];
        while change.object.version > version {
            change = &self.changes[change.previous?];
        }
        (!change.deleted).then_some(&change.object)
    }
}

impl From<Vec<Change>> for History {
    fn from(changes: Vec<Change>) -> Self {
        let mut history = Self::default();
        for change in changes {
            history.push(change);
        }
        history
    }
}

impl From<History> for Vec<Change> {
    fn from(history: History) -> Self {
        history.changes
    }
}
