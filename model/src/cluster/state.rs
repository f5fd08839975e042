//! A cluster as a test reads and changes it, and as its actors do.

use std::sync::Arc;

use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::document::{set, text};
use super::patch::PatchFormat;
use super::{Call, Cluster, Kind, Manifest, Outcome, Propagation, Verb};
use crate::Key;

/// The objects of a cluster at one moment.
///
/// A kind goes by its name, such as `"ConfigMap"`. Objects come as any type that can hold them, which
/// includes `serde_json::Value`.
///
/// Each method panics if there is no such kind, or an object does not fit the type, so that a slip of
/// the pen cannot pass a check.
#[derive(Clone, Copy, Debug)]
pub struct ClusterState<'a>(&'a Cluster);

impl<'a> ClusterState<'a> {
    #[doc(hidden)]
    pub fn of(cluster: &'a Cluster) -> Self {
        Self(cluster)
    }

    pub(crate) fn cluster(self) -> &'a Cluster {
        self.0
    }

    /// Every object of a kind, in order of namespace and name.
    #[track_caller]
    pub fn all<K: DeserializeOwned>(self, kind: &str) -> Vec<K> {
        self.matching(kind, |_| true)
    }

    /// The object at `namespace/name`, or at `name` if its kind has no namespaces.
    #[track_caller]
    pub fn get<K: DeserializeOwned>(self, kind: &str, place: &str) -> Option<K> {
        let is_placed = place.contains('/') == self.kind(kind).namespaced;
        assert!(is_placed, "{place:?} cannot be a {kind}: only a kind with namespaces has a `/`");
        self.matching(kind, |object| object.key().as_str() == place).pop()
    }

    /// The objects of a kind that have an owner reference to `owner`.
    #[track_caller]
    pub fn owned_by<K: DeserializeOwned>(self, kind: &str, owner: &impl Serialize) -> Vec<K> {
        let owner = to_json(owner);
        assert!(!owner.uid().is_empty(), "the owner has no UID: read it from the cluster");
        self.matching(kind, |object| object.is_owned_by(owner.uid()))
    }

    #[track_caller]
    fn kind(self, label: &str) -> &'a Arc<Kind> {
        match self.0.kind_labelled(label) {
            Some(kind) => kind,
            None => panic!("the cluster has no kind {label:?}"),
        }
    }

    #[track_caller]
    fn matching<K: DeserializeOwned>(
        self,
        kind: &str,
        is_wanted: impl Fn(&Value) -> bool,
    ) -> Vec<K> {
        let wanted = self.0.objects_of(self.kind(kind)).filter(|object| is_wanted(object));
        match wanted.map(|object| K::deserialize(&**object)).collect() {
            Ok(objects) => objects,
            Err(error) => panic!("a {kind} is no `{}`: {error}", std::any::type_name::<K>()),
        }
    }
}

/// Reads and changes a cluster, for whatever else runs beside the controller.
///
/// Each method panics if the cluster refuses.
#[derive(Debug)]
pub struct ClusterEditor<'a>(&'a mut Cluster);

impl<'a> ClusterEditor<'a> {
    const MANAGER: &'static str = "environment";

    #[doc(hidden)]
    pub fn of(cluster: &'a mut Cluster) -> Self {
        Self(cluster)
    }

    pub(crate) fn cluster(&mut self) -> &mut Cluster {
        self.0
    }

    /// What is there now.
    pub fn state(&self) -> ClusterState<'_> {
        ClusterState(self.0)
    }

    /// Creates an object or merges it into the one that is there, with its status if it has one.
    #[track_caller]
    pub fn put(&mut self, object: &impl Serialize) {
        if let Err(why) = self.0.put(&to_json(object), Self::MANAGER) {
            panic!("{why}");
        }
    }

    /// Deletes an object, if it is there.
    #[track_caller]
    pub fn delete(&mut self, object: &impl Serialize) {
        if let Err(why) = self.0.delete_manifest(&to_json(object), Propagation::Background) {
            panic!("{why}");
        }
    }
}

#[track_caller]
fn to_json(object: &impl Serialize) -> Value {
    serde_json::to_value(object).expect("the object is not JSON")
}

