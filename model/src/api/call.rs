//! A get or a write of one object, from its HTTP request to an operation on the store.

use http::Method;
use http::header::CONTENT_TYPE;
use serde_json::Value;

use super::head::Head;
use super::path::ApiPath;
use super::protobuf::MEDIA_TYPE as PROTOBUF;
use super::{negotiate, protobuf};
use crate::Status;

/// A real server's limit on a request.
pub const BODY_BYTES_MAX: usize = 3 * 1024 * 1024;

const JSON: &str = "application/json";
/// The two differ only in lists, and no list of a ConfigMap is served.
const PATCHES: [&str; 2] =
    ["application/merge-patch+json", "application/strategic-merge-patch+json"];

/// A request for one object, whose body is still to be read.
#[derive(Clone, Debug)]
pub struct Call {
    method: Method,
    pub(super) namespace: String,
    /// `None` for a create, whose body has it.
    pub(super) name: Option<String>,
    pub(super) metadata_only: bool,
    media_type: String,
    query: String,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Verb {
    Get,
    Create,
    Update,
    Patch,
    Delete,
}

/// A call with its body and its options decoded.
pub(super) struct Operation<'a> {
    pub(super) verb: Verb,
    pub(super) namespace: &'a str,
    /// Empty for a create.
    pub(super) name: &'a str,
    /// A ConfigMap, a patch or `DeleteOptions`, or null if there was no body.
    pub(super) body: Value,
    pub(super) dry_run: bool,
    /// Whether an unknown field is an error.
    pub(super) strict: bool,
    pub(super) metadata_only: bool,
}

impl Call {
    pub(super) fn new(path: ApiPath, head: Head) -> Self {
        let content_type = head.headers.get(CONTENT_TYPE).and_then(|value| value.to_str().ok());
        let media_type = content_type.and_then(|text| text.split(';').next()).unwrap_or(JSON);
        Self {
            method: head.method.clone(),
            namespace: path.namespace.unwrap_or_default().into(),
            name: path.name.map(Into::into),
            metadata_only: negotiate::wants_metadata_only(head.headers),
            media_type: media_type.trim().into(),
            query: head.query().into(),
        }
    }

    pub(super) fn metadata_only(self, metadata_only: bool) -> Self {
        Self { metadata_only, ..self }
    }

    pub(super) fn decode(&self, body: &[u8]) -> Result<Operation<'_>, Box<Status>> {
        let verb = match (&self.method, &self.name) {
            (&Method::POST, None) => Verb::Create,
            (&Method::GET, Some(_)) => Verb::Get,
            (&Method::PUT, Some(_)) => Verb::Update,
            (&Method::PATCH, Some(_)) => Verb::Patch,
            (&Method::DELETE, Some(_)) => Verb::Delete,
            _ => return Err(method_not_allowed()),
        };
        let body = decode_body(verb, &self.media_type, body)?;
        let query = form_urlencoded::parse(self.query.as_bytes());
        let parameter = |wanted: &str| query.clone().find(|(name, _)| name == wanted);
        let dry_run = match parameter("dryRun") {
            Some((_, value)) if value != "All" => {
                let message = format!("dryRun is {value:?}, but must be \"All\"");
                return Err(Status::bad_request(message));
            }
            given => given.is_some(),
        };
        let strict = parameter("fieldValidation").is_some_and(|(_, value)| value == "Strict");
        let (namespace, name) = (&self.namespace, self.name.as_deref().unwrap_or_default());
        Ok(Operation {
            verb,
            namespace,
            name,
            body,
            dry_run,
            strict,
            metadata_only: self.metadata_only,
        })
    }
}

pub(crate) fn method_not_allowed() -> Box<Status> {
    let message = "the server does not allow this method on the requested resource";
    Status::new(405, "MethodNotAllowed", message)
}

/// The refusal of a body that is over the limit.
pub fn too_large() -> Box<Status> {
    let message = format!("Request entity too large: limit is {BODY_BYTES_MAX}");
    Status::new(413, "RequestEntityTooLarge", message)
}

fn decode_body(verb: Verb, media_type: &str, bytes: &[u8]) -> Result<Value, Box<Status>> {
    if verb == Verb::Get || (verb == Verb::Delete && bytes.is_empty()) {
        return Ok(Value::Null);
    }
    let accepted = if verb == Verb::Patch { PATCHES } else { [JSON, PROTOBUF] };
    if !accepted.contains(&media_type) {
        let message = format!("the body is {media_type}, but must be {}", accepted.join(" or "));
        return Err(Status::new(415, "UnsupportedMediaType", message));
    }
    if media_type == PROTOBUF {
        let problem = "the body is not a ConfigMap or DeleteOptions in Kubernetes' protobuf";
        return protobuf::to_json(bytes).ok_or_else(|| Status::bad_request(problem));
    }
    let members = serde_json::from_slice(bytes)
        .map_err(|error| Status::bad_request(format!("the body is not a JSON object: {error}")))?;
    Ok(Value::Object(members))
}
