//! The listener's end of one list or watch. It cuts the bytes of replies into the pieces of an outbox.

use std::sync::{Arc, Weak};

use watchcheck_model::api::{Encoder, Writer};
use watchcheck_model::{Reply, Request, Server};

use super::backlog::{Backlog, SHARED_BYTES_MIN};
use super::link::Link;
use super::outbox::{Outbox, Piece};

pub(super) struct Outlet {
    /// If it is gone, so is the peer, and its notice is on the way.
    pub(super) outbox: Weak<Outbox>,
    request: Box<Request>,
    /// It depends on the server, which comes with the first reply.
    writer: Option<Writer>,
    unflushed: Vec<u8>,
}

impl Outlet {
    pub(super) fn new(outbox: Weak<Outbox>, request: Box<Request>) -> Self {
        Self { outbox, request, writer: None, unflushed: Vec::new() }
    }

    pub(super) fn link(&self) -> Option<Arc<Link>> {
        Some(self.outbox.upgrade()?.link.clone())
    }

    /// The pieces that are ready after this reply. Events that are sent together are flushed
    /// together, so it waits if there `is_more`.
    pub(super) fn take(
        &mut self,
        reply: &Reply,
        is_more: bool,
        (server, encoder): (Server, Encoder),
        backlog: &mut Backlog,
    ) -> Vec<Piece> {
        let writer = self.writer.get_or_insert_with(|| Writer::new(&self.request, server));
        let event = if let Reply::Event(event) = reply { Some(event) } else { None };
        let (mut pieces, start) = (Vec::new(), self.unflushed.len());
        let mut shared = event.and_then(|event| backlog.find(event, *writer));
        if shared.is_none() {
            pieces.extend(writer.write(reply, encoder, &mut self.unflushed).map(Piece::Head));
            if let Some(event) = event.filter(|_| self.unflushed.len() - start >= SHARED_BYTES_MIN)
            {
                let mut bytes = self.unflushed.split_off(start);
                writer.flush(&mut bytes);
                shared = Some(backlog.share(event, *writer, bytes));
            }
        }
        let waits = is_more && event.is_some() && shared.is_none() && !writer.flushes_after(reply);
        if !waits && !self.unflushed.is_empty() {
            writer.flush(&mut self.unflushed);
            let bytes = backlog.hold(std::mem::take(&mut self.unflushed));
            let is_torn = matches!(reply, Reply::Fragment(..));
            pieces.push(if is_torn { Piece::Torn(bytes) } else { Piece::Data(bytes) });
        }
        pieces.extend(shared.map(Piece::Data));
        pieces.extend((*reply == Reply::GoAway).then_some(Piece::GoAway));
        // A request that has been read cannot be refused any more, so that is a reset too.
        pieces.extend(reply.ending().map(Piece::End));
        pieces
    }
}
