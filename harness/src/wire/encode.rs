//! From the model's replies to bytes.
//!
//! Objects are written by hand because this is the search's hot path. That is safe because names
//! and labels have been validated and need no escaping.

use http::header::{CONTENT_TYPE, RETRY_AFTER};
use http::{HeaderValue, Response, StatusCode};
use watchcheck_model::{
    BodyFormat, ChangeKind, History, Marker, NO_VERSION, Object, Page, Reply, Version, WatchEvent,
};

use super::contents::{Content, Contents};
use super::json::{close, put, write_field, write_uid, write_version};
use super::status::write_status;
use super::{Resource, token};

/// The version that created every object of a collection that no scenario plays.
pub(crate) const BYSTANDER_VERSION: Version = 1;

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

/// Appends the body bytes of a reply about ConfigMaps, if it has any.
pub fn write_body(reply: &Reply, out: &mut Vec<u8>) {
    write_body_with(reply, None, out);
}

/// The same, for a store in which clients have written `contents`.
pub(crate) fn write_body_with(reply: &Reply, contents: Option<&Contents>, out: &mut Vec<u8>) {
    Encoder { contents, ..Encoder::new(Resource::config_maps(), false, None) }
        .write_body(reply, out);
}

/// Appends one ConfigMap, as the answer to a get or a write.
#[cfg(feature = "net")]
pub(crate) fn write_lone_object(object: &Object, content: Option<&Content>, out: &mut Vec<u8>) {
    Encoder::new(Resource::config_maps(), false, None).write_object(object, content, true, out);
    out.push(b'\n');
}

/// The UID of the object that this version created.
#[cfg(feature = "net")]
pub(crate) fn uid(created: Version) -> String {
    let mut bytes = Vec::new();
    write_uid(created, &mut bytes);
    bytes.into_iter().map(char::from).collect()
}

/// Writes replies about one resource.
#[derive(Clone, Copy)]
pub struct Encoder<'a> {
    resource: &'a Resource,
    shape: Shape,
    history: Option<&'a History>,
    contents: Option<&'a Contents>,
}

#[derive(Clone, Copy, PartialEq)]
enum Shape {
    BuiltIn,
    Custom,
    MetadataOnly,
}

impl<'a> Encoder<'a> {
    /// `history` gives the generation of a custom resource's objects.
    pub fn new(resource: &'a Resource, metadata_only: bool, history: Option<&'a History>) -> Self {
        let shape = match (metadata_only, resource.custom) {
            (true, _) => Shape::MetadataOnly,
            (false, true) => Shape::Custom,
            (false, false) => Shape::BuiltIn,
        };
        Self { resource, shape, history, contents: None }
    }

    /// Appends the body bytes of a reply, if it has any.
    pub fn write_body(self, reply: &Reply, out: &mut Vec<u8>) {
        let start = out.len();
        match reply {
            Reply::Page(page) => self.write_page(page, out),
            Reply::Event(event) => self.write_event(event, out),
            Reply::Failure(status, BodyFormat::Plain) => put(out, &status.message),
            Reply::Failure(status, format) => write_status(status, *format, out),
            Reply::Fragment(whole, bytes) => {
                self.write_body(whole, out);
                // Without its newline and last brace, it can never be taken for whole.
                let longest = (out.len() - start).saturating_sub(2);
                return out.truncate(start + longest.min(*bytes as usize));
            }
            Reply::Refused | Reply::Headers | Reply::Silence | Reply::End(_) => return,
        }
        out.push(b'\n');
    }

    fn write_page(self, page: &Page, out: &mut Vec<u8>) {
        out.push(b'{');
        if self.shape == Shape::Custom {
            // Its members are in alphabetical order, so the items come before the token.
            self.write_api_version(out);
            self.write_items(page, out);
            self.write_kind("List", out);
            self.write_list_metadata(page, out);
        } else {
            self.write_kind("List", out);
            self.write_api_version(out);
            self.write_list_metadata(page, out);
            self.write_items(page, out);
        }
        close(b'}', out);
    }

