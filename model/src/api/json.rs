//! From the model's replies to bytes.
//!
//! Objects are written by hand because this is the search's hot path. That is safe because names
//! and labels have been validated and need no escaping.

mod details;
mod pieces;
mod status;

use details::{write_annotations, write_filling, write_lifecycle};
use pieces::{close, put, write_field, write_uid, write_version};
use status::write_status;

use super::resource::{Filling, Resource};
use super::token;
use crate::{
    BodyFormat, ChangeKind, Content, Contents, History, Marker, Numerals, Object, Page, Quirk,
    Reply, Server, Version, WatchEvent,
};

/// The version that created every object of a collection that no scenario plays.
pub(super) const BYSTANDER_VERSION: Version = 1;

/// What 1.32 and 1.33 put beside the end marker. The real value is an empty list of the kind, in base64.
const BLUEPRINT: (&str, &str) = ("kubernetes.io/initial-events-list-blueprint", "e30=");

pub(super) fn uid(object: &Object) -> String {
    let mut bytes = Vec::new();
    write_uid(object.created, object.details.restores, &mut bytes);
    bytes.into_iter().map(char::from).collect()
}

/// Writes replies about one resource.
#[derive(Clone, Copy)]
pub struct Encoder<'a> {
    resource: &'a Resource,
    shape: Shape,
    numerals: Numerals,
    verbose_bookmarks: bool,
    history: Option<&'a History>,
    contents: Option<&'a Contents>,
}

#[derive(Clone, Copy, PartialEq)]
enum Shape {
    BuiltIn,
    Custom,
    MetadataOnly,
}

/// Whether an object says its `kind` and `apiVersion`.
#[derive(Clone, Copy, PartialEq)]
enum Typed {
    Yes,
    No,
}

impl<'a> Encoder<'a> {
    /// Writes whole objects, which are all like the resource's sample.
    pub fn new(resource: &'a Resource) -> Self {
        let shape = if resource.custom { Shape::Custom } else { Shape::BuiltIn };
        Self {
            resource,
            shape,
            numerals: Numerals::Plain,
            verbose_bookmarks: false,
            history: None,
            contents: None,
        }
    }

    /// The same for ConfigMaps.
    pub fn config_maps() -> Self {
        Self::new(Resource::config_maps())
    }

    /// Writes metadata alone, if that is `wanted`.
    #[must_use]
    pub fn metadata_only(self, wanted: bool) -> Self {
        Self { shape: if wanted { Shape::MetadataOnly } else { self.shape }, ..self }
    }

    /// Writes as this server does, with its objects' generations and the content that clients have
    /// written. Without a server, each generation is 1.
    #[must_use]
    pub fn for_server(self, server: Server<'a>) -> Self {
        let verbose_bookmarks = server.has(Quirk::VerboseBookmarks);
        let (history, contents) = (Some(server.history()), Some(server.contents()));
        Self { verbose_bookmarks, history, contents, ..self }
    }

    pub(super) fn with_numerals(self, numerals: Numerals) -> Self {
        Self { numerals, ..self }
    }

    /// One object, as the answer to a get or a write.
    pub(super) fn lone_object(self, object: &Object, content: Option<&Content>) -> Vec<u8> {
        let mut out = Vec::new();
        self.write_object(object, content, Typed::Yes, &mut out);
        out.push(b'\n');
        out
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
            Reply::Refused | Reply::Headers | Reply::Silence | Reply::GoAway | Reply::End(_) => {
                return;
            }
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
        write_version(page.version, self.numerals, out);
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
            let typed = if self.shape == Shape::BuiltIn { Typed::No } else { Typed::Yes };
            self.write_object(object, content, typed, out);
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
                self.write_object(object, content, Typed::Yes, out);
            }
            WatchEvent::Bookmark { version, marker } => self.write_bookmark(*version, *marker, out),
            WatchEvent::Error(status) => write_status(status, BodyFormat::Json, out),
        }
        out.push(b'}');
    }

    fn write_bookmark(self, version: Version, marker: Marker, out: &mut Vec<u8>) {
        self.open_metadata(Typed::Yes, out);
        write_version(version, self.numerals, out);
        if self.verbose_bookmarks {
            put(out, r#""creationTimestamp":null,"#);
        }
        if let Some(value) = marker.value() {
            put(out, r#""annotations":{"#);
            write_field("k8s.io/initial-events-end", value, out);
            if self.verbose_bookmarks {
                write_field(BLUEPRINT.0, BLUEPRINT.1, out);
            }
            close(b'}', out);
        }
        close(b'}', out);
        // A custom resource has no type on the server, and so no zero value.
        if self.verbose_bookmarks && self.shape == Shape::BuiltIn {
            put(out, &self.resource.zero_body);
        }
        out.push(b'}');
    }

    fn write_object(
        self,
        object: &Object,
        content: Option<&Content>,
        typed: Typed,
        out: &mut Vec<u8>,
    ) {
        self.open_metadata(typed, out);
        self.write_metadata(object, out);
        write_lifecycle(self.resource, object.details, out);
        match content {
            Some(content) => put(out, &content.in_metadata),
            None => {
                write_annotations(self.resource, object.details, out);
                put(out, &self.resource.metadata);
            }
        }
        close(b'}', out);
        let undecodable = self.resource.undecodable_body.as_ref().filter(|_| object.undecodable);
        match (undecodable, content) {
            _ if self.shape == Shape::MetadataOnly => {}
            (Some(body), _) => put(out, body),
            (None, Some(content)) => {
                out.push(b',');
                put(out, &content.after_metadata);
            }
            (None, None)
                if object.details.filling > 0 && self.resource.filling == Filling::Data =>
            {
                put(out, r#","data":{"#);
                write_filling("note", object.details.filling, out);
                close(b'}', out);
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
        write_uid(object.created, object.details.restores, out);
        put(out, "\",");
        write_version(object.version, self.numerals, out);
        if self.resource.custom || self.resource.body.contains(r#","spec":"#) {
            let generation = self.history.map_or(1, |all| all.generation_of(object));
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
            write_uid(BYSTANDER_VERSION, 0, out);
            put(out, r#"","controller":true}],"#);
        }
    }

    fn open_metadata(self, typed: Typed, out: &mut Vec<u8>) {
        out.push(b'{');
        if typed == Typed::Yes && self.shape == Shape::Custom {
            self.write_api_version(out);
            self.write_kind("", out);
        } else if typed == Typed::Yes {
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
