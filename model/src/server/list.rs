//! Which snapshot a list reads, and where its pages end.

use smol_str::SmolStr;

use super::{Server, Status, validate};
use crate::{Key, Page, Quirk, Request, Scope, Token, Version, VersionMatch, VersionParam};

/// Remembers how many objects follow the last token, so that paging through a list stays linear.
#[derive(Clone, Debug, Default)]
pub(crate) struct PageCounter(Option<Count>);

#[derive(Clone, Debug)]
struct Count {
    namespace: Option<SmolStr>,
    token: Token,
    /// After a restore, the same token names another state.
    restores: u16,
    remaining: u64,
}

impl Server<'_> {
    /// Answers a list from a replica whose cache has reached `replica`.
    pub fn list(self, request: &Request, replica: Version) -> Result<Page, Box<Status>> {
        self.list_with(request, replica, &mut PageCounter::default())
    }

    /// The same, for a client that may be paging.
    pub(crate) fn list_with(
        self,
        request: &Request,
        replica: Version,
        counter: &mut PageCounter,
    ) -> Result<Page, Box<Status>> {
        let version = self.list_version(request, replica)?;
        let from_cache = request.version == VersionParam::Any && !self.has(Quirk::NoWatchCache);
        let limit = request.limit.filter(|_| !from_cache);
        let mut page = self.page(request, version, limit);

        // A token means that more keys follow, whether or not the selectors match them.
        if limit == Some(page.items.len() as u64) && !self.reads_one_key(request) {
            let after = page.items.last().map(|object| &object.key);
            let namespace = namespace_read(request);
            let is_read = |key: &Key| namespace.is_none_or(|name| name == key.namespace());
            if self.history().objects(version, after).any(|object| is_read(&object.key)) {
                let token = Token { version, after: after.cloned() };
                page.remaining = self.remaining(request, &token, page.items.len(), counter);
                page.next = Some(token);
            }
        }
        Ok(page)
    }

    /// Answers a list with at most `size` items and a token, even if nothing follows.
    pub(crate) fn short_list(self, request: &Request, size: u64) -> Result<Page, Box<Status>> {
        let version = self.list_version(request, self.version())?;
        let size = request.limit.map_or(size, |limit| limit.min(size));
        let mut page = self.page(request, version, Some(size));
        let last = page.items.last().map(|object| object.key.clone());
        let after = last.or_else(|| request.token.as_ref()?.after.clone());
        page.next = Some(Token { version, after });
        Ok(page)
    }

    /// Whether the answer to this request depends on how far the replica's cache has got.
    pub fn reads_replica(self, request: &Request) -> bool {
        // Without streaming lists, the cache takes a watch with no version for one at version 0.
        let as_any = request.watch && self.has(Quirk::NoStreamingLists);
        !self.has(Quirk::NoWatchCache)
            && (request.version != VersionParam::Unset || as_any)
            && request.token.is_none()
            && request.resumes_from().is_none()
            && (request.watch || !seems_exact(request))
    }

    fn list_version(self, request: &Request, replica: Version) -> Result<Version, Box<Status>> {
        validate(request, !self.has(Quirk::NoStreamingLists))?;
        let held = if self.reads_replica(request) { replica } else { self.version() };
        let asked = match (&request.token, request.version) {
            (Some(Token { version: Token::LATEST, .. }), _) => return Ok(held),
            (Some(token), _) if token.version < self.store.compacted() => {
                return Err(Status::token_expired(token));
            }
            (Some(token), _) => token.version,
            (None, VersionParam::At(version)) => version,
            (None, VersionParam::Unset | VersionParam::Any) => return Ok(held),
        };
        if asked > held {
            Err(Status::version_too_large(asked, held, (!self.reads_etcd(request)).then_some(1)))
        } else if request.token.is_none() && !self.is_exact(request) {
            Ok(held)
        } else if asked < self.store.compacted() {
            Err(Status::list_expired())
        } else {
            Ok(asked)
        }
    }

    fn page(self, request: &Request, version: Version, limit: Option<u64>) -> Page {
        let after = request.token.as_ref().and_then(|token| token.after.as_ref());
        let items = (self.history().objects(version, after))
            .filter(|object| request.scope.contains(object))
            .take(limit.and_then(|limit| limit.try_into().ok()).unwrap_or(usize::MAX));
        Page {
            version,
            items: items.cloned().collect(),
            next: None,
            remaining: None,
            empty_continue: self.has(Quirk::EmptyContinue),
            null_items: self.has(Quirk::NullItems),
        }
    }

    fn remaining(
        self,
        request: &Request,
        next: &Token,
        sent: usize,
        counter: &mut PageCounter,
    ) -> Option<u64> {
        let scope: &Scope = &request.scope;
        if scope.has_selector() {
            return None;
        }
        let restores = self.store.restores();
        let remaining = match counter.0.take() {
            Some(last)
                if (&last.namespace, last.restores) == (&scope.namespace, restores)
                    && request.token.as_ref() == Some(&last.token) =>
            {
                last.remaining - sent as u64
            }
            _ => {
                let rest = self.history().objects(next.version, next.after.as_ref());
                rest.filter(|object| scope.covers(&object.key)).count() as u64
            }
        };
        let namespace = scope.namespace.clone();
        counter.0 = Some(Count { namespace, token: next.clone(), restores, remaining });
        Some(remaining)
    }

    /// Whether the server reads one key and not a range, so that a limit means nothing.
    fn reads_one_key(self, request: &Request) -> bool {
        request.token.is_none()
            && request.scope.fields.only_name().is_some()
            && (namespace_read(request).is_some() || self.is_cluster_scoped())
    }

    /// The keys of such a resource have no namespace.
    fn is_cluster_scoped(self) -> bool {
        self.history()
            .changes()
            .last()
            .is_some_and(|change| change.object.key.namespace().is_empty())
    }

    /// Whether a first page must show exactly the version that it names.
    fn is_exact(self, request: &Request) -> bool {
        seems_exact(request) && (request.version_match.is_some() || !self.reads_one_key(request))
    }

    /// The watch cache keeps the past of ranges, but not of single keys.
    fn reads_etcd(self, request: &Request) -> bool {
        self.has(Quirk::NoWatchCache) || (seems_exact(request) && self.reads_one_key(request))
    }
}

