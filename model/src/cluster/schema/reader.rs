//! Reads OpenAPI schemas: a definition's, and those of the built-in kinds.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use serde_json::Value;

use super::{ListKeys, Schema, Shape, Strategy};
use crate::cluster::document::{items, members, text};
use crate::cluster::kinds::object_meta;

/// A real server refuses objects by these too. `format` is left out, because derived schemas give
/// every number one that no server knows.
const UNENFORCED: [&str; 13] = [
    "x-kubernetes-validations",
    "pattern",
    "minLength",
    "maxLength",
    "minItems",
    "maxItems",
    "minProperties",
    "maxProperties",
    "multipleOf",
    "oneOf",
    "anyOf",
    "allOf",
    "not",
];

#[derive(Default)]
pub(in crate::cluster) struct SchemaReader<'a> {
    /// What a `$ref` can name.
    types: Option<&'a Value>,
    read_types: BTreeMap<String, Schema>,
    unenforced: BTreeSet<&'static str>,
}

impl<'a> SchemaReader<'a> {
    pub(in crate::cluster) fn of_types(types: &'a Value) -> Self {
        Self { types: Some(types), ..Self::default() }
    }

    pub(in crate::cluster) fn unenforced(self) -> Vec<&'static str> {
        self.unenforced.into_iter().collect()
    }

    /// A whole object's, which has `apiVersion`, `kind` and `metadata` whatever it says.
    pub(in crate::cluster) fn read_resource(&mut self, json: &Value) -> Schema {
        let mut shape = self.object(json);
        if let Shape::Object { fields, .. } = &mut shape {
            let text =
                Schema { shape: Arc::new(Shape::Scalar("string".into())), ..Schema::default() };
            fields.extend(["apiVersion", "kind"].map(|name| (name.into(), text.clone())));
            fields.insert("metadata".into(), object_meta().clone());
        }
        Schema { shape: Arc::new(shape), ..Schema::default() }
    }

    pub(in crate::cluster) fn read(&mut self, json: &Value) -> Schema {
        let mut schema = match json["$ref"].as_str() {
            Some(name) => self.named(name),
            None if json["x-kubernetes-embedded-resource"] == true => self.read_resource(json),
            None => Schema { shape: Arc::new(self.shape(json)), ..Schema::default() },
        };
        self.unenforced.extend(UNENFORCED.iter().filter(|keyword| json.get(keyword).is_some()));
        schema.default = json.get("default").cloned();
        schema.nullable = json["nullable"] == true;
        schema.choices = items(&json["enum"]).to_vec();
        schema.bounds = [json["minimum"].as_f64(), json["maximum"].as_f64()];
        if let Some(map_type) = json["x-kubernetes-map-type"].as_str() {
            schema.atomic = map_type == "atomic";
        }
        if text(&json["x-kubernetes-patch-strategy"]).contains("merge") {
            let key = json["x-kubernetes-patch-merge-key"].as_str();
            schema.strategy = Strategy::Merge(key.map(Into::into));
        }
        schema
    }

    fn named(&mut self, name: &str) -> Schema {
        if !self.read_types.contains_key(name) {
            let json = self.types.map_or(&Value::Null, |types| &types[name]);
            let schema = Schema { go_type: Some(name.into()), ..self.read(json) };
            self.read_types.insert(name.into(), schema);
        }
        self.read_types[name].clone()
    }

    fn shape(&mut self, json: &Value) -> Shape {
        let has = |keyword| json.get(keyword).is_some();
        if has("items") {
            let keys = items(&json["x-kubernetes-list-map-keys"]).iter();
            let keys = match text(&json["x-kubernetes-list-type"]) {
                "set" => ListKeys::Set,
                "map" => ListKeys::Map(keys.map(|key| text(key).into()).collect()),
                _ => ListKeys::Atomic,
            };
            Shape::List(self.read(&json["items"]), keys)
        } else if has("properties") || has("additionalProperties") || json["type"] == "object" {
            self.object(json)
        } else if json["x-kubernetes-preserve-unknown-fields"] == true {
            Shape::Untyped
        } else {
            Shape::Scalar(text(&json["type"]).into())
        }
    }

    fn object(&mut self, json: &Value) -> Shape {
        let fields = members(&json["properties"]);
        let fields: BTreeMap<_, _> =
            fields.map(|(name, it)| (name.clone(), self.read(it))).collect();
        // A built-in type with no fields, such as `RawExtension`, holds any JSON.
        let keeps_unknown = json["x-kubernetes-preserve-unknown-fields"] == true
            || json["additionalProperties"] == true
            || (self.types.is_some() && fields.is_empty());
        let others = match &json["additionalProperties"] {
            schema @ Value::Object(_) => Some(self.read(schema)),
            _ => keeps_unknown.then(Schema::default),
        };
        let required = items(&json["required"]).iter().map(|name| text(name).into()).collect();
        Shape::Object { fields, others, required }
    }
}
