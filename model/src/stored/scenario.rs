//! Frozen: the parts of a scenario file of format 1 or 2.

use serde::{Deserialize, Deserializer, Serialize};
use smol_str::SmolStr;

use crate::object::is_name;
use crate::{FieldSelector, Key, LabelSelector, Labels};

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct InitialObject {
    #[serde(deserialize_with = "checked_key")]
    pub(super) object: Key,
    #[serde(default, skip_serializing_if = "Labels::is_empty")]
    pub(super) labels: Labels,
}

#[derive(Serialize, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub(super) struct ClientConfig {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) namespace: Option<SmolStr>,
    #[serde(skip_serializing_if = "LabelSelector::is_empty")]
    pub(super) labels: LabelSelector,
    #[serde(skip_serializing_if = "FieldSelector::is_empty")]
    pub(super) fields: FieldSelector,
    #[serde(skip_serializing_if = "is_default")]
    pub(super) streaming: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) page_size: Option<u32>,
    #[serde(skip_serializing_if = "is_default")]
    pub(super) consistency: Consistency,
    #[serde(skip_serializing_if = "Clone::clone")]
    pub(super) bookmarks: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) timeout: Option<u32>,
    #[serde(skip_serializing_if = "is_default")]
    pub(super) jitter_seed: u32,
}

#[derive(Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(super) enum Consistency {
    #[default]
    MostRecent,
    Any,
}

#[derive(Serialize, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub(super) struct ServerConfig {
    #[serde(skip_serializing_if = "is_one")]
    pub(super) start_version: u64,
    #[serde(skip_serializing_if = "is_default")]
    pub(super) filler_objects: u32,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) chunk_bytes: Option<u32>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(super) quirks: Vec<Quirk>,
    #[serde(skip_serializing_if = "is_default")]
    pub(super) versions: Numerals,
}

#[derive(Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(super) enum Numerals {
    #[default]
    Plain,
    Wide,
    Opaque,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(super) enum Quirk {
    NoWatchCache,
    NoStreamingLists,
    EmptyContinue,
    NullItems,
    GoneAsStatus,
    LateMarker,
    NoMarker,
    SilentExpiry,
    FailingStreamingLists,
    VerboseBookmarks,
    GoneReason,
    BareExpiry,
}

