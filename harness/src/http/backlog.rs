//! Bounds the memory of what has been sent and not yet read, over all connections.

use std::collections::HashMap;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Weak};

use bytes::Bytes;
use watchcheck_model::api::Writer;
use watchcheck_model::{RequestId, WatchEvent};

use super::outbox::Outbox;

/// Beyond this, those who have not read for longest are cut off, as a real server cuts off a
/// watcher that falls behind.
pub(super) const BACKLOG_BYTES_MAX: usize = 256 << 20;
/// An event of this size is held once, however many watches wait for it.
pub(super) const SHARED_BYTES_MIN: usize = 64 << 10;
/// About what it takes to queue a buffer, whatever its length.
const OVERHEAD_BYTES: usize = 256;

pub(super) struct Backlog {
    limit: usize,
    held: Arc<AtomicUsize>,
    outboxes: Vec<(RequestId, Weak<Outbox>)>,
    events: HashMap<(WatchEvent, Writer), Weak<Buffer>>,
}

/// Counts towards the backlog for as long as it lives.
struct Buffer {
    bytes: Box<[u8]>,
    held: Arc<AtomicUsize>,
}

struct Share(Arc<Buffer>);

impl Backlog {
    pub(super) fn new(limit: usize) -> Self {
        Self { limit, held: Arc::default(), outboxes: Vec::new(), events: HashMap::new() }
    }

    pub(super) fn add(&mut self, id: RequestId, outbox: Weak<Outbox>) {
        self.outboxes.retain(|(_, outbox)| outbox.strong_count() > 0);
        self.outboxes.push((id, outbox));
    }

    pub(super) fn hold(&self, bytes: Vec<u8>) -> Bytes {
        Bytes::from_owner(Share(self.buffer(bytes)))
    }

    /// Like [`hold`](Self::hold), but lets other watches of that form [`find`](Self::find) the bytes.
    pub(super) fn share(&mut self, event: &WatchEvent, writer: Writer, bytes: Vec<u8>) -> Bytes {
        let buffer = self.buffer(bytes);
        self.events.retain(|_, buffer| buffer.strong_count() > 0);
        self.events.insert((event.clone(), writer), Arc::downgrade(&buffer));
        Bytes::from_owner(Share(buffer))
    }

    pub(super) fn find(&self, event: &WatchEvent, writer: Writer) -> Option<Bytes> {
        Some(Bytes::from_owner(Share(self.events.get(&(event.clone(), writer))?.upgrade()?)))
    }

    /// Cuts off readers until the rest fits, and gives their requests. The one that was `served`
    /// last is spared, so that an answer of any size can be read.
    pub(super) fn trim(&self, served: RequestId) -> Vec<RequestId> {
        let mut cut_off = Vec::new();
        while self.held.load(Relaxed) > self.limit {
            let others = self.outboxes.iter().filter(|(id, _)| *id != served);
            let waiting = others.filter_map(|(id, outbox)| {
                let outbox = outbox.upgrade()?;
                Some((outbox.waiting_since()?, *id, outbox))
            });
            let Some((_, id, outbox)) = waiting.min_by_key(|(since, ..)| *since) else { break };
            outbox.abandon();
            cut_off.push(id);
        }
        cut_off
    }

    fn buffer(&self, bytes: Vec<u8>) -> Arc<Buffer> {
        self.held.fetch_add(bytes.len() + OVERHEAD_BYTES, Relaxed);
        Arc::new(Buffer { bytes: bytes.into(), held: self.held.clone() })
    }
}

impl Drop for Buffer {
    fn drop(&mut self) {
        self.held.fetch_sub(self.bytes.len() + OVERHEAD_BYTES, Relaxed);
    }
}

impl AsRef<[u8]> for Share {
    fn as_ref(&self) -> &[u8] {
        &self.0.bytes
    }
}

#[cfg(test)]
mod tests {
    use std::task::{Context, Waker};

    use watchcheck_model::Marker;

    use super::super::outbox::{Piece, Ticket};
    use super::*;

    const MIB: usize = 1 << 20;

    fn with_readers(count: usize) -> (Backlog, Vec<Arc<Outbox>>) {
        let mut backlog = Backlog::new(4 * MIB);
        let outboxes: Vec<_> = (0..count).map(|_| Arc::new(Outbox::new(Arc::default()))).collect();
        for (id, outbox) in outboxes.iter().enumerate() {
            backlog.add(id, Arc::downgrade(outbox));
        }
        (backlog, outboxes)
    }

    #[test]
    fn those_who_do_not_read_make_room_and_any_one_answer_fits() {
        let (backlog, outboxes) = with_readers(4);
        let send = |id: usize, size| {
            outboxes[id].post(Piece::Data(backlog.hold(vec![0; size])), &Ticket::default());
            backlog.trim(id)
        };
        assert!((0..3).all(|id| send(id, MIB).is_empty()));
        assert!(outboxes[0].poll_take(&Context::from_waker(Waker::noop()), MIB).is_ready());
        assert_eq!(send(3, 2 * MIB), [1]);
        assert_eq!(send(0, 9 * MIB), [2, 3]);
        drop(outboxes);
        assert_eq!(backlog.held.load(Relaxed), 0);
    }

    #[test]
    fn a_shared_event_counts_once() {
        let (mut backlog, outboxes) = with_readers(100);
        let event = WatchEvent::Bookmark { version: 1, marker: Marker::Absent };
        let writer = Writer::default();
        for (id, outbox) in outboxes.iter().enumerate() {
            let bytes = backlog
                .find(&event, writer)
                .unwrap_or_else(|| backlog.share(&event, writer, vec![0; MIB]));
            outbox.post(Piece::Data(bytes), &Ticket::default());
            assert!(backlog.trim(id).is_empty());
        }
        drop(outboxes);
        assert_eq!(backlog.find(&event, writer), None);
    }
}
