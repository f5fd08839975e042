//! A hand-made cache that ignores `Init`, and so keeps objects that were deleted while it was not
//! watching.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

use futures::StreamExt;
use k8s_openapi::api::core::v1::ConfigMap;
use kube::runtime::WatchStreamExt;
use kube::runtime::watcher::{Config, Event, watcher};
use kube::{Api, ResourceExt};

type Objects = BTreeMap<(Option<String>, String), ConfigMap>;

/// ConfigMaps by namespace and name.
#[derive(Clone, Default)]
pub struct Cache(Arc<Mutex<Objects>>);

impl Cache {
    /// What a reader sees now.
    pub fn objects(&self) -> Vec<ConfigMap> {
        self.0.lock().unwrap().values().cloned().collect()
    }

    /// The mistake. After a relist there is no `Delete` for what has gone in the meantime.
    pub async fn fill_ignoring_init(self, api: Api<ConfigMap>, config: Config) {
        let mut events = watcher(api, config).default_backoff().boxed();
        while let Some(event) = events.next().await {
            let mut cache = self.0.lock().unwrap();
            match event {
                Ok(Event::InitApply(map) | Event::Apply(map)) => drop(cache.insert(key(&map), map)),
                Ok(Event::Delete(map)) => drop(cache.remove(&key(&map))),
                Ok(Event::Init | Event::InitDone) | Err(_) => {}
            }
        }
    }

    /// The fix. Each list is gathered aside, and replaces the cache once it is whole.
    pub async fn fill(self, api: Api<ConfigMap>, config: Config) {
        let mut events = watcher(api, config).default_backoff().boxed();
        let mut listed = Objects::new();
        while let Some(event) = events.next().await {
            let mut cache = self.0.lock().unwrap();
            match event {
                Ok(Event::Init) => listed.clear(),
                Ok(Event::InitApply(map)) => drop(listed.insert(key(&map), map)),
                Ok(Event::InitDone) => *cache = std::mem::take(&mut listed),
                Ok(Event::Apply(map)) => drop(cache.insert(key(&map), map)),
                Ok(Event::Delete(map)) => drop(cache.remove(&key(&map))),
                Err(_) => {}
            }
        }
    }
}

fn key(map: &ConfigMap) -> (Option<String>, String) {
    (map.namespace(), map.name_any())
}

#[cfg(test)]
mod tests {
    use watchcheck::{Bounds, Pipeline, ScenarioBuilder, pipeline};

    use super::*;
    use crate::shown::assert_shown;

    fn mistake() -> Pipeline<ConfigMap> {
        pipeline!(ConfigMap, |api, config, probe| {
            let (cache, reader) = shared();
            probe.cache(move || reader.objects());
            cache.fill_ignoring_init(api, config)
        })
    }

    fn fix() -> Pipeline<ConfigMap> {
        pipeline!(ConfigMap, |api, config, probe| {
            let (cache, reader) = shared();
            probe.cache(move || reader.objects());
            cache.fill(api, config)
        })
    }

    fn shared() -> (Cache, Cache) {
        let cache = Cache::default();
        (cache.clone(), cache)
    }

    #[test]
    fn the_mistake_is_caught() {
        assert_shown("ghosts", &mistake(), "left-over-from-earlier-sync");
    }

    #[test]
    fn the_fix_passes_random_scenarios() {
        fix().check();
    }

    #[test]
    fn the_fix_passes_every_small_interleaving() {
        fix().explore(Bounds::new(1, 1, 1));
    }

    #[test]
    fn a_relist_removes_what_was_deleted_in_a_gap() {
        let gap = ScenarioBuilder::new().object("a/x").sync().close().delete("a/x").compact();
        insta::assert_snapshot!(fix().run(&gap.build()));
    }
}
