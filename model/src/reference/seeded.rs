//! The faults that can be seeded into the reference client.

/// A deliberate bug, for testing the rules and the searches.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum SeededFault {
    /// Takes the first page for the whole list.
    FirstPageOnly,
    /// Takes any annotated bookmark for the end marker.
    TrustsAnyMarker,
    /// Empties the cache when a sync starts.
    ClearsCacheOnResync,
    /// Lets readers in when the first sync starts.
    ReadyAtOnce,
    /// Loads the whole state from any replica.
    ReadsStale,
    /// Never hears of deletes.
    DropsDeletes,
    /// Takes 410 for a passing failure.
    IgnoresExpiry,
    /// Does not announce the start of a sync.
    OmitsSyncStart,
    /// Resumes one version too late.
    ResumesAhead,
    /// Resumes one version too early.
    ResumesBehind,
    /// Resumes from before a delete, if that was the last thing that it heard.
    DeleteKeepsVersion,
    /// Does not resume from bookmarks.
    IgnoresBookmarks,
    /// Leaves the label selector off its watches.
    WatchesUnselected,
    /// Loads the whole state again whenever a watch ends.
    AlwaysRelists,
    /// Keeps errors from its consumer.
    SwallowsErrors,
    /// Reports errors without their status code.
    LosesStatus,
    /// Retries at once.
    NoBackoff,
    /// Retries after exactly one second.
    FixedBackoff,
    /// Ends at the first error.
    GivesUp,
    /// Has no timeouts of its own.
    WaitsForever,
    /// Panics at the first error.
    Panics,
    /// Takes any annotation but `"false"` for the end marker.
    TrustsAllButFalse,
    /// Knows a 410 by its reason, and not by its code.
    ReadsExpiryByReason,
    /// Reads the rest of an expired list with the token in the 410.
    FollowsInconsistentToken,
    /// Loads the state at the last version that it saw, even once that is too large.
    KeepsTooLargeVersion,
    /// Loads from any replica once a version was too large.
    FallsBackToAnyVersion,
    /// Never lets an object's version go back.
    KeepsHighestVersion,
    /// Retries at once if the last attempt brought any object.
    TakesAnyEventForProgress,
    /// Does not read `Retry-After`.
    IgnoresRetryAfter,
    /// Gives up on every request after ten seconds.
    ShortTimeout,
    /// Opens two watches in place of one, and reads the second.
    DoublesWatches,
    /// Announces its last delete again before each sync.
    RepeatsDeletes,
    /// Cannot read an object of more than 64 KiB.
    ShortLines,
    /// Takes an object with a `deletionTimestamp` for deleted.
    DropsTerminating,
    /// Takes an update of the status for no change.
    IgnoresStatus,
    /// Takes a new annotation for no change.
    IgnoresAnnotations,
}

impl SeededFault {
    /// Every fault.
    pub const ALL: [Self; 36] = [
        Self::FirstPageOnly,
        Self::TrustsAnyMarker,
        Self::ClearsCacheOnResync,
        Self::ReadyAtOnce,
        Self::ReadsStale,
        Self::DropsDeletes,
        Self::IgnoresExpiry,
        Self::OmitsSyncStart,
        Self::ResumesAhead,
        Self::ResumesBehind,
        Self::DeleteKeepsVersion,
        Self::IgnoresBookmarks,
        Self::WatchesUnselected,
        Self::AlwaysRelists,
        Self::SwallowsErrors,
        Self::LosesStatus,
        Self::NoBackoff,
        Self::FixedBackoff,
        Self::GivesUp,
        Self::WaitsForever,
        Self::Panics,
        Self::TrustsAllButFalse,
        Self::ReadsExpiryByReason,
        Self::FollowsInconsistentToken,
        Self::KeepsTooLargeVersion,
        Self::FallsBackToAnyVersion,
        Self::KeepsHighestVersion,
        Self::TakesAnyEventForProgress,
        Self::IgnoresRetryAfter,
        Self::ShortTimeout,
        Self::DoublesWatches,
        Self::RepeatsDeletes,
        Self::ShortLines,
        Self::DropsTerminating,
        Self::IgnoresStatus,
        Self::IgnoresAnnotations,
    ];
}
