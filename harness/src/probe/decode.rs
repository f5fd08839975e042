//! Reads a real server's JSON, keeping no more than the rules need.

use serde::Deserialize;
use watchcheck_model::server_check::{Flaw, FrameKind, Item, ListedPage, Rejection};

use crate::redact::Redactor;

/// Several times what etcd stores for one object.
pub(super) const LINE_BYTES_MAX: usize = 8 << 20;
/// Four times the longest legal name. It bounds the memory that a transcript takes.
const NAME_BYTES_MAX: usize = 1024;
const TOKEN_BYTES_MAX: usize = 16 << 10;
const QUOTE_BYTES_MAX: usize = 64 << 10;

/// An object, a bookmark or a `Status`.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Envelope {
    kind: Option<String>,
    metadata: Option<Metadata>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Metadata {
    namespace: Option<String>,
    name: Option<String>,
    resource_version: Option<String>,
    labels: Option<Labels>,
    annotations: Option<Annotations>,
    r#continue: Option<String>,
}

#[derive(Default, Deserialize)]
struct Labels {
    #[serde(rename = "watchcheck.dev/run")]
    run: Option<String>,
    #[serde(rename = "watchcheck.dev/picked")]
    picked: Option<String>,
    #[serde(rename = "watchcheck.dev/write")]
    write: Option<String>,
}

#[derive(Deserialize)]
struct Annotations {
    #[serde(rename = "k8s.io/initial-events-end")]
    initial_events_end: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Status {
    kind: Option<String>,
    code: Option<u16>,
    message: Option<String>,
}

/// One line of a watch.
pub(super) enum WatchLine {
    Event(FrameKind, Item),
    Error(Rejection),
}

/// Decodes for one run, whose name marks its own objects.
pub(super) struct Decoder<'a> {
    pub(super) run: &'a str,
    pub(super) redactor: &'a Redactor,
}

