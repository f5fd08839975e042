//! Who owns which fields, and what server-side apply makes of that.

mod field_set;
mod parts;

use serde_json::{Value, json};

use field_set::FieldSet;
use parts::{Changes, changes, claimed, duplicate, merged, with_leading_fields, without};

use super::document::{items, set, set_meta_list, text};
use super::refusal::{field_conflicts, internal};
use super::{Call, Verb};
use crate::Status;

/// What nobody owns in `metadata`.
const UNOWNED: [&str; 8] = [
    "name",
    "namespace",
    "creationTimestamp",
    "selfLink",
    "uid",
    "generation",
    "managedFields",
    "resourceVersion",
];

/// An object's `managedFields`.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(super) struct Managers(Vec<Manager>);

#[derive(Clone, Debug, PartialEq, Eq)]
struct Manager {
    name: String,
    updates: bool,
    api_version: String,
    on_status: bool,
    time: String,
    fields: FieldSet,
}

impl Manager {
    fn of(call: &Call, time: &str, fields: FieldSet) -> Self {
        Self {
            name: call.manager.clone(),
            updates: call.verb != Verb::Apply,
            api_version: call.kind.api_version.clone(),
            on_status: call.on_status,
            time: time.into(),
            fields,
        }
    }

    /// One who applies is the same in every version of the kind.
    fn identity(&self) -> (&str, Option<&str>, bool) {
        (&self.name, self.updates.then_some(&self.api_version), self.on_status)
    }
}

impl Managers {
    pub(super) fn of(object: &Value) -> Self {
        let manager = |entry: &Value| Manager {
            name: text(&entry["manager"]).into(),
            updates: entry["operation"] != "Apply",
            api_version: text(&entry["apiVersion"]).into(),
            on_status: entry["subresource"] == "status",
            time: text(&entry["time"]).into(),
            fields: FieldSet::from_json(&entry["fieldsV1"]),
        };
        let all = items(&object["metadata"]["managedFields"]).iter().map(manager);
        Self(all.filter(|manager| !manager.fields.is_empty()).collect())
    }

    pub(super) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Whether the two differ in nothing but times.
    pub(super) fn own_the_same(&self, other: &Self) -> bool {
        let is_there = |mine: &Manager| {
            other.0.iter().any(|it| it.identity() == mine.identity() && it.fields == mine.fields)
        };
        self.0.len() == other.0.len() && self.0.iter().all(is_there)
    }

    pub(super) fn write_into(mut self, object: &mut Value) {
        self.0.sort_by(|a, b| {
            (a.updates, &a.time, a.identity()).cmp(&(b.updates, &b.time, b.identity()))
        });
        let entry = |manager: Manager| {
            let mut entry = json!({
                "manager": manager.name,
                "operation": if manager.updates { "Update" } else { "Apply" },
                "apiVersion": manager.api_version,
                "time": manager.time,
                "fieldsType": "FieldsV1",
            });
            entry["fieldsV1"] = manager.fields.to_json();
            set(&mut entry, "subresource", manager.on_status.then_some("status"));
            entry
        };
        set_meta_list(object, "managedFields", self.0.into_iter().map(entry));
    }

    /// Gives the caller what it has changed, whoever had it.
    pub(super) fn note_update(&mut self, call: &Call, time: &str, old: &Value, new: &Value) {
        let changes = changes_by(call, old, new);
        self.yield_to(&changes);
        if !changes.written.is_empty() {
            let mut writer = Manager::of(call, time, changes.written);
            writer.fields.add(&self.take(&writer));
            self.0.push(writer);
        }
    }

    /// Applies the call's body to `live`, and gives the result.
    pub(super) fn apply(
        &mut self,
        call: &Call,
        time: &str,
        live: &Value,
    ) -> Result<Value, Box<Status>> {
        let (config, schema) = (&call.body, &call.kind.schema);
        let unknown = schema.unknown_field(config).map(|it| it + ": field not declared in schema");
        let twice = || Some(format!("duplicate entries for key {}", duplicate(config, schema)?));
        if let Some(problem) = unknown.or_else(|| schema.check_types(config).err()).or_else(twice) {
            return Err(internal(format_args!("failed to create typed patch object: {problem}")));
        }
        let claim = within_reach(call, claimed(config, schema));
        let applier = Manager::of(call, time, ownable(claim.clone()));
        let earlier = self.take(&applier);
        let mut result = merged(live, config, schema);
        if !earlier.is_empty() && earlier != applier.fields {
            result = self.pruned(call, &result, earlier, claim);
        }
        let changes = changes_by(call, live, &result);
        let conflicts = self.0.iter().flat_map(|other| {
            let contested = other.fields.intersection(&changes.written).paths();
            contested.into_iter().map(|path| (other.name.clone(), path))
        });
        let conflicts: Vec<_> = conflicts.collect();
        if !conflicts.is_empty() && !call.force {
            return Err(field_conflicts(&conflicts));
        }
        self.yield_to(&changes);
        self.0.extend((!applier.fields.is_empty()).then_some(applier));
        Ok(result)
    }

    /// Removes what the applier had `earlier`, unless someone still owns it or something in it.
    fn pruned(&self, call: &Call, object: &Value, earlier: FieldSet, mut owned: FieldSet) -> Value {
        let schema = &call.kind.schema;
        let places = |object: &Value| with_leading_fields(claimed(object, schema), schema);
        let lost_in = |pruned: &Value| {
            let mut lost = places(object);
            lost.subtract(&places(pruned));
            lost
        };
        let earlier = with_leading_fields(earlier, schema);
        self.0.iter().for_each(|other| owned.add(&other.fields));
        let mut unowned = lost_in(&without(object, &earlier, schema));
        unowned.subtract(&with_leading_fields(owned, schema));
        without(object, &lost_in(&without(object, &unowned, schema)).intersection(&earlier), schema)
    }

    fn take(&mut self, like: &Manager) -> FieldSet {
        let found = self.0.iter().position(|other| other.identity() == like.identity());
        found.map(|index| self.0.remove(index).fields).unwrap_or_default()
    }

    fn yield_to(&mut self, changes: &Changes) {
        self.0.retain_mut(|manager| {
            manager.fields.subtract(&changes.written);
            manager.fields.subtract(&changes.removed);
            !manager.fields.is_empty()
        });
    }
}

fn changes_by(call: &Call, old: &Value, new: &Value) -> Changes {
    let Changes { written, removed } = changes(Some(old), Some(new), &call.kind.schema);
    Changes { written: ownable(within_reach(call, written)), removed: within_reach(call, removed) }
}

/// Leaves out what the server will put back, because it belongs to the other subresource.
fn within_reach(call: &Call, mut set: FieldSet) -> FieldSet {
    if call.kind.has_status {
        set.detach(if call.on_status { "f:spec" } else { "f:status" });
    }
    if let Some(field) = call.kind.guarded_from_status().filter(|_| call.on_status) {
        let mut metadata = set.detach("f:metadata");
        metadata.detach(&format!("f:{field}"));
        set.attach("f:metadata".into(), metadata);
    }
    set
}

fn ownable(mut set: FieldSet) -> FieldSet {
    let mut metadata = set.detach("f:metadata");
    metadata.member = false;
    UNOWNED.iter().for_each(|name| _ = metadata.detach(&format!("f:{name}")));
    set.attach("f:metadata".into(), metadata);
    set.detach("f:apiVersion");
    set.detach("f:kind");
    set
}
