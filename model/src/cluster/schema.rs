//! The structure of a kind: which fields it has, and how its maps and lists merge.

mod conform;
mod defaults;
pub(super) mod quantity;
mod reader;
mod validate;

use std::collections::BTreeMap;
use std::sync::{Arc, LazyLock};

use serde_json::Value;

pub(super) use reader::SchemaReader;

static UNTYPED: LazyLock<Schema> = LazyLock::new(Schema::default);

/// What may be in one place of an object. The default allows anything.
#[derive(Clone, Debug, Default)]
pub(super) struct Schema {
    shape: Arc<Shape>,
    /// The Go type of a built-in kind's field, on which its defaults hang.
    go_type: Option<Arc<str>>,
    default: Option<Value>,
    nullable: bool,
    /// The only values allowed, if there are any.
    choices: Vec<Value>,
    /// The least and the greatest number allowed.
    bounds: [Option<f64>; 2],
    /// Whether a map is owned and replaced as a whole.
    atomic: bool,
    /// How a strategic merge patch treats a list.
    pub(super) strategy: Strategy,
}

#[derive(Debug, Default)]
enum Shape {
    #[default]
    Untyped,
    /// With its `type`, which is empty if it has several.
    Scalar(String),
    Object {
        fields: BTreeMap<String, Schema>,
        /// Without this, other members are dropped.
        others: Option<Schema>,
        required: Vec<String>,
    },
    List(Schema, ListKeys),
}

/// What tells a list's items apart, so that they can be merged and owned one by one.
#[derive(Debug)]
pub(super) enum ListKeys {
    /// Nothing does.
    Atomic,
    /// Their values.
    Set,
    /// These fields.
    Map(Vec<String>),
}

#[derive(Clone, Debug, Default)]
pub(super) enum Strategy {
    #[default]
    Replace,
    /// By this field, or by value if there is none.
    Merge(Option<String>),
}

impl Schema {
    /// The schema of a member, unless none of that name is kept.
    pub(super) fn member(&self, name: &str) -> Option<&Self> {
        match &*self.shape {
            Shape::Object { fields, others, .. } => fields.get(name).or(others.as_ref()),
            _ => Some(&UNTYPED),
        }
    }

    /// The same, where a member that will be dropped may hold anything until then.
    pub(super) fn any_member(&self, name: &str) -> &Self {
        self.member(name).unwrap_or(&UNTYPED)
    }

    /// Whether a member is a field of its own, and not an entry of a map.
    pub(super) fn declares(&self, name: &str) -> bool {
        matches!(&*self.shape, Shape::Object { fields, .. } if fields.contains_key(name))
    }

    pub(super) fn items(&self) -> &Self {
        match &*self.shape {
            Shape::List(items, _) => items,
            _ => &UNTYPED,
        }
    }

    pub(super) fn list_keys(&self) -> &ListKeys {
        match &*self.shape {
            Shape::List(_, keys) => keys,
            _ => &ListKeys::Atomic,
        }
    }

    pub(super) fn is_atomic_map(&self) -> bool {
        self.atomic
    }

    pub(super) fn default_value(&self) -> Option<&Value> {
        self.default.as_ref()
    }
}
