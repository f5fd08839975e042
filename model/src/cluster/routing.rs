//! From an HTTP request to a call.

use std::sync::Arc;

use http::Method;
use http::header::{CONTENT_TYPE, USER_AGENT};
use serde_json::{Value, json};

use super::patch::PatchFormat;
use super::refusal::unmodelled;
use super::{Call, Cluster, Kind, Verb};
use crate::api::{
    ApiPath, BODY_BYTES_MAX, Head, PROTOBUF, decode_query, method_not_allowed, protobuf_to_json,
    too_large, wants_metadata_only,
};
use crate::{Key, Numerals, Status};

const JSON: &str = "application/json";
const SEND_JSON: &str = "have the client send JSON. In Go, set `rest.Config.ContentType` to \
                         \"application/json\"; Kubernetes' own programs take \
                         --kube-api-content-type=application/json";

impl Cluster {
    /// Decodes a request that [`discover`](Self::discover) has no answer to.
    pub fn decode(&self, head: Head, body: &[u8]) -> Result<Call, Box<Status>> {
        let path = ApiPath::parse(head.uri.path());
        let path = path.ok_or_else(|| unmodelled(format_args!("the path {}", head.uri.path())))?;
        // What follows a namespace's name reads like a kind.
        let path = match (path.namespace, path.plural, path.name) {
            (Some(name), part @ ("status" | "finalize"), None) if path.prefix == "/api/v1" => {
                let (name, subresource) = (Some(name), Some(part));
                ApiPath { namespace: None, plural: "namespaces", name, subresource, ..path }
            }
            _ => path,
        };
        let kind = self.kinds.at(&path)?;
        let on_status = match path.subresource {
            None => false,
            Some("status") if kind.has_status => true,
            Some("status") => return Err(Status::typical(404)),
            Some(other) => return Err(unmodelled(format_args!("{}/{other}", kind.plural))),
        };
        let parameter = |wanted: &str| {
            let mut pairs = form_urlencoded::parse(head.query().as_bytes());
            pairs.find(|(name, _)| name == wanted).map(|(_, value)| value.into_owned())
        };
        let verb = verb(head, path, kind)?;
        let is_placed = path.namespace.is_some() || !kind.namespaced;
        if (verb.is_write() && !is_placed) || (on_status && verb == Verb::Delete) {
            return Err(method_not_allowed());
        }
        let mut body = decode_body(&verb, media_type(head), body)?;
        if body.is_null() && matches!(verb, Verb::Delete | Verb::DeleteCollection(_)) {
            let seconds = parameter("gracePeriodSeconds").and_then(|it| it.parse::<u64>().ok());
            body = json!({
                "propagationPolicy": parameter("propagationPolicy"), "gracePeriodSeconds": seconds,
            });
        }
        let manager = match parameter("fieldManager").filter(|name| !name.is_empty()) {
            Some(manager) => manager,
            None if verb == Verb::Apply => {
                return Err(bad_options(
                    "fieldManager: Required value: is required for apply patch",
                ));
            }
            None => user_agent(head).into(),
        };
        let force = parameter("force");
        if force.is_some() && matches!(verb, Verb::Patch(_)) {
            return Err(bad_options("force: Forbidden: may not be specified for non-apply patch"));
        }
        let key = Key::new(path.namespace.unwrap_or_default(), path.name.unwrap_or_default());
        Ok(Call {
            on_status,
            force: force.is_some_and(|value| value != "false"),
            dry_run: parameter("dryRun").is_some(),
            strict: parameter("fieldValidation").is_some_and(|value| value == "Strict"),
            metadata_only: wants_metadata_only(head.headers),
            ..Call::new(verb, kind, &key, &manager, body)
        })
    }
}

fn verb(head: Head, path: ApiPath, kind: &Arc<Kind>) -> Result<Verb, Box<Status>> {
    let request = || {
        let check = |fields: &_| kind.check_fields(fields).map(|()| fields.clone());
        Box::new(decode_query(Numerals::Plain, path, head.query(), check))
    };
    Ok(match (head.method, path.is_collection()) {
        (&Method::GET, true) => match request() {
            request if request.watch => Verb::Watch(request),
            request => Verb::List(request),
        },
        (&Method::GET, false) => Verb::Get,
        (&Method::POST, true) => Verb::Create,
        (&Method::PUT, false) => Verb::Update,
        (&Method::DELETE, true) if kind.plural != "namespaces" => Verb::DeleteCollection(request()),
        (&Method::DELETE, false) => Verb::Delete,
        (&Method::PATCH, false) => match media_type(head) {
            "application/apply-patch+yaml" => Verb::Apply,
            "application/json-patch+json" => Verb::Patch(PatchFormat::Json),
            "application/merge-patch+json" => Verb::Patch(PatchFormat::Merge),
            "application/strategic-merge-patch+json" if !kind.is_custom() => {
                Verb::Patch(PatchFormat::Strategic)
            }
            other => {
                let message = format!("the body of the request was in an unknown format: {other}");
                return Err(Status::new(415, "UnsupportedMediaType", message));
            }
        },
        _ => return Err(method_not_allowed()),
    })
}

fn media_type<'a>(head: Head<'a>) -> &'a str {
    let given = head.headers.get(CONTENT_TYPE).and_then(|value| value.to_str().ok());
    given.and_then(|text| text.split(';').next()).unwrap_or(JSON).trim()
}

/// The manager of a write that names none.
fn user_agent<'a>(head: Head<'a>) -> &'a str {
    let given = head.headers.get(USER_AGENT).and_then(|value| value.to_str().ok());
    given.and_then(|text| text.split('/').next()).filter(|it| !it.is_empty()).unwrap_or("unknown")
}

fn decode_body(verb: &Verb, media_type: &str, bytes: &[u8]) -> Result<Value, Box<Status>> {
    let is_optional = matches!(verb, Verb::Delete | Verb::DeleteCollection(_));
    if !verb.is_write() || (is_optional && bytes.is_empty()) {
        return Ok(Value::Null);
    }
    if bytes.len() > BODY_BYTES_MAX {
        return Err(too_large());
    }
    if let Some(body) = (media_type == PROTOBUF).then(|| protobuf_to_json(bytes)).flatten() {
        return Ok(body);
    }
    let body: Value = serde_json::from_slice(bytes).map_err(|error| match media_type {
        _ if media_type.ends_with("json") => Status::bad_request(format!("not JSON: {error}")),
        _ => unmodelled(format_args!("a body in {media_type}: {SEND_JSON}")),
    })?;
    let is_list = *verb == Verb::Patch(PatchFormat::Json);
    match body {
        Value::Array(_) if is_list => Ok(body),
        Value::Object(_) if !is_list => Ok(body),
        _ => Err(Status::bad_request(format!("the body cannot be that of a {}", verb.name()))),
    }
}

fn bad_options(why: &str) -> Box<Status> {
    Status::new(422, "Invalid", format!("PatchOptions.meta.k8s.io \"\" is invalid: {why}"))
}
