//! From the model's replies to bytes.
//!
//! Objects are written by hand because this is the search's hot path. That is safe because names
//! and labels have been validated and need no escaping.

use http::header::{CONTENT_TYPE, RETRY_AFTER};
use http::{HeaderValue, Response, StatusCode};
use serde::Serialize;
use watchcheck_model::{
    BodyFormat, ChangeKind, Marker, NO_VERSION, Object, Page, Reply, Status, Version, WatchEvent,
};

use super::contents::{Content, Contents};
use super::token;

const TYPE: &str = r#""kind":"ConfigMap","apiVersion":"v1","#;

/// The status line and headers, for a reply that begins a response.
pub fn response_head(reply: &Reply) -> Option<Response<()>> {
    let mut head = Response::new(());
    let mut content_type = const { HeaderValue::from_static("application/json") };
    match reply {
        Reply::Page(_) | Reply::Headers => {}
        Reply::Failure(status, format) => {
            *head.status_mut() =
                StatusCode::from_u16(status.code).unwrap_or(StatusCode::INTERNAL_SERVER_ERROR);
            if let Some(seconds) = status.retry_after {
                head.headers_mut().insert(RETRY_AFTER, seconds.into());
            }
            if *format == BodyFormat::Plain {
                content_type = const { HeaderValue::from_static("text/plain; charset=utf-8") };
            }
        }
        _ => return None,
    }
    head.headers_mut().insert(CONTENT_TYPE, content_type);
    Some(head)
}

/// Appends the body bytes of a reply, if it has any.
pub fn write_body(reply: &Reply, out: &mut Vec<u8>) {
    write_body_with(reply, None, out);
}

/// The same, for a store in which clients have written `contents`.
pub(crate) fn write_body_with(reply: &Reply, contents: Option<&Contents>, out: &mut Vec<u8>) {
    let start = out.len();
    match reply {
        Reply::Page(page) => write_page(page, contents, out),
        Reply::Event(event) => write_event(event, contents, out),
        Reply::Failure(status, BodyFormat::Plain) => put(out, &status.message),
        Reply::Failure(status, format) => write_status(status, *format, out),
        Reply::Fragment(whole, bytes) => {
            write_body_with(whole, contents, out);
            // Without its newline and last brace, it can never be taken for whole.
            let longest = (out.len() - start).saturating_sub(2);
            return out.truncate(start + longest.min(*bytes as usize));
        }
        Reply::Refused | Reply::Headers | Reply::Silence | Reply::End(_) => return,
    }
    out.push(b'\n');
}

/// Appends one object, as the answer to a get or a write.
#[cfg(feature = "net")]
pub(crate) fn write_lone_object(object: &Object, content: Option<&Content>, out: &mut Vec<u8>) {
    write_object(object, content, TYPE, out);
    out.push(b'\n');
}

/// The UID of the object that this version created.
#[cfg(feature = "net")]
pub(crate) fn uid(created: Version) -> String {
    let mut bytes = Vec::new();
    write_uid(created, &mut bytes);
    bytes.into_iter().map(char::from).collect()
}

