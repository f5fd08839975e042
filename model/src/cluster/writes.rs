//! Creates, updates, patches and applies. Each ends in one of two steps: an insert or a replacement.

mod checks;
mod definitions;
mod own_fields;

pub(crate) use own_fields::drop_generated_selector;

use std::sync::Arc;

use http::StatusCode;
use serde_json::Value;

use super::deletes::is_released;
use super::document::{items, members, set, text};
use super::kinds::Habit;
use super::ownership::Managers;
use super::patch::{PatchFormat, patched};
use super::refusal::{self, conflict, invalid};
use super::schema::quantity;
use super::{Call, Cluster, Document, Kind, Manifest, Outcome, Success, Verb};
use crate::Status;

/// What a client cannot set in `metadata`.
const SERVER_OWNED: [&str; 5] =
    ["uid", "creationTimestamp", "deletionTimestamp", "deletionGracePeriodSeconds", "generation"];
/// The letters of generated names.
const SUFFIX_LETTERS: &[u8; 27] = b"bcdfghjklmnpqrstvwxz2456789";
const NAME_PREFIX_MAX: usize = 58;

impl Cluster {
    pub(super) fn create(&mut self, call: &Call) -> Outcome {
        let new = checks::decode(call, call.body.clone())?;
        if !new.meta("resourceVersion").is_empty() {
            return Err(refusal::internal(
                "resourceVersion should not be set on objects to be created",
            ));
        }
        self.insert_updated(call, new)
    }

    pub(super) fn update(&mut self, call: &Call) -> Outcome {
        let (kind, new) = (&call.kind, checks::decode(call, call.body.clone())?);
        let old = self.existing_unless(kind.habits.has(Habit::CreatedByUpdate), call)?;
        if !new.uid().is_empty() && Some(new.uid()) != old.as_ref().map(|old| old.uid()) {
            let why = format_args!("Precondition failed: UID in precondition: {}", new.uid());
            return Err(conflict(kind, &call.name, why));
        }
        match old {
            Some(old) => self.replace_updated(call, &old, new),
            None => self.insert_updated(call, new),
        }
    }

    pub(super) fn patch(&mut self, call: &Call, format: PatchFormat) -> Outcome {
        let old = self.existing(call)?;
        let new = patched(call.kind.converted(&old), format, &call.body, &call.kind.schema)?;
        self.replace_updated(call, &old, checks::decode(call, new)?)
    }

    pub(super) fn apply(&mut self, call: &Call) -> Outcome {
        let (kind, time) = (&call.kind, self.timestamp_in(0));
        let may_create = !call.on_status || kind.habits.has(Habit::CreatedByUpdate);
        let old = self.existing_unless(may_create, call)?;
        checks::check_applied(call)?;
        let live = old.as_ref().map_or_else(|| checks::blank(kind), |old| kind.converted(old));
        let mut managers = Managers::of(&live);
        if managers.is_empty() && old.is_some() {
            let first =
                Call::new(Verb::Update, kind, &call.key(), "before-first-apply", Value::Null);
            managers.note_update(&first, &time, &checks::blank(kind), &live);
        }
        let new = checks::decode(call, managers.apply(call, &time, &live)?)?;
        match old {
            Some(old) => self.replace(call, &old, new, managers),
            None if !new.uid().is_empty() => {
                let why =
                    format_args!("uid mismatch: no existing object has the UID {}", new.uid());
                Err(conflict(kind, &call.name, why))
            }
            None => self.insert(call, new, managers),
        }
    }

    fn existing_unless(
        &self,
        may_create: bool,
        call: &Call,
    ) -> Result<Option<Document>, Box<Status>> {
        self.existing(call).map(Some).or_else(|refusal| may_create.then_some(None).ok_or(refusal))
    }

    fn insert_updated(&mut self, call: &Call, new: Value) -> Outcome {
        let mut managers = Managers::of(&new);
        managers.note_update(call, &self.timestamp_in(0), &checks::blank(&call.kind), &new);
        self.insert(call, new, managers)
    }

    fn replace_updated(&mut self, call: &Call, old: &Document, new: Value) -> Outcome {
        let is_given = !call.on_status && new["metadata"].get("managedFields").is_some();
        let mut managers = Managers::of(if is_given { &new } else { old });
        // Once nothing is owned, a server keeps no track until the next apply.
        if !managers.is_empty() {
            let mut before = call.kind.converted(old);
            if !call.kind.is_custom() && respells_claims(&call.body) {
                set(&mut before["spec"], "volumeClaimTemplates", Value::Null);
            }
            managers.note_update(call, &self.timestamp_in(0), &before, &new);
        }
        self.replace(call, old, new, managers)
    }

    fn insert(&mut self, call: &Call, mut new: Value, managers: Managers) -> Outcome {
        let kind = &call.kind;
        if call.on_status {
            // A real server makes it, and leaves out steps such as giving a Service its address.
            return Err(refusal::unmodelled(format_args!("making a {} by its status", kind.kind)));
        }
        self.check_namespace(call, new.name())?;
        if new.name().is_empty() && !new.meta("generateName").is_empty() {
            new["metadata"]["name"] = self.generate_name(new.meta("generateName")).into();
        }
        if kind.has_status {
            set(&mut new, "status", checks::blank(kind)["status"].take());
            new = checks::decode(call, new)?;
        }
        SERVER_OWNED.iter().for_each(|field| set(&mut new["metadata"], field, Value::Null));
        checks::check_object(kind, &new)?;
        if let Some(old) = self.get(kind, &new.key()) {
            return Err(refusal::already_exists(kind, new.name(), old.is_terminating()));
        }
        new["metadata"]["uid"] = self.generate_uid(kind, &new).into();
        new["metadata"]["creationTimestamp"] = self.timestamp_in(0).into();
        set(&mut new["metadata"], "generation", kind.habits.has(Habit::Generations).then_some(1));
        self.set_own_fields(call, None, &mut new);
        managers.write_into(&mut new);
        Ok(Success { code: StatusCode::CREATED, body: self.store_object(call, new) })
    }

