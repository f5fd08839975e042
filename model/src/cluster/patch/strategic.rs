//! Strategic merge: a merge patch that knows which lists merge, and has directives.

use serde_json::{Map, Value};

use crate::Status;
use crate::cluster::document::{items, members, set};
use crate::cluster::refusal::{internal, unmodelled};
use crate::cluster::schema::{Schema, Strategy};

const DIRECTIVE: &str = "$patch";
const ORDER: &str = "$setElementOrder/";
const DELETE_VALUES: &str = "$deleteFromPrimitiveList/";
const RETAIN: &str = "$retainKeys";

pub(super) fn merge(object: &mut Value, patch: &Value, schema: &Schema) -> Result<(), Box<Status>> {
    if !object.is_object() || patch[DIRECTIVE] == "replace" {
        *object = Map::new().into();
    }
    if let (Some(kept), Some(members)) = (patch[RETAIN].as_array(), object.as_object_mut()) {
        members.retain(|name, _| kept.iter().any(|kept| kept == name));
    }
    for (name, value) in members(patch) {
        let list = [ORDER, DELETE_VALUES].iter().find_map(|prefix| name.strip_prefix(prefix));
        let (is_about_list, name) = (list.is_some() || value.is_array(), list.unwrap_or(name));
        let inner = schema.any_member(name);
        match (&inner.strategy, value) {
            _ if name == RETAIN || (name == DIRECTIVE && value == "replace") => {}
            _ if name.starts_with('$') => {
                return Err(unmodelled(format_args!("`{name}: {value}` there")));
            }
            // Merging a list again for each of its directives changes nothing more.
            (Strategy::Merge(key), _) if is_about_list => {
                let list = merged_list(items(&object[name]), patch, name, key.as_deref(), inner)?;
                object[name] = list.into();
            }
            _ if list.is_some() => return Err(unmodelled(format_args!("directives for {name}"))),
            (_, Value::Object(_)) if value.get(DIRECTIVE).is_some() && object[name].is_null() => {}
            (_, Value::Object(_)) if value[DIRECTIVE] == "delete" => set(object, name, Value::Null),
            (_, Value::Object(_)) => merge(&mut object[name], value, inner)?,
            _ => set(object, name, value.clone()),
        }
    }
    Ok(())
}

/// The list `name`, as `patch` and its directives leave it.
fn merged_list(
    old: &[Value],
    patch: &Value,
    name: &str,
    key: Option<&str>,
    schema: &Schema,
) -> Result<Vec<Value>, Box<Status>> {
    let id = |item: &Value| key.map_or(item, |key| &item[key]).clone();
    let place = |list: &[Value], item: &Value| list.iter().position(|other| id(other) == id(item));
    let (directed, given): (Vec<_>, Vec<_>) =
        items(&patch[name]).iter().cloned().partition(|item| item.get(DIRECTIVE).is_some());
    if directed.iter().any(|item| item[DIRECTIVE] == "replace") {
        return Ok(given);
    }
    let deleted = items(&patch[format!("{DELETE_VALUES}{name}")]);
    let mut old = old.to_vec();
    old.retain(|item| place(&directed, item).is_none());
    let mut all = old.clone();
    if key.is_none() && patch.get(name).is_some() {
        // A merge of plain values also drops those that the list had twice.
        let firsts = old.iter().enumerate().filter(|(at, item)| place(&old, item) == Some(*at));
        all = firsts.map(|(_, item)| item.clone()).collect();
    }
    for item in &given {
        match (key, place(&all, item)) {
            (Some(key), _) if item.get(key).is_none() => {
                return Err(internal(format_args!(
                    "{item} does not contain declared merge key: {key}"
                )));
            }
            (Some(_), Some(index)) => merge(&mut all[index], item, schema.items())?,
            (None, Some(_)) => {}
            (_, None) => all.push(item.clone()),
        }
    }
    all.retain(|item| !deleted.contains(item));

    // What the patch names is in its order. The rest keep their places before those that they preceded.
    let order = patch[format!("{ORDER}{name}")].as_array().unwrap_or(&given);
    let (mut named, rest): (Vec<_>, Vec<_>) =
        all.into_iter().partition(|it| place(order, it).is_some());
    named.sort_by_key(|item| place(order, item));
    let (mut list, mut rest) = (Vec::new(), rest.into_iter().peekable());
    for item in named {
        while let Some(earlier) = rest.next_if(|other| place(&old, other) < place(&old, &item)) {
            list.push(earlier);
        }
        list.push(item);
    }
    list.extend(rest);
    Ok(list)
}
