//! One request to a cluster, decoded.

use std::sync::Arc;

use http::StatusCode;
use serde_json::{Value, json};

use super::patch::PatchFormat;
use super::{Document, Kind, Manifest};
use crate::api::Answer;
use crate::{Key, Request};

/// What a call does.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Verb {
    /// Reads one object.
    Get,
    /// Reads a collection.
    List(Box<Request>),
    /// Follows one.
    Watch(Box<Request>),
    /// `POST`.
    Create,
    /// `PUT`.
    Update,
    /// Any `PATCH` but an apply.
    Patch(PatchFormat),
    /// Server-side apply.
    Apply,
    /// Deletes one object.
    Delete,
    /// Deletes what a list would give.
    DeleteCollection(Box<Request>),
}

impl Verb {
    /// Its word in traces and scenarios.
    pub fn name(&self) -> &'static str {
        match self {
            Self::Get => "get",
            Self::List(_) => "list",
            Self::Watch(_) => "watch",
            Self::Create => "create",
            Self::Update => "update",
            Self::Patch(_) => "patch",
            Self::Apply => "apply",
            Self::Delete => "delete",
            Self::DeleteCollection(_) => "deletecollection",
        }
    }

    /// Whether it can change anything.
    pub fn is_write(&self) -> bool {
        !matches!(self, Self::Get | Self::List(_) | Self::Watch(_))
    }
}

/// What becomes of an object's dependents when it is deleted.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
#[non_exhaustive]
pub enum Propagation {
    /// They go after it.
    #[default]
    Background,
    /// They go before it.
    Foreground,
    /// They stay, without their reference to it.
    Orphan,
}

/// A request about the objects of one kind.
#[derive(Clone, Debug)]
pub struct Call {
    /// What it does.
    pub verb: Verb,
    /// The kind, in the version that was asked for.
    pub kind: Arc<Kind>,
    /// Empty for all namespaces, and for a kind that has none.
    pub namespace: String,
    /// Empty for a collection, and for a create.
    pub name: String,
    /// Whether it is about the `/status` subresource.
    pub on_status: bool,
    /// An object, a patch or `DeleteOptions`.
    pub body: Value,
    pub(super) manager: String,
    pub(super) force: bool,
    pub(super) dry_run: bool,
    /// Whether an unknown field is an error.
    pub(super) strict: bool,
    pub(super) metadata_only: bool,
}

impl Call {
    /// One with no options, which `manager` makes about the object under `key`.
    pub(crate) fn new(verb: Verb, kind: &Arc<Kind>, key: &Key, manager: &str, body: Value) -> Self {
        Self {
            verb,
            kind: kind.clone(),
            namespace: key.namespace().into(),
            name: key.name().into(),
            on_status: false,
            body,
            manager: manager.into(),
            force: false,
            dry_run: false,
            strict: false,
            metadata_only: false,
        }
    }

    pub(super) fn key(&self) -> Key {
        Key::new(&self.namespace, &self.name)
    }

    /// Such as `Pod a/x/status`, or `Pod` for all of them.
    pub(super) fn target(&self) -> String {
        let name = if self.verb == Verb::Create { self.body.name() } else { &self.name };
        let parts = [&*self.namespace, name, if self.on_status { "status" } else { "" }];
        let place: Vec<_> = parts.into_iter().filter(|part| !part.is_empty()).collect();
        format!("{} {}", self.kind.label, place.join("/")).trim_end().into()
    }

    /// A stored object in the version and the form that were asked for.
    pub(super) fn present(&self, object: &Document) -> Document {
        if self.metadata_only {
            let (kind, metadata) = ("PartialObjectMetadata", &object["metadata"]);
            Arc::new(json!({"kind": kind, "apiVersion": "meta.k8s.io/v1", "metadata": metadata}))
        } else if object["apiVersion"] == self.kind.api_version {
            object.clone()
        } else {
            Arc::new(self.kind.converted(object.json()))
        }
    }
}

/// What comes back on one request's connection.
#[derive(Debug)]
pub enum Delivery {
    /// A whole response, or the head of a watch.
    Answer(Box<Answer>),
    /// One event of a watch.
    Line(Vec<u8>),
    /// A watch ends properly.
    Close,
    /// The connection breaks before any answer.
    Reset,
}

/// A call's answer, if it was not refused.
#[derive(Clone, Debug)]
pub struct Success {
    /// 200, 201 or 202.
    pub code: StatusCode,
    /// An object, a list or a `Status`.
    pub body: Document,
}

impl Success {
    pub(super) fn ok(body: impl Into<Document>) -> Self {
        Self { code: StatusCode::OK, body: body.into() }
    }

    /// As it is sent.
    pub fn answer(&self) -> Answer {
        Answer::success(self.code, serde_json::to_vec(&*self.body).expect("it is JSON already"))
    }
}
