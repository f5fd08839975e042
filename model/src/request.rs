//! A list or watch request, decoded.

use smol_str::SmolStr;

use crate::{Key, Scope, Status, Version, Wire};

/// A request's position among those of its run, from 0.
pub type RequestId = usize;

/// A GET on the collection.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Request {
    /// `watch`.
    pub watch: bool,
    /// The namespace in the path, and both selectors.
    pub scope: Scope,
    /// `resourceVersion`.
    pub version: VersionParam,
    /// `resourceVersionMatch`.
    pub version_match: Option<VersionMatch>,
    /// `limit`, if above zero.
    pub limit: Option<u64>,
    /// `continue`, if not empty.
    pub token: Option<Token>,
    /// `allowWatchBookmarks`.
    pub bookmarks: bool,
    /// `sendInitialEvents`.
    pub initial_events: Option<bool>,
    /// `timeoutSeconds`, unless it is zero. A negative one is `Some(0)`: the watch ends at once.
    pub timeout: Option<u64>,
    /// Whether its `Accept` header asks for metadata alone.
    pub metadata_only: bool,
    /// Whether its `Accept-Encoding` header allows gzip.
    pub gzip: bool,
    /// How it came.
    pub wire: Wire,
    /// The refusal for a path or parameter that could not be decoded into the fields above.
    pub malformed: Option<Box<Status>>,
    /// The same, for a parameter that a server reads only after it has validated the options.
    pub unusable: Option<Box<Status>>,
}

impl Request {
    /// Whether some part of it could not be decoded.
    pub fn is_malformed(&self) -> bool {
        self.malformed.is_some() || self.unusable.is_some()
    }

    /// Whether this asks for the first page of a list.
    pub fn is_first_page(&self) -> bool {
        !self.watch && self.token.is_none()
    }

    /// Whether this is a watch that asks, in so many words, for the whole state first.
    pub fn is_streaming_list(&self) -> bool {
        self.watch && self.initial_events == Some(true)
    }

    /// The version that this watch carries on from, unless it starts afresh.
    pub fn resumes_from(&self) -> Option<Version> {
        match self.version {
            VersionParam::At(version) if self.watch && !self.is_streaming_list() => Some(version),
            _ => None,
        }
    }
}

/// The `resourceVersion` parameter.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum VersionParam {
    /// Absent or empty: the latest state.
    #[default]
    Unset,
    /// `0`: any state, however old.
    Any,
    /// A real version.
    At(Version),
}

/// The `resourceVersionMatch` parameter.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum VersionMatch {
    /// That version or a later one.
    NotOlderThan,
    /// Just that version.
    Exact,
    /// A word that the API does not have.
    Unknown(SmolStr),
}

impl VersionMatch {
    /// The parameter's value.
    pub fn as_str(&self) -> &str {
        match self {
            Self::NotOlderThan => "NotOlderThan",
            Self::Exact => "Exact",
            Self::Unknown(word) => word,
        }
    }
}

/// A continue token. Like the real one it is stateless: it names a snapshot and a place in it.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Token {
    /// The version of the first page, or [`Self::LATEST`].
    pub version: Version,
    /// The last key handed out. `None` follows empty pages at the start.
    pub after: Option<Key>,
}

impl Token {
    /// The version in the token that a 410 offers. It reads the rest from whatever state is the latest.
    pub const LATEST: Version = Version::MAX;
}