fn write_page(page: &Page, contents: Option<&Contents>, out: &mut Vec<u8>) {
    put(out, r#"{"kind":"ConfigMapList","apiVersion":"v1","metadata":{"#);
    write_version(page.version, out);
    match &page.next {
        Some(next) => write_field("continue", &token::encode(next), out),
        None if page.empty_continue => write_field("continue", "", out),
        None => {}
    }
    if let Some(remaining) = page.remaining {
        put(out, r#""remainingItemCount":"#);
        put(out, itoa::Buffer::new().format(remaining));
    }
    close(b'}', out);
    if page.items.is_empty() && page.null_items {
        return put(out, r#","items":null}"#);
    }
    put(out, r#","items":["#);
    for object in &page.items {
        // The items of a built-in list carry no kind.
        write_object(object, contents.and_then(|all| all.of(object)), "", out);
        out.push(b',');
    }
    close(b']', out);
    out.push(b'}');
}

fn write_event(event: &WatchEvent, contents: Option<&Contents>, out: &mut Vec<u8>) {
    out.push(b'{');
    let kind = match event {
        WatchEvent::Change { kind, .. } => kind.as_str(),
        WatchEvent::Bookmark { .. } => "BOOKMARK",
        WatchEvent::Error(_) => "ERROR",
    };
    write_field("type", kind, out);
    put(out, r#""object":"#);
    match event {
        WatchEvent::Change { kind, object, .. } => {
            let content = contents.and_then(|all| match kind {
                ChangeKind::Deleted => all.before(object),
                _ => all.of(object),
            });
            write_object(object, content, TYPE, out);
        }
        WatchEvent::Bookmark { version, marker } => write_bookmark(*version, *marker, out),
        WatchEvent::Error(status) => write_status(status, BodyFormat::Json, out),
    }
    out.push(b'}');
}

fn write_bookmark(version: Version, marker: Marker, out: &mut Vec<u8>) {
    open_metadata(TYPE, out);
    write_version(version, out);
    match marker {
        Marker::Absent => {}
        Marker::End => put(out, r#""annotations":{"k8s.io/initial-events-end":"true"}"#),
        Marker::False => put(out, r#""annotations":{"k8s.io/initial-events-end":"false"}"#),
    }
    close(b'}', out);
    out.push(b'}');
}

fn write_object(object: &Object, content: Option<&Content>, type_fields: &str, out: &mut Vec<u8>) {
    open_metadata(type_fields, out);
    write_field("name", object.key.name(), out);
    write_field("namespace", object.key.namespace(), out);
    put(out, r#""uid":""#);
    write_uid(object.created, out);
    put(out, "\",");
    write_version(object.version, out);
    write_field("creationTimestamp", "2024-06-19T12:00:00Z", out);
    if !object.labels.is_empty() {
        put(out, r#""labels":{"#);
        object.labels.iter().for_each(|(name, value)| write_field(name, value, out));
        close(b'}', out);
        out.push(b',');
    }
    if let Some(content) = content {
        put(out, &content.in_metadata);
    }
    close(b'}', out);
    if object.undecodable {
        return put(out, r#","data":7}"#);
    }
    if let Some(content) = content {
        out.push(b',');
        put(out, &content.after_metadata);
        return close(b'}', out);
    }
    // Characters of several bytes and an escaped newline give a careless line splitter trouble.
    put(out, r#","data":{"note":"é→\n"}}"#);
}

fn open_metadata(type_fields: &str, out: &mut Vec<u8>) {
    out.push(b'{');
    put(out, type_fields);
    put(out, r#""metadata":{"#);
}

fn write_uid(created: Version, out: &mut Vec<u8>) {
    let digit = |place: u64| b"0123456789abcdef"[(created >> (4 * place) & 15) as usize];
    put(out, "00000000-0000-4000-");
    out.extend((12..16).rev().map(digit));
    out.push(b'-');
    out.extend((0..12).rev().map(digit));
}

fn write_version(version: Version, out: &mut Vec<u8>) {
    if version != NO_VERSION {
        write_field("resourceVersion", itoa::Buffer::new().format(version), out);
    }
}

/// Writes `"name":"value",`. [`close`] takes the last comma back.
fn write_field(name: &str, value: &str, out: &mut Vec<u8>) {
    for part in ["\"", name, "\":\"", value, "\","] {
        put(out, part);
    }
}

fn close(bracket: u8, out: &mut Vec<u8>) {
    out.pop_if(|last| *last == b',');
    out.push(bracket);
}

fn put(out: &mut Vec<u8>, text: &str) {
    out.extend_from_slice(text.as_bytes());
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct StatusJson<'a> {
    kind: &'a str,
    api_version: &'a str,
    metadata: Empty,
    status: &'a str,
    message: &'a str,
    reason: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    details: Option<DetailsJson<'a>>,
    code: u16,
}

#[derive(Serialize)]
struct Empty {}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct DetailsJson<'a> {
    #[serde(skip_serializing_if = "Option::is_none")]
    group: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    kind: Option<&'a str>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    causes: Vec<CauseJson<'a>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    retry_after_seconds: Option<u32>,
}

#[derive(Serialize)]
struct CauseJson<'a> {
    reason: &'a str,
    message: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    field: Option<&'a str>,
}

/// Messages can quote a client's own words, so these go through a real serializer.
fn write_status(status: &Status, format: BodyFormat, out: &mut Vec<u8>) {
    let causes = status.causes.iter().map(|cause| CauseJson {
        reason: &cause.reason,
        message: &cause.message,
        field: cause.field.as_deref(),
    });
    // Only the validation of list options gives causes with a 422.
    let bad_options = status.code == 422 && !status.causes.is_empty();
    let details = DetailsJson {
        group: bad_options.then_some("meta.k8s.io"),
        kind: bad_options.then_some("ListOptions"),
        causes: causes.collect(),
        retry_after_seconds: status.retry_after,
    };
    let json = StatusJson {
        kind: "Status",
        api_version: "v1",
        metadata: Empty {},
        status: "Failure",
        message: &status.message,
        reason: &status.reason,
        details: (!status.causes.is_empty() || status.retry_after.is_some()).then_some(details),
        code: status.code,
    };
    let written = match format {
        BodyFormat::MultiLine => serde_json::to_writer_pretty(out, &json),
        _ => serde_json::to_writer(out, &json),
    };
    written.expect("plain structs always serialize into memory");
}
