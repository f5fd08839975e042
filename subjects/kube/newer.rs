//! Before kube 4.0, some of these parts are missing, so they are not checked.

use kube::runtime::reflector::Store;
use kube::runtime::watcher;

use super::subjects::Widget;
use crate::Recorder;

pub(super) fn with_typed_selector(config: watcher::Config) -> watcher::Config {
    config
}

pub(super) fn check_filtered_reads(_: Store<Widget>, _: &Recorder) {}

pub(super) fn check_predicates(_: &Recorder) -> impl FnMut(&Widget) + Send + use<> {
    |_| {}
}
