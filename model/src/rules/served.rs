//! Follows what the server holds and what it has sent, entry by entry.

use crate::{Marker, NO_VERSION, Reply, RequestId, Trace, Version, WatchEvent, What};

/// The server's side of a trace up to some entry.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Served {
    /// The version of the last write.
    pub(crate) written: Version,
    /// The latest attempt to send the whole state.
    pub(crate) load: Option<Load>,
}

/// One list, streaming list, or watch that opens with synthetic adds.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Load {
    /// The request that began it.
    pub(crate) request: RequestId,
    /// The version of the state that it began with.
    pub(crate) began_at: Version,
    /// The version of the state that it conveys. Changes before a late end marker raise it.
    pub(crate) version: Version,
    /// Whether the client has been shown that it has all of it.
    pub(crate) whole: bool,
}

impl Served {
    /// Most rules call this for every entry, and use only a part of what it tracks.
    #[inline(always)]
    pub(crate) fn see(&mut self, trace: &Trace, what: &What) {
        match (what, &mut self.load) {
            (What::Write(index), _) => {
                self.written = trace.history.changes()[*index].object.version
            }
            (&What::Snapshot(request, version), load) => {
                *load = Some(Load { request, began_at: version, version, whole: false });
            }
            (What::Reply(id, reply), Some(load)) if !load.whole => match reply {
                Reply::Page(page) => load.whole = page.next.is_none(),
                Reply::Event(WatchEvent::Bookmark { version, marker: Marker::End })
                    if *id == load.request =>
                {
                    load.whole = true;
                    if *version != NO_VERSION {
                        load.version = *version;
                    }
                }
                Reply::Event(WatchEvent::Change { initial: false, .. }) if *id == load.request => {
                    load.whole = !trace.requests[*id].is_streaming_list();
                }
                _ => {}
            },
            _ => {}
        }
    }

    /// Whether the latest load has been sent to its end.
    pub(crate) fn is_whole(&self) -> bool {
        self.load.is_some_and(|load| load.whole)
    }

    /// The version of the latest load, or 0 before the first.
    pub(crate) fn loaded_version(&self) -> Version {
        self.load.map_or(0, |load| load.version)
    }
}
