//! The record of one probe. Times count from its start.

use std::collections::BTreeMap;
use std::fmt;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::Query;

/// Every request of one probe, with its answer so far.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Transcript {
    /// How long the server is given.
    pub patience: Patience,
    /// The namespace of the probe's requests. Empty for all, and for a cluster-scoped resource.
    #[serde(default)]
    pub namespace: String,
    /// The time up to which open watches have been read.
    pub now: Duration,
    /// The lists, in the order in which they ended.
    pub lists: Vec<List>,
    /// The watches, in the order in which they were sent.
    pub watches: Vec<WatchRecord>,
    /// The probe's own writes that took effect. Each ended before the next was sent.
    pub writes: Vec<Write>,
    /// The first update that changed an object but not its version. It is not among `writes`.
    pub unversioned_write: Option<Write>,
    /// Whether the server says that it is one whose versions must be rising numbers. It is asked
    /// only if they are not.
    #[serde(default)]
    pub promises_order: bool,
}

/// How long silence may last before it counts against the server.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Patience {
    /// For the end marker of a streaming list. Watches stay open at least this long.
    pub marker: Duration,
    /// For an answer, and for an event that is known to be due.
    pub timeout: Duration,
}

impl Patience {
    /// A marker that follows this much silence is late. No shorter silence is ever blamed.
    pub const LATE: Duration = Duration::from_secs(1);
}

impl Default for Patience {
    fn default() -> Self {
        Self { marker: Duration::from_secs(10), timeout: Duration::from_secs(10) }
    }
}

/// As much of an object as the rules need. Its content is never kept.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Item {
    /// Empty for a cluster-scoped resource.
    pub namespace: String,
    /// The object's name.
    pub name: String,
    /// Its `resourceVersion`; empty if it had none.
    pub version: String,
    /// If it is the probe's own and has no version: which write its labels show. Empty otherwise.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub stamp: String,
    /// Whether it has this run's `RUN_LABEL`.
    pub own: bool,
    /// Whether it has this run's `PICKED_LABEL`.
    pub picked: bool,
}

impl Item {
    pub(super) fn key(&self) -> (&str, &str) {
        (&self.namespace, &self.name)
    }

    /// Names one state of one object, if that [can be told](Self::is_told_apart).
    pub fn state(&self) -> (&str, &str, &str) {
        (
            &self.namespace,
            &self.name,
            if self.stamp.is_empty() { &self.version } else { &self.stamp },
        )
    }

    /// Whether this state of the object can be told from its others.
    pub fn is_told_apart(&self) -> bool {
        !self.state().2.is_empty()
    }
}

impl fmt::Display for Item {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let slash = if self.namespace.is_empty() { "" } else { "/" };
        let text = format!("{}{slash}{}@{}", self.namespace, self.name, self.state().2);
        write!(f, "{}", text.escape_debug())
    }
}

/// An HTTP error, or the content of an `ERROR` event.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Rejection {
    /// The status code.
    pub code: u16,
    /// Whether the body was a `Status`.
    pub is_status: bool,
    /// The start of the message.
    pub message: String,
}

impl fmt::Display for Rejection {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let body = if self.is_status { "" } else { " without a Status" };
        write!(f, "{}{body}: {:?}", self.code, self.message)
    }
}

/// An answer that is not the protocol at all.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Flaw {
    /// Bytes that are no list or event, with the start of them.
    Garbage(String),
    /// A line or an object that goes on beyond any real size.
    Endless,
    /// An answer, or a line of one, that was not finished in time.
    Stall,
}

/// One list request.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct List {
    /// The path and query string.
    pub url: String,
    /// Its options.
    pub query: Query,
    /// When it was sent.
    pub sent: Duration,
    /// When its answer was complete, or was given up.
    pub ended: Duration,
    /// What came back.
    pub answer: ListAnswer,
}

/// What came back for a list.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum ListAnswer {
    /// A list.
    Page(ListedPage),
    /// An HTTP error.
    Refused(Rejection),
    /// Something that is not the protocol.
    Flawed(Flaw),
    /// Nothing to judge, such as a lost connection, and why.
    Unread(String),
}

/// One page of a list.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct ListedPage {
    /// The list's `resourceVersion`; empty if it had none.
    pub version: String,
    /// The objects.
    pub items: Vec<Item>,
    /// The continue token.
    pub next: Option<String>,
}

impl ListedPage {
    /// The objects from the least recently written, if the versions look like one counter:
    /// distinct numbers, none above the list's.
    pub fn by_age(&self) -> Option<Vec<&Item>> {
        let newest = number(&self.version)?;
        let numbered = self.items.iter().map(|item| Some((number(&item.version)?, item)));
        let sorted: BTreeMap<_, _> = numbered.collect::<Option<_>>()?;
        let counts = sorted.len() == self.items.len() && sorted.keys().all(|n| *n <= newest);
        counts.then(|| sorted.into_values().collect())
    }
}

/// A decimal number of any size. The one with more digits is the greater.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Number<'a> {
    length: usize,
    digits: &'a str,
}

/// A version as a number, if it is written as one.
pub(super) fn number(version: &str) -> Option<Number<'_>> {
    let is_number = version.starts_with(|first| first != '0')
        && version.bytes().all(|byte| byte.is_ascii_digit());
    is_number.then_some(Number { length: version.len(), digits: version })
}