impl Decoder<'_> {
    pub(super) fn page(&self, bytes: &[u8]) -> Result<ListedPage, Flaw> {
        #[derive(Deserialize)]
        struct List {
            kind: Option<String>,
            metadata: Option<Metadata>,
            items: Option<Vec<Envelope>>,
        }
        let list: List = self.parse(bytes)?;
        if list.items.is_none() && !list.kind.is_some_and(|kind| kind.ends_with("List")) {
            return Err(self.garbage("not a list", bytes));
        }
        let metadata = list.metadata.unwrap_or_default();
        let items = list.items.into_iter().flatten().map(|object| self.named(object));
        let page = ListedPage {
            version: metadata.resource_version.unwrap_or_default(),
            items: items.collect::<Result<_, _>>()?,
            next: metadata.r#continue.filter(|token| !token.is_empty()),
        };
        let token_bytes = page.next.as_ref().map_or(0, String::len);
        if page.version.len() > NAME_BYTES_MAX || token_bytes > TOKEN_BYTES_MAX {
            return Err(Flaw::Endless);
        }
        Ok(page)
    }

    /// What is wrong with a list that was too large to read, if it is not just a large list.
    pub(super) fn oversized(&self, bytes: &[u8]) -> Option<Flaw> {
        let syntax = serde_json::from_slice::<serde::de::IgnoredAny>(bytes).err();
        if syntax.is_some_and(|error| !error.is_eof()) {
            return Some(self.garbage("not JSON", bytes));
        }
        let tail = &bytes[bytes.len().saturating_sub(LINE_BYTES_MAX)..];
        let has_objects = tail.windows(10).any(|window| window == b"\"metadata\"");
        (!has_objects).then_some(Flaw::Endless)
    }

    pub(super) fn object(&self, bytes: &[u8]) -> Result<Item, Flaw> {
        self.named(self.parse(bytes)?)
    }

    pub(super) fn line(&self, bytes: &[u8]) -> Result<WatchLine, Flaw> {
        #[derive(Deserialize)]
        struct Event<T> {
            r#type: String,
            object: T,
        }
        let Event::<Envelope> { r#type, object } = self.parse(bytes)?;
        let kind = match r#type.as_str() {
            "ADDED" => FrameKind::Added,
            "MODIFIED" => FrameKind::Modified,
            "DELETED" => FrameKind::Deleted,
            "BOOKMARK" => {
                let annotations = object.metadata.as_ref().and_then(|m| m.annotations.as_ref());
                let ends =
                    annotations.and_then(|a| a.initial_events_end.as_deref()) == Some("true");
                let kind = if ends { FrameKind::Marker } else { FrameKind::Bookmark };
                let version = self.item(object)?.version;
                return Ok(WatchLine::Event(kind, Item { version, ..Item::default() }));
            }
            "ERROR" => {
                let Event::<Status> { object: status, .. } = self.parse(bytes)?;
                return Ok(WatchLine::Error(Rejection {
                    code: status.code.unwrap_or_default(),
                    is_status: status.code.is_some(),
                    message: self.redactor.clean(&status.message.unwrap_or_default()),
                }));
            }
            _ => return Err(self.garbage("no such type of event", bytes)),
        };
        Ok(WatchLine::Event(kind, self.named(object)?))
    }

    fn named(&self, object: Envelope) -> Result<Item, Flaw> {
        let kind = object.kind.clone().unwrap_or_default();
        let item = self.item(object)?;
        if item.name.is_empty() {
            let text = format!("an object without a name, of kind {kind:?}");
            return Err(Flaw::Garbage(self.redactor.clean(&text)));
        }
        Ok(item)
    }

    fn item(&self, object: Envelope) -> Result<Item, Flaw> {
        let metadata = object.metadata.unwrap_or_default();
        let labels = metadata.labels.unwrap_or_default();
        let version = metadata.resource_version.unwrap_or_default();
        let own = labels.run.as_deref() == Some(self.run);
        let write = labels.write.filter(|_| own && version.is_empty());
        let item = Item {
            namespace: metadata.namespace.unwrap_or_default(),
            name: metadata.name.unwrap_or_default(),
            version,
            stamp: write.map(|number| format!("write-{number:.20}")).unwrap_or_default(),
            own,
            picked: labels.picked.as_deref() == Some(self.run),
        };
        let size = item.namespace.len() + item.name.len() + item.version.len();
        if size > NAME_BYTES_MAX { Err(Flaw::Endless) } else { Ok(item) }
    }

    fn parse<T: serde::de::DeserializeOwned>(&self, bytes: &[u8]) -> Result<T, Flaw> {
        // serde would take an array for a struct's fields in order.
        if bytes.trim_ascii_start().starts_with(b"[") {
            return Err(self.garbage("not a JSON object", bytes));
        }
        serde_json::from_slice(bytes).map_err(|error| {
            let problem = if error.is_data() { "JSON of the wrong shape" } else { "not JSON" };
            self.garbage(&format!("{problem} at column {}", error.column()), bytes)
        })
    }

    fn garbage(&self, problem: &str, bytes: &[u8]) -> Flaw {
        let start = String::from_utf8_lossy(&bytes[..bytes.len().min(QUOTE_BYTES_MAX)]);
        // What follows an object's start may be a Secret's data.
        let hidden = ["\"data\"", "\"stringData\"", "\"annotations\"", "\"spec\""];
        let end = hidden.iter().filter_map(|field| start.find(field)).min().unwrap_or(start.len());
        Flaw::Garbage(format!("{problem}: {}", self.redactor.clean(&start[..end])))
    }
}

pub(super) fn refusal(code: u16, bytes: &[u8], redactor: &Redactor) -> Rejection {
    match serde_json::from_slice::<Status>(bytes) {
        Ok(Status { kind, message, .. }) if kind.as_deref() == Some("Status") => Rejection {
            code,
            is_status: true,
            message: redactor.clean(&message.unwrap_or_default()),
        },
        _ => {
            let message = redactor.clean(&String::from_utf8_lossy(bytes));
            Rejection { code, is_status: false, message }
        }
    }
}
