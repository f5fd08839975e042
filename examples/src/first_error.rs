//! A loop that ends at the first error. A watcher's errors are routine, and it recovers from them
//! only if it is polled again.

use futures::{StreamExt, TryStreamExt};
use k8s_openapi::api::core::v1::ConfigMap;
use kube::Api;
use kube::runtime::WatchStreamExt;
use kube::runtime::watcher::{self, Config, watcher};

/// The mistake: `?` ends the loop.
pub async fn handle_until_error(
    api: Api<ConfigMap>,
    config: Config,
    handle: impl Fn(ConfigMap),
) -> Result<(), watcher::Error> {
    let mut maps = watcher(api, config).default_backoff().applied_objects().boxed();
    while let Some(map) = maps.try_next().await? {
        handle(map);
    }
    Ok(())
}

/// The fix: report the error and go on.
pub async fn handle_all(
    api: Api<ConfigMap>,
    config: Config,
    handle: impl Fn(ConfigMap),
    warn: impl Fn(watcher::Error),
) {
    let mut maps = watcher(api, config).default_backoff().applied_objects().boxed();
    while let Some(item) = maps.next().await {
        item.map_or_else(&warn, &handle);
    }
}

#[cfg(test)]
mod tests {
    use watchcheck::{Promise, pipeline};

    use super::*;
    use crate::shown::assert_shown;

    #[test]
    fn mistake() {
        let pipeline = pipeline!(ConfigMap, |api, config, probe| async move {
            let handler = probe.consumer("handler", Promise::Objects);
            let _ = handle_until_error(api, config, |map| handler.learns(probe.seen(&map))).await;
        });
        assert_shown("first_error", &pipeline, "gave-up");
    }

    #[test]
    fn fix() {
        pipeline!(ConfigMap, |api, config, probe| async move {
            let handler = probe.consumer("handler", Promise::Objects);
            handle_all(api, config, |map| handler.learns(probe.seen(&map)), drop).await;
        })
        .check();
    }
}