    fn write_list_metadata(self, page: &Page, out: &mut Vec<u8>) {
        put(out, r#""metadata":{"#);
        write_version(page.version, out);
        match &page.next {
            Some(next) => write_field("continue", &token::encode(next), out),
            None if page.empty_continue || self.shape == Shape::Custom => {
                write_field("continue", "", out);
            }
            None => {}
        }
        if let Some(remaining) = page.remaining {
            put(out, r#""remainingItemCount":"#);
            put(out, itoa::Buffer::new().format(remaining));
        }
        close(b'}', out);
        out.push(b',');
    }

    fn write_items(self, page: &Page, out: &mut Vec<u8>) {
        if page.items.is_empty() && (page.null_items || self.shape == Shape::MetadataOnly) {
            return put(out, r#""items":null,"#);
        }
        put(out, r#""items":["#);
        for object in &page.items {
            let content = self.contents.and_then(|all| all.of(object));
            // The items of a built-in list carry no kind.
            self.write_object(object, content, self.shape != Shape::BuiltIn, out);
            out.push(b',');
        }
        close(b']', out);
        out.push(b',');
    }

    fn write_event(self, event: &WatchEvent, out: &mut Vec<u8>) {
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
                let content = self.contents.and_then(|all| match kind {
                    ChangeKind::Deleted => all.before(object),
                    _ => all.of(object),
                });
                self.write_object(object, content, true, out);
            }
            WatchEvent::Bookmark { version, marker } => self.write_bookmark(*version, *marker, out),
            WatchEvent::Error(status) => write_status(status, BodyFormat::Json, out),
        }
        out.push(b'}');
    }

    fn write_bookmark(self, version: Version, marker: Marker, out: &mut Vec<u8>) {
        self.open_metadata(true, out);
        write_version(version, out);
        match marker {
            Marker::Absent => {}
            Marker::End => put(out, r#""annotations":{"k8s.io/initial-events-end":"true"}"#),
            Marker::False => put(out, r#""annotations":{"k8s.io/initial-events-end":"false"}"#),
        }
        close(b'}', out);
        out.push(b'}');
    }

    pub(crate) fn write_object(
        self,
        object: &Object,
        content: Option<&Content>,
        typed: bool,
        out: &mut Vec<u8>,
    ) {
        self.open_metadata(typed, out);
        self.write_metadata(object, out);
        put(out, content.map_or(&self.resource.metadata, |content| &content.in_metadata));
        close(b'}', out);
        let undecodable = self.resource.undecodable_body.as_ref().filter(|_| object.undecodable);
        match (undecodable, content) {
            _ if self.shape == Shape::MetadataOnly => {}
            (Some(body), _) => put(out, body),
            (None, Some(content)) => {
                out.push(b',');
                put(out, &content.after_metadata);
            }
            (None, None) => put(out, &self.resource.body),
        }
        close(b'}', out);
    }

    fn write_metadata(self, object: &Object, out: &mut Vec<u8>) {
        let (namespace, name) = (object.key.namespace(), object.key.name());
        write_field("name", name, out);
        if !namespace.is_empty() {
            write_field("namespace", namespace, out);
        }
        put(out, r#""uid":""#);
        write_uid(object.created, out);
        put(out, "\",");
        write_version(object.version, out);
        if self.resource.custom || self.resource.body.contains(r#","spec":"#) {
            let version = if object.version == NO_VERSION { Version::MAX } else { object.version };
            let generation = self.history.map_or(1, |all| all.generation(&object.key, version));
            put(out, r#""generation":"#);
            put(out, itoa::Buffer::new().format(generation));
            out.push(b',');
        }
        write_field("creationTimestamp", "2024-06-19T12:00:00Z", out);
        if !object.labels.is_empty() {
            put(out, r#""labels":{"#);
            object.labels.iter().for_each(|(name, value)| write_field(name, value, out));
            close(b'}', out);
            out.push(b',');
        }
        if let Some((api_version, kind)) = &self.resource.owner {
            put(out, r#""ownerReferences":[{"#);
            write_field("apiVersion", api_version, out);
            write_field("kind", kind, out);
            write_field("name", name, out);
            put(out, r#""uid":""#);
            write_uid(BYSTANDER_VERSION, out);
            put(out, r#"","controller":true}],"#);
        }
    }

    fn open_metadata(self, typed: bool, out: &mut Vec<u8>) {
        out.push(b'{');
        if typed && self.shape == Shape::Custom {
            self.write_api_version(out);
            self.write_kind("", out);
        } else if typed {
            self.write_kind("", out);
            self.write_api_version(out);
        }
        put(out, r#""metadata":{"#);
    }

    fn write_kind(self, suffix: &str, out: &mut Vec<u8>) {
        let partial = self.shape == Shape::MetadataOnly;
        let kind = if partial { "PartialObjectMetadata" } else { &self.resource.kind };
        for part in [r#""kind":""#, kind, suffix, "\","] {
            put(out, part);
        }
    }

    fn write_api_version(self, out: &mut Vec<u8>) {
        let partial = self.shape == Shape::MetadataOnly;
        let api_version = if partial { "meta.k8s.io/v1" } else { &self.resource.api_version };
        write_field("apiVersion", api_version, out);
    }
}
