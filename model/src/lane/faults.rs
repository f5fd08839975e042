//! What a step can do to a connection.

use super::{Delayed, Serving, Stalled};
use crate::rules::silence_allowed;
use crate::{
    Aim, Annotation, BodyFormat, Breach, Carrier, Ending, Marker, Millis, NO_VERSION, Reply,
    Request, RequestId, Server, Status, WatchEvent, What,
};

/// A step that acts on a connection. It may suit a waiting request, an open watch, or both.
#[derive(Clone, Copy, Debug)]
pub(crate) struct WireStep {
    pub(crate) aim: Aim,
    pub(crate) to_request: Option<ToRequest>,
    pub(crate) to_watch: Option<ToWatch>,
    /// How many of the subject's attempts it strikes.
    pub(crate) times: u32,
}

/// What is done to a request that waits for its headers.
#[derive(Clone, Copy, Debug)]
pub(crate) enum ToRequest {
    Answer,
    ShortPage { size: u32 },
    Lag { writes: u32 },
    Behind { writes: u32 },
    DelayHeaders { seconds: u32 },
    DelayPage { seconds: u32 },
    OmitVersion,
    Fail { status: u16, body: BodyFormat, retry_after: Option<u32> },
    Refuse,
    Cut { bytes: u32, ending: Ending },
    StallBeforeHeaders,
    StallAfterHeaders,
}

/// What is done to an open watch.
#[derive(Clone, Copy, Debug)]
pub(crate) enum ToWatch {
    Deliver,
    Bookmark(Option<Annotation>),
    OmitVersion,
    Cut { bytes: u32, ending: Ending },
    EndAfter { events: u32, status: Option<u16> },
    Delay { seconds: u32 },
    Stall,
    GoAway,
}

impl WireStep {
    /// What it does to this request, unless it must let it pass.
    pub(crate) fn for_request(self, server: Server, request: &Request) -> Option<ToRequest> {
        let suits = |act: &ToRequest| match act {
            ToRequest::Answer
            | ToRequest::Fail { .. }
            | ToRequest::Refuse
            | ToRequest::DelayHeaders { .. }
            | ToRequest::StallBeforeHeaders => true,
            ToRequest::ShortPage { .. } => !request.watch && request.limit.is_some(),
            ToRequest::Lag { .. } => server.reads_replica(request),
            ToRequest::Behind { .. } => {
                server.reads_replica(request) || server.awaits_replica(request)
            }
            ToRequest::Cut { ending: Ending::Abort, .. }
                if request.wire.carrier == Carrier::Http1 =>
            {
                false
            }
            // A watch meets these once it is open.
            ToRequest::OmitVersion
            | ToRequest::Cut { .. }
            | ToRequest::StallAfterHeaders
            | ToRequest::DelayPage { .. } => !request.watch,
        };
        self.to_request.filter(|act| self.aim.covers(request) && suits(act))
    }

    /// What it does to an open watch, if anything.
    pub(crate) fn for_watch(self) -> Option<ToWatch> {
        self.to_watch.filter(|_| self.aim != Aim::List)
    }
}

