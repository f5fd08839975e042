//! An HTTP/2 connection that dies without a word. Each request that the client sends on it is lost too.

use super::{Lane, Serving};
use crate::rules::silence_allowed;
use crate::{Carrier, ConnectionId, Ending, Millis, Reply, RequestId, What};

#[derive(Clone, Debug)]
pub(crate) struct Blackhole {
    pub(crate) connection: ConnectionId,
    /// When the subject should long have left the connection.
    pub(crate) overdue_at: Millis,
    /// Those on it that the subject has not hung up.
    pub(super) requests: Vec<RequestId>,
}

impl Lane {
    pub(crate) fn blackhole(&self) -> Option<&Blackhole> {
        self.blackhole.as_ref()
    }
}

impl Serving<'_> {
    /// Kills the connection of the newest watch. `None` unless that is HTTP/2.
    pub(crate) fn open_blackhole(&mut self) -> Option<()> {
        let id = self.lane.open_watches().last()?;
        let request = self.journal.request(id);
        let Carrier::Http2(connection) = request.wire.carrier else { return None };
        let overdue_at = self.journal.now().saturating_add(silence_allowed(request)) + 1;
        self.lane.blackhole = Some(Blackhole { connection, overdue_at, requests: Vec::new() });
        self.journal.record(What::Blackhole(id));
        self.swallow_requests();
        Some(())
    }

    /// Silences what is open or waiting on the dead connection. Returns whether there was any.
    pub(crate) fn swallow_requests(&mut self) -> bool {
        let Some(mut hole) = self.lane.blackhole.take() else { return false };
        let live = self.lane.open_watches().chain(self.lane.pending.iter().copied());
        let carrier = Carrier::Http2(hole.connection);
        let lost: Vec<_> =
            live.filter(|id| self.journal.request(*id).wire.carrier == carrier).collect();
        for id in &lost {
            self.lane.forget(*id);
            self.send(*id, Reply::Silence);
        }
        hole.requests.extend(&lost);
        self.lane.blackhole = Some(hole);
        !lost.is_empty()
    }

    /// Resets the dead connection.
    pub(crate) fn close_blackhole(&mut self) {
        for id in self.lane.blackhole.take().into_iter().flat_map(|hole| hole.requests) {
            self.send(id, Reply::End(Ending::Reset));
        }
    }
}
