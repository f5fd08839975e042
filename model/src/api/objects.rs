//! Carries out gets and writes, with a real server's preconditions and answers.

mod manifest;
#[cfg(test)]
mod properties;

use http::StatusCode;
use manifest::Manifest;
use serde::Deserialize;
use serde_json::{Value, json};

use super::answer::{Answer, Outcome};
use super::call::{BODY_BYTES_MAX, Operation, Verb, too_large};
use super::json::{Encoder, uid};
use crate::{CollectionId, Key, NO_VERSION, Numerals, Object, Status, Store};

/// Old states are never freed, so all writes together are bounded, as etcd's quota bounds them.
const WRITTEN_BYTES_MAX: usize = 512 * 1024 * 1024;

/// One operation on a collection of ConfigMaps.
struct Handler<'a> {
    store: &'a mut Store,
    collection: CollectionId,
    numerals: Numerals,
    operation: Operation<'a>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct DeleteOptions {
    preconditions: Option<Preconditions>,
    dry_run: Option<Vec<String>>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Preconditions {
    uid: Option<String>,
    resource_version: Option<String>,
}

pub(super) fn carry_out(
    store: &mut Store,
    collection: CollectionId,
    numerals: Numerals,
    mut operation: Operation,
) -> Outcome {
    let (verb, body) = (operation.verb, operation.body.take());
    let key = Key::new(operation.namespace, operation.name);
    let old = store.get(collection, &key).cloned();
    let mut handler = Handler { store, collection, numerals, operation };
    match (verb, old) {
        (Verb::Create, _) => handler.create(body),
        (_, None) => Err(about(&key, 404, "NotFound", "not found")),
        (Verb::Get, Some(old)) => Ok(Answer::success(StatusCode::OK, handler.encode(&old))),
        (Verb::Update, Some(old)) => handler.update(&old, body),
        (Verb::Patch, Some(old)) => {
            let mut patched = handler.to_json(&old);
            json_patch::merge(&mut patched, &body);
            handler.update(&old, patched)
        }
        (Verb::Delete, Some(old)) => handler.delete(&old, body),
    }
}

impl Handler<'_> {
    fn create(&mut self, body: Value) -> Outcome {
        let mut manifest = Manifest::decode(body, self.operation.namespace, self.operation.strict)?;
        let metadata = &mut manifest.metadata;
        if !metadata.resource_version.is_empty() {
            let message = "resourceVersion should not be set on objects to be created";
            return Err(Status::bad_request(message));
        }
        if metadata.name.is_empty() && !metadata.generate_name.is_empty() {
            let suffix = self.store.version() + 1;
            metadata.name = format!("{}{suffix:05}", metadata.generate_name);
        }
        let (key, labels) = manifest.validate(self.operation.namespace)?;
        if self.store.get(self.collection, &key).is_some() {
            return Err(about(&key, 409, "AlreadyExists", "already exists"));
        }
        let object = Object::new(key, NO_VERSION, labels);
        Ok(Answer::success(StatusCode::CREATED, self.write(object, &manifest)?))
    }

    fn update(&mut self, old: &Object, body: Value) -> Outcome {
        let manifest = Manifest::decode(body, self.operation.namespace, self.operation.strict)?;
        let (given, wanted) = (&manifest.metadata.name, self.operation.name);
        if given != wanted {
            let message = format!("the object's name is {given:?}, but the URL's is {wanted:?}");
            return Err(Status::bad_request(message));
        }
        self.check_preconditions(old, &manifest.metadata.uid, &manifest.metadata.resource_version)?;
        let (_, labels) = manifest.validate(self.operation.namespace)?;
        let stored = Manifest::decode(self.to_json(old), self.operation.namespace, false);
        if stored.is_ok_and(|stored| manifest.holds_the_same_as(&stored)) {
            return Ok(Answer::success(StatusCode::OK, self.encode(old)));
        }
        let object = Object { labels, undecodable: false, ..old.clone() };
        Ok(Answer::success(StatusCode::OK, self.write(object, &manifest)?))
    }

    fn delete(&mut self, old: &Object, body: Value) -> Outcome {
        let options: Option<DeleteOptions> = serde_json::from_value(body)
            .map_err(|error| Status::bad_request(format!("these are no DeleteOptions: {error}")))?;
        let DeleteOptions { preconditions, dry_run } = options.unwrap_or_default();
        let Preconditions { uid: wanted_uid, resource_version } = preconditions.unwrap_or_default();
        self.check_preconditions(
            old,
            &wanted_uid.unwrap_or_default(),
            &resource_version.unwrap_or_default(),
        )?;
        if !self.operation.dry_run && dry_run.is_none_or(|modes| modes.is_empty()) {
            self.store.delete(self.collection, &old.key);
        }
        let success = json!({
            "kind": "Status",
            "apiVersion": "v1",
            "metadata": {},
            "status": "Success",
            "details": {"name": old.key.name(), "kind": "configmaps", "uid": uid(old)},
        });
        Ok(Answer::json(&success))
    }

    /// Stores `object`, unless this is a dry run, and returns the answer's body.
    fn write(&mut self, object: Object, manifest: &Manifest) -> Result<Vec<u8>, Box<Status>> {
        let content = manifest.content();
        let preview = self.encoder().lone_object(&object, Some(&content));
        // Patches add up.
        if preview.len() > BODY_BYTES_MAX {
            return Err(too_large());
        }
        if self.operation.dry_run {
            return Ok(self.answer_encoder().lone_object(&object, Some(&content)));
        }
        if self.store.contents(self.collection).bytes() + preview.len() > WRITTEN_BYTES_MAX {
            let message = "the store keeps every write and is full: restart the server";
            return Err(Status::new(507, "InsufficientStorage", message));
        }
        let stored = self.store.put_content(self.collection, &object.key, object.labels, content);
        Ok(self.encode(&stored))
    }

    fn encode(&self, object: &Object) -> Vec<u8> {
        self.answer_encoder().lone_object(object, self.store.contents(self.collection).of(object))
    }

    fn answer_encoder(&self) -> Encoder<'static> {
        self.encoder().metadata_only(self.operation.metadata_only)
    }

    fn encoder(&self) -> Encoder<'static> {
        Encoder::config_maps().with_numerals(self.numerals)
    }

    fn to_json(&self, object: &Object) -> Value {
        let content = self.store.contents(self.collection).of(object);
        serde_json::from_slice(&self.encoder().lone_object(object, content))
            .expect("we write well-formed JSON")
    }

    /// An empty UID or version asks for nothing.
    fn check_preconditions(
        &self,
        old: &Object,
        wanted_uid: &str,
        version: &str,
    ) -> Result<(), Box<Status>> {
        let why = if !wanted_uid.is_empty() && wanted_uid != uid(old) {
            "the object has been deleted and created again under another UID"
        } else if !version.is_empty() && version != self.numerals.write(old.version) {
            "the object has been modified; please apply your changes to the latest version and try again"
        } else {
            return Ok(());
        };
        let message =
            format!("Operation cannot be fulfilled on configmaps {:?}: {why}", old.key.name());
        Err(Status::new(409, "Conflict", message))
    }
}

fn about(key: &Key, code: u16, reason: &'static str, what: &str) -> Box<Status> {
    Status::new(code, reason, format!("configmaps {:?} {what}", key.name()))
}
