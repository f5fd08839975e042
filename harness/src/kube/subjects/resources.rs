//! The resources that the subjects watch, as kube and as the model know them.

use std::borrow::Cow;

use k8s_openapi::NamespaceResourceScope;
use k8s_openapi::api::rbac::v1::ClusterRole;
use kube::api::{ApiResource, GroupVersionKind, ObjectMeta};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use crate::Resource;

const GROUP: &str = "example.com";
/// That of each widget.
pub(super) const SIZE: u32 = 3;

/// A custom resource. Its `spec` is required, so a bookmark does not decode as one.
#[derive(Clone, Debug, Deserialize)]
// The caller of `kube_suite!` may have no serde of its own.
#[serde(crate = "serde")]
pub(crate) struct Widget {
    metadata: ObjectMeta,
    pub(super) spec: WidgetSpec,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(crate = "serde")]
pub(super) struct WidgetSpec {
    pub(super) size: u32,
}

// By hand, because kube's derive macro takes a minute to build, for each release.
impl kube::Resource for Widget {
    type DynamicType = ();
    type Scope = NamespaceResourceScope;

    fn kind((): &()) -> Cow<'_, str> {
        "Widget".into()
    }

    fn group((): &()) -> Cow<'_, str> {
        GROUP.into()
    }

    fn version((): &()) -> Cow<'_, str> {
        "v1".into()
    }

    fn plural((): &()) -> Cow<'_, str> {
        "widgets".into()
    }

    fn meta(&self) -> &ObjectMeta {
        &self.metadata
    }

    fn meta_mut(&mut self) -> &mut ObjectMeta {
        &mut self.metadata
    }
}

pub(super) fn widgets() -> Resource {
    like::<Widget>(Resource::new(GROUP, "v1", "Widget", "widgets"), json!({"spec": {"size": SIZE}}))
}

/// ConfigMaps that widgets own, for those who read only their metadata.
pub(super) fn children() -> Resource {
    Resource::new("", "v1", "ConfigMap", "configmaps").owned_by(&widgets())
}

/// A custom resource that has no Rust type.
pub(super) fn gadgets() -> Resource {
    like::<Value>(Resource::new(GROUP, "v1", "Gadget", "gadgets"), json!({"spec": {"on": true}}))
}

pub(super) fn gadget_type() -> ApiResource {
    ApiResource::from_gvk(&GroupVersionKind::gvk(GROUP, "v1", "Gadget"))
}

pub(super) fn roles() -> Resource {
    let roles = Resource::new("rbac.authorization.k8s.io", "v1", "ClusterRole", "clusterroles");
    like::<ClusterRole>(roles.cluster_scoped(), json!({"rules": []}))
}

fn like<K: DeserializeOwned>(resource: Resource, sample: Value) -> Resource {
    let decode = |json: &Value| K::deserialize(json).map(drop).map_err(|error| error.to_string());
    resource.like(&sample, decode).expect("each sample fits its type")
}
