//! What a workload file says of objects: how the environment reacts to them, and what they must hold.

use std::str::FromStr;
use std::sync::Arc;

use serde_json::{Value, json};

use super::{ClusterTrace, Environment, Goal};
use crate::cluster::document::{items, members};
use crate::cluster::{Cluster, Document, Kind, Manifest};

/// Some objects, none of which is terminating.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Selection {
    kind: String,
    /// A key, or with a final `*` the start of one.
    place: String,
    /// The fields that they have.
    having: Value,
}

/// From `KIND`, `KIND NAME` or `KIND NAMESPACE/NAME`. A name may end in `*`.
impl FromStr for Selection {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let (kind, place) = match text.split_whitespace().collect::<Vec<_>>()[..] {
            [kind] => (kind, "*"),
            [kind, place] if !place.trim_end_matches('*').contains('*') => (kind, place),
            _ => {
                return Err(format!(
                    "{text:?} must be like \"Pod\", \"Pod default/x\" or \"Pod default/x-*\""
                ));
            }
        };
        Ok(Self { kind: kind.into(), place: place.into(), having: json!({}) })
    }
}

impl Selection {
    /// Only those that have these fields.
    #[must_use]
    pub fn having(self, having: Value) -> Self {
        Self { having, ..self }
    }

    /// Whether it is about any object of a run, at any moment.
    pub fn is_met_in(&self, trace: &ClusterTrace) -> bool {
        trace.writes().any(|(_, write)| self.has(&write.written.kind, write.document()))
            || self.is_met_at_rest_in(trace)
    }

    /// The same, at any rest.
    pub fn is_met_at_rest_in(&self, trace: &ClusterTrace) -> bool {
        trace.rests().flat_map(|(.., state)| state).any(|(kind, object)| self.has(kind, object))
    }

    /// Merges `status` into that of each.
    pub fn giving_status(self, status: Value) -> Environment {
        Arc::new(move |editor| {
            let cluster = editor.cluster();
            let lacking = self.among(cluster).filter(|it| !contains(&it["status"], &status));
            for object in lacking.cloned().collect::<Vec<_>>() {
                let patch = json!({
                    "apiVersion": object["apiVersion"], "kind": object["kind"], "status": status,
                    "metadata": {"name": object.name(), "namespace": object.meta("namespace")},
                });
                cluster.put(&patch, "environment")?;
            }
            Ok(())
        })
    }

    /// Each has these fields. After a named step, there is also one at least.
    pub fn expecting(self, name: String, fields: Value, step: Option<usize>) -> Goal {
        let check = move |cluster: &Cluster| {
            if step.is_some() && self.among(cluster).next().is_none() {
                return Err("there is no such object".into());
            }
            self.among(cluster).try_for_each(|object| match first_lack("", object, &fields) {
                Some(lack) => Err(format!("{} {} has {lack}", self.kind, object.key())),
                None => Ok(()),
            })
        };
        Goal { name, step, check: Arc::new(move |state| check(state.cluster())) }
    }

    fn among<'a>(&self, cluster: &'a Cluster) -> impl Iterator<Item = &'a Document> {
        cluster.objects().filter(|(kind, it)| self.has(kind, it)).map(|(_, object)| object)
    }

    fn has(&self, kind: &Kind, object: &Value) -> bool {
        let is_placed = |key: &str| match self.place.strip_suffix('*') {
            Some(start) => key.starts_with(start),
            None => key == self.place,
        };
        let key = object.key();
        kind.label == self.kind
            && (is_placed(key.as_str()) || (key.namespace() == "default" && is_placed(key.name())))
            && !object.is_terminating()
            && contains(object, &self.having)
    }
}

/// Each wanted item of a list may be anywhere in it.
fn contains(actual: &Value, wanted: &Value) -> bool {
    match wanted {
        Value::Object(_) => members(wanted).all(|(name, it)| contains(&actual[name], it)),
        Value::Array(all) if all.is_empty() => items(actual).is_empty(),
        Value::Array(all) => {
            all.iter().all(|it| items(actual).iter().any(|item| contains(item, it)))
        }
        _ => actual == wanted,
    }
}

fn first_lack(path: &str, actual: &Value, wanted: &Value) -> Option<String> {
    let field = path.trim_start_matches('.');
    match (actual, wanted) {
        _ if contains(actual, wanted) => None,
        (_, Value::Object(all)) => all
            .iter()
            .find_map(|(name, it)| first_lack(&format!("{path}.{name}"), &actual[name], it)),
        (Value::Null, _) => Some(format!("no {field}, and not {wanted}")),
        _ => Some(format!("{field} = {:.200}, and not {wanted}", actual.to_string())),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_lack_is_named_by_its_path() {
        let object = json!({"status": {"ready": 1, "conditions": [{"type": "A"}, {"type": "B", "ok": true}]}});
        let lack = |wanted| first_lack("", &object, &json!({"status": wanted}));
        assert_eq!(lack(json!({"conditions": [{"ok": true}, {"type": "A"}]})), None);
        assert_eq!(lack(json!({"ready": 2})).unwrap(), "status.ready = 1, and not 2");
        assert_eq!(lack(json!({"a": {"b": "c"}})).unwrap(), "no status.a.b, and not \"c\"");
        assert!(lack(json!({"conditions": [{"type": "A", "ok": true}]})).is_some());
        assert!(lack(json!({"conditions": []})).is_some());
    }
}