impl List {
    /// The answer, if it was a list.
    pub fn page(&self) -> Option<&ListedPage> {
        match &self.answer {
            ListAnswer::Page(page) => Some(page),
            _ => None,
        }
    }

    /// The answer, if it was the whole selection in one page.
    pub(super) fn whole(&self) -> Option<&ListedPage> {
        // Of a list that ignored its limit, the prober keeps only the start.
        let fits = |page: &ListedPage| self.query.limit.is_none_or(|most| page.items.len() <= most);
        self.page().filter(|page| page.next.is_none() && self.query.token.is_none() && fits(page))
    }

    /// The answer, if it was an HTTP error.
    pub fn refusal(&self) -> Option<&Rejection> {
        match &self.answer {
            ListAnswer::Refused(refusal) => Some(refusal),
            _ => None,
        }
    }
}

/// One watch request.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct WatchRecord {
    /// The path and query string.
    pub url: String,
    /// Its options.
    pub query: Query,
    /// When it was sent.
    pub sent: Duration,
    /// When a successful status line came.
    pub answered: Option<Duration>,
    /// Its events.
    pub frames: Vec<Frame>,
    /// Whether a line has begun and not yet ended.
    pub partial: bool,
    /// When and how it ended, unless it is still open.
    pub ended: Option<(Duration, WatchEnd)>,
}

/// One event of a watch.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Frame {
    /// When it came.
    pub at: Duration,
    /// Its type.
    pub kind: FrameKind,
    /// Its object. A bookmark has only a version.
    pub object: Item,
}

/// The type of an event.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum FrameKind {
    /// `ADDED`.
    Added,
    /// `MODIFIED`.
    Modified,
    /// `DELETED`.
    Deleted,
    /// `BOOKMARK`, without the annotation.
    Bookmark,
    /// The `BOOKMARK` annotated `k8s.io/initial-events-end`.
    Marker,
}

impl Frame {
    pub(super) fn is_change(&self) -> bool {
        !matches!(self.kind, FrameKind::Bookmark | FrameKind::Marker)
    }
}

/// How a watch ended.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum WatchEnd {
    /// With an HTTP error.
    Refused(Rejection),
    /// With an `ERROR` event, after which clients read no further.
    Failed(Rejection),
    /// The server ended the body cleanly.
    Closed,
    /// The connection broke, and how.
    Broken(String),
    /// With something that is not the protocol.
    Flawed(Flaw),
    /// The prober had seen enough.
    Left,
}

impl WatchRecord {
    /// The first end marker.
    pub fn marker(&self) -> Option<&Frame> {
        self.frames.iter().find(|frame| frame.kind == FrameKind::Marker)
    }

    /// The error with which the server turned the watch down, before any event.
    pub fn refusal(&self) -> Option<&Rejection> {
        match &self.ended {
            Some((_, WatchEnd::Refused(refusal))) => Some(refusal),
            Some((_, WatchEnd::Failed(refusal))) if self.frames.is_empty() => Some(refusal),
            _ => None,
        }
    }

    /// Whether the server took a legal watch on.
    pub fn is_served(&self) -> bool {
        self.answered.is_some() && self.refusal().is_none() && !self.query.is_forbidden(true)
    }

    /// Whether the server ended a watch that it had taken on, without any of the usual reasons:
    /// an expiry, a timeout, or a client that falls behind a flood of events.
    pub(super) fn ended_early(&self) -> bool {
        const SHORTEST_TIMEOUT: Duration = Duration::from_secs(30);
        const FLOOD: usize = 100;
        let Some((at, ending)) = &self.ended else { return false };
        let young = *at < self.sent + SHORTEST_TIMEOUT;
        let at_an_event = self.frames.last().is_some_and(|last| *at < last.at + Patience::LATE);
        let early = match ending {
            WatchEnd::Closed => young,
            WatchEnd::Broken(_) => young || at_an_event,
            WatchEnd::Failed(refusal) => refusal.code != 410 && !self.frames.is_empty(),
            _ => false,
        };
        let changes = self.frames.iter().filter(|frame| frame.kind != FrameKind::Added);
        early && changes.count() < FLOOD && !self.query.is_forbidden(true)
    }

    /// Whether this is a streaming list that is owed an end marker.
    pub fn wants_marker(&self) -> bool {
        let asked = self.query.initial_events == Some(true) && self.query.bookmarks;
        asked && !self.query.is_forbidden(true) && self.refusal().is_none()
    }
}

/// One write of the probe's own.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Write {
    /// The path.
    #[serde(default)]
    pub url: String,
    /// When it was sent.
    pub sent: Duration,
    /// When it was known to have taken effect.
    pub ended: Duration,
    /// The state that it replaced, unless it created.
    pub before: Option<Item>,
    /// The state that it left, unless it deleted.
    pub after: Option<Item>,
}

impl Write {
    pub(super) fn states(&self) -> impl Iterator<Item = &Item> {
        self.before.iter().chain(&self.after)
    }

    pub(super) fn is_to(&self, object: &Item) -> bool {
        self.states().any(|state| state.key() == object.key())
    }

    /// Such as "create of a/x@5".
    pub(super) fn summary(&self) -> String {
        match (&self.before, &self.after) {
            (None, Some(after)) => format!("create of {after}"),
            (Some(before), Some(after)) => format!("update from {before} to {after}"),
            (Some(before), None) => format!("delete of {before}"),
            (None, None) => "write".to_owned(),
        }
    }
}
