//! A controller that looks for its child in a cache, and lets the server name a new one.

use std::sync::Arc;
use std::time::Duration;

use futures::StreamExt;
use k8s_openapi::api::core::v1::ConfigMap;
use kube::api::ObjectMeta;
use kube::runtime::controller::{Action, Controller};
use kube::runtime::{WatchStreamExt, reflector, watcher};
use kube::{Api, Client, Resource, ResourceExt};

use crate::operator::App;

pub fn mistake(app: &App) -> ObjectMeta {
    ObjectMeta { generate_name: Some(format!("{}-", app.name_any())), ..ObjectMeta::default() }
}

/// The server refuses a second child of this name.
pub fn fix(app: &App) -> ObjectMeta {
    ObjectMeta { name: Some(app.name_any()), ..ObjectMeta::default() }
}

pub async fn run(client: Client, name_child: fn(&App) -> ObjectMeta) {
    let maps = Api::<ConfigMap>::default_namespaced(client.clone());
    let (cache, writer) = reflector::store();
    let children = watcher(maps.clone(), Default::default()).default_backoff().reflect(writer);
    let reconcile = |app: Arc<App>, _| {
        let (maps, cache) = (maps.clone(), cache.clone());
        async move {
            let owners = Vec::from_iter(app.controller_owner_ref(&()));
            let is_owned = |map: &ConfigMap| map.owner_references().contains(&owners[0]);
            if cache.wait_until_ready().await.is_ok() && cache.find(is_owned).is_none() {
                let metadata = ObjectMeta { owner_references: Some(owners), ..name_child(&app) };
                let child = ConfigMap { metadata, ..ConfigMap::default() };
                maps.create(&Default::default(), &child).await?;
            }
            Ok::<_, kube::Error>(Action::requeue(Duration::from_secs(300)))
        }
    };
    Controller::new(Api::<App>::default_namespaced(client), Default::default())
        .owns_stream(children.touched_objects())
        .run(reconcile, |_, _, _| Action::requeue(Duration::from_secs(5)), Arc::new(()))
        .for_each(|_| async {})
        .await;
}

#[cfg(test)]
mod tests {
    use watchcheck::controller;

    use super::*;
    use crate::operator::tests::with_apps;
    use crate::shown::assert_report_shown;

    #[test]
    fn generated_names() {
        let report = with_apps(controller!(|client| run(client, mistake))).cases(0).report();
        assert_report_shown("twins", &report, "surplus-ConfigMap");
    }

    #[test]
    fn a_fixed_name() {
        with_apps(controller!(|client| run(client, fix))).cases(100).check();
    }
}
