use serde_json::Value;

use super::{Comparison, ControllerRule, Misstep};
use crate::controller::likeness::{Difference, differences, kind_of, plain_state};
use crate::controller::trace::Happening;
use crate::{Level, Rule};

const VALUE_CHARS_MAX: usize = 200;

pub(super) static RULE: ControllerRule = ControllerRule {
    rule: Rule {
        name: "same-end-state",
        level: Level::Must,
        guarantee: "At rest, the cluster is as it is in an undisturbed run.",
        source: "https://www.usenix.org/conference/osdi22/presentation/sun",
    },
    causes: &["missing-*", "extra-*", "differs-in-*"],
    is_exercised: |comparison| comparison.is_comparable() && comparison.trace.write_count() > 0,
    check,
};

/// Only the first rest that differs is reported, against the baseline that it is nearest to.
fn check(comparison: &Comparison) -> Vec<Misstep> {
    let Comparison { setup, trace, baselines, .. } = comparison;
    if !comparison.is_comparable() {
        return Vec::new();
    }
    let is_disturbance = |it: &Happening| matches!(it, Happening::Began(_));
    let disturbed = trace.happenings().position(|(_, it)| is_disturbance(it)).unwrap_or(usize::MAX);
    for (entry, step, state) in trace.rests().filter(|(entry, ..)| *entry > disturbed) {
        // One that ended before this step has its own finding, and may have been the one to match.
        if baselines.iter().any(|baseline| baseline.rests().all(|(_, other, _)| other != step)) {
            break;
        }
        let (actual, mut nearest) = (plain_state(setup, trace, state), None::<Vec<Difference>>);
        let candidates = baselines.iter().flat_map(|baseline| {
            let rests = baseline.rests().filter(|(_, other, _)| *other == step);
            rests.map(|(.., state)| plain_state(setup, baseline, state))
        });
        for expected in candidates {
            let found = differences(&expected, &actual);
            if nearest.as_ref().is_none_or(|nearest| distance(&found) < distance(nearest)) {
                nearest = Some(found);
            }
            if nearest.as_ref().is_some_and(Vec::is_empty) {
                break;
            }
        }
        if let Some([first, others @ ..]) = nearest.as_deref() {
            return vec![misstep(entry, first, others.len())];
        }
    }
    Vec::new()
}

fn distance(differences: &[Difference]) -> (usize, usize) {
    (differences.iter().filter(|it| matches!(it, Difference::Count(..))).count(), differences.len())
}

fn misstep(entry: usize, difference: &Difference, others: usize) -> Misstep {
    let (cause, expected, mut actual) = match difference {
        Difference::Count(object, expected, actual) => (
            format!("{}-{}", if actual < expected { "missing" } else { "extra" }, kind_of(object)),
            format!("{expected} of {object}"),
            format!("{actual} of {object}"),
        ),
        Difference::Field { object, path, expected, actual } => {
            let field = &path[kind_of(object).len() + 1..];
            let has = |value| format!("{object} has {}", described(field, value));
            (format!("differs-in-{path}"), has(expected), has(actual))
        }
    };
    if others > 0 {
        actual += &format!(
            ", and {others} more {}",
            if others == 1 { "difference" } else { "differences" }
        );
    }
    Misstep::new(cause, entry, expected + ", as when undisturbed", actual)
}

fn described(field: &str, value: &Value) -> String {
    match value.to_string() {
        _ if value.is_null() => format!("no {field}"),
        text if text.len() > VALUE_CHARS_MAX => {
            format!("{field} = {}…", &text[..text.floor_char_boundary(VALUE_CHARS_MAX)])
        }
        text => format!("{field} = {text}"),
    }
}
