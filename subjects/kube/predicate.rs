//! `predicate_filter` before kube 3.0, when it took no settings.

use futures::Stream;
use kube::runtime::{WatchStreamExt, predicates, watcher};

use super::subjects::Widget;

pub(super) fn by_generation(
    objects: impl Stream<Item = watcher::Result<Widget>>,
) -> impl Stream<Item = watcher::Result<Widget>> {
    objects.predicate_filter(predicates::generation)
}
