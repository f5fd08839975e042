//! Stored objects, reduced to what the protocol can tell apart.

mod details;

use std::collections::BTreeMap;
use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};
use smol_str::{SmolStr, SmolStrBuilder};

use crate::Numerals;
pub use details::Details;

/// A `resourceVersion`. One counter serves all resources, so a collection's versions have gaps.
pub type Version = u64;

/// Stands for a version that the server left out. No stored object has it.
pub const NO_VERSION: Version = 0;

/// `namespace/name`, or the name alone if the resource has no namespaces. Keys sort by the bytes of
/// that text, as a real list does.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Key(SmolStr);

impl Key {
    /// Joins the two parts without checking them, so it can hold whatever a subject reports.
    pub fn new(namespace: &str, name: &str) -> Self {
        let mut text = SmolStrBuilder::new();
        if !namespace.is_empty() {
            text.push_str(namespace);
            text.push('/');
        }
        text.push_str(name);
        Self(text.finish())
    }

    /// The part before the slash.
    pub fn namespace(&self) -> &str {
        self.parts().0
    }

    /// The part after the slash.
    pub fn name(&self) -> &str {
        self.parts().1
    }

    /// `namespace/name`.
    pub fn as_str(&self) -> &str {
        &self.0
    }

    fn parts(&self) -> (&str, &str) {
        let slash = self.0.bytes().position(|byte| byte == b'/');
        slash.map_or(("", &self.0), |at| (&self.0[..at], &self.0[at + 1..]))
    }
}

/// Whether `text` can be a namespace or an object's name.
pub(crate) fn is_name(text: &str) -> bool {
    let allowed = |byte: u8| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'-' | b'.');
    (1..=253).contains(&text.len()) && text.bytes().all(allowed)
}

impl FromStr for Key {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        match text.split_once('/') {
            Some((namespace, name)) if is_name(namespace) && is_name(name) => Ok(Self(text.into())),
            _ => Err(format!(
                "{text:?} is not an object: write \"namespace/name\" in lower-case letters, \
                 digits, `-` and `.`"
            )),
        }
    }
}

impl fmt::Display for Key {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.0)
    }
}

/// An object's labels, written `app=web,tier=front`.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(try_from = "SmolStr")]
pub struct Labels(SmolStr);

impl Labels {
    /// Checks each name and value.
    pub(crate) fn from_pairs<'a>(
        pairs: impl IntoIterator<Item = (&'a str, &'a str)>,
    ) -> Result<Self, String> {
        let mut sorted = BTreeMap::new();
        for (name, value) in pairs {
            if !is_label_name(name) || !is_label_value(value) {
                return Err(not_a_label(&format!("{name}={value}")));
            }
            if sorted.insert(name, value).is_some() {
                return Err(format!("the label {name:?} is given twice"));
            }
        }
        Ok(Self::joined(sorted))
    }

    fn joined(pairs: BTreeMap<&str, &str>) -> Self {
        let pairs: Vec<_> = pairs.iter().map(|(name, value)| format!("{name}={value}")).collect();
        Self(pairs.join(",").into())
    }

    /// The pairs, sorted by name.
    pub fn iter(&self) -> impl Iterator<Item = (&str, &str)> {
        self.0.split(',').filter_map(|pair| pair.split_once('='))
    }

    /// The value of one label.
    pub fn get(&self, name: &str) -> Option<&str> {
        self.iter().find(|(label, _)| *label == name).map(|(_, value)| value)
    }

    /// These labels with `other`'s added, or put in their place.
    #[must_use]
    pub fn merged(&self, other: &Self) -> Self {
        Self::joined(self.iter().chain(other.iter()).collect())
    }

    pub(crate) fn text_len(&self) -> usize {
        self.0.len()
    }

    /// Whether there are none.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}

/// Whether `text` can be a label's value.
pub(crate) fn is_label_value(text: &str) -> bool {
    let ends = [text.bytes().next(), text.bytes().last()];
    text.len() <= 63
        && text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_.".contains(&byte))
        && ends.iter().flatten().all(u8::is_ascii_alphanumeric)
}

