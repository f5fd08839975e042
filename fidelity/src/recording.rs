//! One history, with the real server's versions and answers.

use std::fmt;

use serde::{Deserialize, Serialize};
use watchcheck_model::{Details, Key, Labels, Quirk, Token, Version};

/// Selects the custom objects that have not [moved](Edit::Move).
pub const OWN_FIELD_SELECTOR: &str = "spec.shade=dark";

/// How the real server was set up.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Flavor {
    /// Whether its watch cache was on.
    pub cached: bool,
    /// Its minor release: 34 for 1.34.
    pub minor: u32,
}

impl Flavor {
    /// Whether its WatchList feature gate was on, as it is by default from 1.34 on.
    pub fn streaming_lists(self) -> bool {
        self.minor >= 34
    }

    /// Whether a custom resource can have selectable fields, as it can by default from 1.31 on.
    pub fn selectable_fields(self) -> bool {
        self.minor >= 31
    }

    pub(crate) fn quirks(self) -> Vec<Quirk> {
        let features =
            [(self.cached, Quirk::NoWatchCache), (self.streaming_lists(), Quirk::NoStreamingLists)];
        features.into_iter().filter(|(has, _)| !has).map(|(_, quirk)| quirk).collect()
    }
}

/// A write that leaves an object's labels alone.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Edit {
    /// A new value of an annotation.
    Annotate,
    /// A write to the status subresource.
    UpdateStatus,
    /// A new finalizer.
    Hold,
    /// A delete that the finalizer holds up.
    Terminate,
    /// Its selectable field takes the other of two values.
    Move,
}

impl Edit {
    pub(crate) fn apply(self, details: &mut Details) {
        match self {
            Self::Annotate => details.annotations += 1,
            Self::UpdateStatus => details.statuses += 1,
            Self::Hold => details.finalizer = true,
            Self::Terminate => details.terminating = true,
            Self::Move => details.moved ^= true,
        }
    }
}

/// One request to the real server, and its outcome. Answers are made of [`crate::line`]s.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[expect(missing_docs, reason = "each variant's text covers its fields")]
pub enum Entry {
    /// The first entry. The collection is empty at `version`, and every cache has got that far.
    Start { flavor: Flavor, version: Version },
    /// A create, new labels, or new content under the same labels.
    Put { object: Key, labels: Labels, version: Version },
    /// Another write to an object that exists.
    Edit { object: Key, edit: Edit, version: Version },
    /// A delete, with no version if the object was not found.
    Delete { object: Key, version: Option<Version> },
    /// A write to another resource.
    Churn(Version),
    /// etcd dropped the versions below this one.
    Compact(Version),
    /// A list. A token that the server had handed out is in `token`, not in `uri`.
    List {
        uri: String,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        token: Option<Token>,
        answer: Vec<String>,
    },
    /// A watch that was opened here, and read until it ended or had sent the write at `until`.
    Watch { uri: String, until: Version, answer: Vec<String> },
}

impl Entry {
    /// The version that this used up, if it was a write.
    pub fn written(&self) -> Option<Version> {
        match *self {
            Self::Start { version, .. }
            | Self::Put { version, .. }
            | Self::Edit { version, .. }
            | Self::Churn(version) => Some(version),
            Self::Delete { version, .. } => version,
            _ => None,
        }
    }
}

/// A history from an empty collection to an empty collection. It prints as one entry per line.
#[derive(Clone, Debug)]
pub struct Recording {
    /// In the order in which the requests were sent.
    pub entries: Vec<Entry>,
}

impl Recording {
    /// Reads printed recordings, with a blank line between one and the next.
    pub fn parse_all(text: &str) -> serde_json::Result<Vec<Self>> {
        let parse = |block: &str| block.lines().map(serde_json::from_str).collect::<Result<_, _>>();
        text.split("\n\n").map(|block| Ok(Self { entries: parse(block)? })).collect()
    }
}

impl fmt::Display for Recording {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.entries.iter().try_for_each(|entry| {
            writeln!(f, "{}", serde_json::to_string(entry).map_err(|_| fmt::Error)?)
        })
    }
}
