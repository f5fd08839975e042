//! The steps of a scenario, and the profile that each needs.

use serde::{Deserialize, Serialize};

use crate::object::checked_key;
use crate::scenario::{is_default, is_one, within};
use crate::{BodyFormat, Key, Labels, Profile, Request};

/// One thing that the world or the server does.
///
/// A step that changes the world, or pauses or resumes, acts at once, while the subject's request waits. Any other step
/// first answers honestly until it has the request or the open watch that it needs. It does
/// nothing if the subject comes to rest on an open watch instead.
///
/// `times` repeats a fault on each of the subject's next attempts. `bytes` is how much of the next
/// event or page still arrives.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(tag = "do", rename_all = "kebab-case", rename_all_fields = "kebab-case")]
#[serde(deny_unknown_fields)]
#[expect(missing_docs, reason = "each variant's text covers its fields")]
pub enum Step {
    /// Creates an object that does not exist.
    Create {
        #[serde(deserialize_with = "checked_key")]
        object: Key,
        #[serde(default, skip_serializing_if = "Labels::is_empty")]
        labels: Labels,
    },
    /// Rewrites an object's content. That also repairs an undecodable one.
    Update {
        #[serde(deserialize_with = "checked_key")]
        object: Key,
    },
    /// Replaces an object's labels.
    Relabel {
        #[serde(deserialize_with = "checked_key")]
        object: Key,
        #[serde(default)]
        labels: Labels,
    },
    /// Deletes an object.
    Delete {
        #[serde(deserialize_with = "checked_key")]
        object: Key,
    },
    /// Deletes an object and creates it again under a new UID.
    Recreate {
        #[serde(deserialize_with = "checked_key")]
        object: Key,
    },
    /// Rewrites an object with content that does not fit the subject's type.
    Corrupt {
        #[serde(deserialize_with = "checked_key")]
        object: Key,
    },
    /// Uses up versions, as writes to other resources do.
    Churn {
        #[serde(default = "one", skip_serializing_if = "is_one")]
        versions: u32,
    },
    /// Uses up one version and expires all before it, and with them every token.
    Compact {},

    /// Holds up a consumer, counted from 1 among those that can be. The settle phase resumes it.
    Pause {
        #[serde(default = "one", skip_serializing_if = "is_one")]
        consumer: u32,
    },
    /// Lets a paused consumer go on.
    Resume {
        #[serde(default = "one", skip_serializing_if = "is_one")]
        consumer: u32,
    },

    /// Answers one request honestly: with a page, or with the headers of a watch.
    Answer {},
    /// Sends the next event of the watch.
    Deliver {},
    /// Serves honestly until the subject is watching and has been sent everything.
    Sync {},
    /// Serves honestly while time passes. Watches time out.
    Wait { seconds: u32 },
    /// Sends a bookmark, with an annotation that does not belong there if one is given.
    Bookmark {
        #[serde(default, skip_serializing_if = "Option::is_none")]
        annotation: Option<Annotation>,
    },
    /// Answers a list that has a limit with at most `size` items and a token.
    Page { size: u32 },
    /// Answers a request that allows it from a replica that has missed the last `writes` writes.
    Lag {
        #[serde(default = "one", skip_serializing_if = "is_one")]
        writes: u32,
    },

