//! The watcher and its store, on each kind of resource.

use k8s_openapi::NamespaceResourceScope;
use k8s_openapi::api::core::v1::ConfigMap;
use k8s_openapi::api::rbac::v1::ClusterRole;
use kube::api::DynamicObject;
use kube::runtime::reflector::store::Writer;
use kube::runtime::watcher;
use kube::{Api, Client, Resource};
use serde::de::DeserializeOwned;

use super::record::{Kind, drain, reflected};
use super::resources::{SIZE, Widget, gadget_type};
use crate::{ClientConfig, Session, watcher_config};

pub(super) fn client(session: &Session) -> Client {
    Client::new(session.service.clone(), "default")
}

/// The collection that the scenario names.
pub(crate) fn api<K>(client: Client, config: &ClientConfig) -> Api<K>
where
    K: Resource<DynamicType = (), Scope = NamespaceResourceScope>,
{
    match &config.namespace {
        Some(namespace) => Api::namespaced(client, namespace),
        None => Api::all(client),
    }
}

pub(super) fn gadget_api(client: Client, config: &ClientConfig) -> Api<DynamicObject> {
    match &config.namespace {
        Some(namespace) => Api::namespaced_with(client, namespace, &gadget_type()),
        None => Api::all_with(client, &gadget_type()),
    }
}

pub(super) async fn config_maps(session: Session) {
    watch(api::<ConfigMap>(client(&session), &session.config), (), session).await;
}

pub(super) async fn custom(session: Session) {
    watch(api::<Widget>(client(&session), &session.config), (), session).await;
}

/// Selects by one of the kind's own fields too, as a node agent selects its Pods.
pub(super) async fn own_fields(mut session: Session) {
    let selector = format!("spec.size={SIZE},{}", session.config.fields);
    session.config.fields = selector.parse().expect("a selector with one more term is one");
    custom(session).await;
}

pub(super) async fn cluster_scoped(session: Session) {
    watch(Api::<ClusterRole>::all(client(&session)), (), session).await;
}

pub(super) async fn dynamic(session: Session) {
    watch(gadget_api(client(&session), &session.config), gadget_type(), session).await;
}

pub(super) async fn metadata(session: Session) {
    let api = api::<ConfigMap>(client(&session), &session.config);
    #[allow(deprecated, reason = "from kube 3.1, but `Controller::owns` still uses it")]
    let events = watcher::metadata_watcher(api, watcher_config!(&session.config));
    let events = reflected(events, Writer::default(), session.recorder.clone());
    drain(events, &session.recorder, drop).await;
}

pub(crate) async fn watch<K: Kind + DeserializeOwned>(
    api: Api<K>,
    kind: K::DynamicType,
    session: Session,
) {
    let events = watcher(api, watcher_config!(&session.config));
    let events = reflected(events, Writer::new(kind), session.recorder.clone());
    drain(events, &session.recorder, drop).await;
}
