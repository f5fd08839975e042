//! Gets and writes of single ConfigMaps: from an HTTP request to an operation on the store.

mod manifest;
#[cfg(test)]
mod properties;
mod protobuf;
mod store;

use std::time::Duration;

use bytes::Bytes;
use http::header::CONTENT_TYPE;
use http::{Method, Request, StatusCode};
use http_body_util::{BodyExt, LengthLimitError, Limited};
use hyper::body::Incoming;
use serde_json::Value;
use tokio::sync::oneshot;
use watchcheck_model::Status;

pub(super) use store::Store;

/// A real server's limits on a request.
const BODY_BYTES_MAX: usize = 3 * 1024 * 1024;
const BODY_TIME_MAX: Duration = Duration::from_secs(60);

const JSON: &str = "application/json";
const PROTOBUF: &str = "application/vnd.kubernetes.protobuf";
/// The two differ only in lists, and no list of a ConfigMap is served.
const PATCHES: [&str; 2] =
    ["application/merge-patch+json", "application/strategic-merge-patch+json"];

/// An operation, and where its answer goes.
pub(super) type Call = (Operation, oneshot::Sender<Answer>);
pub(super) type Answer = Result<(StatusCode, Vec<u8>), Box<Status>>;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Verb {
    Get,
    Create,
    Update,
    Patch,
    Delete,
}

/// A request for one object.
pub(super) struct Operation {
    verb: Verb,
    namespace: String,
    /// Empty for a create, whose body has it.
    name: String,
    /// A ConfigMap, a patch or `DeleteOptions`, or null if there was no body.
    body: Value,
    dry_run: bool,
    /// Whether an unknown field is an error.
    strict: bool,
}

/// Reads and decodes a request, within bounds on size and time.
pub(super) async fn read(
    namespace: String,
    name: Option<String>,
    request: Request<Incoming>,
) -> Result<Operation, Box<Status>> {
    let (head, body) = request.into_parts();
    let verb = match (head.method, &name) {
        (Method::POST, None) => Verb::Create,
        (Method::GET, Some(_)) => Verb::Get,
        (Method::PUT, Some(_)) => Verb::Update,
        (Method::PATCH, Some(_)) => Verb::Patch,
        (Method::DELETE, Some(_)) => Verb::Delete,
        _ => return Err(method_not_allowed()),
    };
    let content_type = head.headers.get(CONTENT_TYPE).and_then(|value| value.to_str().ok());
    let media_type = content_type.and_then(|text| text.split(';').next()).unwrap_or(JSON).trim();
    let body = decode(verb, media_type, &read_body(body).await?)?;

    let query = form_urlencoded::parse(head.uri.query().unwrap_or("").as_bytes());
    let parameter = |wanted: &str| query.clone().find(|(name, _)| name == wanted);
    let dry_run = match parameter("dryRun") {
        Some((_, value)) if value != "All" => {
            return Err(Status::bad_request(format!("dryRun is {value:?}, but must be \"All\"")));
        }
        given => given.is_some(),
    };
    let strict = parameter("fieldValidation").is_some_and(|(_, value)| value == "Strict");
    Ok(Operation { verb, namespace, name: name.unwrap_or_default(), body, dry_run, strict })
}

pub(super) fn method_not_allowed() -> Box<Status> {
    let message = "the server does not allow this method on the requested resource";
    Status::new(405, "MethodNotAllowed", message)
}

fn too_large() -> Box<Status> {
    let message = format!("Request entity too large: limit is {BODY_BYTES_MAX}");
    Status::new(413, "RequestEntityTooLarge", message)
}

async fn read_body(body: Incoming) -> Result<Bytes, Box<Status>> {
    match tokio::time::timeout(BODY_TIME_MAX, Limited::new(body, BODY_BYTES_MAX).collect()).await {
        Ok(Ok(collected)) => Ok(collected.to_bytes()),
        Ok(Err(error)) if error.is::<LengthLimitError>() => Err(too_large()),
        Ok(Err(error)) => Err(Status::bad_request(format!("the body is cut off: {error}"))),
        Err(_) => Err(Status::new(504, "Timeout", "the request's body did not arrive in time")),
    }
}

fn decode(verb: Verb, media_type: &str, bytes: &[u8]) -> Result<Value, Box<Status>> {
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
