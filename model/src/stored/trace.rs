//! Frozen: the trace in a trace file of format 1 or 2.

use serde::{Deserialize, Serialize};
use smol_str::SmolStr;

use super::scenario::{BodyFormat, ClientConfig, is_default};
use crate::{FieldSelector, Key, LabelSelector, Labels};

#[derive(Serialize, Deserialize)]
pub(super) struct Trace {
    pub(super) subject: SubjectInfo,
    pub(super) config: ClientConfig,
    pub(super) scope: Scope,
    pub(super) history: Vec<Change>,
    pub(super) requests: Vec<Request>,
    pub(super) entries: Vec<Entry>,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Entry {
    pub(super) at: u64,
    pub(super) what: What,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(super) enum What {
    Write(usize),
    Churn(u64),
    Compact(u64),
    Skipped(usize),
    Pause(usize),
    Resume(usize),
    Settle,
    Ask(usize),
    Snapshot(usize, u64),
    Breach(usize, Breach),
    Reply(usize, Reply),
    HangUp(usize),
    Observed(Observation),
    Cache(Vec<(Key, Option<u64>)>),
    End,
    LostWrite(Box<LostWrite>),
    Restore(u64),
    Delay(usize, u32),
    Outage(u32),
    Blackhole(usize),
    TokenExpiry,
}

#[derive(Serialize, Deserialize)]
pub(super) struct LostWrite {
    pub(super) before: Option<Object>,
    pub(super) change: Change,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(super) enum Breach {
    MissingMarker,
    UnaskedMarker,
    FalseMarker,
    MissingVersion,
    SilentExpiry,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(super) enum Observation {
    Event(Event),
    Error { status: Option<u16>, message: String },
    Ready,
    Learned { consumer: usize, key: Key, version: Option<u64> },
    Woke(usize),
    InvariantBroken { name: SmolStr, message: String },
    Stopped(Stop),
    DeletedAbsent(Key),
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(super) enum Event {
    SyncStart,
    SyncObject(Seen),
    SyncEnd,
    Apply(Seen),
    Delete(Seen),
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(super) enum Stop {
    Finished,
    Panicked { place: String, message: String },
    Crashed(String),
    Idle(u64),
    Spun,
    Flooded,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(super) struct SubjectInfo {
    pub(super) name: SmolStr,
    pub(super) strategy: Strategy,
    pub(super) view: View,
    #[serde(default)]
    pub(super) in_process: bool,
    #[serde(default)]
    pub(super) shows_errors: bool,
    #[serde(default)]
    pub(super) own_settings: bool,
    #[serde(default)]
    pub(super) retries: bool,
    #[serde(default)]
    pub(super) lenient: bool,
    #[serde(default)]
    pub(super) skips: Vec<(SmolStr, SmolStr)>,
    #[serde(default)]
    pub(super) consumers: Vec<ConsumerInfo>,
    #[serde(default)]
    pub(super) invariants: Vec<SmolStr>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(super) shares_code_with: Vec<SmolStr>,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(super) enum Strategy {
    ListWatch,
    StreamingList,
    Unknown,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(super) enum View {
    Requests,
    Cache,
    Outside,
    Inside,
}

#[derive(Serialize, Deserialize)]
pub(super) struct ConsumerInfo {
    pub(super) name: SmolStr,
    pub(super) promise: Promise,
    pub(super) pausable: bool,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(super) enum Promise {
    Objects,
    Reconciles,
    ObjectsAndDeletes,
    Touches,
    Generations,
    Presence,
    Readiness,
    Mirror,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Scope {
    pub(super) namespace: Option<SmolStr>,
    pub(super) labels: LabelSelector,
    pub(super) fields: FieldSelector,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Object {
    pub(super) key: Key,
    pub(super) created: u64,
    pub(super) version: u64,
    pub(super) labels: Labels,
    pub(super) undecodable: bool,
    #[serde(default, skip_serializing_if = "is_default")]
    pub(super) details: Details,
}

#[derive(Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Details {
    pub(super) filling: u32,
    pub(super) annotations: u16,
    pub(super) statuses: u16,
    pub(super) restores: u16,
    pub(super) finalizer: bool,
    pub(super) terminating: bool,
    pub(super) moved: bool,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Seen {
    pub(super) key: Key,
    pub(super) version: u64,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Request {
    pub(super) watch: bool,
    pub(super) scope: Scope,
    pub(super) version: VersionParam,
    pub(super) version_match: Option<VersionMatch>,
    pub(super) limit: Option<u64>,
    pub(super) token: Option<Token>,
    pub(super) bookmarks: bool,
    pub(super) initial_events: Option<bool>,
    pub(super) timeout: Option<u64>,
    #[serde(default)]
    pub(super) metadata_only: bool,
    #[serde(default)]
    pub(super) gzip: bool,
    pub(super) malformed: Option<Box<Status>>,
    pub(super) unusable: Option<Box<Status>>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub(super) wire: Wire,
}

#[derive(Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Wire {
    pub(super) carrier: Carrier,
    pub(super) tls: bool,
    pub(super) protobuf: bool,
    pub(super) token: Option<u32>,
}

#[derive(Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum Carrier {
    #[default]
    Http1,
    Http2(u32),
    WebSocket,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(super) enum VersionParam {
    Unset,
    Any,
    At(u64),
}

#[derive(Serialize, Deserialize)]
pub(super) enum VersionMatch {
    NotOlderThan,
    Exact,
    Unknown(SmolStr),
}

#[derive(Serialize, Deserialize)]
pub(super) struct Token {
    pub(super) version: u64,
    pub(super) after: Option<Key>,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(super) enum Reply {
    Refused,
    Failure(Box<Status>, BodyFormat),
    Page(Page),
    Headers,
    Event(WatchEvent),
    Fragment(Box<Reply>, u32),
    Silence,
    End(Ending),
    GoAway,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(super) enum Ending {
    Close,
    Eof,
    Reset,
    Abort,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Page {
    pub(super) version: u64,
    pub(super) items: Vec<Object>,
    pub(super) next: Option<Token>,
    pub(super) remaining: Option<u64>,
    pub(super) empty_continue: bool,
    pub(super) null_items: bool,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(super) enum WatchEvent {
    Change { kind: ChangeKind, object: Object, initial: bool },
    Bookmark { version: u64, marker: Marker },
    Error(Box<Status>),
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(super) enum ChangeKind {
    Added,
    Modified,
    Deleted,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(super) enum Marker {
    Absent,
    End,
    False,
    Empty,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Status {
    pub(super) code: u16,
    pub(super) reason: SmolStr,
    pub(super) message: SmolStr,
    pub(super) causes: Vec<StatusCause>,
    pub(super) retry_after: Option<u32>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) token: Option<Token>,
}

#[derive(Serialize, Deserialize)]
pub(super) struct StatusCause {
    pub(super) reason: SmolStr,
    pub(super) message: SmolStr,
    pub(super) field: Option<SmolStr>,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Change {
    pub(super) object: Object,
    pub(super) deleted: bool,
}