    fn replace(
        &mut self,
        call: &Call,
        stored: &Document,
        new: Value,
        managers: Managers,
    ) -> Outcome {
        let (kind, old) = (&call.kind, call.kind.converted(stored));
        match new.meta("resourceVersion") {
            "" if kind.habits.has(Habit::NeedsVersion) => {
                let why =
                    "metadata.resourceVersion: Invalid value: must be specified for an update";
                return Err(invalid(kind, &call.name, why));
            }
            given if !given.is_empty() && given != old.meta("resourceVersion") => {
                return Err(refusal::modified(kind, &call.name));
            }
            _ => {}
        }
        let mut new = within_subresource(call, &old, new);
        checks::check_metadata_change(kind, &old, &new)?;
        for field in SERVER_OWNED.iter().chain(&["resourceVersion", "managedFields"]) {
            set(&mut new["metadata"], field, old["metadata"][field].clone());
        }
        self.set_own_fields(call, Some(&old), &mut new);
        if new == old && managers.own_the_same(&Managers::of(&old)) {
            return Ok(Success::ok(stored.clone()));
        }
        checks::check_object(kind, &new)?;
        checks::check_content_change(kind, &old, &new)?;
        if let Some(generation) = old["metadata"]["generation"].as_u64()
            && !call.on_status
            && is_new_generation(kind, &old, &new)
        {
            new["metadata"]["generation"] = (generation + 1).into();
        }
        managers.write_into(&mut new);
        if !is_released(&new) {
            return Ok(Success::ok(self.store_object(call, new)));
        }
        if !call.dry_run {
            self.remove(kind, old.key());
        }
        Ok(Success::ok(new))
    }

    fn store_object(&mut self, call: &Call, object: Value) -> Document {
        self.caveats.extend(call.kind.caveat());
        if call.dry_run {
            return Arc::new(object);
        }
        let stored = self.commit(&call.kind, object);
        if definitions::is_definition(&call.kind) && !call.on_status {
            self.establish(&call.kind, &stored);
        }
        stored
    }

    fn check_namespace(&self, call: &Call, name: &str) -> Result<(), Box<Status>> {
        let Some(kind) = self.kinds.find("v1", "Namespace").filter(|_| call.kind.namespaced) else {
            return Ok(());
        };
        match self.get(kind, &crate::Key::new("", &call.namespace)) {
            None => Err(refusal::not_found(kind, &call.namespace)),
            Some(namespace) if namespace.is_terminating() => {
                Err(refusal::namespace_terminating(&call.kind, name, &call.namespace))
            }
            Some(_) => Ok(()),
        }
    }

    fn generate_name(&mut self, prefix: &str) -> String {
        let prefix = generated_prefix(prefix);
        let (number, base) = (self.draw(("name", prefix)) >> 16, SUFFIX_LETTERS.len() as u64);
        let letter = |place| char::from(SUFFIX_LETTERS[(number / base.pow(place) % base) as usize]);
        let name: String = prefix.chars().chain((0..5).map(letter)).collect();
        self.generated_names.insert(name.clone());
        name
    }

    fn generate_uid(&mut self, kind: &Kind, object: &Value) -> String {
        let [high, low] = [0, 1].map(|half| self.draw((half, &kind.label, object.key())));
        let hex = format!("{high:016x}{low:016x}");
        format!("{}-{}-4{}-8{}-{}", &hex[..8], &hex[8..12], &hex[13..16], &hex[17..20], &hex[20..])
    }
}

/// The part of a `generateName` that a name begins with.
pub(crate) fn generated_prefix(given: &str) -> &str {
    &given[..given.floor_char_boundary(NAME_PREFIX_MAX)]
}

/// A server compares a StatefulSet's claims as they are in memory, where `1024Mi` is not `1Gi`.
fn respells_claims(sent: &Value) -> bool {
    items(&sent["spec"]["volumeClaimTemplates"]).iter().any(|claim| {
        let size = text(&claim["spec"]["resources"]["requests"]["storage"]);
        quantity::canonical(size).is_some_and(|canonical| canonical != size)
    })
}

/// Puts back what the call's subresource may not change.
fn within_subresource(call: &Call, old: &Value, mut new: Value) -> Value {
    let kind = &call.kind;
    if call.on_status && kind.is_custom() {
        let mut kept = old.clone();
        copy_member(&new, &mut kept, "status");
        return kept;
    }
    if kind.has_status {
        let part = if call.on_status { "spec" } else { "status" };
        copy_member(old, &mut new, part);
    }
    if let Some(field) = kind.guarded_from_status().filter(|_| call.on_status) {
        set(&mut new["metadata"], field, old["metadata"][field].clone());
    }
    new
}

/// A null is copied too, since a definition may allow one.
fn copy_member(from: &Value, to: &mut Value, name: &str) {
    match from.get(name) {
        Some(value) => to[name] = value.clone(),
        None => set(to, name, Value::Null),
    }
}

fn is_new_generation(kind: &Kind, old: &Value, new: &Value) -> bool {
    let counts = |name: &str| name != "metadata";
    let differs =
        |a, b: &Value| members(a).any(|(name, value)| counts(name) && b.get(name) != Some(value));
    // A Deployment's annotations are copied to its ReplicaSets.
    let annotations = [old, new].map(|it| &it["metadata"]["annotations"]);
    differs(old, new)
        || differs(new, old)
        || (kind.label == "Deployment" && annotations[0] != annotations[1])
}
