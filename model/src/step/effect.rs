//! What each step comes to. A run knows steps only in this form.

use super::{Aim, Step};
use crate::lane::{ToRequest, ToWatch, WireStep};
use crate::{Ending, Key, Labels};

/// The families of steps.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Effect<'a> {
    /// Changes the store at once.
    World(WorldStep<'a>),
    /// Takes the store back, and breaks the open watches.
    Restore { writes: u32 },
    /// Holds up a consumer, or lets it go on.
    Consumer(ConsumerStep),
    /// Acts on a connection, once there is one that suits it.
    Wire(WireStep),
    /// Serves honestly until nothing more is due.
    Sync,
    /// Serves honestly for a time.
    Wait { seconds: u32 },
    /// Serves nobody for a time.
    Outage { seconds: u32 },
    /// Kills a connection, and waits for the subject to use another.
    Blackhole,
    /// Replaces the bearer token, and waits for the subject to show the new one.
    ExpireToken,
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum WorldStep<'a> {
    Write(&'a Key, Edit<'a>),
    Churn { versions: u32 },
    Compact,
}

/// What a step does to one object.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Edit<'a> {
    Create(&'a Labels),
    Update,
    Relabel(&'a Labels),
    Delete,
    Recreate,
    Corrupt,
    Annotate,
    UpdateStatus,
    Terminate,
    Fill { bytes: u32 },
    Move,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct ConsumerStep {
    /// Counted from 1, among those that can be paused.
    pub(crate) number: u32,
    pub(crate) pauses: bool,
}

impl Step {
    pub(crate) fn effect(&self) -> Effect<'_> {
        let write = |key, edit| Effect::World(WorldStep::Write(key, edit));
        let wire = |aim, to_request, to_watch, times| {
            Effect::Wire(WireStep { aim, to_request, to_watch, times })
        };
        let to_request = |aim, act, times| wire(aim, Some(act), None, times);
        let to_watch = |act, times| wire(Aim::Watch, None, Some(act), times);
        let cut = |aim, bytes, ending, times| {
            wire(
                aim,
                Some(ToRequest::Cut { bytes, ending }),
                Some(ToWatch::Cut { bytes, ending }),
                times,
            )
        };
        match *self {
            Self::Create { ref object, ref labels } => write(object, Edit::Create(labels)),
            Self::Update { ref object } => write(object, Edit::Update),
            Self::Relabel { ref object, ref labels } => write(object, Edit::Relabel(labels)),
            Self::Delete { ref object } => write(object, Edit::Delete),
            Self::Recreate { ref object } => write(object, Edit::Recreate),
            Self::Corrupt { ref object } => write(object, Edit::Corrupt),
            Self::Annotate { ref object } => write(object, Edit::Annotate),
            Self::UpdateStatus { ref object } => write(object, Edit::UpdateStatus),
            Self::Terminate { ref object } => write(object, Edit::Terminate),
            Self::Fill { ref object, bytes } => write(object, Edit::Fill { bytes }),
            Self::Move { ref object } => write(object, Edit::Move),
            Self::Churn { versions } => Effect::World(WorldStep::Churn { versions }),
            Self::Compact {} => Effect::World(WorldStep::Compact),
            Self::Restore { writes } => Effect::Restore { writes },

            Self::Pause { consumer: number } => {
                Effect::Consumer(ConsumerStep { number, pauses: true })
            }
            Self::Resume { consumer: number } => {
                Effect::Consumer(ConsumerStep { number, pauses: false })
            }

            Self::Sync {} => Effect::Sync,
            Self::Wait { seconds } => Effect::Wait { seconds },
            Self::Outage { seconds } => Effect::Outage { seconds },
            Self::Blackhole {} => Effect::Blackhole,
            Self::ExpireToken {} => Effect::ExpireToken,

            Self::Answer {} => to_request(Aim::Any, ToRequest::Answer, 1),
            Self::Page { size } => to_request(Aim::List, ToRequest::ShortPage { size }, 1),
            Self::Lag { writes } => to_request(Aim::Any, ToRequest::Lag { writes }, 1),
            Self::Behind { writes, times } => {
                to_request(Aim::Any, ToRequest::Behind { writes }, times)
            }
            Self::Slow { on, seconds, after_headers: false } => {
                to_request(on, ToRequest::DelayHeaders { seconds }, 1)
            }
            Self::Fail { on, status, body, times } => {
                to_request(on, ToRequest::Fail { status, body, retry_after: None }, times)
            }
            Self::Throttle { on, status, body, seconds, times } => {
                to_request(on, ToRequest::Fail { status, body, retry_after: Some(seconds) }, times)
            }
            Self::Refuse { on, times } => to_request(on, ToRequest::Refuse, times),
            Self::Stall { on, after_headers: false } => {
                to_request(on, ToRequest::StallBeforeHeaders, 1)
            }

            Self::Deliver {} => to_watch(ToWatch::Deliver, 1),
            Self::Bookmark { annotation } => to_watch(ToWatch::Bookmark(annotation), 1),
            Self::GoAway { times } => to_watch(ToWatch::GoAway, times),
            Self::Close { bytes, times } => {
                to_watch(ToWatch::Cut { bytes, ending: Ending::Close }, times)
            }
            Self::Error { status, times } => {
                to_watch(ToWatch::EndAfter { events: 0, status: Some(status) }, times)
            }
            Self::EndAfter { events, status, times } => {
                to_watch(ToWatch::EndAfter { events, status }, times)
            }

            Self::Break { on, bytes, reset, times } => {
                cut(on, bytes, if reset { Ending::Reset } else { Ending::Eof }, times)
            }
            Self::ResetStream { on, bytes, times } => cut(on, bytes, Ending::Abort, times),
            Self::Stall { on, after_headers: true } => {
                wire(on, Some(ToRequest::StallAfterHeaders), Some(ToWatch::Stall), 1)
            }
            Self::Slow { on, seconds, after_headers: true } => wire(
                on,
                Some(ToRequest::DelayPage { seconds }),
                Some(ToWatch::Delay { seconds }),
                1,
            ),
            Self::OmitVersion { on } => {
                wire(on, Some(ToRequest::OmitVersion), Some(ToWatch::OmitVersion), 1)
            }
        }
    }
}
