//! How the model's types are stored.
//!
//! The types in `stored/` are those of the files, and never change. The model's own types are read and
//! written through them, so they can be renamed or reshaped: only the conversions here follow. What the
//! frozen types cannot hold takes a new format, with new types beside them.
//!
//! Keys, labels and selectors are stored as the text that Kubernetes gives them.

mod convert;
mod scenario;
mod trace;

use convert::{Convert, alike, stored_as};

use crate::{Change, History};

alike!(struct scenario::InitialObject { object, labels });
alike!(struct scenario::ClientConfig {
    namespace, labels, fields, streaming, page_size, consistency, bookmarks, timeout, jitter_seed,
});
alike!(enum scenario::Consistency { MostRecent, Any });
alike!(struct scenario::ServerConfig { start_version, filler_objects, chunk_bytes, quirks });
alike!(enum scenario::Quirk {
    NoWatchCache, NoStreamingLists, EmptyContinue, NullItems, GoneAsStatus, LateMarker, NoMarker,
    SilentExpiry,
});
alike!(enum scenario::Step {
    Create { object, labels }, Update { object }, Relabel { object, labels }, Delete { object },
    Recreate { object }, Corrupt { object }, Churn { versions }, Compact {}, Pause { consumer },
    Resume { consumer }, Answer {}, Deliver {}, Sync {}, Wait { seconds }, Bookmark { annotation },
    Page { size }, Lag { writes }, Close { bytes, times }, Break { on, bytes, reset, times },
    Fail { on, status, body, times }, Refuse { on, times }, Error { status, times },
    Stall { on, after_headers }, OmitVersion { on },
});
alike!(enum scenario::Aim { Any, List, Watch });
alike!(enum scenario::Annotation { Unasked, False });
alike!(enum scenario::BodyFormat { Json, MultiLine, Plain });

alike!(struct trace::Trace { subject, config, scope, history, requests, entries });
alike!(struct trace::Entry { at, what });
alike!(enum trace::What {
    Write(a), Churn(a), Compact(a), Skipped(a), Pause(a), Resume(a), Settle, Ask(a), Snapshot(a, b),
    Breach(a, b), Reply(a, b), HangUp(a), Observed(a), Cache(a), End,
});
alike!(enum trace::Breach {
    MissingMarker, UnaskedMarker, FalseMarker, MissingVersion, SilentExpiry,
});
alike!(enum trace::Observation {
    Event(a), Error { status, message }, Ready, Learned { consumer, key, version }, Woke(a),
    InvariantBroken { name, message }, Stopped(a),
});
alike!(enum trace::Event { SyncStart, SyncObject(a), SyncEnd, Apply(a), Delete(a) });
alike!(enum trace::Stop {
    Finished, Panicked { place, message }, Crashed(a), Idle(a), Spun, Flooded,
});
alike!(struct trace::SubjectInfo {
    name, strategy, view, in_process, shows_errors, own_settings, retries, lenient, skips,
    consumers, invariants, shares_code_with,
});
alike!(enum trace::Strategy { ListWatch, StreamingList, Unknown });
alike!(enum trace::View { Requests, Cache, Outside, Inside });
alike!(struct trace::ConsumerInfo { name, promise, pausable });
alike!(enum trace::Promise {
    Objects, Reconciles, ObjectsAndDeletes, Touches, Generations, Presence, Readiness, Mirror,
});
alike!(struct trace::Scope { namespace, labels, fields });
alike!(struct trace::Object { key, created, version, labels, undecodable });
alike!(struct trace::Seen { key, version });
alike!(struct trace::Request {
    watch, scope, version, version_match, limit, token, bookmarks, initial_events, timeout,
    metadata_only, gzip, malformed, unusable,
});
alike!(enum trace::VersionParam { Unset, Any, At(a) });
alike!(enum trace::VersionMatch { NotOlderThan, Exact, Unknown(a) });
alike!(struct trace::Token { version, after });
alike!(enum trace::Reply {
    Refused, Failure(a, b), Page(a), Headers, Event(a), Fragment(a, b), Silence, End(a),
});
alike!(enum trace::Ending { Close, Eof, Reset });
alike!(struct trace::Page { version, items, next, remaining, empty_continue, null_items });
alike!(enum trace::WatchEvent {
    Change { kind, object, initial }, Bookmark { version, marker }, Error(a),
});
alike!(enum trace::ChangeKind { Added, Modified, Deleted });
alike!(enum trace::Marker { Absent, End, False });
alike!(struct trace::Status { code, reason, message, causes, retry_after });
alike!(struct trace::StatusCause { reason, message, field });

stored_as!(Change, trace::Change);
stored_as!(History, Vec<trace::Change>);

impl Convert<trace::Change> for Change {
    fn convert(self) -> trace::Change {
        trace::Change { object: self.object.convert(), deleted: self.deleted }
    }
}

impl Convert<Change> for trace::Change {
    fn convert(self) -> Change {
        let object = self.object.convert();
        if self.deleted { Change::delete(object) } else { Change::write(object) }
    }
}

impl Convert<Vec<trace::Change>> for History {
    fn convert(self) -> Vec<trace::Change> {
        Vec::from(self).convert()
    }
}

impl Convert<History> for Vec<trace::Change> {
    fn convert(self) -> History {
        History::from(Convert::<Vec<Change>>::convert(self))
    }
}
