//! What one server has said, by which its own UIDs, versions and names are put in and taken out.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Value, json};
use watchcheck_model::cluster::Manifest;

use super::history::Step;
use super::samples::SAMPLES;

const EMPTIABLE: [&str; 4] = ["labels", "annotations", "finalizers", "ownerReferences"];

#[derive(Default)]
pub(super) struct Side {
    namespace: String,
    /// The last state seen of each object, by its path.
    latest: BTreeMap<String, Value>,
    /// UIDs and generated names, in the order in which they came up.
    own_words: Vec<String>,
    /// The versions whose stored bytes are not those that a server writes for the same content.
    untidy: BTreeSet<String>,
    /// The versions that differ from the one before only in that, or in a manager's time. The model has none.
    rewrites: BTreeSet<String>,
}

impl Side {
    pub(super) fn new(namespace: &str) -> Self {
        Self { namespace: namespace.into(), ..Self::default() }
    }

    /// The step's path and body for this server.
    pub(super) fn spell_out(&self, step: &Step) -> (String, Value) {
        let mut text = step.body.to_string().replace("$NAMESPACE", &self.namespace);
        for (word, field, unknown) in
            [("$UID(", "uid", "none"), ("$VERSION(", "resourceVersion", "1")]
        {
            while let Some((before, rest)) = text.split_once(word) {
                let (path, after) = rest.split_once(')').expect("the generator closes it");
                let value = self.latest.get(path).map_or(unknown, |object| object.meta(field));
                text = format!("{before}{value}{after}");
            }
        }
        let placed = |path: &str| path.replace("$NAMESPACE", &self.namespace);
        let mut body = serde_json::from_str(&text).expect("only strings were changed");
        if let Some(latest) =
            step.builds_on.as_ref().and_then(|path| self.latest.get(&placed(path)))
        {
            let piece = std::mem::replace(&mut body, latest.clone());
            json_patch::merge(&mut body, &piece);
        }
        (placed(&step.path), body)
    }

    /// Learns of a stored object, and tells whether it is the one last seen.
    /// `applied` is the body of the apply that it answers, or null.
    pub(super) fn note(&mut self, object: &Value, applied: &Value) -> bool {
        let Some(sample) = SAMPLES.iter().find(|sample| object["kind"] == sample.kind) else {
            return false;
        };
        let generated = (!object.meta("generateName").is_empty()).then_some(object.name());
        for word in generated.into_iter().chain([object.uid()]) {
            if !self.own_words.iter().any(|known| known == word) {
                self.own_words.push(word.into());
            }
        }
        if object.meta("resourceVersion").is_empty() {
            return false;
        }
        let path = format!("{}/{}", sample.collection(&self.namespace), object.name());
        let version = version_text(object);
        // The answer to a dry run has the version of what is stored, and not its content.
        if self.latest.get(&path).is_some_and(|it| version_text(it) == version) {
            return true;
        }
        let earlier = self.latest.insert(path, object.clone());
        // A claim is stored without its default status, and a custom object with the metadata that an
        // apply has left empty or null.
        let holds_null =
            |it: &Value| it.as_object().is_some_and(|it| it.values().any(Value::is_null));
        let is_left_empty = |name: &&str| match applied["metadata"].get(name) {
            Some(given) => is_empty(given) || holds_null(given),
            None => {
                !applied.is_null()
                    && is_empty(&object["metadata"][name])
                    && earlier.as_ref().is_some_and(|it| !is_empty(&it["metadata"][name]))
            }
        };
        let has_empties = sample.kind == "Gadget" && EMPTIABLE.iter().any(is_left_empty);
        if has_empties || sample.kind == "PersistentVolumeClaim" {
            self.untidy.insert(version.into());
        }
        let Some(earlier) = earlier else { return false };
        let is_untidy =
            [version, version_text(&earlier)].iter().any(|it| self.untidy.contains(*it));
        // An applier's time moves on if it sends a part that the server then puts back or drops.
        let is_restamped = (applied.get("status").is_some() || has_empty_part(applied))
            && earlier["metadata"]["managedFields"] != object["metadata"]["managedFields"];
        if (is_untidy || is_restamped) && self.plain(&earlier) == self.plain(object) {
            self.rewrites.insert(version.into());
        }
        self.is_rewrite(object)
    }

    pub(super) fn is_rewrite(&self, object: &Value) -> bool {
        self.rewrites.contains(version_text(object))
    }

    /// An answer without what two servers may choose differently.
    pub(super) fn plain(&self, answer: &Value) -> Value {
        if answer["status"] == "Failure" {
            return json!({"reason": answer["reason"]});
        }
        let numbered = self.own_words.iter().enumerate();
        let text = numbered.fold(answer.to_string(), |text, (index, word)| {
            text.replace(word, &format!("<{index}>"))
        });
        let mut plain = serde_json::from_str(&text).expect("only strings were changed");
        mask(&mut plain);
        plain
    }
}

fn version_text(object: &Value) -> &str {
    object.meta("resourceVersion")
}

fn is_empty(value: &Value) -> bool {
    [json!({}), json!([]), Value::Null].contains(value)
}

fn has_empty_part(value: &Value) -> bool {
    value.as_object().is_some_and(|it| it.values().any(|it| is_empty(it) || has_empty_part(it)))
}

fn mask(value: &mut Value) {
    match value {
        Value::Object(members) => {
            // Go writes an unset time as null.
            members.retain(|name, value| {
                !(value.is_null() && (name.ends_with("Time") || name.ends_with("Timestamp")))
            });
            // An apply leaves these in a custom object, and any other write takes them out.
            members.retain(|name, value| !EMPTIABLE.contains(&name.as_str()) || !is_empty(value));
            // An apply that changes only who owns what gets no time.
            if members.contains_key("fieldsV1") {
                members.remove("time");
            }
            for (name, value) in members {
                mask(value);
                match (&**name, value) {
                    ("resourceVersion" | "nodePort", value) => *value = "<number>".into(),
                    ("managedFields" | "items", Value::Array(items)) => {
                        items.sort_by_key(Value::to_string)
                    }
                    _ => {}
                }
            }
        }
        Value::Array(items) => items.iter_mut().for_each(mask),
        Value::String(text) if humantime::parse_rfc3339(text).is_ok() => *text = "<time>".into(),
        Value::String(text) if text.parse::<std::net::Ipv4Addr>().is_ok() => {
            *text = "<address>".into()
        }
        _ => {}
    }
}

/// The first place where two values differ.
pub(super) fn difference(real: &Value, model: &Value) -> Option<String> {
    let inner = match (real, model) {
        _ if real == model => return None,
        (Value::Object(a), Value::Object(b)) => (a.keys().chain(b.keys()))
            .find_map(|name| Some(format!(".{name}{}", difference(&real[name], &model[name])?))),
        (Value::Array(a), Value::Array(b)) if a.len() == b.len() => (a.iter().zip(b).enumerate())
            .find_map(|(index, (a, b))| Some(format!("[{index}]{}", difference(a, b)?))),
        _ => None,
    };
    inner.or_else(|| Some(format!("\n   real: {real}\n  model: {model}")))
}
