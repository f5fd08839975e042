//! What etcd holds: one revision counter and one compaction point, and a history for each
//! collection.

mod contents;
mod history;

pub use contents::{Content, Contents};
pub use history::{Change, History};

use crate::{Details, Key, Labels, Object, Version};

/// Names one collection of a [`Store`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct CollectionId(usize);

impl CollectionId {
    /// The one that every store begins with. A scenario plays it.
    pub const FIRST: Self = Self(0);
}

/// The objects of one kind.
#[derive(Clone, Debug, Default)]
struct Collection {
    history: History,
    contents: Contents,
}

/// Every write to every collection. Each write takes the next version, whichever collection it is to.
#[derive(Clone, Debug)]
pub struct Store {
    version: Version,
    compacted: Version,
    restores: u16,
    collections: Vec<Collection>,
}

impl Store {
    /// A store at this version, with one empty collection.
    pub fn new(version: Version) -> Self {
        Self { version, compacted: 0, restores: 0, collections: vec![Collection::default()] }
    }

    /// Adds an empty collection.
    pub fn add_collection(&mut self) -> CollectionId {
        self.collections.push(Collection::default());
        CollectionId(self.collections.len() - 1)
    }

    /// The newest version.
    pub fn version(&self) -> Version {
        self.version
    }

    /// The oldest version that is still served.
    pub fn compacted(&self) -> Version {
        self.compacted
    }

    pub(crate) fn restores(&self) -> u16 {
        self.restores
    }

    /// Every write to a collection.
    pub fn history(&self, collection: CollectionId) -> &History {
        &self.collections[collection.0].history
    }

    /// What clients have written into a collection's objects.
    pub fn contents(&self, collection: CollectionId) -> &Contents {
        &self.collections[collection.0].contents
    }

    pub(crate) fn into_history(mut self, collection: CollectionId) -> History {
        self.collections.swap_remove(collection.0).history
    }

    /// The object under `key` now.
    pub fn get(&self, collection: CollectionId, key: &Key) -> Option<&Object> {
        self.history(collection).get(key, self.version)
    }

    /// Creates or replaces an object, and returns its new version.
    pub fn put(&mut self, collection: CollectionId, key: &Key, labels: Labels) -> Version {
        let object = self.next_state(collection, key, labels);
        self.commit(collection, Change::write(object))
    }

    /// Writes an object as `edit` leaves it, if it exists, and returns its new version.
    pub fn rewrite(
        &mut self,
        collection: CollectionId,
        key: &Key,
        edit: impl FnOnce(&mut Object),
    ) -> Option<Version> {
        let mut object = Object { version: self.version + 1, ..self.get(collection, key)?.clone() };
        edit(&mut object);
        Some(self.commit(collection, Change::write(object)))
    }

    /// Like [`put`](Self::put), with content that a client has written.
    pub(crate) fn put_content(
        &mut self,
        collection: CollectionId,
        key: &Key,
        labels: Labels,
        content: Content,
    ) -> Object {
        let object = self.next_state(collection, key, labels);
        self.collections[collection.0].contents.insert(&object, content);
        self.commit(collection, Change::write(object.clone()));
        object
    }

    /// Deletes an object, if it exists, and returns the version of the delete.
    pub fn delete(&mut self, collection: CollectionId, key: &Key) -> Option<Version> {
        let object = Object { version: self.version + 1, ..self.get(collection, key)?.clone() };
        Some(self.commit(collection, Change::delete(object)))
    }

    /// Uses up versions, as writes to resources that the store does not hold do.
    pub fn skip_versions(&mut self, count: u64) {
        self.version += count;
    }

    /// Stops serving every version below `version`.
    pub fn compact(&mut self, version: Version) {
        self.compacted = self.compacted.max(version.min(self.version));
    }

    /// Goes back to a backup that was made at `version`. Later versions are handed out again, and
    /// earlier ones have expired, since every watch cache starts afresh.
    pub fn restore(&mut self, version: Version) {
        for Collection { history, contents } in &mut self.collections {
            history.take_back_after(version);
            contents.take_back_after(version);
        }
        (self.version, self.compacted) = (version, version);
        self.restores = self.restores.wrapping_add(1);
    }

    fn next_state(&self, collection: CollectionId, key: &Key, labels: Labels) -> Object {
        let version = self.version + 1;
        let new = (version, Details { restores: self.restores, ..Details::default() });
        let (created, details) =
            self.get(collection, key).map_or(new, |old| (old.created, old.details));
        Object { created, details, ..Object::new(key.clone(), version, labels) }
    }

    fn commit(&mut self, collection: CollectionId, change: Change) -> Version {
        self.version = change.object.version;
        self.collections[collection.0].history.push(change);
        self.version
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Request, Server, VersionParam};

    #[test]
    fn collections_share_versions_and_compaction_but_no_objects() {
        let (mut store, key) = (Store::new(1), Key::new("a", "x"));
        let (maps, pods) = (CollectionId::FIRST, store.add_collection());
        assert_eq!(store.put(maps, &key, Labels::default()), 2);
        assert_eq!(store.delete(pods, &key), None);
        assert_eq!(store.put(pods, &key, Labels::default()), 3);
        store.compact(3);

        let server = Server::new(&store, maps, &[]);
        let page = server.list(&Request::default(), server.version()).unwrap();
        assert_eq!((page.version, page.items.len(), page.items[0].version), (3, 1, 2));
        let old = Request { watch: true, version: VersionParam::At(2), ..Request::default() };
        assert!(server.watch(&old, server.version()).is_err());
    }
}
