//! A set of places in an object, as `managedFields` writes it.

use std::collections::BTreeMap;

use serde_json::{Map, Value};

use crate::cluster::document::members;

/// A tree whose edges are `f:NAME` for a member, and `k:{..}` or `v:VALUE` for an item of a list.
/// No child is empty.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(super) struct FieldSet {
    /// Whether this place itself is in the set.
    pub(super) member: bool,
    children: BTreeMap<String, Self>,
}

impl FieldSet {
    pub(super) const LEAF: Self = Self { member: true, children: BTreeMap::new() };

    pub(super) fn from_json(json: &Value) -> Self {
        let mut set = Self::default();
        for (edge, child) in members(json).filter(|(edge, _)| *edge != ".") {
            let member = child.get(".").is_some() || members(child).next().is_none();
            set.attach(edge.clone(), Self { member, ..Self::from_json(child) });
        }
        set
    }

    pub(super) fn to_json(&self) -> Value {
        let itself =
            (self.member && !self.children.is_empty()).then(|| (".".into(), Map::new().into()));
        let children = self.children.iter().map(|(edge, child)| (edge.clone(), child.to_json()));
        Value::Object(itself.into_iter().chain(children).collect())
    }

    pub(super) fn is_empty(&self) -> bool {
        !self.member && self.children.is_empty()
    }

    pub(super) fn child(&self, edge: &str) -> Option<&Self> {
        self.children.get(edge)
    }

    pub(super) fn children_mut(&mut self) -> impl Iterator<Item = (&String, &mut Self)> {
        self.children.iter_mut()
    }

    pub(super) fn attach(&mut self, edge: String, child: Self) {
        if !child.is_empty() {
            self.children.insert(edge, child);
        }
    }

    pub(super) fn detach(&mut self, edge: &str) -> Self {
        self.children.remove(edge).unwrap_or_default()
    }

    pub(super) fn add(&mut self, other: &Self) {
        self.member |= other.member;
        for (edge, child) in &other.children {
            self.children.entry(edge.clone()).or_default().add(child);
        }
    }

    pub(super) fn subtract(&mut self, other: &Self) {
        self.member &= !other.member;
        self.children.retain(|edge, child| {
            other.child(edge).inspect(|theirs| child.subtract(theirs));
            !child.is_empty()
        });
    }

    pub(super) fn intersection(&self, other: &Self) -> Self {
        let mut both = Self { member: self.member && other.member, ..Self::default() };
        for (edge, child) in &self.children {
            if let Some(theirs) = other.child(edge) {
                both.attach(edge.clone(), child.intersection(theirs));
            }
        }
        both
    }

    /// Each place in words, such as `.spec.ports[{"port":80}].name`.
    pub(super) fn paths(&self) -> Vec<String> {
        let below = self.children.iter().flat_map(|(edge, child)| {
            let step = match edge.split_once(':') {
                Some(("f", name)) => format!(".{name}"),
                parts => format!("[{}]", parts.map_or("", |(_, key)| key)),
            };
            child.paths().into_iter().map(move |rest| format!("{step}{rest}"))
        });
        self.member.then(String::new).into_iter().chain(below).collect()
    }
}
