//! A user's tests, in a crate outside this repository. `cargo xtask outside` builds and runs them.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use futures::{StreamExt, TryFutureExt};
use k8s_openapi::api::core::v1::ConfigMap;
use kube::api::{Patch, PatchParams};
use kube::runtime::controller::{Action, Controller};
use kube::runtime::watcher::Event;
use kube::runtime::{WatchStreamExt, reflector, watcher};
use kube::{Api, Client, CustomResource, CustomResourceExt, Resource, ResourceExt};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use watchcheck::{Bounds, Pipeline, Promise, ScenarioBuilder, pipeline};

#[derive(CustomResource, Clone, Debug, Deserialize, Serialize, JsonSchema)]
#[kube(group = "example.com", version = "v1", kind = "Backup", namespaced)]
struct BackupSpec {
    schedule: String,
}

fn sample() -> Backup {
    Backup::new("nightly", BackupSpec { schedule: "0 2 * * *".into() })
}

#[test]
fn the_store_is_always_right() {
    pipeline!(Backup, |api, config, probe| async move {
        let (store, writer) = reflector::store();
        probe.cache(move || store.state());
        watcher(api, config).default_backoff().reflect(writer).for_each(|_| async {}).await;
    })
    .sample(Backup::new("nightly", BackupSpec { schedule: "0 2 * * *".into() }))
    .check();
}

async fn reconcile(backup: Arc<Backup>, _: Arc<()>) -> Result<Action, std::io::Error> {
    assert!(!backup.spec.schedule.is_empty());
    Ok(Action::await_change())
}

fn on_error(_: Arc<Backup>, _: &std::io::Error, _: Arc<()>) -> Action {
    Action::await_change()
}

#[test]
fn every_change_is_reconciled() {
    pipeline!(Backup, |api, config, probe| async move {
        let reconciler = probe.consumer("reconciler", Promise::Reconciles);
        let observed = move |backup: Arc<Backup>, context| {
            let (reconciler, seen) = (reconciler.clone(), probe.seen(&backup));
            reconcile(backup, context).inspect_ok(move |_| reconciler.learns(seen))
        };
        let outcomes = Controller::new(api, config).run(observed, on_error, Arc::new(()));
        outcomes.for_each(|_| async {}).await;
    })
    .sample(sample())
    .check();
}

#[test]
fn every_interleaving_is_reconciled() {
    pipeline!(Backup, |api, config, probe| async move {
        let reconciler = probe.consumer("reconciler", Promise::Reconciles);
        let observed = move |backup: Arc<Backup>, context| {
            let (reconciler, seen) = (reconciler.clone(), probe.seen(&backup));
            reconcile(backup, context).inspect_ok(move |_| reconciler.learns(seen))
        };
        let outcomes = Controller::new(api, config).run(observed, on_error, Arc::new(()));
        outcomes.for_each(|_| async {}).await;
    })
    .sample(sample())
    .explore(Bounds::new(1, 1, 1));
}

/// It keeps each Backup's schedule in a ConfigMap.
async fn run_operator(client: Client) {
    let reconcile = |backup: Arc<Backup>, client: Arc<Client>| async move {
        let owner = backup.controller_owner_ref(&());
        let metadata = serde_json::json!({"name": backup.name_any(), "ownerReferences": [owner]});
        let map = serde_json::json!({
            "apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata,
            "data": {"schedule": backup.spec.schedule},
        });
        let maps = Api::<ConfigMap>::default_namespaced(Client::clone(&client));
        let options = PatchParams::apply("backups").force();
        maps.patch(&backup.name_any(), &options, &Patch::Apply(map)).await?;
        Ok::<_, kube::Error>(Action::requeue(Duration::from_secs(300)))
    };
    Controller::new(Api::<Backup>::all(client.clone()), watcher::Config::default())
        .run(reconcile, |_, _, _| Action::requeue(Duration::from_secs(5)), Arc::new(client))
        .for_each(|_| async {})
        .await;
}

#[test]
fn the_operator_survives_disturbances() {
    let backup = |schedule: &str| Backup::new("nightly", BackupSpec { schedule: schedule.into() });
    watchcheck::controller!(|client| run_operator(client))
        .given(Backup::crd())
        .apply(backup("0 2 * * *"))
        .apply(backup("0 3 * * *"))
        .check();
}

/// It takes no notice of what a relist lacks.
fn haunted() -> Pipeline<Backup> {
    pipeline!(Backup, |api, config, probe| async move {
        let cache = Arc::new(Mutex::new(Vec::<Backup>::new()));
        let reader = cache.clone();
        probe.cache(move || reader.lock().unwrap().clone());
        let mut events = watcher(api, config).default_backoff().boxed();
        while let Some(event) = events.next().await {
            let (backup, exists) = match event {
                Ok(Event::InitApply(backup) | Event::Apply(backup)) => (backup, true),
                Ok(Event::Delete(backup)) => (backup, false),
                _ => continue,
            };
            let key = |backup: &Backup| (backup.namespace(), backup.name_any());
            let mut cache = cache.lock().unwrap();
            cache.retain(|other| key(other) != key(&backup));
            cache.extend(exists.then_some(backup));
        }
    })
    .sample(sample())
}

#[test]
fn one_scenario_gives_a_trace() {
    let scenario = ScenarioBuilder::new().object("a/y").sync().delete("a/y").build();
    assert!(haunted().run(&scenario).to_string().contains("DELETED    a/y@3"));
}

#[test]
#[ignore = "it fails, as it should"]
fn ghosts_are_found_at_random() {
    haunted().saved_in("random").check();
}

#[test]
#[ignore = "it fails, as it should"]
fn ghosts_are_found_by_exploring() {
    haunted().saved_in("explored").explore(Bounds::new(1, 1, 1));
}
