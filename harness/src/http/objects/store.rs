//! Carries out gets and writes, with a real server's preconditions and answers.

use http::StatusCode;
use serde::Deserialize;
use serde_json::{Value, json};
use watchcheck_model::{Key, Millis, NO_VERSION, Object, OpenRun, Status};

use super::manifest::Manifest;
use super::{Answer, BODY_BYTES_MAX, Operation, Verb, too_large};
use crate::wire::{self, contents::Contents};

/// Old states are never freed, so all writes together are bounded, as etcd's quota bounds them.
const WRITTEN_BYTES_MAX: usize = 512 * 1024 * 1024;

/// The model, and the content that clients have given its objects.
pub(in crate::http) struct Store {
    pub(in crate::http) run: OpenRun,
    pub(in crate::http) contents: Contents,
    written_bytes: usize,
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

impl Store {
    pub(in crate::http) fn new(run: OpenRun) -> Self {
        Self { run, contents: Contents::default(), written_bytes: 0 }
    }

    pub(in crate::http) fn carry_out(&mut self, now: Millis, mut operation: Operation) -> Answer {
        let body = operation.body.take();
        let key = Key::new(&operation.namespace, &operation.name);
        let old = self.run.server().get(&key).cloned();
        match (operation.verb, old) {
            (Verb::Create, _) => self.create(now, &operation, body),
            (_, None) => Err(about(&key, 404, "NotFound", "not found")),
            (Verb::Get, Some(old)) => Ok((StatusCode::OK, self.encode(&old))),
            (Verb::Update, Some(old)) => self.update(now, &operation, &old, body),
            (Verb::Patch, Some(old)) => {
                let mut patched = self.to_json(&old);
                json_patch::merge(&mut patched, &body);
                self.update(now, &operation, &old, patched)
            }
            (Verb::Delete, Some(old)) => self.delete(now, &operation, &old, body),
        }
    }

    fn create(&mut self, now: Millis, operation: &Operation, body: Value) -> Answer {
        let mut manifest = Manifest::decode(body, &operation.namespace, operation.strict)?;
        let metadata = &mut manifest.metadata;
        if !metadata.resource_version.is_empty() {
            let message = "resourceVersion should not be set on objects to be created";
            return Err(Status::bad_request(message));
        }
        if metadata.name.is_empty() && !metadata.generate_name.is_empty() {
            let suffix = self.run.server().version() + 1;
            metadata.name = format!("{}{suffix:05}", metadata.generate_name);
        }
        let (key, labels) = manifest.validate(&operation.namespace)?;
        if self.run.server().get(&key).is_some() {
            return Err(about(&key, 409, "AlreadyExists", "already exists"));
        }
        let (created, version) = (NO_VERSION, NO_VERSION);
        let object = Object { key, created, version, labels, undecodable: false };
        Ok((StatusCode::CREATED, self.write(now, operation, object, &manifest)?))
    }

    fn update(&mut self, now: Millis, operation: &Operation, old: &Object, body: Value) -> Answer {
        let manifest = Manifest::decode(body, &operation.namespace, operation.strict)?;
        let (given, wanted) = (&manifest.metadata.name, &operation.name);
        if given != wanted {
            let message = format!("the object's name is {given:?}, but the URL's is {wanted:?}");
            return Err(Status::bad_request(message));
        }
        check_preconditions(old, &manifest.metadata.uid, &manifest.metadata.resource_version)?;
        let (_, labels) = manifest.validate(&operation.namespace)?;
        let stored = Manifest::decode(self.to_json(old), &operation.namespace, false);
        if stored.is_ok_and(|stored| manifest.holds_the_same_as(&stored)) {
            return Ok((StatusCode::OK, self.encode(old)));
        }
        let object = Object { labels, undecodable: false, ..old.clone() };
        Ok((StatusCode::OK, self.write(now, operation, object, &manifest)?))
    }

    fn delete(&mut self, now: Millis, operation: &Operation, old: &Object, body: Value) -> Answer {
        let options: Option<DeleteOptions> = serde_json::from_value(body)
            .map_err(|error| Status::bad_request(format!("these are no DeleteOptions: {error}")))?;
        let DeleteOptions { preconditions, dry_run } = options.unwrap_or_default();
        let Preconditions { uid, resource_version } = preconditions.unwrap_or_default();
        check_preconditions(old, &uid.unwrap_or_default(), &resource_version.unwrap_or_default())?;
        if !operation.dry_run && dry_run.is_none_or(|modes| modes.is_empty()) {
            self.run.delete(now, &old.key);
        }
        let success = json!({
            "kind": "Status",
            "apiVersion": "v1",
            "metadata": {},
            "status": "Success",
            "details": {"name": old.key.name(), "kind": "configmaps", "uid": wire::uid(old.created)},
        });
        Ok((StatusCode::OK, format!("{success}\n").into()))
    }

    /// Stores `object`, unless this is a dry run, and returns the answer's body.
    fn write(
        &mut self,
        now: Millis,
        operation: &Operation,
        object: Object,
        manifest: &Manifest,
    ) -> Result<Vec<u8>, Box<Status>> {
        let (content, mut preview) = (manifest.content(), Vec::new());
        wire::write_lone_object(&object, Some(&content), &mut preview);
        // Patches add up.
        if preview.len() > BODY_BYTES_MAX {
            return Err(too_large());
        }
        if operation.dry_run {
            return Ok(preview);
        }
        if self.written_bytes + preview.len() > WRITTEN_BYTES_MAX {
            let message = "the store keeps every write and is full: restart the server";
            return Err(Status::new(507, "InsufficientStorage", message));
        }
        self.written_bytes += preview.len();
        self.run.put(now, &object.key, object.labels);
        let stored = self.run.server().get(&object.key).expect("it was just written");
        self.contents.insert(stored, content);
        Ok(self.encode(stored))
    }

    fn encode(&self, object: &Object) -> Vec<u8> {
        let mut bytes = Vec::new();
        wire::write_lone_object(object, self.contents.of(object), &mut bytes);
        bytes
    }

    fn to_json(&self, object: &Object) -> Value {
        serde_json::from_slice(&self.encode(object)).expect("we write well-formed JSON")
    }
}

/// An empty `uid` or `version` asks for nothing.
fn check_preconditions(old: &Object, uid: &str, version: &str) -> Result<(), Box<Status>> {
    let why = if !uid.is_empty() && uid != wire::uid(old.created) {
        "the object has been deleted and created again under another UID"
    } else if !version.is_empty() && version != old.version.to_string() {
        "the object has been modified; please apply your changes to the latest version and try again"
    } else {
        return Ok(());
    };
    let message =
        format!("Operation cannot be fulfilled on configmaps {:?}: {why}", old.key.name());
    Err(Status::new(409, "Conflict", message))
}

fn about(key: &Key, code: u16, reason: &'static str, what: &str) -> Box<Status> {
    Status::new(code, reason, format!("configmaps {:?} {what}", key.name()))
}
