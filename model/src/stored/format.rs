//! The lowest format of file that can hold a value.

use crate::{
    Annotation, Details, Key, Marker, Numerals, Observation, Quirk, Reply, ServerConfig, Step,
    Trace, WatchEvent, What, Wire,
};

impl Key {
    /// The lowest format of scenario that can name it.
    #[doc(hidden)]
    pub fn format(&self) -> u32 {
        if self.namespace().is_empty() { 2 } else { 1 }
    }
}

impl Step {
    /// The lowest format of scenario that has such a step, whichever object it names.
    #[doc(hidden)]
    pub fn format(&self) -> u32 {
        use Step::*;
        match self {
            Bookmark { annotation: Some(Annotation::Empty) }
            | Annotate { .. }
            | UpdateStatus { .. }
            | Terminate { .. }
            | Fill { .. }
            | Move { .. }
            | Restore { .. }
            | Behind { .. }
            | Slow { .. }
            | EndAfter { .. }
            | Throttle { .. }
            | Outage { .. }
            | GoAway { .. }
            | ResetStream { .. }
            | Blackhole {}
            | ExpireToken {} => 2,
            Create { .. }
            | Update { .. }
            | Relabel { .. }
            | Delete { .. }
            | Recreate { .. }
            | Corrupt { .. }
            | Churn { .. }
            | Compact {}
            | Pause { .. }
            | Resume { .. }
            | Answer {}
            | Deliver {}
            | Sync {}
            | Wait { .. }
            | Bookmark { .. }
            | Page { .. }
            | Lag { .. }
            | Close { .. }
            | Break { .. }
            | Fail { .. }
            | Refuse { .. }
            | Error { .. }
            | Stall { .. }
            | OmitVersion { .. } => 1,
        }
    }
}

impl ServerConfig {
    /// The lowest format of scenario that has these settings.
    #[doc(hidden)]
    pub fn format(&self) -> u32 {
        use Quirk::*;
        let of_quirk = |quirk: &Quirk| match quirk {
            FailingStreamingLists | VerboseBookmarks | GoneReason | BareExpiry => 2,
            NoWatchCache | NoStreamingLists | EmptyContinue | NullItems | GoneAsStatus
            | LateMarker | NoMarker | SilentExpiry => 1,
        };
        let of_versions = if self.versions == Numerals::Plain { 1 } else { 2 };
        self.quirks.iter().map(of_quirk).fold(of_versions, u32::max)
    }
}

impl Trace {
    /// The lowest format of trace file that can hold it.
    #[doc(hidden)]
    pub fn format(&self) -> u32 {
        let is_new = |what: &What| match what {
            What::LostWrite(_) | What::Restore(_) | What::Delay(..) | What::Outage(_) => true,
            What::Observed(Observation::DeletedAbsent(_)) => true,
            What::Reply(_, Reply::Event(WatchEvent::Bookmark { marker, .. })) => {
                *marker == Marker::Empty
            }
            What::Reply(_, reply) => reply.status().is_some_and(|status| status.token.is_some()),
            _ => false,
        };
        let mut objects = self.history.changes().iter().map(|change| &change.object);
        let has_details = objects.any(|object| object.details != Details::default());
        // Only a request on another wire can meet the faults of that wire.
        let has_wire = self.requests.iter().any(|request| request.wire != Wire::default());
        if has_details || has_wire || self.happenings().any(|(_, what)| is_new(what)) {
            2
        } else {
            1
        }
    }
}