impl Serving<'_> {
    /// Acts on the request that has waited longest.
    pub(crate) fn act_on_request(&mut self, act: ToRequest) {
        let Some(id) = self.lane.pending.pop_front() else { return };
        let latest = self.server.version();
        match act {
            ToRequest::Answer => self.answer(id, latest),
            ToRequest::Lag { writes } | ToRequest::Behind { writes } => {
                self.answer(id, self.server.version_behind(writes as usize));
            }
            ToRequest::ShortPage { size } => {
                let page = self.server.short_list(self.journal.request(id), size.into());
                self.send_page(id, page, |_| {});
            }
            ToRequest::OmitVersion => {
                let page = self.list(id, latest);
                if page.is_ok() {
                    self.journal.record(What::Breach(id, Breach::MissingVersion));
                }
                self.send_page(id, page, |page| page.version = NO_VERSION);
            }
            ToRequest::DelayHeaders { seconds } | ToRequest::DelayPage { seconds } => {
                let is_page_late = matches!(act, ToRequest::DelayPage { .. });
                // An error is in the headers, so they cannot come before it.
                if is_page_late && self.server.list(self.journal.request(id), latest).is_ok() {
                    self.send(id, Reply::Headers);
                }
                self.lane.pending.push_front(id);
                self.delay(id, seconds);
            }
            ToRequest::Fail { status, body, retry_after } => {
                let mut status = Status::typical(status);
                status.retry_after = retry_after.or(status.retry_after);
                self.send(id, Reply::Failure(status, body));
            }
            ToRequest::Refuse => self.send(id, Reply::Refused),
            ToRequest::Cut { bytes, ending } => {
                let page = self.list(id, latest);
                self.send(id, Reply::Headers);
                self.cut(id, page.ok().map(Reply::Page), bytes, ending);
            }
            ToRequest::StallBeforeHeaders => self.stall(id),
            ToRequest::StallAfterHeaders => {
                self.send(id, Reply::Headers);
                self.stall(id);
            }
        }
    }

    /// Acts on the newest watch. `None` if the watch has nothing for it to act on.
    pub(crate) fn act_on_watch(&mut self, act: ToWatch) -> Option<()> {
        let (open, server) = (self.lane.watches.last_mut()?, self.server);
        let (id, watch) = (open.id, &mut open.watch);
        let carrier = self.journal.request(id).wire.carrier;
        match act {
            ToWatch::GoAway | ToWatch::Cut { ending: Ending::Abort, .. }
                if carrier == Carrier::Http1 =>
            {
                return None;
            }
            ToWatch::GoAway => {
                self.send(id, Reply::GoAway);
                if carrier == Carrier::WebSocket {
                    self.send(id, Reply::End(Ending::Close));
                }
            }
            ToWatch::Deliver => {
                let event = watch.next(server)?;
                self.send(id, Reply::Event(event));
            }
            ToWatch::Bookmark(None) => {
                let bookmark = watch.bookmark(server)?;
                self.send(id, Reply::Event(bookmark));
            }
            ToWatch::Bookmark(Some(annotation)) => {
                let (breach, marker) = match annotation {
                    _ if watch.is_ahead_of(server) => return None,
                    Annotation::Empty => (Breach::FalseMarker, Marker::Empty),
                    Annotation::False => (Breach::FalseMarker, Marker::False),
                    // A marker that comes too soon is a lie that no client can detect.
                    Annotation::Unasked if watch.is_opening() => return None,
                    Annotation::Unasked => (Breach::UnaskedMarker, Marker::End),
                };
                let version = watch.progress(server);
                self.send_breach(id, breach, WatchEvent::Bookmark { version, marker });
            }
            ToWatch::OmitVersion => {
                let mut event = watch.next(server).or_else(|| watch.bookmark(server))?;
                match &mut event {
                    WatchEvent::Change { object, .. } => object.version = NO_VERSION,
                    WatchEvent::Bookmark { version, .. } => *version = NO_VERSION,
                    WatchEvent::Error(_) => {}
                }
                self.send_breach(id, Breach::MissingVersion, event);
            }
            ToWatch::Cut { bytes, ending } => {
                let event = watch.next(server).map(Reply::Event);
                self.cut(id, event, bytes, ending);
            }
            ToWatch::EndAfter { events, status } => {
                let first: Vec<_> = (0..events).map_while(|_| watch.next(server)).collect();
                first.into_iter().for_each(|event| self.send(id, Reply::Event(event)));
                match status {
                    Some(status) => self.end_with_error(id, Status::typical(status)),
                    None => self.send(id, Reply::End(Ending::Close)),
                }
            }
            ToWatch::Delay { seconds } => {
                watch.clone().next(server)?;
                self.delay(id, seconds);
            }
            ToWatch::Stall => self.stall(id),
        }
        Some(())
    }

    /// Sends the reply that was kept back.
    pub(crate) fn end_delay(&mut self) {
        let Some(Delayed { id, .. }) = self.lane.delayed.take() else { return };
        let Some(open) = self.lane.watches.iter_mut().find(|open| open.id == id) else {
            return self.act_on_request(ToRequest::Answer);
        };
        if let Some(event) = open.watch.next(self.server) {
            self.send(id, Reply::Event(event));
        }
    }

    fn delay(&mut self, id: RequestId, seconds: u32) {
        let until = self.journal.now() + Millis::from(seconds) * 1000;
        self.lane.delayed = Some(Delayed { id, until });
        self.journal.record(What::Delay(id, seconds));
    }

    fn send_breach(&mut self, id: RequestId, breach: Breach, event: WatchEvent) {
        self.journal.record(What::Breach(id, breach));
        self.send(id, Reply::Event(event));
    }

    /// Sends so many bytes of what would come next, and ends the connection.
    fn cut(&mut self, id: RequestId, next: Option<Reply>, bytes: u32, ending: Ending) {
        if let Some(next) = next.filter(|_| bytes > 0) {
            self.send(id, Reply::Fragment(Box::new(next), bytes));
        }
        self.send(id, Reply::End(ending));
    }

    fn stall(&mut self, id: RequestId) {
        let allowed = silence_allowed(self.journal.request(id));
        let overdue_at = self.journal.now().saturating_add(allowed) + 1;
        self.lane.forget(id);
        self.lane.stalled = Some(Stalled { id, overdue_at });
        self.send(id, Reply::Silence);
    }
}
