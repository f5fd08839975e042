//! A small operator that is correct, and the test that says so.
//!
//! An `App` gets a ConfigMap beside it, which it owns. It also gets a copy in the namespace `registry`.
//! No owner reference can reach that, so a finalizer removes it.

use std::sync::Arc;
use std::time::Duration;

use futures::StreamExt;
use k8s_openapi::api::core::v1::ConfigMap;
use kube::api::{DeleteParams, Patch, PatchParams, Preconditions};
use kube::runtime::controller::{Action, Controller};
use kube::runtime::finalizer::{Error, Event, finalizer};
use kube::runtime::watcher;
use kube::{Api, Client, CustomResource, Resource, ResourceExt};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

pub(crate) const FINALIZER: &str = "example.com/registry";
const COPY_LABEL: &str = "example.com/copy";
pub const REGISTRY: &str = "registry";

#[derive(CustomResource, Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[kube(group = "example.com", version = "v1", kind = "App", namespaced, status = "AppStatus")]
pub struct AppSpec {
    pub content: String,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct AppStatus {
    pub published: Option<String>,
}

pub async fn run(client: Client) {
    Controller::new(Api::<App>::all(client.clone()), watcher::Config::default())
        .owns(Api::<ConfigMap>::all(client.clone()), watcher::Config::default())
        .run(reconcile, |_, _, _| Action::requeue(Duration::from_secs(5)), Arc::new(client))
        .for_each(|_| async {})
        .await;
}

pub(crate) async fn reconcile(
    app: Arc<App>,
    client: Arc<Client>,
) -> Result<Action, Error<kube::Error>> {
    finalizer(&apps_beside(&app, &client), FINALIZER, app, async |event| match event {
        Event::Apply(app) => publish(&app, &client).await,
        Event::Cleanup(app) => withdraw(&app, &client).await,
    })
    .await
}

async fn publish(app: &App, client: &Client) -> kube::Result<Action> {
    let (namespace, data) =
        (app.namespace().unwrap_or_default(), json!({"content": app.spec.content}));
    let owned = json!({"name": app.name_any(), "ownerReferences": [app.controller_owner_ref(&())]});
    apply_map(client, &namespace, owned, &data).await?;
    apply_map(
        client,
        REGISTRY,
        json!({"name": registry_name(app), "labels": {COPY_LABEL: "true"}}),
        &data,
    )
    .await?;

    let status = json!({"apiVersion": "example.com/v1", "kind": "App", "status": {"published": app.spec.content}});
    apps_beside(app, client)
        .patch_status(&app.name_any(), &as_operator(), &Patch::Apply(status))
        .await?;
    // Nothing watches the copy, and a relist can hide that the child was deleted.
    Ok(Action::requeue(Duration::from_secs(300)))
}

async fn withdraw(app: &App, client: &Client) -> kube::Result<Action> {
    let (registry, name) =
        (Api::<ConfigMap>::namespaced(client.clone(), REGISTRY), registry_name(app));
    let is_only_ours = |map: &ConfigMap| {
        map.labels().contains_key(COPY_LABEL) && map.owner_references().is_empty()
    };
    if let Some(copy) = registry.get_opt(&name).await?.filter(is_only_ours) {
        let preconditions =
            Preconditions { uid: copy.uid(), resource_version: copy.resource_version() };
        registry.delete(&name, &DeleteParams::default().preconditions(preconditions)).await?;
    }
    Ok(Action::await_change())
}

async fn apply_map(
    client: &Client,
    namespace: &str,
    metadata: Value,
    data: &Value,
) -> kube::Result<ConfigMap> {
    let map = json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata, "data": data});
    let name = metadata["name"].as_str().unwrap_or_default();
    Api::namespaced(client.clone(), namespace)
        .patch(name, &as_operator(), &Patch::Apply(&map))
        .await
}

pub(crate) fn apps_beside(app: &App, client: &Client) -> Api<App> {
    Api::namespaced(client.clone(), &app.namespace().unwrap_or_default())
}

fn registry_name(app: &App) -> String {
    format!("{}.{}", app.namespace().unwrap_or_default(), app.name_any())
}

fn as_operator() -> PatchParams {
    PatchParams::apply("app-operator").force()
}

#[cfg(test)]
pub(crate) mod tests {
    use kube::CustomResourceExt;
    use watchcheck::{ClusterState, ControllerTest, controller};

    use super::*;

    pub(crate) fn with_apps(test: ControllerTest) -> ControllerTest {
        let app = |content: &str| App::new("x", AppSpec { content: content.into() });
        test.given(App::crd())
            .given(json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": REGISTRY}}))
            .apply(app("one"))
            .apply(app("two"))
    }

    fn is_published(cluster: ClusterState) -> bool {
        cluster.all::<App>("App").iter().all(|app| {
            let copy = cluster.get("ConfigMap", &format!("{REGISTRY}/{}", registry_name(app)));
            copy.is_some_and(|copy: Value| copy["data"]["content"] == app.spec.content)
        })
    }

    #[test]
    fn the_operator_survives_every_disturbance() {
        with_apps(controller!(run)).goal("each App is published", is_published).strict().check();
    }

    #[test]
    #[ignore = "takes minutes: run by the nightly workflow"]
    fn the_operator_survives_a_long_search() {
        let test = with_apps(controller!(run)).goal("each App is published", is_published);
        test.cases(100_000).strict().check();
    }
}
