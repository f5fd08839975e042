//! Lists and watches, with each object's content joined to what the one server answers.

use std::sync::Arc;

use serde_json::{Value, json};

use super::document::{at_version, set};
use super::refusal::unmodelled;
use super::{Call, Cluster, Document, Outcome, Success};
use crate::api::{Encoder, encode_token, field_value};
use crate::{
    ChangeKind, FieldSelector, Key, Marker, Millis, Refusal, Reply, Request, Server, Status,
    Version, Watch, WatchEvent,
};

/// How long a server keeps a watch that names no time.
const DEFAULT_SECONDS: u64 = 1800;

/// An open watch of one kind.
#[derive(Clone, Debug)]
pub struct ClusterWatch {
    call: Call,
    fields: FieldSelector,
    cursor: Watch,
}

/// One line of a watch.
#[derive(Clone, Debug)]
pub enum ClusterEvent {
    /// `ADDED`, `MODIFIED` or `DELETED`, with the object as it is sent.
    Change(ChangeKind, Document),
    /// `BOOKMARK`.
    Bookmark(Value),
    /// `ERROR`.
    Error(Box<Status>),
}

impl Cluster {
    /// Answers a list from a replica that has reached `replica`, if the request allows one.
    pub fn list(&self, call: &Call, request: &Request, replica: Version) -> Outcome {
        self.check_readable(call)?;
        let page = self.server(call).list(request, replica)?;
        let stored =
            page.items.iter().map(|object| (&object.key, self.document_at(object.version)));
        let selected = stored.filter(|(key, it)| selects(&request.scope.fields, key, it));
        let items = selected.map(|(_, object)| {
            let mut item = Arc::unwrap_or_clone(call.present(object));
            if !call.kind.is_custom() && !call.metadata_only {
                ["apiVersion", "kind"].iter().for_each(|field| set(&mut item, field, Value::Null));
            }
            item
        });
        let mut list = blank(call, "List", page.version);
        let none = call.kind.is_custom().then(String::new);
        set(&mut list["metadata"], "continue", page.next.as_ref().map(encode_token).or(none));
        set(&mut list["metadata"], "remainingItemCount", page.remaining);
        list["items"] = items.collect();
        Ok(Success::ok(list))
    }

    /// Opens a watch, in the same way.
    pub fn watch(
        &self,
        call: &Call,
        request: &Request,
        replica: Version,
    ) -> Result<ClusterWatch, Refusal> {
        self.check_readable(call).map_err(Refusal::Http)?;
        let cursor = self.server(call).watch(request, replica)?;
        Ok(ClusterWatch { call: call.clone(), fields: request.scope.fields.clone(), cursor })
    }

    /// Whether a lagging replica may answer this.
    pub fn reads_replica(&self, call: &Call, request: &Request) -> bool {
        self.server(call).reads_replica(request)
    }

    fn server(&self, call: &Call) -> Server<'_> {
        Server::new(&self.store, call.kind.collection, &[])
    }

    /// A real server shows each Event through both of its groups.
    fn check_readable(&self, call: &Call) -> Result<(), Box<Status>> {
        let is_twin = |kind: &&Arc<super::Kind>| {
            kind.kind == "Event" && !kind.is_custom() && kind.collection != call.kind.collection
        };
        let mut twins =
            self.kinds.all().filter(|_| call.kind.plural == "events" && !call.kind.is_custom());
        match twins.find(is_twin).filter(|twin| self.objects_of(twin).next().is_some()) {
            Some(twin) => Err(unmodelled(format_args!(
                "reading through {} the Events of {}",
                call.kind.api_version, twin.api_version
            ))),
            None => Ok(()),
        }
    }
}

impl ClusterWatch {
    /// When the server ends one that `request` opens now.
    pub(crate) fn closing_time(request: &Request, now: Millis) -> Millis {
        now.saturating_add(request.timeout.unwrap_or(DEFAULT_SECONDS).saturating_mul(1000))
    }