impl Cluster {
    /// Where a manifest belongs. One that names no namespace is in `default`.
    pub fn locate(&self, manifest: &Value) -> Result<(Arc<Kind>, Key), String> {
        let (api_version, kind) = (text(&manifest["apiVersion"]), text(&manifest["kind"]));
        if api_version.is_empty() || kind.is_empty() || manifest.name().is_empty() {
            return Err("an object needs an `apiVersion`, a `kind` and a `metadata.name`".into());
        }
        let kind = self.kinds.find(api_version, kind).ok_or_else(|| {
            format!(
                "the cluster has no {kind} in {api_version}: give it that kind's definition first"
            )
        })?;
        let namespace = match manifest.meta("namespace") {
            _ if !kind.namespaced => "",
            "" => "default",
            given => given,
        };
        Ok((kind.clone(), Key::new(namespace, manifest.name())))
    }

    /// Creates an object or merges it into the one that is there, with its status if it has one.
    pub fn put(&mut self, manifest: &Value, manager: &str) -> Result<(), String> {
        self.put_after(&Value::Null, manifest, manager)
    }

    /// The same, as `kubectl apply` does it: what only the `earlier` manifest has is removed.
    pub(crate) fn put_after(
        &mut self,
        earlier: &Value,
        manifest: &Value,
        manager: &str,
    ) -> Result<(), String> {
        let (kind, key) = self.locate(manifest)?;
        let body = without_server_fields(manifest);
        let status = body.get("status").filter(|it| kind.has_status && !it.is_null()).cloned();
        let mut call = Call::new(Verb::Create, &kind, &key, manager, body);
        if self.get(&kind, &key).is_some() {
            call.verb = Verb::Patch(PatchFormat::Merge);
            mark_removed(&mut call.body, earlier);
        }
        let mut outcome = self.perform(&call);
        if let (Ok(_), Some(status)) = (&outcome, status) {
            outcome = self.perform(&status_patch(&kind, &key, manager, status));
        }
        outcome
            .map(drop)
            .map_err(|no| format!("the cluster refuses {} {key}: {}", kind.label, no.message))
    }

    /// Updates an object as `edit` leaves it. A refusal changes nothing, as for any actor who gives up.
    pub(crate) fn edit(
        &mut self,
        kind: &Arc<Kind>,
        object: &Value,
        manager: &str,
        edit: impl FnOnce(&mut Value),
    ) {
        let mut edited = object.clone();
        edit(&mut edited);
        _ = self.perform(&Call::new(Verb::Update, kind, &object.key(), manager, edited));
    }

    pub(super) fn merge_status(
        &mut self,
        kind: &Arc<Kind>,
        object: &Value,
        manager: &str,
        status: Value,
    ) {
        _ = self.perform(&status_patch(kind, &object.key(), manager, status));
    }

    /// Deletes a manifest's object, if it is there.
    pub(crate) fn delete_manifest(
        &mut self,
        manifest: &Value,
        propagation: Propagation,
    ) -> Result<(), String> {
        let (kind, key) = self.locate(manifest)?;
        match self.delete_now(&kind, &key, propagation) {
            Err(refusal) if refusal.code != 404 => Err(refusal.message.into()),
            _ => Ok(()),
        }
    }

    pub(crate) fn delete_now(
        &mut self,
        kind: &Arc<Kind>,
        key: &Key,
        propagation: Propagation,
    ) -> Outcome {
        self.perform(&Call::new(
            Verb::Delete,
            kind,
            key,
            "",
            json!({"propagationPolicy": propagation}),
        ))
    }
}

/// A manifest may have been saved from another cluster.
pub(super) fn without_server_fields(manifest: &Value) -> Value {
    let mut body = manifest.clone();
    for field in ["resourceVersion", "uid", "managedFields", "deletionTimestamp"] {
        set(&mut body["metadata"], field, Value::Null);
    }
    body
}

fn status_patch(kind: &Arc<Kind>, key: &Key, manager: &str, status: Value) -> Call {
    let (verb, patch) = (Verb::Patch(PatchFormat::Merge), json!({"status": status}));
    Call { on_status: true, ..Call::new(verb, kind, key, manager, patch) }
}

/// Adds to a merge patch the nulls that remove what only `earlier` has. A map loses only those
/// entries, since others may have added their own.
fn mark_removed(patch: &mut Value, earlier: &Value) {
    let (Value::Object(patch), Value::Object(earlier)) = (patch, earlier) else { return };
    for (name, old) in earlier {
        let is_shared = name == "labels" || name == "annotations";
        let absent = if is_shared { json!({}) } else { Value::Null };
        mark_removed(patch.entry(name).or_insert(absent), old);
    }
}
