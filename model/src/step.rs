//! The steps of a scenario, and the profile that each needs.

mod effect;
mod plainer;

pub(crate) use effect::{ConsumerStep, Edit, Effect, WorldStep};
pub use plainer::{plainer_steps, smaller_values};

use crate::Details;
use crate::scenario::within;
use crate::{BodyFormat, Key, Labels, Profile, Request};

/// One thing that the world or the server does.
///
/// A step that changes the world, or pauses or resumes, acts at once, while the subject's request
/// waits. Any other step first answers honestly until it has the request or the open watch that it
/// needs. It does nothing if the subject comes to rest on an open watch instead.
///
/// `times` repeats a fault on each of the subject's next attempts. `bytes` is how much of the next
/// event or page still arrives.
///
/// Later releases may add variants, but no fields to these.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[expect(missing_docs, reason = "each variant's text covers its fields")]
#[non_exhaustive]
pub enum Step {
    /// Creates an object that does not exist.
    Create { object: Key, labels: Labels },
    /// Rewrites an object's content. That also repairs an undecodable one.
    Update { object: Key },
    /// Replaces an object's labels.
    Relabel { object: Key, labels: Labels },
    /// Deletes an object.
    Delete { object: Key },
    /// Deletes an object and creates it again under a new UID.
    Recreate { object: Key },
    /// Rewrites an object with content that does not fit the subject's type.
    Corrupt { object: Key },
    /// Gives one of an object's annotations a new value.
    Annotate { object: Key },
    /// Writes an object's status alone, which leaves its generation as it is.
    UpdateStatus { object: Key },
    /// Adds a finalizer to an object and then deletes it, so that it stays with a `deletionTimestamp`.
    Terminate { object: Key },
    /// Has an object hold so many bytes of text, in characters that are hard on a parser.
    Fill { object: Key, bytes: u32 },
    /// Takes an object out of any selector on its kind's own fields, or brings it back.
    Move { object: Key },
    /// Uses up versions, as writes to other resources do.
    Churn { versions: u32 },
    /// Uses up one version and expires all before it, and with them every token.
    Compact {},
    /// Restores etcd from a backup that lacks the last `writes` writes. Open watches break.
    Restore { writes: u32 },

    /// Holds up a consumer, counted from 1 among those that can be. The settle phase resumes it.
    Pause { consumer: u32 },
    /// Lets a paused consumer go on.
    Resume { consumer: u32 },

    /// Answers one request honestly: with a page, or with the headers of a watch.
    Answer {},
    /// Sends the next event of the watch.
    Deliver {},
    /// Serves honestly until the subject is watching and has been sent everything.
    Sync {},
    /// Serves honestly while time passes. Watches time out.
    Wait { seconds: u32 },
    /// Sends a bookmark, with an annotation that does not belong there if one is given.
    Bookmark { annotation: Option<Annotation> },
    /// Answers a list that has a limit with at most `size` items and a token.
    Page { size: u32 },
    /// Answers a request that allows it from a replica that has missed the last `writes` writes.
    Lag { writes: u32 },
    /// The same, from a replica that stays behind. It fails a streaming list that needs the latest state.
    Behind { writes: u32, times: u32 },
    /// Answers honestly, but late: with the headers, or after them with the page or the next event.
    Slow { on: Aim, seconds: u32, after_headers: bool },

    /// Ends the watch cleanly.
    Close { bytes: u32, times: u32 },
    /// Sends up to so many events, and then ends the watch: cleanly, or with an `ERROR` event.
    EndAfter { events: u32, status: Option<u16>, times: u32 },
    /// Cuts the connection after the headers, by closing the socket or by resetting it.
    Break { on: Aim, bytes: u32, reset: bool, times: u32 },
    /// Answers a request with an HTTP error.
    Fail { on: Aim, status: u16, body: BodyFormat, times: u32 },
    /// The same, with a `Retry-After` of so many seconds.
    Throttle { on: Aim, status: u16, body: BodyFormat, seconds: u32, times: u32 },
    /// Refuses a request's connection.
    Refuse { on: Aim, times: u32 },
    /// Breaks the open watches, and refuses every connection for a time.
    Outage { seconds: u32 },
    /// Ends the watch with an `ERROR` event.
    Error { status: u16, times: u32 },
    /// Goes silent until the subject hangs up. The connection is reset once that is overdue.
    Stall { on: Aim, after_headers: bool },
    /// Sends a page, or the next event, without its version.
    OmitVersion { on: Aim },

    /// Sends `GOAWAY` on a watch's HTTP/2 connection, which leaves the watch open. It closes a
    /// WebSocket with the code 1001.
    GoAway { times: u32 },
    /// Resets an HTTP/2 stream after its headers, and keeps the connection. It closes a WebSocket
    /// with the code 1011.
    ResetStream { on: Aim, bytes: u32, times: u32 },
    /// Syncs, and then lets nothing out on the watch's HTTP/2 connection, until the subject uses another.
    /// The connection is reset once that is overdue.
    Blackhole {},
    /// Syncs, puts a new bearer token into the subject's token file, and closes the watch. The old
    /// token gets 401 from then on. It lasts until the subject shows the new one, or is overdue.
    ExpireToken {},
}

