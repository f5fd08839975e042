//! What the server sends, before it is encoded.

use crate::{Object, Status, Token, Version};

/// One thing that happens on a request's connection.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Reply {
    /// The connection is refused.
    Refused,
    /// A whole error response.
    Failure(Box<Status>, BodyFormat),
    /// A whole list response.
    Page(Page),
    /// 200 OK, with the body still to come.
    Headers,
    /// One line of a watch.
    Event(WatchEvent),
    /// At most so many bytes of a page or an event, and never all of its JSON.
    Fragment(Box<Reply>, u32),
    /// Nothing more will come, but the connection stays open.
    Silence,
    /// The server will take no new request on this connection. The watch goes on for now.
    GoAway,
    /// The connection ends. Before the headers, the request fails.
    End(Ending),
}

impl Reply {
    /// The error that this carries, as a response or inside a watch.
    pub fn status(&self) -> Option<&Status> {
        match self {
            Self::Failure(status, _) | Self::Event(WatchEvent::Error(status)) => Some(status),
            _ => None,
        }
    }

    /// How the connection ends with this reply, if it does.
    pub fn ending(&self) -> Option<Ending> {
        match self {
            Self::Page(_) | Self::Failure(..) => Some(Ending::Close),
            Self::Refused => Some(Ending::Reset),
            Self::End(ending) => Some(*ending),
            _ => None,
        }
    }

    /// The objects that this carries whole.
    pub fn objects(&self) -> &[Object] {
        match self {
            Self::Page(page) => &page.items,
            Self::Event(WatchEvent::Change { object, .. }) => std::slice::from_ref(object),
            _ => &[],
        }
    }

    /// Whether one of its objects does not fit the subject's type.
    pub(crate) fn has_undecodable(&self) -> bool {
        self.objects().iter().any(|object| object.undecodable)
    }

    /// Whether it says that the version which was asked for cannot be had.
    pub(crate) fn denies_version(&self) -> bool {
        self.status().is_some_and(|status| status.code == 410 || status.is_too_large())
    }
}

/// How the body of an error response is written.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum BodyFormat {
    /// A `Status` on one line.
    #[default]
    Json,
    /// A `Status`, indented over several lines.
    MultiLine,
    /// Text that is not JSON.
    Plain,
}

/// How a connection ends.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Ending {
    /// The body ends properly.
    Close,
    /// The peer closes the socket in the middle of the body.
    Eof,
    /// The peer resets the socket.
    Reset,
    /// The peer ends this one response with an error of its protocol: HTTP/2's `RST_STREAM`, or a
    /// WebSocket's close code 1011.
    Abort,
}

/// One page of a list.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Page {
    /// The snapshot's version, or [`crate::NO_VERSION`].
    pub version: Version,
    /// The objects, in key order.
    pub items: Vec<Object>,
    /// The token for the next page.
    pub next: Option<Token>,
    /// `remainingItemCount`.
    pub remaining: Option<u64>,
    /// Whether the lack of a token is written `"continue":""`.
    pub empty_continue: bool,
    /// Whether the lack of items is written `"items":null`.
    pub null_items: bool,
}

/// One line of a watch.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum WatchEvent {
    /// `ADDED`, `MODIFIED` or `DELETED`.
    Change {
        /// Which of the three.
        kind: ChangeKind,
        /// The object, under the event's version.
        object: Object,
        /// Whether it belongs to the state that opens the stream. The wire does not show this.
        initial: bool,
    },
    /// `BOOKMARK`.
    Bookmark {
        /// Everything up to here has been sent.
        version: Version,
        /// The `k8s.io/initial-events-end` annotation.
        marker: Marker,
    },
    /// `ERROR`.
    Error(Box<Status>),
}

/// The type of a watch event that carries an object.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum ChangeKind {
    /// Created, or entered the selector.
    Added,
    /// Changed inside the selector.
    Modified,
    /// Deleted, or left the selector.
    Deleted,
}

impl ChangeKind {
    /// The word on the wire.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Added => "ADDED",
            Self::Modified => "MODIFIED",
            Self::Deleted => "DELETED",
        }
    }
}

/// A bookmark's `k8s.io/initial-events-end` annotation.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Marker {
    /// Absent: an ordinary bookmark.
    Absent,
    /// `"true"`: the end marker.
    End,
    /// `"false"`.
    False,
    /// `""`.
    Empty,
}

impl Marker {
    /// The annotation's value.
    pub fn value(self) -> Option<&'static str> {
        match self {
            Self::Absent => None,
            Self::End => Some("true"),
            Self::False => Some("false"),
            Self::Empty => Some(""),
        }
    }

    /// Whether the annotation is there, and yet ends nothing.
    pub(crate) fn is_false(self) -> bool {
        matches!(self, Self::False | Self::Empty)
    }
}
