//! The names, labels and selectors that scenarios are drawn from.

use std::str::FromStr;

use watchcheck_model::{FieldSelector, Key, LabelSelector, Labels, Vocabulary};

/// Names repeat across namespaces, and `a-b/x` < `a/x` < `a0/x` only in byte order.
const KEYS: [(&str, &str); 7] =
    [("a", "x"), ("b", "x"), ("a", "y"), ("a-b", "x"), ("a", "z"), ("a0", "x"), ("b", "y")];
/// Most match most selectors, so that collections are rarely empty.
const LABELS: [&str; 6] = ["app=web", "app=web", "app=web", "app=web,tier=front", "app=db", ""];
const NAMESPACES: [&str; 3] = ["a", "a", "b"];
const LABEL_SELECTORS: [&str; 6] =
    ["app=web", "app=web", "app!=db", "app in (cache,web)", "app,!tier", "tier notin (a,front)"];

/// The pools in one resource's vocabulary. An entry that is there twice is drawn twice as often.
#[derive(Debug)]
pub(crate) struct Pools {
    pub(super) keys: [Key; KEYS.len()],
    pub(super) labels: [Labels; LABELS.len()],
    pub(super) namespaces: [Option<String>; NAMESPACES.len()],
    pub(super) label_selectors: [LabelSelector; LABEL_SELECTORS.len()],
    pub(super) field_selectors: [FieldSelector; 3],
    pub(super) can_corrupt: bool,
}

impl Pools {
    pub(crate) fn of(vocabulary: &Vocabulary) -> Self {
        let not_in_b = vocabulary.namespace("b").map(|name| format!("metadata.namespace!={name}"));
        let field_selectors = [
            format!("metadata.name={}", vocabulary.name("x")),
            format!("metadata.name!={}", vocabulary.name("y")),
            not_in_b.unwrap_or_default(),
        ];
        Self {
            keys: KEYS.map(|(namespace, name)| vocabulary.key(namespace, name)),
            labels: LABELS.map(|text| vocabulary.labels(&parse(text))),
            namespaces: NAMESPACES.map(|word| vocabulary.namespace(word).map(Into::into)),
            label_selectors: LABEL_SELECTORS.map(parse),
            field_selectors: field_selectors.map(|text| parse(&text)),
            can_corrupt: vocabulary.can_corrupt(),
        }
    }
}

fn parse<T: FromStr<Err = String>>(text: &str) -> T {
    text.parse().expect("the pools are well formed")
}
