//! A ConfigMap as a client writes it, and what makes one acceptable.

use std::collections::BTreeMap;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::{Content, Key, Labels, Status};

/// Metadata that a server sets by itself, whatever a client sends.
const SERVER_OWNED: [&str; 6] = [
    "creationTimestamp",
    "deletionGracePeriodSeconds",
    "deletionTimestamp",
    "generation",
    "managedFields",
    "selfLink",
];

type Strings = BTreeMap<String, String>;

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct Manifest {
    kind: String,
    api_version: String,
    pub(super) metadata: Metadata,
    data: Strings,
    binary_data: Strings,
    immutable: bool,
    #[serde(flatten)]
    unknown: BTreeMap<String, Value>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct Metadata {
    pub(super) name: String,
    pub(super) generate_name: String,
    namespace: String,
    pub(super) uid: String,
    pub(super) resource_version: String,
    labels: Strings,
    annotations: Strings,
    owner_references: Vec<Value>,
    finalizers: Vec<Value>,
    #[serde(flatten)]
    unknown: BTreeMap<String, Value>,
}

impl Manifest {
    /// Decodes the body of a write to `namespace`. If `strict`, an unknown field is an error.
    pub(super) fn decode(body: Value, namespace: &str, strict: bool) -> Result<Self, Box<Status>> {
        // A merge drops the nulls, which clients write for fields that they leave out.
        let mut cleaned = json!({});
        json_patch::merge(&mut cleaned, &body);
        let manifest = Self::deserialize(cleaned).map_err(|error| error.to_string());
        let checked = manifest.and_then(|it| it.check_shape(namespace, strict).map(|()| it));
        checked.map_err(|why| Status::bad_request(format!("cannot take this ConfigMap: {why}")))
    }

    fn check_shape(&self, namespace: &str, strict: bool) -> Result<(), String> {
        let expected = [
            ("kind", &self.kind, "ConfigMap"),
            ("apiVersion", &self.api_version, "v1"),
            ("namespace", &self.metadata.namespace, namespace),
        ];
        for (field, given, wanted) in expected {
            if !given.is_empty() && given != wanted {
                return Err(format!("its {field} is {given:?}, but the URL's is {wanted:?}"));
            }
        }
        let in_metadata = (self.metadata.unknown.keys())
            .filter(|name| !SERVER_OWNED.contains(&name.as_str()))
            .map(|name| format!("metadata.{name}"));
        match self.unknown.keys().cloned().chain(in_metadata).next() {
            Some(field) if strict => Err(format!("unknown field {field:?}")),
            _ => Ok(()),
        }
    }

    /// Checks the values, and returns the two that the model keeps.
    pub(super) fn validate(&self, namespace: &str) -> Result<(Key, Labels), Box<Status>> {
        let checked = || {
            self.check_content()?;
            Ok((self.key(namespace)?, self.labels()?))
        };
        checked().map_err(|why: String| {
            let message = format!("ConfigMap {:?} is invalid: {why}", self.metadata.name);
            Status::new(422, "Invalid", message)
        })
    }

    fn key(&self, namespace: &str) -> Result<Key, String> {
        let name = &self.metadata.name;
        if name.is_empty() {
            return Err("metadata.name: Required value: name or generateName is required".into());
        }
        let alphanumeric = |c: char| c.is_ascii_alphanumeric();
        let mut parts = namespace.split('.').chain(name.split('.'));
        let sound =
            parts.all(|part| part.starts_with(alphanumeric) && part.ends_with(alphanumeric));
        format!("{namespace}/{name}").parse().ok().filter(|_| sound).ok_or_else(|| {
            format!("its name and its namespace {namespace:?} must be lower-case DNS names")
        })
    }

    fn labels(&self) -> Result<Labels, String> {
        let pairs = self.metadata.labels.iter().map(|(name, value)| (&**name, &**value));
        Labels::from_pairs(pairs).map_err(|why| format!("metadata.labels: Invalid value: {why}"))
    }

    fn check_content(&self) -> Result<(), String> {
        let unmodelled = [
            ("immutable", self.immutable),
            ("metadata.finalizers", !self.metadata.finalizers.is_empty()),
            ("metadata.ownerReferences", !self.metadata.owner_references.is_empty()),
        ];
        if let Some((field, _)) = unmodelled.iter().find(|(_, used)| *used) {
            return Err(format!("{field}: Forbidden: watchcheck does not model this field"));
        }
        // Among much else, this refuses the `$patch` directives of a strategic merge.
        let allowed = |c: char| c.is_ascii_alphanumeric() || "-_./".contains(c);
        for (field, map) in self.maps() {
            if let Some(key) = map.keys().find(|key| key.is_empty() || !key.chars().all(allowed)) {
                return Err(format!("{field}: Invalid value: {key:?} is not a valid key"));
            }
        }
        match self.binary_data.iter().find(|(_, value)| BASE64_STANDARD.decode(value).is_err()) {
            Some((key, _)) => Err(format!("binaryData: Invalid value: {key:?} is not base64")),
            None => Ok(()),
        }
    }

    /// Whether writing `self` over `other` would change nothing.
    pub(super) fn holds_the_same_as(&self, other: &Self) -> bool {
        self.metadata.labels == other.metadata.labels && self.maps() == other.maps()
    }

    pub(super) fn content(&self) -> Content {
        let [annotations, data, binary_data] = self.maps().map(|(field, map)| match map.len() {
            0 => String::new(),
            _ => format!("\"{field}\":{},", json!(map)),
        });
        Content { in_metadata: annotations, after_metadata: data + &binary_data }
    }

    fn maps(&self) -> [(&'static str, &Strings); 3] {
        [
            ("annotations", &self.metadata.annotations),
            ("data", &self.data),
            ("binaryData", &self.binary_data),
        ]
    }
}