/// Whether `text` can be a label's name, with or without a prefix.
pub(crate) fn is_label_name(text: &str) -> bool {
    let (prefix, name) = text.split_once('/').map_or((None, text), |(p, name)| (Some(p), name));
    prefix.is_none_or(is_name) && !name.is_empty() && is_label_value(name)
}

pub(crate) fn is_dns_name(text: &str) -> bool {
    let is_part = |part: &str| !part.is_empty() && !part.starts_with('-') && !part.ends_with('-');
    is_name(text) && text.split('.').all(is_part)
}

impl FromStr for Labels {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let mut pairs = Vec::new();
        for pair in text.split(',').map(str::trim).filter(|pair| !pair.is_empty()) {
            let (name, value) = pair.split_once('=').ok_or_else(|| not_a_label(pair))?;
            pairs.push((name.trim(), value.trim()));
        }
        Self::from_pairs(pairs)
    }
}

fn not_a_label(pair: &str) -> String {
    format!("{pair:?} is not a label: write \"name=value\"")
}

impl TryFrom<SmolStr> for Labels {
    type Error = String;

    fn try_from(text: SmolStr) -> Result<Self, String> {
        text.parse()
    }
}

impl fmt::Display for Labels {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.0)
    }
}

/// One state of an object. Its version identifies its content.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Object {
    /// Where it is stored.
    pub key: Key,
    /// The version that created it, from which its UID is made.
    pub created: Version,
    /// The version that last wrote it.
    pub version: Version,
    /// Its labels.
    pub labels: Labels,
    /// Whether its content does not fit the subject's type.
    pub undecodable: bool,
    /// What else has been done to it.
    pub details: Details,
}

impl Object {
    /// One that this version has just created.
    pub fn new(key: Key, version: Version, labels: Labels) -> Self {
        let details = Details::default();
        Self { key, created: version, version, labels, undecodable: false, details }
    }
}

/// An object as a subject reports it.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Seen {
    /// Which object.
    pub key: Key,
    /// Its version, or [`NO_VERSION`].
    pub version: Version,
}

impl Seen {
    /// From the three fields of an object's metadata.
    pub fn new(namespace: Option<&str>, name: Option<&str>, version: Option<&str>) -> Self {
        Self {
            key: Key::new(namespace.unwrap_or_default(), name.unwrap_or_default()),
            version: version.and_then(Numerals::read_any).unwrap_or(NO_VERSION),
        }
    }
}

/// Whether a reported version fits a stored one. A report without a version fits any.
pub(crate) fn same_version(reported: Version, stored: Version) -> bool {
    reported == stored || reported == NO_VERSION
}

impl From<&Object> for Seen {
    fn from(object: &Object) -> Self {
        Self { key: object.key.clone(), version: object.version }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn keys_sort_by_bytes_not_by_namespace_then_name() {
        let mut keys = [Key::new("a0", "x"), Key::new("a", "c1"), Key::new("a-b", "x")];
        keys.sort();
        assert_eq!(keys.map(|key| key.to_string()), ["a-b/x", "a/c1", "a0/x"]);
    }

    #[test]
    fn malformed_keys_and_labels_are_refused() {
        for text in ["", "x", "a/", "/x", "a/b/c", "A/x", "a/x y"] {
            assert!(text.parse::<Key>().is_err(), "{text}");
        }
        for text in ["app", "=web", "app=w b", "app=a,app=b", "app=\"x\""] {
            assert!(text.parse::<Labels>().is_err(), "{text}");
        }
    }

    #[test]
    fn labels_are_sorted_and_trimmed() {
        let labels: Labels = " tier = front, app=web,".parse().unwrap();
        assert_eq!(labels.to_string(), "app=web,tier=front");
        assert_eq!(labels.get("tier"), Some("front"));
        assert_eq!(labels.get("ti"), None);
    }
}
