//! All that happened in a run, in order. Recording is separate from judging.

mod restore;
mod seen_like;
mod validate;

use smol_str::SmolStr;

use crate::{
    ClientConfig, Clock, History, Key, Millis, Reply, Request, RequestId, Scope, Seen, SubjectInfo,
    Version,
};
pub use restore::LostWrite;

/// The record of one run.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Trace {
    /// Who was judged.
    pub subject: SubjectInfo,
    /// How it was configured.
    pub config: ClientConfig,
    /// The collection that its cache must mirror: `config.scope()`.
    pub scope: Scope,
    /// The server's true history, without what a restore has undone.
    pub history: History,
    /// The subject's requests, by [`RequestId`].
    pub requests: Vec<Request>,
    /// What happened.
    pub entries: Vec<Entry>,
}

impl Trace {
    /// The entries without their times, each with its index.
    pub fn happenings(&self) -> impl DoubleEndedIterator<Item = (usize, &What)> {
        self.entries.iter().map(|entry| &entry.what).enumerate()
    }

    /// Whether another process asks for one object to see that the server is up. It does not if that is
    /// how it lists.
    pub(crate) fn is_health_check(&self, id: RequestId) -> bool {
        let loads_otherwise = |other: &Request| {
            other.is_streaming_list() || (other.is_first_page() && other.limit != Some(1))
        };
        self.subject.clock() == Clock::Real
            && self.requests[id].limit == Some(1)
            && self.requests.iter().any(loads_otherwise)
    }

    /// The indices of the scenario's steps that did nothing.
    pub fn skipped_steps(&self) -> impl Iterator<Item = usize> {
        self.happenings().filter_map(|(_, what)| match what {
            What::Skipped(step) => Some(*step),
            _ => None,
        })
    }
}

/// One thing that happened.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Entry {
    /// When.
    pub at: Millis,
    /// What.
    pub what: What,
}

/// The kinds of entry.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum What {
    /// The write with this index in the history was made.
    Write(usize),
    /// A write was made that a later restore undid.
    LostWrite(Box<LostWrite>),
    /// The store went back to this version.
    Restore(Version),
    /// Writes to other resources took the store to this version.
    Churn(Version),
    /// Every version below this one expired.
    Compact(Version),
    /// The scenario's step with this index did not apply.
    Skipped(usize),
    /// The consumer with this index is held up.
    Pause(usize),
    /// It may go on.
    Resume(usize),
    /// Faults stop here.
    Settle,
    /// The subject sent a request.
    Ask(RequestId),
    /// The server began to send the whole state as of this version. The wire need not show it.
    Snapshot(RequestId, Version),
    /// The server broke the protocol, so from here on less is asked of the subject.
    Breach(RequestId, Breach),
    /// The server's next reply takes so many seconds.
    Delay(RequestId, u32),
    /// The server refuses connections for so many seconds. Another process's attempts leave no entry.
    Outage(u32),
    /// Nothing gets out on this request's HTTP/2 connection any more.
    Blackhole(RequestId),
    /// The subject's bearer token expired, and its file got a new one.
    TokenExpiry,
    /// The server sent something.
    Reply(RequestId, Reply),
    /// The subject dropped a connection that the server had not ended.
    HangUp(RequestId),
    /// The subject showed something to its consumer.
    Observed(Observation),
    /// The cache changed in one stroke: each key now has this version, or is gone.
    Cache(Vec<(Key, Option<Version>)>),
    /// The settle phase is over.
    End,
}

impl What {
    /// Whether it is the subject's doing, and not the server's or the scenario's.
    pub fn is_by_subject(&self) -> bool {
        matches!(self, Self::Ask(_) | Self::HangUp(_) | Self::Observed(_) | Self::Cache(_))
    }
}

/// The ways in which a server of the `broken` profile breaks the protocol.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Breach {
    /// This streaming list will get no end marker.
    MissingMarker,
    /// An end marker on a watch that is not waiting for one.
    UnaskedMarker,
    /// A bookmark whose annotation has another value than `"true"`.
    FalseMarker,
    /// A page or an event without a version.
    MissingVersion,
    /// An expired watch is closed without a 410.
    SilentExpiry,
}

/// What a subject shows to its consumer, its cache aside.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Observation {
    /// An item of its event stream.
    Event(Event),
    /// An error in its event stream.
    Error {
        /// The status code that a consumer can read from it.
        status: Option<u16>,
        /// Its text.
        message: String,
    },
    /// Its cache became ready for readers.
    Ready,
    /// It announced the delete of an object that its cache does not hold.
    DeletedAbsent(Key),
    /// A consumer heard of an object.
    Learned {
        /// The consumer's index.
        consumer: usize,
        /// Which object.
        key: Key,
        /// Its version, unless the news was that it does not exist.
        version: Option<Version>,
    },
    /// The consumer with this index heard that the cache is ready.
    Woke(usize),
    /// An invariant of the subject's author did not hold.
    InvariantBroken {
        /// Which.
        name: SmolStr,
        /// What its check said.
        message: String,
    },
    /// It stopped, or had to be stopped. The run ends here.
    Stopped(Stop),
}

/// An item of a subject's event stream.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Event {
    /// A sync begins: kube's `Init`.
    SyncStart,
    /// An object of the sync: `InitApply`.
    SyncObject(Seen),
    /// The sync is whole: `InitDone`.
    SyncEnd,
    /// An object was added or changed.
    Apply(Seen),
    /// An object is gone.
    Delete(Seen),
}

impl Event {
    /// kube's name for it.
    pub fn name(&self) -> &'static str {
        match self {
            Self::SyncStart => "Init",
            Self::SyncObject(_) => "InitApply",
            Self::SyncEnd => "InitDone",
            Self::Apply(_) => "Apply",
            Self::Delete(_) => "Delete",
        }
    }

    /// The object that it carries.
    pub fn object(&self) -> Option<&Seen> {
        match self {
            Self::SyncObject(seen) | Self::Apply(seen) | Self::Delete(seen) => Some(seen),
            Self::SyncStart | Self::SyncEnd => None,
        }
    }
}

/// Why a run ended early.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Stop {
    /// The subject's stream or process ended.
    Finished,
    /// It panicked or crashed.
    Panicked {
        /// A short, stable name for where, such as `watcher.rs:120`.
        place: String,
        /// What it said.
        message: String,
    },
    /// Its process ended badly. The text says how, and gives its last words.
    Crashed(String),
    /// Its process had no connection, and asked for nothing for so many seconds.
    Idle(u64),
    /// It kept running without waiting for anything.
    Spun,
    /// It produced far more requests or events than the server gave it cause for.
    Flooded,
}
