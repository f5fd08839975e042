//! A copy of the subject's cache, so that only its changes need recording.

use crate::object::same_version;
use crate::{Key, Object, Seen, Version};

/// One key's change: its new version, or `None` if it is gone.
pub(super) type CacheChange = (Key, Option<Version>);

/// The objects in the subject's cache, in key order.
#[derive(Clone, Debug, Default)]
pub(super) struct Mirror(Vec<Seen>);

impl Mirror {
    pub(super) fn version_of(&self, key: &Key) -> Option<Version> {
        Some(self.0[place_of(&self.0, key).ok()?].version)
    }

    /// Whether it holds just these sorted objects.
    pub(super) fn holds(&self, objects: &[Seen]) -> bool {
        self.0 == objects
    }

    /// Whether it holds just these objects, each at its version.
    pub(super) fn equals<'a>(&self, truth: impl Iterator<Item = &'a Object>) -> bool {
        let held = self.0.iter().map(|seen| (&seen.key, seen.version));
        truth.map(|object| (&object.key, object.version)).eq(held)
    }

    /// The same, but an entry without a version fits any.
    pub(super) fn fits<'a>(&self, mut truth: impl Iterator<Item = &'a Object>) -> bool {
        let is_next = |seen: &Seen| {
            let object = truth.next().filter(|object| object.key == seen.key);
            object.is_some_and(|object| same_version(seen.version, object.version))
        };
        self.0.iter().all(is_next) && truth.next().is_none()
    }

    /// Takes these sorted objects in place of its own, and returns what that changes.
    pub(super) fn replace(&mut self, objects: &[Seen]) -> Vec<CacheChange> {
        let new = objects.iter().filter(|seen| self.0.binary_search(seen).is_err());
        let gone = self.0.iter().filter(|seen| place_of(objects, &seen.key).is_err());
        let changes = (new.map(|seen| (seen.key.clone(), Some(seen.version))))
            .chain(gone.map(|seen| (seen.key.clone(), None)))
            .collect();
        self.0.clear();
        self.0.extend_from_slice(objects);
        changes
    }

    pub(super) fn set(&mut self, key: &Key, version: Option<Version>) {
        match (place_of(&self.0, key), version) {
            (Ok(at), Some(version)) => self.0[at].version = version,
            (Err(at), Some(version)) => self.0.insert(at, Seen { key: key.clone(), version }),
            (Ok(at), None) => drop(self.0.remove(at)),
            (Err(_), None) => {}
        }
    }
}

fn place_of(objects: &[Seen], key: &Key) -> Result<usize, usize> {
    objects.binary_search_by(|seen| seen.key.cmp(key))
}
