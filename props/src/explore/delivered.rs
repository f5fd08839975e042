//! What a plain store would hold, given all that the server has sent.
//!
//! A subject need not show its cache. The settle phase does not bring a hidden one out: a whole load
//! replaces it first. But a consumer that is woken in the middle of a load reads it, so states that
//! differ in it must stay apart.

use std::collections::BTreeMap;

use watchcheck_model::{
    ChangeKind, Checkpoint, Key, Marker, NO_VERSION, Reply, Trace, Version, WatchEvent, What,
};

pub(super) type Versions<'a> = BTreeMap<&'a Key, Version>;

/// The last load that the subject took, with the changes sent since. `None` before the first.
pub(super) fn delivered<'a>(trace: &'a Trace, checkpoint: &Checkpoint) -> Option<Versions<'a>> {
    let mut store: Option<Versions> = None;
    let mut load: Option<Versions> = None;
    for entry in &trace.entries[..checkpoint.entries] {
        match &entry.what {
            // A subject may reject a whole list, so only a watch from it shows that it was taken.
            What::Ask(id) if trace.requests[*id].resumes_from().is_some() => {
                store = load.take().or(store);
            }
            // kube takes a marker that says "false" for the end too.
            What::Reply(_, Reply::Event(WatchEvent::Bookmark { marker, .. }))
                if *marker != Marker::Absent =>
            {
                store = load.take().or(store);
            }
            What::Ask(id) if trace.requests[*id].token.is_none() => load = Some(Versions::new()),
            What::Reply(_, Reply::Page(page)) => {
                let items = page.items.iter().map(|object| (&object.key, object.version));
                load.get_or_insert_default().extend(items);
            }
            What::Reply(_, Reply::Event(WatchEvent::Change { kind, object, .. }))
                if object.version != NO_VERSION =>
            {
                let Some(versions) = load.as_mut().or(store.as_mut()) else { continue };
                match kind {
                    ChangeKind::Deleted => versions.remove(&object.key),
                    _ => versions.insert(&object.key, object.version),
                };
            }
            _ => {}
        }
    }
    store
}