/// Which requests a step applies to.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Aim {
    /// Whichever comes first.
    #[default]
    Any,
    /// Any page of a list.
    List,
    /// A watch or a streaming list.
    Watch,
}

impl Aim {
    pub(crate) fn covers(self, request: &Request) -> bool {
        self == Self::Any || (self == Self::Watch) == request.watch
    }
}

/// A wrong `k8s.io/initial-events-end` annotation.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Annotation {
    /// `"true"`, on a watch that is not waiting for it.
    Unasked,
    /// `"false"`, at any point.
    False,
    /// `""`, at any point.
    Empty,
}

impl Step {
    /// The mildest profile that allows it.
    pub fn profile(&self) -> Profile {
        match *self {
            Self::Bookmark { annotation: Some(_) } | Self::OmitVersion { .. } => Profile::Broken,
            Self::Fail { status, body, .. } | Self::Throttle { status, body, .. } => {
                match (status, body) {
                    (401 | 403 | 404 | 429 | 500 | 503 | 504, BodyFormat::Json)
                    | (404 | 429, BodyFormat::Plain) => Profile::Apiserver,
                    _ => Profile::Contract,
                }
            }
            Self::Error { status: 410 | 500 | 504, .. }
            | Self::EndAfter { status: None | Some(410 | 500 | 504), .. } => Profile::Apiserver,
            Self::Error { .. }
            | Self::EndAfter { .. }
            | Self::Corrupt { .. }
            | Self::Page { .. }
            | Self::Close { bytes: 1.., .. } => Profile::Contract,
            Self::Create { .. }
            | Self::Update { .. }
            | Self::Relabel { .. }
            | Self::Delete { .. }
            | Self::Recreate { .. }
            | Self::Annotate { .. }
            | Self::UpdateStatus { .. }
            | Self::Terminate { .. }
            | Self::Fill { .. }
            | Self::Move { .. }
            | Self::Restore { .. }
            | Self::Churn { .. }
            | Self::Compact {}
            | Self::Pause { .. }
            | Self::Resume { .. }
            | Self::Answer {}
            | Self::Deliver {}
            | Self::Sync {}
            | Self::Wait { .. }
            | Self::Bookmark { annotation: None }
            | Self::Lag { .. }
            | Self::Behind { .. }
            | Self::Slow { .. }
            | Self::Outage { .. }
            | Self::Close { bytes: 0, .. }
            | Self::Break { .. }
            | Self::Refuse { .. }
            | Self::GoAway { .. }
            | Self::ResetStream { .. }
            | Self::Blackhole {}
            | Self::ExpireToken {}
            | Self::Stall { .. } => Profile::Apiserver,
        }
    }

    /// Whether it changes the world, as opposed to answering the subject.
    pub fn changes_world(&self) -> bool {
        matches!(self.effect(), Effect::World(_) | Effect::Restore { .. })
    }

    /// Whether it lasts for a time, so that how much it does depends on the subject's delays.
    #[doc(hidden)]
    pub fn is_timed(&self) -> bool {
        matches!(self.effect(), Effect::Wait { .. } | Effect::Outage { .. })
    }

    /// The object that it writes.
    pub fn object(&self) -> Option<&Key> {
        match self.effect() {
            Effect::World(WorldStep::Write(key, _)) => Some(key),
            _ => None,
        }
    }

    /// The object that it writes, for renaming.
    pub fn object_mut(&mut self) -> Option<&mut Key> {
        match self {
            Self::Create { object, .. }
            | Self::Update { object }
            | Self::Relabel { object, .. }
            | Self::Delete { object }
            | Self::Recreate { object }
            | Self::Corrupt { object }
            | Self::Annotate { object }
            | Self::UpdateStatus { object }
            | Self::Terminate { object }
            | Self::Fill { object, .. }
            | Self::Move { object } => Some(object),
            other => {
                debug_assert_eq!(other.object(), None, "each write is listed above");
                None
            }
        }
    }

    /// How many of the subject's attempts it applies to.
    pub fn times(&self) -> u32 {
        match self.effect() {
            Effect::Wire(step) => step.times,
            _ => 1,
        }
    }

    /// Says what is wrong with a step that a person wrote.
    pub fn validate(&self) -> Result<(), String> {
        within("times", self.times().into(), 1, 10_000)?;
        match *self {
            Self::Fail { status, .. }
            | Self::Error { status, .. }
            | Self::EndAfter { status: Some(status), .. } => {
                within("status", status.into(), 400, 599)
            }
            // A client that waited much longer would seem to have given up.
            Self::Throttle { status, seconds, .. } => within("status", status.into(), 400, 599)
                .and(within("seconds", seconds.into(), 1, 300)),
            Self::Wait { seconds } | Self::Slow { seconds, .. } | Self::Outage { seconds } => {
                within("seconds", seconds.into(), 1, 86_400)
            }
            Self::Fill { bytes, .. } => {
                within("bytes", bytes.into(), 0, Details::FILLING_MAX.into())
            }
            Self::Pause { consumer } | Self::Resume { consumer } => {
                within("consumer", consumer.into(), 1, 1000)
            }
            Self::Lag { writes } | Self::Behind { writes, .. } | Self::Restore { writes } => {
                within("writes", writes.into(), 1, u32::MAX.into())
            }
            _ => Ok(()),
        }
    }
}