/// A limit with no match means `Exact` too. The watch cache goes by that even where the limit is ignored.
fn seems_exact(request: &Request) -> bool {
    match (request.version, &request.version_match) {
        (VersionParam::At(_), Some(VersionMatch::Exact)) => true,
        (VersionParam::At(_), None) => request.limit.is_some(),
        _ => false,
    }
}

/// The namespace whose keys the server reads. For a first page a field selector can name it.
fn namespace_read(request: &Request) -> Option<&str> {
    let selected = request.scope.fields.only_namespace().filter(|_| request.token.is_none());
    request.scope.namespace.as_deref().or(selected)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{CollectionId, Labels, Store};

    #[test]
    fn a_list_of_one_key_with_a_version_and_a_limit_passes_a_lagging_cache() {
        let mut store = Store::new(1);
        ["x", "y"].into_iter().for_each(|name| {
            store.put(CollectionId::FIRST, &Key::new("a", name), Labels::default());
        });
        let list = |options: &str| {
            let query = format!("fieldSelector=metadata.name%3Dx&{options}");
            let request = crate::api::decode_request("/api/v1/namespaces/a/configmaps", &query);
            let answer = Server::new(&store, CollectionId::FIRST, &[]).list(&request, 1);
            answer.map(|page| page.version).map_err(|status| (status.code, status.retry_after))
        };
        assert_eq!(list("resourceVersion=2"), Err((504, Some(1))));
        assert_eq!(list("resourceVersion=2&limit=1"), Ok(3));
        assert_eq!(list("resourceVersion=4&limit=1"), Err((504, None)));
    }

    #[test]
    fn a_count_from_before_a_restore_is_not_carried_on() {
        let (mut store, mut counter) = (Store::new(1), PageCounter::default());
        let put = |store: &mut Store, name| {
            store.put(CollectionId::FIRST, &Key::new("a", name), Labels::default())
        };
        let mut page = |store: &Store, token| {
            let request = Request { limit: Some(1), token, ..Request::default() };
            let server = Server::new(store, CollectionId::FIRST, &[]);
            server.list_with(&request, store.version(), &mut counter).unwrap()
        };
        ["w", "x", "x"].into_iter().for_each(|name| _ = put(&mut store, name));
        let first = page(&store, None);
        assert_eq!(first.remaining, Some(1));
        store.restore(3);
        put(&mut store, "y");
        assert_eq!(page(&store, first.next).remaining, Some(1));
    }
}
