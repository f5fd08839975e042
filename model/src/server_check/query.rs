//! What a probe asks for. Unlike the model's, a real server's versions and tokens are opaque.

use serde::{Deserialize, Serialize};

use super::Item;
use crate::{Request, Token, VersionMatch, VersionParam, validate};

/// The label on every object that a probe makes. Its value names the run.
pub const RUN_LABEL: &str = "watchcheck.dev/run";
/// The label that a probe adds and removes to move its objects through a selector.
pub const PICKED_LABEL: &str = "watchcheck.dev/picked";

/// The version that a probe asks for in the hope that it has expired.
pub const ANCIENT_VERSION: &str = "1";

/// The part of the collection that a request asks for.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Selection {
    /// No selector.
    #[default]
    All,
    /// The objects of this run, by [`RUN_LABEL`].
    Own,
    /// The objects of this run that have [`PICKED_LABEL`].
    Picked,
    /// One object, by `metadata.name`.
    Named {
        /// Empty for a cluster-scoped resource.
        namespace: String,
        /// The object's name.
        name: String,
    },
    /// Every object but those of one name, by `metadata.name!=`.
    AllBut {
        /// The name.
        name: String,
    },
    /// Nothing, by the path of a namespace that has no objects.
    UnusedNamespace,
    /// Nothing, by that namespace as `metadata.namespace`.
    UnusedNamespaceByField,
}

/// The part of a request that makes its selection.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Criterion {
    Label,
    Field,
    Path,
}

impl Selection {
    /// Whether an object belongs to it.
    pub fn holds(&self, object: &Item) -> bool {
        match self {
            Self::All => true,
            Self::Own => object.own,
            Self::Picked => object.picked,
            Self::Named { name, .. } => object.name == *name,
            Self::AllBut { name } => object.name != *name,
            Self::UnusedNamespace | Self::UnusedNamespaceByField => false,
        }
    }

    pub(super) fn criterion(&self) -> Option<Criterion> {
        match self {
            Self::All => None,
            Self::Own | Self::Picked => Some(Criterion::Label),
            Self::Named { .. } | Self::AllBut { .. } | Self::UnusedNamespaceByField => {
                Some(Criterion::Field)
            }
            Self::UnusedNamespace => Some(Criterion::Path),
        }
    }
}

/// The options of a list or a watch.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Query {
    /// The selector.
    pub selection: Selection,
    /// `resourceVersion`.
    pub version: Option<String>,
    /// `resourceVersionMatch`.
    pub version_match: Option<VersionMatch>,
    /// `sendInitialEvents`.
    pub initial_events: Option<bool>,
    /// `allowWatchBookmarks`.
    pub bookmarks: bool,
    /// `limit`.
    pub limit: Option<usize>,
    /// `continue`.
    pub token: Option<String>,
}

impl Query {
    /// The latest state of a selection, with no other option.
    pub fn of(selection: &Selection) -> Self {
        Self { selection: selection.clone(), ..Self::default() }
    }

    /// The same query at a version. An empty one is none.
    #[must_use]
    pub fn at(self, version: &str) -> Self {
        Self { version: (!version.is_empty()).then(|| version.to_owned()), ..self }
    }

    /// The same list at exactly this version.
    #[must_use]
    pub fn exactly(self, version: &str) -> Self {
        Self { version_match: Some(VersionMatch::Exact), ..self.at(version) }
    }

    /// The version asked for, unless it is one of the two that name no point in history.
    pub(super) fn fixed_version(&self) -> Option<&str> {
        self.version.as_deref().filter(|version| *version != "0")
    }

    /// Whether a watch starts with the current state, after the server's defaulting.
    pub(super) fn starts_with_state(&self) -> bool {
        self.initial_events.unwrap_or(self.fixed_version().is_none())
    }

    pub(super) fn asks_for_latest(&self) -> bool {
        self.version.is_none() && !self.is_forbidden(false)
    }

    pub(super) fn is_exact(&self) -> bool {
        self.version_match == Some(VersionMatch::Exact)
    }

    /// Whether a server has to refuse these options.
    pub fn is_forbidden(&self, watch: bool) -> bool {
        // Validation only asks whether a version or a token is there, so any stands in for ours.
        let request = Request {
            watch,
            version: match self.version.as_deref() {
                None => VersionParam::Unset,
                Some("0") => VersionParam::Any,
                Some(_) => VersionParam::At(1),
            },
            version_match: self.version_match.clone(),
            token: self.token.as_ref().map(|_| Token { version: 1, after: None }),
            initial_events: self.initial_events,
            bookmarks: self.bookmarks,
            ..Request::default()
        };
        validate(&request, true).is_err()
    }
}
