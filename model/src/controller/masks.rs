//! What may differ between two runs of a correct controller, and an object without all that.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Map, Value};

use crate::cluster::Kind;

const IGNORED_METADATA: [&str; 5] =
    ["resourceVersion", "uid", "generation", "managedFields", "creationTimestamp"];
/// Lists whose order is that in which things happened.
const UNORDERED: [&str; 3] = ["finalizers", "ownerReferences", "conditions"];
/// `0` stands for a digit, `f` for a hexadecimal one, and `T` for itself or a space.
const TIME: &[u8] = b"0000-00-00T00:00:00";
const UID: &[u8] = b"ffffffff-ffff-ffff-ffff-ffffffffffff";
/// A number this near to the cluster's clock is taken for a time.
const NEAR_SECONDS: u64 = 30 * 24 * 3600;

/// Fields by their kind and path, such as `App.status.conditions.message`. A path passes through lists.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Masks(BTreeSet<String>);

impl Masks {
    /// Adds one, and tells whether it is new.
    pub fn insert(&mut self, path: String) -> bool {
        self.0.insert(path)
    }

    /// In order.
    pub fn iter(&self) -> impl Iterator<Item = &str> {
        self.0.iter().map(String::as_str)
    }

    pub(super) fn name_of(kind: &str) -> String {
        format!("{kind}.metadata.name")
    }

    pub(super) fn has_name_of(&self, kind: &Kind) -> bool {
        !self.0.is_empty() && self.0.contains(&Self::name_of(&kind.label))
    }
}

/// Takes out of objects what does not count.
pub(super) struct Masker<'a> {
    pub(super) masks: &'a [&'a Masks],
    pub(super) aliases: &'a BTreeMap<String, String>,
    /// What stands for each UID that is in use. Without this, UIDs stay.
    pub(super) uids: Option<&'a BTreeMap<&'a str, String>>,
    /// The cluster's clock, in seconds since 1970.
    pub(super) epoch: u64,
}

impl Masker<'_> {
    pub(super) fn plain(&self, kind: &Kind, object: &Value) -> Value {
        self.value(&mut kind.label.clone(), object, &object["metadata"]["generation"])
    }

    fn value(&self, path: &mut String, value: &Value, generation: &Value) -> Value {
        match value {
            Value::Object(members) => self.members(path, members, generation).into(),
            Value::Array(items) => {
                let mut items: Vec<_> =
                    items.iter().map(|it| self.value(path, it, generation)).collect();
                if UNORDERED.iter().any(|name| path.ends_with(name)) {
                    items.sort_by_cached_key(|item| (item["type"].to_string(), item.to_string()));
                }
                items.into()
            }
            Value::Number(_) if path.ends_with(".observedGeneration") => {
                if value == generation { "<current>" } else { "<earlier>" }.into()
            }
            Value::Number(number) if number.as_u64().is_some_and(|it| self.is_time(it)) => {
                "<time>".into()
            }
            Value::String(text) => self.text(text).into(),
            _ => value.clone(),
        }
    }

    fn members(
        &self,
        path: &mut String,
        members: &Map<String, Value>,
        generation: &Value,
    ) -> Map<String, Value> {
        let (length, is_metadata) = (path.len(), path.ends_with(".metadata"));
        let mut plain = Map::new();
        for (name, value) in members {
            let name = self.text(name);
            path.extend([".", &name]);
            let is_ignored = is_metadata && IGNORED_METADATA.contains(&name.as_str());
            if !is_ignored && !self.masks.iter().any(|masks| masks.0.contains(path)) {
                let value = self.value(path, value, generation);
                // A map that holds only what is masked is the same as none.
                if value.as_object().is_none_or(|members| !members.is_empty()) && !value.is_null() {
                    plain.insert(name, value);
                }
            }
            path.truncate(length);
        }
        plain
    }

    fn text(&self, text: &str) -> String {
        if text.parse().is_ok_and(|number| self.is_time(number)) {
            return "<time>".into();
        }
        let mut text = self.aliases.iter().fold(text.to_owned(), |text, (name, alias)| {
            if text.contains(name) { text.replace(name, alias) } else { text }
        });
        while let Some(start) = find(&text, TIME) {
            let rest = &text[start + TIME.len()..];
            let tail = rest.trim_start_matches(|c: char| c.is_ascii_digit() || ".:+-Z".contains(c));
            text = format!("{}<time>{tail}", &text[..start]);
        }
        while let Some((uids, start)) = self.uids.zip(find(&text, UID)) {
            let place = start..start + UID.len();
            let word =
                uids.get(&text[place.clone()]).map_or("<the UID of nothing>", String::as_str);
            text.replace_range(place, word);
        }
        text
    }

    /// In seconds, or thousandths, millionths or billionths of one.
    fn is_time(&self, number: u64) -> bool {
        let is_near = |power| (number / 1000_u64.pow(power)).abs_diff(self.epoch) < NEAR_SECONDS;
        self.epoch > NEAR_SECONDS && (0..4).any(is_near)
    }
}

fn find(text: &str, pattern: &[u8]) -> Option<usize> {
    let fits = |(byte, wanted): (&u8, &u8)| match wanted {
        b'0' => byte.is_ascii_digit(),
        b'f' => byte.is_ascii_hexdigit(),
        b'T' => b"T ".contains(byte),
        _ => byte == wanted,
    };
    text.as_bytes().windows(pattern.len()).position(|window| window.iter().zip(pattern).all(fits))
}
