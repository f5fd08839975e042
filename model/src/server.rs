//! What an honest API server answers to a list or a watch. A lane adds the faults.

mod list;
mod status;
mod validate;
mod watch;

pub(crate) use list::PageCounter;
pub use status::{Status, StatusCause};
pub use validate::validate;
pub use watch::{Refusal, Watch};

use crate::quirk::Quirks;
use crate::{
    BodyFormat, CollectionId, Contents, History, Key, Object, Quirk, Reply, Scope, Store, Version,
    WatchEvent,
};

/// One collection of a store, as a server with some quirks serves it.
#[derive(Clone, Copy, Debug)]
pub struct Server<'a> {
    store: &'a Store,
    collection: CollectionId,
    quirks: Quirks,
}

impl<'a> Server<'a> {
    /// Serves `collection`.
    pub fn new(store: &'a Store, collection: CollectionId, quirks: &[Quirk]) -> Self {
        Self::with_quirks(store, collection, Quirks::of(quirks))
    }

    pub(crate) fn with_quirks(store: &'a Store, collection: CollectionId, quirks: Quirks) -> Self {
        Self { store, collection, quirks }
    }

    /// Every write to the collection.
    pub fn history(self) -> &'a History {
        self.store.history(self.collection)
    }

    /// What clients have written into its objects.
    pub fn contents(self) -> &'a Contents {
        self.store.contents(self.collection)
    }

    /// The store's newest version.
    pub fn version(self) -> Version {
        self.store.version()
    }

    /// The object under `key` now.
    pub fn get(self, key: &Key) -> Option<&'a Object> {
        self.store.get(self.collection, key)
    }

    /// The same, if `scope` picks it out.
    pub(crate) fn get_in(self, scope: &Scope, key: &Key) -> Option<&'a Object> {
        self.get(key).filter(|object| scope.contains(object))
    }

    /// The objects that `scope` picks out now, in key order.
    pub(crate) fn objects(self, scope: &'a Scope) -> impl Iterator<Item = &'a Object> {
        self.history().snapshot(scope, self.version())
    }

    /// Whether the server has this trait.
    pub fn has(self, quirk: Quirk) -> bool {
        self.quirks.contains(quirk)
    }

    /// Puts a 410 into this server's words.
    pub(crate) fn reword(self, reply: &mut Reply) {
        let (status, body) = match reply {
            Reply::Failure(status, body) if status.code == 410 => (status, Some(body)),
            Reply::Event(WatchEvent::Error(status)) if status.code == 410 => (status, None),
            _ => return,
        };
        if self.has(Quirk::BareExpiry) {
            *status = Status::new(410, "", if body.is_some() { "410 Gone" } else { "" });
            body.into_iter().for_each(|body| *body = BodyFormat::Plain);
        } else if self.has(Quirk::GoneReason) {
            (status.reason, status.message) =
                ("Gone".into(), "that history is no longer kept".into());
        }
    }

    /// The newest version held by a replica that has missed the last `writes` writes.
    pub fn version_behind(self, writes: usize) -> Version {
        let changes = self.history().changes();
        let first_missed = changes.get(changes.len().saturating_sub(writes));
        first_missed.map_or(self.version(), |change| change.object.version - 1)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Labels, Request, VersionMatch, VersionParam};

    #[test]
    fn a_name_is_one_key_only_if_the_resource_has_no_namespaces() {
        for (namespace, has_token) in [("", false), ("a", true)] {
            let mut store = Store::new(1);
            for name in ["x", "y"] {
                store.put(CollectionId::FIRST, &Key::new(namespace, name), Labels::default());
            }
            let server = Server::new(&store, CollectionId::FIRST, &[]);
            let mut request = Request { limit: Some(1), ..Request::default() };
            request.scope.fields = "metadata.name=x".parse().unwrap();
            let page = server.list(&request, server.version()).unwrap();
            assert_eq!((page.items.len(), page.next.is_some()), (1, has_token));
        }
    }

    #[test]
    fn without_a_cache_only_a_streaming_list_from_the_future_is_told_when_to_retry() {
        let store = Store::new(1);
        let server = Server::new(&store, CollectionId::FIRST, &[Quirk::NoWatchCache]);
        let (version, version_match) = (VersionParam::At(9), Some(VersionMatch::NotOlderThan));
        let list = Request { version, version_match, ..Request::default() };
        assert_eq!(server.list(&list, 1).unwrap_err().retry_after, None);
        let stream = Request { watch: true, initial_events: Some(true), ..list };
        let Err(Refusal::InStream(status)) = server.watch(&stream, 1) else { panic!() };
        assert_eq!((status.code, status.retry_after), (504, Some(1)));
    }
}