    /// Ends the watch cleanly.
    Close {
        #[serde(default, skip_serializing_if = "is_default")]
        bytes: u32,
        #[serde(default = "one", skip_serializing_if = "is_one")]
        times: u32,
    },
    /// Cuts the connection after the headers, by closing the socket or by resetting it.
    Break {
        #[serde(default, skip_serializing_if = "is_default")]
        on: Target,
        #[serde(default, skip_serializing_if = "is_default")]
        bytes: u32,
        #[serde(default, skip_serializing_if = "is_default")]
        reset: bool,
        #[serde(default = "one", skip_serializing_if = "is_one")]
        times: u32,
    },
    /// Answers a request with an HTTP error.
    Fail {
        #[serde(default, skip_serializing_if = "is_default")]
        on: Target,
        status: u16,
        #[serde(default, skip_serializing_if = "is_default")]
        body: BodyFormat,
        #[serde(default = "one", skip_serializing_if = "is_one")]
        times: u32,
    },
    /// Refuses a request's connection.
    Refuse {
        #[serde(default, skip_serializing_if = "is_default")]
        on: Target,
        #[serde(default = "one", skip_serializing_if = "is_one")]
        times: u32,
    },
    /// Ends the watch with an `ERROR` event.
    Error {
        status: u16,
        #[serde(default = "one", skip_serializing_if = "is_one")]
        times: u32,
    },
    /// Goes silent until the subject hangs up. The connection is reset once that is overdue.
    Stall {
        #[serde(default, skip_serializing_if = "is_default")]
        on: Target,
        #[serde(default, skip_serializing_if = "is_default")]
        after_headers: bool,
    },
    /// Sends a page, or the next event, without its version.
    OmitVersion {
        #[serde(default, skip_serializing_if = "is_default")]
        on: Target,
    },
}

fn one() -> u32 {
    1
}

/// Which requests a step applies to.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Target {
    /// Whichever comes first.
    #[default]
    Any,
    /// Any page of a list.
    List,
    /// A watch or a streaming list.
    Watch,
}

impl Target {
    pub(crate) fn covers(self, request: &Request) -> bool {
        self == Self::Any || (self == Self::Watch) == request.watch
    }
}

/// A wrong `k8s.io/initial-events-end` annotation.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Annotation {
    /// `"true"`, on a watch that is not waiting for it.
    Unasked,
    /// `"false"`, at any point.
    False,
}

macro_rules! written_object {
    ($step:expr) => {
        match $step {
            Step::Create { object, .. }
            | Step::Update { object }
            | Step::Relabel { object, .. }
            | Step::Delete { object }
            | Step::Recreate { object }
            | Step::Corrupt { object } => Some(object),
            _ => None,
        }
    };
}

impl Step {
    /// The mildest profile that allows it.
    pub fn profile(&self) -> Profile {
        match *self {
            Self::Bookmark { annotation: Some(_) } | Self::OmitVersion { .. } => Profile::Broken,
            Self::Corrupt { .. } | Self::Page { .. } | Self::Close { bytes: 1.., .. } => {
                Profile::Contract
            }
            Self::Fail { status, body, .. } => match (status, body) {
                (401 | 403 | 404 | 429 | 500 | 503 | 504, BodyFormat::Json)
                | (404 | 429, BodyFormat::Plain) => Profile::Apiserver,
                _ => Profile::Contract,
            },
            Self::Error { status, .. } if !matches!(status, 410 | 500 | 504) => Profile::Contract,
            _ => Profile::Apiserver,
        }
    }

    /// Whether it changes the world, as opposed to answering the subject.
    pub fn changes_world(&self) -> bool {
        self.object().is_some() || matches!(self, Self::Churn { .. } | Self::Compact {})
    }

    /// The object that it writes.
    pub fn object(&self) -> Option<&Key> {
        written_object!(self)
    }

    /// The object that it writes, for renaming.
    pub fn object_mut(&mut self) -> Option<&mut Key> {
        written_object!(self)
    }

    /// How many of the subject's attempts it applies to.
    pub fn times(&self) -> u32 {
        match *self {
            Self::Close { times, .. }
            | Self::Break { times, .. }
            | Self::Fail { times, .. }
            | Self::Refuse { times, .. }
            | Self::Error { times, .. } => times,
            _ => 1,
        }
    }

    /// Says what is wrong with a step that a person wrote.
    pub fn validate(&self) -> Result<(), String> {
        within("times", self.times().into(), 1, 10_000)?;
        match *self {
            Self::Fail { status, .. } | Self::Error { status, .. } => {
                within("status", status.into(), 400, 599)
            }
            Self::Wait { seconds } => within("seconds", seconds.into(), 1, 86_400),
            Self::Pause { consumer } | Self::Resume { consumer } => {
                within("consumer", consumer.into(), 1, 1000)
            }
            Self::Lag { writes } => within("writes", writes.into(), 1, u32::MAX.into()),
            _ => Ok(()),
        }
    }
}
