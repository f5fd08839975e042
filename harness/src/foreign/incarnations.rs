//! Fits a cache that is keyed by UID into a trace, which knows objects by name.
//!
//! Such a cache can hold two objects of one name for a while. The name stands for the one that was
//! applied last. A cache that is keyed by name may print UIDs too, and its lines then look just like
//! those of one that leaks the other. So only if a line says that the cache is keyed by UID does the
//! other get a key of its own. The store never has that, so it is left over unless it is deleted.

use std::collections::HashMap;

use watchcheck_model::{Key, Version};

use super::line::CacheChange;

#[derive(Default)]
pub(super) struct Incarnations {
    /// For each name that was last applied with a UID: that, and the version.
    latest: HashMap<Key, (String, Version)>,
    displaced: HashMap<Key, Vec<String>>,
    /// Whether any line has said so.
    keyed_by_uid: bool,
}

impl Incarnations {
    /// What the change does to the trace's cache, in order. Without a UID it is about all objects
    /// of its name.
    pub(super) fn translate(&mut self, change: CacheChange) -> Vec<(Key, Option<Version>)> {
        let CacheChange { key, uid, keyed_by_uid, version } = change;
        self.keyed_by_uid |= keyed_by_uid;
        let is_meant = |other: &String| uid.as_ref().is_none_or(|uid| uid == other);
        let displaced = self.displaced.entry(key.clone()).or_default();
        let gone = displaced.extract_if(.., |other| is_meant(other));
        let mut sets: Vec<_> = gone.map(|uid| (key_of(&key, &uid), None)).collect();
        match self.latest.remove(&key).filter(|(held, _)| !is_meant(held)) {
            Some(other) if version.is_none() => {
                self.latest.insert(key, other);
                return sets;
            }
            Some((other, its_version)) => {
                sets.extend(self.keyed_by_uid.then(|| (key_of(&key, &other), Some(its_version))));
                displaced.push(other);
            }
            None => {}
        }
        self.latest.extend(uid.zip(version).map(|held| (key.clone(), held)));
        sets.push((key, version));
        sets
    }

    /// Whether an object was displaced by another of its name and never deleted, in a cache that has
    /// not said how it is keyed.
    pub(super) fn may_leak(&self) -> bool {
        !self.keyed_by_uid && self.displaced.values().any(|uids| !uids.is_empty())
    }
}

fn key_of(key: &Key, uid: &str) -> Key {
    Key::new(key.namespace(), &format!("{}(uid {uid:.64})", key.name()))
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    use super::*;

    /// The cache after these changes of one name. An empty UID is none.
    fn after(changes: &[(&str, Option<Version>)]) -> String {
        held(changes, true).0
    }

    /// Also whether it may leak.
    fn held(changes: &[(&str, Option<Version>)], keyed_by_uid: bool) -> (String, bool) {
        let (mut incarnations, mut cache) = (Incarnations::default(), BTreeMap::new());
        for &(uid, version) in changes {
            let uid = Some(uid.to_owned()).filter(|uid| !uid.is_empty());
            cache.extend(incarnations.translate(CacheChange {
                key: Key::new("a", "x"),
                uid,
                keyed_by_uid,
                version,
            }));
        }
        let held = cache.iter().filter_map(|(key, version)| Some(format!("{key}@{}", (*version)?)));
        (held.collect::<Vec<_>>().join(" "), incarnations.may_leak())
    }

    #[test]
    fn a_new_uid_replaces_the_old_unless_the_cache_says_that_it_is_keyed_by_uid() {
        let (old, new) = (("u", Some(2)), ("v", Some(5)));
        assert_eq!(held(&[old, new], false), ("a/x@5".into(), true));
        assert_eq!(held(&[old, new, ("u", None)], false), ("a/x@5".into(), false));
    }

    #[test]
    fn each_uid_is_applied_and_deleted_by_itself() {
        let (old, new) = (("u", Some(2)), ("v", Some(5)));
        assert_eq!(after(&[old, ("u", Some(3))]), "a/x@3");
        assert_eq!(after(&[old, new, ("u", None)]), "a/x@5");
        assert_eq!(after(&[old, ("u", None), new]), "a/x@5");
        assert_eq!(after(&[old, new]), "a/x@5 a/x(uid u)@2");
        assert_eq!(after(&[old, new, ("v", None)]), "a/x(uid u)@2");
        assert_eq!(after(&[old, new, old]), "a/x@2 a/x(uid v)@5");
        assert_eq!(after(&[old, ("v", None)]), "a/x@2");
    }

    #[test]
    fn a_line_without_a_uid_is_about_the_name() {
        let (old, new) = (("u", Some(2)), ("v", Some(5)));
        assert_eq!(after(&[old, new, ("", None)]), "");
        assert_eq!(after(&[old, new, ("", Some(6))]), "a/x@6");
        assert_eq!(after(&[("", Some(2)), ("u", None)]), "");
    }
}
