//! kube's `predicate_filter`, with its default settings.

use futures::Stream;
use kube::runtime::{Predicate, WatchStreamExt, predicates, watcher};

use super::subjects::Widget;

/// Every widget has a generation, so the other predicates must add nothing but a new finalizer.
pub(super) fn by_generation(
    objects: impl Stream<Item = watcher::Result<Widget>>,
) -> impl Stream<Item = watcher::Result<Widget>> {
    let predicate =
        predicates::generation.fallback(predicates::labels).combine(predicates::finalizers);
    objects
        .predicate_filter(predicates::resource_version, Default::default())
        .predicate_filter(predicate, Default::default())
}
