//! The errors that calls get, in the real server's words.

use std::fmt::Display;

use super::Kind;
use crate::{Status, StatusCause};

const UNMODELLED: &str = "NotModelled";

/// Whether this refusal stands for an answer that the model cannot give faithfully.
pub fn is_unmodelled(status: &Status) -> bool {
    status.reason == UNMODELLED
}

pub(super) fn unmodelled(what: impl Display) -> Box<Status> {
    Status::new(501, UNMODELLED, format!("watchcheck does not model {what}"))
}

pub(super) fn not_found(kind: &Kind, name: &str) -> Box<Status> {
    Status::new(404, "NotFound", format!("{} {name:?} not found", kind.resource()))
}

pub(super) fn already_exists(kind: &Kind, name: &str, is_terminating: bool) -> Box<Status> {
    let prefix = if is_terminating { "object is being deleted: " } else { "" };
    Status::new(
        409,
        "AlreadyExists",
        format!("{prefix}{} {name:?} already exists", kind.resource()),
    )
}

pub(super) fn conflict(kind: &Kind, name: &str, why: impl Display) -> Box<Status> {
    let message = format!("Operation cannot be fulfilled on {} {name:?}: {why}", kind.resource());
    Status::new(409, "Conflict", message)
}

pub(super) fn modified(kind: &Kind, name: &str) -> Box<Status> {
    let why = "the object has been modified; please apply your changes to the latest version and \
               try again";
    conflict(kind, name, why)
}

pub(super) fn invalid(kind: &Kind, name: &str, why: impl Display) -> Box<Status> {
    let group = if kind.group.is_empty() { String::new() } else { format!(".{}", kind.group) };
    Status::new(422, "Invalid", format!("{}{group} {name:?} is invalid: {why}", kind.kind))
}

/// A real server has no reason for these.
pub(super) fn internal(why: impl Display) -> Box<Status> {
    Status::new(500, "", why.to_string())
}

pub(super) fn namespace_terminating(kind: &Kind, name: &str, namespace: &str) -> Box<Status> {
    let message = format!(
        "{} {name:?} is forbidden: unable to create new content in namespace {namespace} because \
         it is being terminated",
        kind.resource()
    );
    let mut status = Status::new(403, "Forbidden", message);
    status.causes.push(StatusCause {
        reason: "NamespaceTerminating".into(),
        message: format!("namespace {namespace} is being terminated").into(),
        field: Some("metadata.namespace".into()),
    });
    status
}

/// Each conflict is a manager and a field's path.
pub(super) fn field_conflicts(conflicts: &[(String, String)]) -> Box<Status> {
    let named = |(manager, path): &(String, String)| format!("conflict with {manager:?}: {path}");
    let all: Vec<_> = conflicts.iter().map(named).collect();
    let plural = if all.len() == 1 { "" } else { "s" };
    let message = format!("Apply failed with {} conflict{plural}: {}", all.len(), all.join("; "));
    let mut status = Status::new(409, "Conflict", message);
    status.causes.extend(conflicts.iter().map(|(manager, path)| StatusCause {
        reason: "FieldManagerConflict".into(),
        message: format!("conflict with {manager:?}").into(),
        field: Some(path.into()),
    }));
    status
}
