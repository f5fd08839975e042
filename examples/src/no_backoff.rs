//! A watcher with no backoff. It retries as soon as it is polled, so an outage becomes a busy loop
//! against the server.

use futures::StreamExt;
use k8s_openapi::api::core::v1::ConfigMap;
use kube::Api;
use kube::runtime::WatchStreamExt;
use kube::runtime::reflector::store::Writer;
use kube::runtime::watcher::{Config, watcher};

/// The mistake.
pub async fn fill_without_backoff(api: Api<ConfigMap>, config: Config, writer: Writer<ConfigMap>) {
    watcher(api, config).reflect(writer).for_each(|_| async {}).await;
}

/// The fix: `default_backoff`.
pub async fn fill(api: Api<ConfigMap>, config: Config, writer: Writer<ConfigMap>) {
    watcher(api, config).default_backoff().reflect(writer).for_each(|_| async {}).await;
}

#[cfg(test)]
mod tests {
    use kube::runtime::reflector;
    use watchcheck::pipeline;

    use super::*;
    use crate::shown::assert_shown;

    #[test]
    fn mistake() {
        let pipeline = pipeline!(ConfigMap, |api, config, probe| {
            let (store, writer) = reflector::store();
            probe.cache(move || store.state());
            fill_without_backoff(api, config, writer)
        });
        assert_shown("no_backoff", &pipeline, "no-delay-after-failed-lists");
    }

    #[test]
    fn fix() {
        pipeline!(ConfigMap, |api, config, probe| {
            let (store, writer) = reflector::store();
            probe.cache(move || store.state());
            fill(api, config, writer)
        })
        .check();
    }
}
