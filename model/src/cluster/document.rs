//! Reads the parts of an object's JSON that every kind has.

use std::sync::Arc;

use serde_json::{Map, Value};

use crate::{Key, Version};

/// One stored state of an object.
pub type Document = Arc<Value>;

/// A Kubernetes object as JSON. What is absent reads as empty.
pub trait Manifest {
    /// The whole of it.
    fn json(&self) -> &Value;

    /// A text in `metadata`.
    fn meta(&self, field: &str) -> &str {
        text(&self.json()["metadata"][field])
    }

    /// Its name.
    fn name(&self) -> &str {
        self.meta("name")
    }

    /// Its UID.
    fn uid(&self) -> &str {
        self.meta("uid")
    }

    /// Its namespace and name.
    fn key(&self) -> Key {
        Key::new(self.meta("namespace"), self.name())
    }

    /// Whether it has a `deletionTimestamp`.
    fn is_terminating(&self) -> bool {
        !self.meta("deletionTimestamp").is_empty()
    }

    /// Its labels.
    fn labels(&self) -> impl Iterator<Item = (&str, &str)> {
        members(&self.json()["metadata"]["labels"]).map(|(name, value)| (&**name, text(value)))
    }

    /// Its finalizers.
    fn finalizers(&self) -> impl Iterator<Item = &str> {
        items(&self.json()["metadata"]["finalizers"]).iter().map(text)
    }

    /// Whether it has this one.
    fn has_finalizer(&self, name: &str) -> bool {
        self.finalizers().any(|finalizer| finalizer == name)
    }

    /// Its owner references.
    fn owners(&self) -> &[Value] {
        items(&self.json()["metadata"]["ownerReferences"])
    }

    /// Whether one of those has this UID.
    fn is_owned_by(&self, uid: &str) -> bool {
        self.owners().iter().any(|owner| owner["uid"] == uid)
    }
}

impl Manifest for Value {
    fn json(&self) -> &Value {
        self
    }
}

/// An object's last state, under the version of its delete.
pub(super) fn at_version(object: &Value, version: Version) -> Document {
    let mut object = object.clone();
    object["metadata"]["resourceVersion"] = version.to_string().into();
    Arc::new(object)
}

pub(crate) fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

pub(crate) fn items(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

pub(crate) fn members(value: &Value) -> impl Iterator<Item = (&String, &Value)> {
    value.as_object().into_iter().flat_map(Map::iter)
}

/// The items of a list, if there is one.
pub(crate) fn items_mut(list: Option<&mut Value>) -> &mut [Value] {
    list.and_then(Value::as_array_mut).map_or(&mut [], Vec::as_mut_slice)
}

/// Sets a member of an object, or removes it if `value` is null.
pub(crate) fn set(object: &mut Value, name: &str, value: impl Into<Value>) {
    match value.into() {
        Value::Null => _ = object.as_object_mut().map(|members| members.remove(name)),
        value => object[name] = value,
    }
}

/// Sets a list in `metadata`. An empty one is left out, as a server leaves it out.
pub(crate) fn set_meta_list<T: Into<Value>>(
    object: &mut Value,
    name: &str,
    list: impl IntoIterator<Item = T>,
) {
    let list: Vec<Value> = list.into_iter().map(Into::into).collect();
    set(&mut object["metadata"], name, (!list.is_empty()).then_some(list));
}

/// Gives an object each of these members that it lacks.
pub(crate) fn fill(object: &mut Value, defaults: &Value) {
    for (name, default) in members(defaults) {
        if object[name].is_null() || (object[name] == "" && *default != "") {
            object[name] = default.clone();
        }
    }
}
