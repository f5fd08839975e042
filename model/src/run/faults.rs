//! What each answering step needs, and what it does once it has it.

use super::Run;
use super::script::Connection;
use crate::rules::silence_allowed;
use crate::{
    Annotation, Breach, Ending, Marker, NO_VERSION, Reply, Request, RequestId, Server, Status,
    Step, Target, WatchEvent, What,
};

impl Step {
    /// Whether the step acts on this request while it waits for its headers.
    pub(super) fn takes_request(&self, server: &Server, request: &Request) -> bool {
        match *self {
            Self::Answer {} => true,
            Self::Page { .. } => !request.watch && request.limit.is_some(),
            Self::Lag { .. } => server.reads_replica(request),
            Self::Fail { on, .. }
            | Self::Refuse { on, .. }
            | Self::Stall { on, after_headers: false } => on.covers(request),
            Self::Break { on, .. } | Self::OmitVersion { on } | Self::Stall { on, .. } => {
                !request.watch && on.covers(request)
            }
            _ => false,
        }
    }

    /// Whether the step acts on an open watch.
    pub(super) fn takes_watch(&self) -> bool {
        match *self {
            Self::Break { on, .. }
            | Self::OmitVersion { on }
            | Self::Stall { on, after_headers: true } => on != Target::List,
            Self::Deliver {} | Self::Bookmark { .. } | Self::Close { .. } | Self::Error { .. } => {
                true
            }
            _ => false,
        }
    }
}

impl Run {
    /// Returns `None` if the step turns out not to apply.
    pub(super) fn apply(&mut self, step: &Step, connection: Connection) -> Option<()> {
        match connection {
            Connection::Request(id) => self.apply_to_request(step, id),
            Connection::Watch(index) => self.apply_to_watch(step, index)?,
        }
        Some(())
    }

    fn apply_to_request(&mut self, step: &Step, id: RequestId) {
        let latest = self.server.version();
        match *step {
            Step::Lag { writes } => self.answer(id, self.server.version_behind(writes as usize)),
            Step::Page { size } => {
                let page = self.server.short_list(&self.requests[id], size.into());
                self.send_page(id, page, |_| {});
            }
            Step::OmitVersion { .. } => {
                let page = self.server.list(&self.requests[id], latest);
                if page.is_ok() {
                    self.record(What::Breach(id, Breach::MissingVersion));
                }
                self.send_page(id, page, |page| page.version = NO_VERSION);
            }
            Step::Fail { status, body, .. } => {
                self.send(id, Reply::Failure(Status::typical(status), body));
            }
            Step::Refuse { .. } => self.send(id, Reply::Refused),
            Step::Break { bytes, reset, .. } => {
                let page = self.server.list(&self.requests[id], latest);
                self.send(id, Reply::Headers);
                self.cut(id, page.ok().map(Reply::Page), bytes, broken(reset));
            }
            Step::Stall { after_headers, .. } => {
                if after_headers {
                    self.send(id, Reply::Headers);
                }
                self.go_silent(id);
            }
            _ => self.answer(id, latest),
        }
    }

    fn apply_to_watch(&mut self, step: &Step, index: usize) -> Option<()> {
        let (id, watch) = (self.watches[index].id, &mut self.watches[index].watch);
        let (breach, event) = match *step {
            Step::Close { bytes, .. } | Step::Break { bytes, .. } => {
                let ending = match *step {
                    Step::Break { reset, .. } => broken(reset),
                    _ => Ending::Close,
                };
                let event = watch.next(&self.server).map(Reply::Event);
                self.cut(id, event, bytes, ending);
                return Some(());
            }
            Step::Error { status, .. } => {
                self.end_with_error(id, Status::typical(status));
                return Some(());
            }
            Step::Stall { .. } => {
                self.go_silent(id);
                return Some(());
            }
            Step::Bookmark { annotation: None } => (None, watch.bookmark(&self.server)?),
            Step::Bookmark { annotation: Some(annotation) } => {
                let (breach, marker) = match annotation {
                    Annotation::False => (Breach::FalseMarker, Marker::False),
                    // A marker that comes too soon is a lie that no client can detect.
                    Annotation::Unasked if watch.is_opening() => return None,
                    Annotation::Unasked => (Breach::UnaskedMarker, Marker::End),
                };
                (
                    Some(breach),
                    WatchEvent::Bookmark { version: watch.progress(&self.server), marker },
                )
            }
            Step::OmitVersion { .. } => {
                let mut event =
                    watch.next(&self.server).or_else(|| watch.bookmark(&self.server))?;
                match &mut event {
                    WatchEvent::Change { object, .. } => object.version = NO_VERSION,
                    WatchEvent::Bookmark { version, .. } => *version = NO_VERSION,
                    WatchEvent::Error(_) => {}
                }
                (Some(Breach::MissingVersion), event)
            }
            _ => (None, watch.next(&self.server)?),
        };
        if let Some(breach) = breach {
            self.record(What::Breach(id, breach));
        }
        self.send(id, Reply::Event(event));
        Some(())
    }

    fn cut(&mut self, id: RequestId, next: Option<Reply>, bytes: u32, ending: Ending) {
        if let Some(next) = next.filter(|_| bytes > 0) {
            self.send(id, Reply::Fragment(Box::new(next), bytes));
        }
        self.send(id, Reply::End(ending));
    }

    fn go_silent(&mut self, id: RequestId) {
        self.forget(id);
        self.silent = Some(id);
        self.task.silence_ends = self.now.saturating_add(silence_allowed(&self.requests[id])) + 1;
        self.send(id, Reply::Silence);
    }
}

fn broken(reset: bool) -> Ending {
    if reset { Ending::Reset } else { Ending::Eof }
}
