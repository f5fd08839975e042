//! How two states of a cluster differ, once masked.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;

use super::masks::Masker;
use super::scenario::RIVAL_MARK;
use super::trace::{State, Writer};
use super::{ClusterTrace, Masks, Setup};
use crate::cluster::Manifest;
use crate::cluster::document::set_meta_list;

/// Masked objects by their names. A name such as `Pod a/x-*` can have several.
pub(super) type PlainState = BTreeMap<String, Vec<Value>>;

/// One way in which a state is not the one expected.
#[derive(Clone, Debug, PartialEq)]
pub(super) enum Difference {
    /// An object's name, how many there should be, and how many there are.
    Count(String, usize, usize),
    Field {
        object: String,
        path: String,
        expected: Value,
        actual: Value,
    },
}

/// The kind in an object's name.
pub(super) fn kind_of(object: &str) -> &str {
    object.split(' ').next().unwrap_or_default()
}

pub(super) fn plain_state(setup: &Setup, trace: &ClusterTrace, state: &State) -> PlainState {
    let named =
        state.iter().map(|(kind, object)| (trace.name_of_object(kind, object), kind, object));
    let named: Vec<_> = named.collect();
    // A name that is made from a UID must not bring that UID back in.
    let uids = named
        .iter()
        .map(|(_, kind, it)| (it.uid(), format!("<the UID of a {}>", kind.label)))
        .collect();
    let masks = [&setup.masks, &setup.varying];
    let masker = Masker {
        masks: &masks,
        aliases: &trace.aliases,
        uids: Some(&uids),
        epoch: setup.origin.epoch,
    };
    let rivals = trace.writes().filter(|(_, write)| write.by == Writer::Rival);
    let marked: BTreeSet<_> = rivals.map(|(_, write)| write.document().uid()).collect();
    let mut plain = PlainState::new();
    for (name, kind, object) in named.iter().filter(|(.., it)| !trace.foreign.contains(it.uid())) {
        let masked = match kind.label.as_str() {
            "CustomResourceDefinition" => Value::Null,
            _ if marked.contains(object.uid()) => masker.plain(kind, &unmarked(object)),
            _ => masker.plain(kind, object),
        };
        plain.entry(name.clone()).or_default().push(masked);
    }
    plain
}

/// A rival's marks go with a child that is collected, and stay on one that a new owner adopts in time.
/// Whether the controller has dropped them is for `keeps-others-work` to say.
fn unmarked(object: &Value) -> Value {
    let mut copy = object.clone();
    set_meta_list(&mut copy, "finalizers", object.finalizers().filter(|it| *it != RIVAL_MARK));
    if let Some(labels) = copy.pointer_mut("/metadata/labels").and_then(Value::as_object_mut) {
        labels.remove(RIVAL_MARK);
    }
    copy
}

/// Missing and extra objects come first.
pub(super) fn differences(expected: &PlainState, actual: &PlainState) -> Vec<Difference> {
    let (mut counts, mut fields) = (Vec::new(), Vec::new());
    for object in expected.keys().chain(actual.keys()).collect::<BTreeSet<_>>() {
        let [wanted, found] =
            [expected, actual].map(|it| it.get(object).map_or(&[][..], Vec::as_slice));
        if wanted.len() != found.len() {
            counts.push(Difference::Count(object.clone(), wanted.len(), found.len()));
            continue;
        }
        let mut unmatched: Vec<_> = found.iter().collect();
        let mut lacking: Vec<_> = wanted.iter().collect();
        lacking.retain(|it| {
            unmatched.iter().position(|other| other == it).map(|at| unmatched.remove(at)).is_none()
        });
        for (wanted, found) in lacking.into_iter().zip(unmatched) {
            each_difference(kind_of(object), wanted, found, &mut |path, expected, actual| {
                let (expected, actual) = (expected.clone(), actual.clone());
                fields.push(Difference::Field { object: object.clone(), path, expected, actual });
            });
        }
    }
    counts.extend(fields);
    counts
}

/// Calls `found` with the path and both values of each place where they differ.
pub(super) fn each_difference(
    path: &str,
    a: &Value,
    b: &Value,
    found: &mut dyn FnMut(String, &Value, &Value),
) {
    match (a, b) {
        _ if a == b => {}
        (Value::Object(_), Value::Object(_) | Value::Null) | (Value::Null, Value::Object(_)) => {
            let names = [a, b].into_iter().filter_map(Value::as_object).flat_map(|it| it.keys());
            for name in names.collect::<BTreeSet<_>>() {
                each_difference(&format!("{path}.{name}"), &a[name], &b[name], found);
            }
        }
        (Value::Array(a), Value::Array(b)) if a.len() == b.len() => {
            a.iter().zip(b).for_each(|(a, b)| each_difference(path, a, b, found));
        }
        _ => found(path.into(), a, b),
    }
}

/// How two undisturbed runs differ.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Variation {
    /// The fields whose masking would make them alike.
    pub masks: Vec<String>,
    /// What no mask can mend.
    pub beyond_masks: Option<String>,
    /// The first two lines of their traces that differ.
    pub first_lines: Option<[String; 2]>,
}

/// Compares each rest of two runs. Names come first, since fields can be compared only once they match.
pub fn learn_variation(setup: &Setup, first: &ClusterTrace, second: &ClusterTrace) -> Variation {
    let lines = first.lines().into_iter().zip(second.lines());
    let mut lines =
        lines.map(|(a, b)| [a, b].map(|line| format!("{} {}", line.action, line.detail)));
    let mut variation =
        Variation { first_lines: lines.find(|[a, b]| a != b), ..Variation::default() };
    for ((_, step, a), (.., b)) in first.rests().zip(second.rests()) {
        let [a, b] =
            [(first, a), (second, b)].map(|(trace, state)| plain_state(setup, trace, state));
        let found = differences(&a, &b);
        let has_counts = matches!(found.first(), Some(Difference::Count(..)));
        for difference in found {
            match difference {
                Difference::Field { path, .. } => {
                    variation.masks.extend((!has_counts).then_some(path))
                }
                Difference::Count(object, ..) => {
                    let kind = kind_of(&object);
                    let count = |state: &PlainState| -> usize {
                        state
                            .iter()
                            .filter(|(name, _)| kind_of(name) == kind)
                            .map(|(_, all)| all.len())
                            .sum()
                    };
                    match [count(&a), count(&b)] {
                        [a, b] if a == b => variation.masks.push(Masks::name_of(kind)),
                        [a, b] => {
                            let how = format!(
                                "after step {step} one run has {a} of {kind}, and another {b}"
                            );
                            variation.beyond_masks.get_or_insert(how);
                        }
                    }
                }
            }
        }
    }
    if first.rests().count() != second.rests().count() {
        variation
            .beyond_masks
            .get_or_insert("one run comes to its end, and another does not".into());
    }
    variation
}
