//! Makes of a client's JSON what a server keeps of it.

use serde_json::{Map, Value};

use super::{Schema, Shape};

/// How a server holds objects in memory, which decides what it drops.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Dialect {
    /// In Go types, which cannot tell an empty map or list from none.
    Go,
    /// As JSON, under a definition's schema.
    Json,
    /// The same, as an apply leaves it. No decoder has taken its nulls out, so validation meets them.
    Applied,
}

impl Schema {
    /// Drops unknown fields and nulls, and fills in the schema's defaults.
    pub(in crate::cluster) fn conform(&self, value: &mut Value) {
        self.conform_in(value, Dialect::Json);
    }

    /// The same for the result of an apply, where only a default replaces a null.
    pub(in crate::cluster) fn conform_applied(&self, value: &mut Value) {
        self.conform_in(value, Dialect::Applied);
    }

    fn conform_in(&self, value: &mut Value, dialect: Dialect) {
        let dialect = if self.go_type.is_some() { Dialect::Go } else { dialect };
        match (&*self.shape, value) {
            (Shape::Object { fields, others, .. }, Value::Object(members)) => {
                // A null in a Go map of strings is read as an empty one.
                if dialect == Dialect::Go && others.as_ref().is_some_and(Schema::is_string) {
                    members.values_mut().filter(|it| it.is_null()).for_each(|it| *it = "".into());
                }
                members.retain(|name, value| {
                    self.member(name).is_some_and(|schema| !schema.drops(value, dialect))
                });
                for (name, field) in fields {
                    if let Some(default) = &field.default
                        && !members.contains_key(name)
                    {
                        members.insert(name.clone(), default.clone());
                    }
                }
                for (name, value) in members {
                    self.any_member(name).conform_in(value, dialect);
                }
            }
            (Shape::List(schema, _), Value::Array(items)) => {
                items.iter_mut().for_each(|item| schema.conform_in(item, dialect));
            }
            _ => {}
        }
    }

    /// Makes an empty object what Go makes of one.
    pub(in crate::cluster) fn fill_zero_values(&self, value: &mut Value) {
        self.conform(value);
        for (name, value) in value.as_object_mut().into_iter().flatten() {
            self.any_member(name).fill_zero_values(value);
        }
        // The one keyed list that is written even if it is empty.
        if self.go_type.as_deref() == Some("core.v1.PodSpec") {
            value["containers"] = Value::Array(Vec::new());
        }
    }

    /// The path of a field that [`conform`](Self::conform) would drop as unknown.
    pub(in crate::cluster) fn unknown_field(&self, value: &Value) -> Option<String> {
        match value {
            Value::Object(members) => members.iter().find_map(|(name, value)| {
                let rest =
                    self.member(name).map_or(Some(String::new()), |it| it.unknown_field(value));
                Some(format!(".{name}{}", rest?))
            }),
            Value::Array(items) => (items.iter().enumerate()).find_map(|(index, item)| {
                Some(format!("[{index}]{}", self.items().unknown_field(item)?))
            }),
            _ => None,
        }
    }

    fn is_string(&self) -> bool {
        matches!(&*self.shape, Shape::Scalar(name) if name == "string")
    }

    fn drops(&self, value: &Value, dialect: Dialect) -> bool {
        match (&*self.shape, dialect) {
            (Shape::Untyped, _) => false,
            (_, Dialect::Applied) if self.default.is_none() => false,
            _ if value.is_null() => !self.nullable,
            (Shape::List(..), Dialect::Go) => value.as_array().is_some_and(Vec::is_empty),
            (Shape::Object { others: Some(_), .. }, Dialect::Go) if self.go_type.is_none() => {
                value.as_object().is_some_and(Map::is_empty)
            }
            _ => false,
        }
    }
}