    /// The request that opened it.
    pub fn call(&self) -> &Call {
        &self.call
    }

    /// Whether it has yet to send some of the state that it opens with.
    pub fn is_opening(&self) -> bool {
        self.cursor.is_opening()
    }

    /// The version up to which it has sent everything.
    pub fn progress(&self, cluster: &Cluster) -> Version {
        self.cursor.progress(cluster.server(&self.call))
    }

    /// The next event, unless it has caught up.
    pub fn next(&mut self, cluster: &Cluster) -> Option<ClusterEvent> {
        loop {
            let event = self.cursor.next(cluster.server(&self.call))?;
            if let Some(event) = self.with_content(cluster, event) {
                return Some(event);
            }
        }
    }

    /// A bookmark, if the client allows one.
    pub fn bookmark(&self, cluster: &Cluster) -> Option<ClusterEvent> {
        self.with_content(cluster, self.cursor.bookmark(cluster.server(&self.call))?)
    }

    /// The cursor knows keys and labels. Only here can a selector on content be applied.
    fn with_content(&self, cluster: &Cluster, event: WatchEvent) -> Option<ClusterEvent> {
        let (kind, object) = match event {
            WatchEvent::Change { kind, object, .. } => (kind, object),
            WatchEvent::Error(status) => return Some(ClusterEvent::Error(status)),
            WatchEvent::Bookmark { version, marker } => {
                let mut bookmark = blank(&self.call, "", version);
                if marker == Marker::End {
                    bookmark["metadata"]["annotations"] =
                        json!({"k8s.io/initial-events-end": "true"});
                }
                return Some(ClusterEvent::Bookmark(bookmark));
            }
        };
        let written = cluster.written_at(object.version);
        let inside = |state: &Option<Document>| {
            state.clone().filter(|state| selects(&self.fields, &object.key, state))
        };
        let before = inside(&written.before).filter(|_| kind != ChangeKind::Added);
        let (kind, state) =
            match (before, inside(&written.after).filter(|_| kind != ChangeKind::Deleted)) {
                (None, None) => return None,
                (None, Some(after)) => (ChangeKind::Added, after),
                (Some(_), Some(after)) => (ChangeKind::Modified, after),
                (Some(before), None) => (ChangeKind::Deleted, at_version(&before, object.version)),
            };
        Some(ClusterEvent::Change(kind, self.call.present(&state)))
    }
}

impl ClusterEvent {
    /// As it is sent.
    pub fn line(&self) -> Vec<u8> {
        let (word, object): (_, &Value) = match self {
            Self::Change(kind, object) => (kind.as_str(), object),
            Self::Bookmark(object) => ("BOOKMARK", object),
            Self::Error(status) => {
                let (reply, mut line) =
                    (Reply::Event(WatchEvent::Error(status.clone())), Vec::new());
                Encoder::config_maps().write_body(&reply, &mut line);
                return line;
            }
        };
        let mut line = format!(r#"{{"type":"{word}","object":"#).into_bytes();
        serde_json::to_writer(&mut line, object).expect("it is JSON already");
        line.extend(b"}\n");
        line
    }
}

fn selects(fields: &FieldSelector, key: &Key, object: &Value) -> bool {
    fields.is_empty()
        || (fields.held_against(|field| Ok::<_, ()>(field_value(object, field))))
            .is_ok_and(|held| held.matches(key))
}

/// A list or a bookmark, with nothing but its version.
fn blank(call: &Call, suffix: &str, version: Version) -> Value {
    let (api_version, kind) = match call.metadata_only {
        true => ("meta.k8s.io/v1", "PartialObjectMetadata"),
        false => (&*call.kind.api_version, &*call.kind.kind),
    };
    let metadata = json!({"resourceVersion": version.to_string()});
    json!({"kind": format!("{kind}{suffix}"), "apiVersion": api_version, "metadata": metadata})
}