#[derive(Serialize, Deserialize)]
#[serde(tag = "do", rename_all = "kebab-case", rename_all_fields = "kebab-case")]
#[serde(deny_unknown_fields)]
pub(super) enum Step {
    Create {
        #[serde(deserialize_with = "checked_key")]
        object: Key,
        #[serde(default, skip_serializing_if = "Labels::is_empty")]
        labels: Labels,
    },
    Update {
        #[serde(deserialize_with = "checked_key")]
        object: Key,
    },
    Relabel {
        #[serde(deserialize_with = "checked_key")]
        object: Key,
        #[serde(default)]
        labels: Labels,
    },
    Delete {
        #[serde(deserialize_with = "checked_key")]
        object: Key,
    },
    Recreate {
        #[serde(deserialize_with = "checked_key")]
        object: Key,
    },
    Corrupt {
        #[serde(deserialize_with = "checked_key")]
        object: Key,
    },
    Churn {
        #[serde(default = "one", skip_serializing_if = "is_one")]
        versions: u32,
    },
    Compact {},
    Pause {
        #[serde(default = "one", skip_serializing_if = "is_one")]
        consumer: u32,
    },
    Resume {
        #[serde(default = "one", skip_serializing_if = "is_one")]
        consumer: u32,
    },
    Answer {},
    Deliver {},
    Sync {},
    Wait {
        seconds: u32,
    },
    Bookmark {
        #[serde(default, skip_serializing_if = "Option::is_none")]
        annotation: Option<Annotation>,
    },
    Page {
        size: u32,
    },
    Lag {
        #[serde(default = "one", skip_serializing_if = "is_one")]
        writes: u32,
    },
    Close {
        #[serde(default, skip_serializing_if = "is_default")]
        bytes: u32,
        #[serde(default = "one", skip_serializing_if = "is_one")]
        times: u32,
    },
    Break {
        #[serde(default, skip_serializing_if = "is_default")]
        on: Aim,
        #[serde(default, skip_serializing_if = "is_default")]
        bytes: u32,
        #[serde(default, skip_serializing_if = "is_default")]
        reset: bool,
        #[serde(default = "one", skip_serializing_if = "is_one")]
        times: u32,
    },
    Fail {
        #[serde(default, skip_serializing_if = "is_default")]
        on: Aim,
        status: u16,
        #[serde(default, skip_serializing_if = "is_default")]
        body: BodyFormat,
        #[serde(default = "one", skip_serializing_if = "is_one")]
        times: u32,
    },
    Refuse {
        #[serde(default, skip_serializing_if = "is_default")]
        on: Aim,
        #[serde(default = "one", skip_serializing_if = "is_one")]
        times: u32,
    },
    Error {
        status: u16,
        #[serde(default = "one", skip_serializing_if = "is_one")]
        times: u32,
    },
    Stall {
        #[serde(default, skip_serializing_if = "is_default")]
        on: Aim,
        #[serde(default, skip_serializing_if = "is_default")]
        after_headers: bool,
    },
    OmitVersion {
        #[serde(default, skip_serializing_if = "is_default")]
        on: Aim,
    },
    Annotate {
        #[serde(deserialize_with = "checked_key")]
        object: Key,
    },
    UpdateStatus {
        #[serde(deserialize_with = "checked_key")]
        object: Key,
    },
    Terminate {
        #[serde(deserialize_with = "checked_key")]
        object: Key,
    },
    Fill {
        #[serde(deserialize_with = "checked_key")]
        object: Key,
        bytes: u32,
    },
    Move {
        #[serde(deserialize_with = "checked_key")]
        object: Key,
    },
    Restore {
        #[serde(default = "one", skip_serializing_if = "is_one")]
        writes: u32,
    },
    Behind {
        #[serde(default = "one", skip_serializing_if = "is_one")]
        writes: u32,
        #[serde(default = "one", skip_serializing_if = "is_one")]
        times: u32,
    },
    Slow {
        #[serde(default, skip_serializing_if = "is_default")]
        on: Aim,
        seconds: u32,
        #[serde(default, skip_serializing_if = "is_default")]
        after_headers: bool,
    },
    EndAfter {
        events: u32,
        #[serde(default, skip_serializing_if = "is_default")]
        status: Option<u16>,
        #[serde(default = "one", skip_serializing_if = "is_one")]
        times: u32,
    },
    Throttle {
        #[serde(default, skip_serializing_if = "is_default")]
        on: Aim,
        #[serde(default = "too_many_requests")]
        status: u16,
        #[serde(default, skip_serializing_if = "is_default")]
        body: BodyFormat,
        seconds: u32,
        #[serde(default = "one", skip_serializing_if = "is_one")]
        times: u32,
    },
    Outage {
        seconds: u32,
    },
    GoAway {
        #[serde(default = "one", skip_serializing_if = "is_one")]
        times: u32,
    },
    ResetStream {
        #[serde(default, skip_serializing_if = "is_default")]
        on: Aim,
        #[serde(default, skip_serializing_if = "is_default")]
        bytes: u32,
        #[serde(default = "one", skip_serializing_if = "is_one")]
        times: u32,
    },
    Blackhole {},
    ExpireToken {},
}

#[derive(Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(super) enum Aim {
    #[default]
    Any,
    List,
    Watch,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(super) enum Annotation {
    Unasked,
    False,
    Empty,
}

#[derive(Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(super) enum BodyFormat {
    #[default]
    Json,
    MultiLine,
    Plain,
}

impl Default for ClientConfig {
    fn default() -> Self {
        Self {
            namespace: None,
            labels: LabelSelector::default(),
            fields: FieldSelector::default(),
            streaming: false,
            page_size: None,
            consistency: Consistency::MostRecent,
            bookmarks: true,
            timeout: None,
            jitter_seed: 0,
        }
    }
}

impl Default for ServerConfig {
    fn default() -> Self {
        Self {
            start_version: 1,
            filler_objects: 0,
            chunk_bytes: None,
            quirks: Vec::new(),
            versions: Numerals::Plain,
        }
    }
}

/// These keys go on the wire unescaped. One without a namespace takes format 2, which the reader of
/// a file checks.
fn checked_key<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Key, D::Error> {
    let text = SmolStr::deserialize(deserializer)?;
    match text.splitn(2, ':').all(is_name) {
        true => Ok(Key::new("", &text)),
        false => text.parse().map_err(serde::de::Error::custom),
    }
}

fn too_many_requests() -> u16 {
    429
}

fn one() -> u32 {
    1
}

fn is_one<T: From<u8> + PartialEq>(value: &T) -> bool {
    *value == T::from(1)
}

pub(super) fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}
