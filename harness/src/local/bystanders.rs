//! The rest of the API, for a pipeline that watches more than the scenario plays. It is honest,
//! never changes, and stays out of the trace.

use std::sync::Arc;

use bytes::Bytes;
use http::{Method, Response};
use watchcheck_model::{
    BodyFormat, ChangeKind, Key, Labels, Marker, Object, Page, Reply, Status, Version, WatchEvent,
};

use crate::Resource;
use crate::wire::{self, BYSTANDER_VERSION, Encoder};

pub(super) struct Bystanders {
    pub(super) resources: Vec<Arc<Resource>>,
    /// Each of those resources has an object under each of these.
    pub(super) keys: Vec<Key>,
}

/// A whole answer. A watch then stays open.
pub(super) struct Answer {
    pub(super) head: Response<()>,
    pub(super) bytes: Bytes,
    pub(super) stays_open: bool,
}

impl Bystanders {
    pub(super) fn answer<B>(&self, request: &http::Request<B>) -> Answer {
        let path = request.uri().path();
        let filled = self.resources.iter().find(|resource| resource.collection(path).is_some());
        let resource = filled.unwrap_or(Resource::config_maps());
        let asked = wire::decode_http(resource, request);
        let keys = self.keys.iter().filter(|key| filled.is_some() && asked.scope.covers(key));
        let items = keys.map(object);
        let replies = if request.method() != Method::GET || !is_collection(path) {
            vec![Reply::Failure(Status::typical(404), BodyFormat::Json)]
        } else if !asked.watch {
            vec![Reply::Page(whole_list(items.collect()))]
        } else if asked.is_streaming_list() {
            let added =
                |object| WatchEvent::Change { kind: ChangeKind::Added, object, initial: true };
            let marker = WatchEvent::Bookmark { version: BYSTANDER_VERSION, marker: Marker::End };
            let events = items.map(added).chain([marker]).map(Reply::Event);
            [Reply::Headers].into_iter().chain(events).collect()
        } else {
            vec![Reply::Headers]
        };
        Answer::of(&replies, Encoder::new(resource, asked.metadata_only, None))
    }
}

impl Answer {
    /// A list of the resource that the scenario plays, as it is now.
    pub(super) fn list(items: Vec<Object>, version: Version, encoder: Encoder) -> Self {
        Self::of(&[Reply::Page(Page { version, ..whole_list(items) })], encoder)
    }

    fn of(replies: &[Reply], encoder: Encoder) -> Self {
        let mut bytes = Vec::new();
        replies.iter().for_each(|reply| encoder.write_body(reply, &mut bytes));
        Self {
            head: wire::response_head(&replies[0]).expect("each answer begins a response"),
            bytes: bytes.into(),
            stays_open: replies[0] == Reply::Headers,
        }
    }
}

fn is_collection(path: &str) -> bool {
    let parts: Vec<_> = path.split('/').filter(|part| !part.is_empty()).collect();
    let (["api", _, rest @ ..] | ["apis", _, _, rest @ ..]) = &parts[..] else { return false };
    matches!(rest, [_] | ["namespaces", _, _])
}

fn object(key: &Key) -> Object {
    let (created, version) = (BYSTANDER_VERSION, BYSTANDER_VERSION);
    Object { key: key.clone(), created, version, labels: Labels::default(), undecodable: false }
}

fn whole_list(items: Vec<Object>) -> Page {
    let version = BYSTANDER_VERSION;
    Page { version, items, next: None, remaining: None, empty_continue: false, null_items: false }
}
