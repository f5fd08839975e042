//! What can be seen of a state: the server, what the subject is waiting for, its cache, and what it
//! goes on to do when left to settle. States that differ in this are never merged.

use std::collections::BTreeMap;
use std::hash::{DefaultHasher, Hash, Hasher};

use watchcheck_model::{
    Checkpoint, Event, Harm, Key, Millis, Observation, Reply, Trace, Version, WatchEvent, What,
};

use super::delivered::{Versions, delivered};
use super::node::Budget;

/// How many requests after a checkpoint go into a digest. Later ones only repeat, and their number
/// depends on the backoff's jitter.
const REQUESTS_AHEAD: usize = 8;
/// How many silences go into it. Whether one more fits into the settle phase depends on the backoff.
const SILENCES_AHEAD: usize = 2;
/// Longer than a backoff, and shorter than a watch.
const SILENCE: Millis = 120_000;

/// The same in every process of one build, unlike stateright's own fingerprints.
pub(super) fn digest(value: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}

pub(super) fn summarize(trace: &Trace, checkpoint: &Checkpoint, budget: Budget) -> u64 {
    let server =
        (trace.history.changes(), &checkpoint.offer, Harm::before(trace, checkpoint.entries));
    digest((
        budget,
        server,
        checkpoint.connections,
        &checkpoint.paused,
        recall(trace, checkpoint),
        sequel(trace, checkpoint),
    ))
}

/// A digest of what the subject does after the checkpoint.
pub(super) fn sequel(trace: &Trace, checkpoint: &Checkpoint) -> u64 {
    let mut hasher = DefaultHasher::new();
    let (mut requests, mut silences, mut last_at) = (0, 0, None);
    for entry in &trace.entries[checkpoint.entries..] {
        let gap = entry.at - last_at.replace(entry.at).unwrap_or(entry.at);
        silences += usize::from(gap > SILENCE);
        if silences > SILENCES_AHEAD {
            break;
        }
        // Times, request numbers and the wording of errors are left out.
        match &entry.what {
            What::Ask(_) if requests == REQUESTS_AHEAD => break,
            What::Ask(id) => {
                requests += 1;
                trace.requests[*id].hash(&mut hasher);
            }
            What::Reply(_, Reply::Event(event)) => event.hash(&mut hasher),
            What::Observed(Observation::Error { status, .. }) => status.hash(&mut hasher),
            what @ (What::Observed(_) | What::Cache(_) | What::Write(_) | What::Resume(_)) => {
                what.hash(&mut hasher)
            }
            _ => {}
        }
    }
    hasher.finish()
}

/// What the past has left behind: in the subject's cache, in the store, and for the rules.
#[derive(Default, Hash)]
struct Memory<'a> {
    cache: Versions<'a>,
    ready: bool,
    /// Stands for any cache that the subject does not show.
    delivered: Option<Versions<'a>>,
    /// The last that each consumer heard of each object.
    heard: BTreeMap<(usize, &'a Key), Option<Version>>,
    compacted: Version,
    /// If the store was restored, whether the state has been loaded since.
    reloaded: Option<bool>,
    /// The version that the subject would resume from, were it to count every line.
    last_sent: Version,
    /// The state that a sync under way is made of.
    loading: Option<Version>,
}

fn recall<'a>(trace: &'a Trace, checkpoint: &Checkpoint) -> Memory<'a> {
    let mut memory = Memory::default();
    for entry in &trace.entries[..checkpoint.entries] {
        match &entry.what {
            What::Cache(changes) => {
                for (key, version) in changes {
                    match version {
                        Some(version) => memory.cache.insert(key, *version),
                        None => memory.cache.remove(key),
                    };
                }
            }
            What::Observed(Observation::Ready) => memory.ready = true,
            What::Observed(Observation::Event(Event::SyncEnd)) => memory.loading = None,
            What::Observed(Observation::Learned { consumer, key, version }) => {
                memory.heard.insert((*consumer, key), *version);
            }
            What::Compact(version) => memory.compacted = *version,
            What::Restore(version) => (memory.compacted, memory.reloaded) = (*version, Some(false)),
            What::Snapshot(_, version) => {
                (memory.loading, memory.reloaded) = (Some(*version), memory.reloaded.map(|_| true));
            }
            What::Ask(id) if trace.requests[*id].token.is_none() => memory.loading = None,
            _ => {}
        }
    }
    memory.delivered = delivered(trace, checkpoint);
    memory.last_sent = last_sent(trace, checkpoint);
    memory
}

/// The last version on the current connection, or the one that it began from.
pub(super) fn last_sent(trace: &Trace, checkpoint: &Checkpoint) -> Version {
    let mut past = trace.entries[..checkpoint.entries].iter().rev();
    let version = past.find_map(|entry| match &entry.what {
        What::Reply(_, Reply::Event(WatchEvent::Change { object, .. })) => Some(object.version),
        What::Reply(_, Reply::Event(WatchEvent::Bookmark { version, .. })) => Some(*version),
        What::Ask(id) => Some(trace.requests[*id].resumes_from().unwrap_or(0)),
        _ => None,
    });
    version.unwrap_or(0)
}
