//! kube's default backoff. Its jitter comes from `fastrand`, which the driver seeds.

use futures::{Stream, TryStream};
use kube::runtime::{Controller, WatchStreamExt};

use super::subjects::Widget;

pub(super) fn with_default_backoff<S: TryStream>(
    stream: S,
) -> impl Stream<Item = Result<S::Ok, S::Error>> {
    stream.default_backoff()
}

pub(super) fn controller_with_default_backoff(
    controller: Controller<Widget>,
) -> Controller<Widget> {
    controller
}
