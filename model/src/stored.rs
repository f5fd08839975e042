//! How the model's types are stored.
//!
//! The types in `stored/` are those of the files. The model's own types are read and written through
//! them, so they can be renamed or reshaped: only the conversions here follow. What a file type has is
//! frozen. It may gain a variant, or a field that is left out by default, and a file that uses one has a
//! new format: `format.rs` says which.
//!
//! Keys, labels and selectors are stored as the text that Kubernetes gives them.

mod convert;
mod format;
mod scenario;
mod trace;

use convert::{Convert, alike, stored_as};

use crate::{Change, History};

alike!(struct scenario::InitialObject { object, labels });
alike!(struct scenario::ClientConfig {
    namespace, labels, fields, streaming, page_size, consistency, bookmarks, timeout, jitter_seed,
});
alike!(enum scenario::Consistency { MostRecent, Any });
alike!(struct scenario::ServerConfig { start_version, filler_objects, chunk_bytes, quirks, versions });
alike!(enum scenario::Quirk {
    NoWatchCache, NoStreamingLists, EmptyContinue, NullItems, GoneAsStatus, LateMarker, NoMarker,
    SilentExpiry, FailingStreamingLists, VerboseBookmarks, GoneReason, BareExpiry,
});
alike!(enum scenario::Numerals { Plain, Wide, Opaque });
alike!(enum scenario::Step {
    Create { object, labels }, Update { object }, Relabel { object, labels }, Delete { object },
    Recreate { object }, Corrupt { object }, Churn { versions }, Compact {}, Pause { consumer },
    Resume { consumer }, Answer {}, Deliver {}, Sync {}, Wait { seconds }, Bookmark { annotation },
    Page { size }, Lag { writes }, Close { bytes, times }, Break { on, bytes, reset, times },
    Fail { on, status, body, times }, Refuse { on, times }, Error { status, times },
    Stall { on, after_headers }, OmitVersion { on }, Annotate { object }, UpdateStatus { object },
    Terminate { object }, Fill { object, bytes }, Move { object }, Restore { writes },
    Behind { writes, times }, Slow { on, seconds, after_headers }, EndAfter { events, status, times },
    Throttle { on, status, body, seconds, times }, Outage { seconds }, GoAway { times },
    ResetStream { on, bytes, times }, Blackhole {}, ExpireToken {},
});
alike!(enum scenario::Aim { Any, List, Watch });
alike!(enum scenario::Annotation { Unasked, False, Empty });
alike!(enum scenario::BodyFormat { Json, MultiLine, Plain });

alike!(struct trace::Trace { subject, config, scope, history, requests, entries });
alike!(struct trace::Entry { at, what });
alike!(enum trace::What {
    Write(a), Churn(a), Compact(a), Skipped(a), Pause(a), Resume(a), Settle, Ask(a), Snapshot(a, b),
    Breach(a, b), Reply(a, b), HangUp(a), Observed(a), Cache(a), End, LostWrite(a), Restore(a),
    Delay(a, b), Outage(a), Blackhole(a), TokenExpiry,
});
alike!(struct trace::LostWrite { before, change });
alike!(enum trace::Breach {
    MissingMarker, UnaskedMarker, FalseMarker, MissingVersion, SilentExpiry,
});
alike!(enum trace::Observation {
    Event(a), Error { status, message }, Ready, Learned { consumer, key, version }, Woke(a),
    InvariantBroken { name, message }, Stopped(a), DeletedAbsent(a),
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
alike!(struct trace::Object { key, created, version, labels, undecodable, details });
alike!(struct trace::Details {
    filling, annotations, statuses, restores, finalizer, terminating, moved,
});
alike!(struct trace::Seen { key, version });
alike!(struct trace::Request {
    watch, scope, version, version_match, limit, token, bookmarks, initial_events, timeout,
    metadata_only, gzip, wire, malformed, unusable,
});
alike!(struct trace::Wire { carrier, tls, protobuf, token });
alike!(enum trace::Carrier { Http1, Http2(a), WebSocket });
alike!(enum trace::VersionParam { Unset, Any, At(a) });
alike!(enum trace::VersionMatch { NotOlderThan, Exact, Unknown(a) });
alike!(struct trace::Token { version, after });
alike!(enum trace::Reply {
    Refused, Failure(a, b), Page(a), Headers, Event(a), Fragment(a, b), Silence, End(a),
    GoAway,
});
alike!(enum trace::Ending { Close, Eof, Reset, Abort });
alike!(struct trace::Page { version, items, next, remaining, empty_continue, null_items });
alike!(enum trace::WatchEvent {
    Change { kind, object, initial }, Bookmark { version, marker }, Error(a),
});
alike!(enum trace::ChangeKind { Added, Modified, Deleted });
alike!(enum trace::Marker { Absent, End, False, Empty });
alike!(struct trace::Status { code, reason, message, causes, retry_after, token });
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
