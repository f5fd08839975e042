//! Takes values apart into what can be owned separately, and puts them together again.

use std::collections::BTreeMap;

use serde_json::Value;

use super::field_set::FieldSet;
use crate::cluster::schema::{ListKeys, Schema};

/// A member of a map, or an item of a list that has keys.
struct Part<'a> {
    edge: String,
    value: &'a Value,
    schema: &'a Schema,
}

/// `None` for a value that is owned as a whole.
fn parts<'a>(value: &'a Value, schema: &'a Schema) -> Option<Vec<Part<'a>>> {
    match value {
        Value::Object(members) if !schema.is_atomic_map() => {
            let part = |(name, value): (&String, _)| Part {
                edge: format!("f:{name}"),
                value,
                schema: schema.any_member(name),
            };
            Some(members.iter().map(part).collect())
        }
        Value::Array(items) if !matches!(schema.list_keys(), ListKeys::Atomic) => {
            let part =
                |value| Part { edge: item_edge(value, schema), value, schema: schema.items() };
            Some(items.iter().map(part).collect())
        }
        _ => None,
    }
}

fn item_edge(item: &Value, list: &Schema) -> String {
    let ListKeys::Map(names) = list.list_keys() else { return format!("v:{item}") };
    let value_of = |name| item.get(name).or_else(|| list.items().member(name)?.default_value());
    let key: BTreeMap<_, _> =
        names.iter().filter_map(|name| Some((name, value_of(name)?))).collect();
    format!("k:{}", serde_json::to_string(&key).expect("its keys are text"))
}

/// A container like `like`, of these edges and values.
fn assemble(like: &Value, parts: impl Iterator<Item = (String, Value)>) -> Value {
    match like {
        Value::Array(_) => parts.map(|(_, value)| value).collect(),
        _ => Value::Object(parts.map(|(edge, value)| (edge[2..].into(), value)).collect()),
    }
}

fn is_declared(edge: &str, schema: &Schema) -> bool {
    edge.strip_prefix("f:").is_some_and(|name| schema.declares(name))
}

/// What applying `value` claims. A field that only leads to others is not claimed itself.
pub(super) fn claimed(value: &Value, schema: &Schema) -> FieldSet {
    let Some(parts) = parts(value, schema) else { return FieldSet::LEAF };
    let mut set = FieldSet::default();
    for part in parts {
        let mut child = claimed(part.value, part.schema);
        child.member |= !is_declared(&part.edge, schema)
            || part.value.as_object().is_some_and(|members| members.is_empty());
        set.attach(part.edge, child);
    }
    set
}

/// Adds the fields that lead to those in the set.
pub(super) fn with_leading_fields(mut set: FieldSet, schema: &Schema) -> FieldSet {
    for (edge, child) in set.children_mut() {
        let inner = edge.strip_prefix("f:").map_or(schema.items(), |name| schema.any_member(name));
        *child = with_leading_fields(std::mem::take(child), inner);
        child.member |= is_declared(edge, schema);
    }
    set
}

/// The key of an item that a list has twice.
pub(super) fn duplicate(value: &Value, schema: &Schema) -> Option<String> {
    let parts = parts(value, schema)?;
    parts.iter().enumerate().find_map(|(index, part)| {
        let is_again = value.is_array() && parts[..index].iter().any(|it| it.edge == part.edge);
        is_again.then(|| part.edge[2..].into()).or_else(|| duplicate(part.value, part.schema))
    })
}

/// Where two states differ.
#[derive(Default)]
pub(super) struct Changes {
    /// What was added or modified.
    pub(super) written: FieldSet,
    pub(super) removed: FieldSet,
}

pub(super) fn changes(old: Option<&Value>, new: Option<&Value>, schema: &Schema) -> Changes {
    let mut all = Changes::default();
    if old == new {
        return all;
    }
    let [old_parts, new_parts] = [old, new].map(|it| parts(it?, schema));
    all.removed.member = new.is_none();
    // A container that loses all of its parts is not itself written.
    let is_emptied =
        new == Some(&Value::Null) && old_parts.as_ref().is_some_and(|it| !it.is_empty());
    all.written.member =
        new.is_some() && !is_emptied && (old_parts.is_none() || new_parts.is_none());
    let mut sides = BTreeMap::<String, ([Option<&Value>; 2], [usize; 2], &Schema)>::new();
    for (side, parts) in [old_parts, new_parts].into_iter().enumerate() {
        for part in parts.into_iter().flatten() {
            let (values, counts, _) =
                sides.entry(part.edge).or_insert(([None; 2], [0; 2], part.schema));
            values[side] = Some(part.value);
            counts[side] += 1;
        }
    }
    for (edge, ([old, new], counts, schema)) in sides {
        // Items that share a key are one thing, and another number of them is another.
        let is_replaced = new.is_some() && counts[0] != counts[1];
        let inside = changes(old.filter(|_| !is_replaced), new, schema);
        all.written.attach(edge.clone(), inside.written);
        all.removed.attach(edge, inside.removed);
    }
    all
}

/// A container that loses all of its parts becomes null.
pub(super) fn without(value: &Value, gone: &FieldSet, schema: &Schema) -> Value {
    let Some(parts) = parts(value, schema).filter(|_| !gone.is_empty()) else {
        return value.clone();
    };
    let kept = parts.into_iter().filter_map(|part| match gone.child(&part.edge) {
        Some(gone) if gone.member => None,
        Some(gone) => Some((part.edge, without(part.value, gone, part.schema))),
        None => Some((part.edge, part.value.clone())),
    });
    let mut kept = kept.peekable();
    if kept.peek().is_none() { Value::Null } else { assemble(value, kept) }
}

/// `applied` on top of `live`. Applied items keep their order, and so do the others among them.
pub(super) fn merged(live: &Value, applied: &Value, schema: &Schema) -> Value {
    let Some(old) = parts(live, schema).filter(|parts| !parts.is_empty()) else {
        return applied.clone();
    };
    let new = match parts(applied, schema) {
        Some(new) if live.is_array() == applied.is_array() => new,
        None if applied.is_null() => Vec::new(),
        _ => return applied.clone(),
    };
    let place = |parts: &[Part], edge: &str| parts.iter().position(|part| part.edge == edge);
    let (mut all, mut taken) = (Vec::new(), 0);
    let take_until = |end: usize, all: &mut Vec<_>, taken: &mut usize| {
        for part in &new[std::mem::replace(taken, end)..end] {
            let before = place(&old, &part.edge).map_or(&Value::Null, |index| old[index].value);
            all.push((part.edge.clone(), merged(before, part.value, part.schema)));
        }
    };
    for part in &old {
        let next_shared = (taken..new.len()).find(|index| place(&old, &new[*index].edge).is_some());
        match place(&new, &part.edge) {
            None => all.push((part.edge.clone(), part.value.clone())),
            Some(index) if next_shared == Some(index) => {
                take_until(index + 1, &mut all, &mut taken)
            }
            Some(_) => {}
        }
    }
    take_until(new.len(), &mut all, &mut taken);
    assemble(live, all.into_iter())
}
