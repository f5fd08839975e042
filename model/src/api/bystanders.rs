//! The rest of the API, for a pipeline that does more than watch what the scenario plays. Reads are
//! honest, and writes succeed but change nothing.

use std::sync::Arc;

use http::StatusCode;
use serde_json::json;

use super::answer::{Answer, Outcome};
use super::call::Call;
use super::head::Head;
use super::json::{BYSTANDER_VERSION, Encoder};
use super::path::ApiPath;
use super::resource::Resource;
use super::{negotiate, query};
use crate::{
    ChangeKind, Key, Labels, Marker, Numerals, Object, Page, Reply, Server, Status, Version,
    WatchEvent,
};

/// The name of whatever a pipeline creates. Its own choice is in the body, which is not read.
const CREATED: &str = "created";

/// The resources that a pipeline watches beside the played one. Any other collection is empty.
#[derive(Clone, Debug, Default)]
pub struct Bystanders {
    /// The resources.
    pub resources: Vec<Arc<Resource>>,
    /// Each of them has one unchanging object under each of these.
    pub keys: Vec<Key>,
}

impl Bystanders {
    /// Answers a request that is not about the played resource.
    pub(super) fn answer(&self, path: Option<ApiPath>, head: Head) -> Outcome {
        match path {
            Some(path) if !head.is_get() => {
                let (name, namespace) =
                    (path.name.unwrap_or(CREATED), path.namespace.unwrap_or(""));
                Ok(Answer::json(&json!({"metadata": {"name": name, "namespace": namespace}})))
            }
            Some(path) if path.is_collection() => Ok(self.collection(path, head)),
            _ => Err(Status::typical(404)),
        }
    }

    fn collection(&self, path: ApiPath, head: Head) -> Answer {
        let filled = self.resources.iter().find(|resource| resource.is_at(&path));
        let resource = filled.unwrap_or(Resource::config_maps());
        let asked = query::decode(resource, Numerals::Plain, path, head.query());
        let keys = self.keys.iter().filter(|key| filled.is_some() && asked.scope.covers(key));
        let encoder =
            Encoder::new(resource).metadata_only(negotiate::wants_metadata_only(head.headers));
        if !asked.watch {
            return whole_list(keys.map(stand_in).collect(), BYSTANDER_VERSION, encoder);
        }
        let added = |object| WatchEvent::Change { kind: ChangeKind::Added, object, initial: true };
        let marker = WatchEvent::Bookmark { version: BYSTANDER_VERSION, marker: Marker::End };
        let mut replies = vec![Reply::Headers];
        if asked.is_streaming_list() {
            replies.extend(keys.map(stand_in).map(added).chain([marker]).map(Reply::Event));
        }
        Answer::of(&replies, encoder)
    }
}

/// Answers a get or a write of a played object with that object as it is.
pub(super) fn pretend(call: &Call, server: Server, encoder: Encoder) -> Outcome {
    let key = Key::new(&call.namespace, call.name.as_deref().unwrap_or(CREATED));
    let object = match call.name {
        Some(_) => server.get(&key).cloned().ok_or_else(|| Status::typical(404))?,
        None => stand_in(&key),
    };
    let body = encoder.metadata_only(call.metadata_only).lone_object(&object, None);
    Ok(Answer::success(StatusCode::OK, body))
}

pub(super) fn whole_list(items: Vec<Object>, version: Version, encoder: Encoder) -> Answer {
    let page = Page {
        version,
        items,
        next: None,
        remaining: None,
        empty_continue: false,
        null_items: false,
    };
    Answer::of(&[Reply::Page(page)], encoder)
}

fn stand_in(key: &Key) -> Object {
    Object::new(key.clone(), BYSTANDER_VERSION, Labels::default())
}
