//! The lasting traits that a server can have.

use crate::Profile;

/// A trait that a server shows throughout a run, unless it [stops](Self::stops_at_settle).
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum Quirk {
    /// `--watch-cache=false`: version 0 is paged, and no read is stale.
    NoWatchCache,
    /// The WatchList feature gate is off.
    NoStreamingLists,
    /// The last page says `"continue":""`.
    EmptyContinue,
    /// An empty page says `"items":null`.
    NullItems,
    /// An expired watch gets 410 as its HTTP status, not as an event.
    GoneAsStatus,
    /// Changes made while a streaming list is under way are sent before its end marker.
    LateMarker,
    /// A streaming list never gets its end marker.
    NoMarker,
    /// An expired watch is closed without a word.
    SilentExpiry,
    /// etcd is too old for streaming lists, so the watch cache ends each with an `ERROR` event.
    FailingStreamingLists,
    /// A bookmark has the zero value of its kind's body, and the end marker a second annotation.
    VerboseBookmarks,
    /// A 410 has the reason `Gone`, and other words.
    GoneReason,
    /// A 410 has no reason and no message. As an HTTP status, its body is plain text.
    BareExpiry,
}

impl Quirk {
    /// Mildest first.
    pub const ALL: &[Self] = &[
        Self::NoWatchCache,
        Self::NoStreamingLists,
        Self::FailingStreamingLists,
        Self::VerboseBookmarks,
        Self::EmptyContinue,
        Self::NullItems,
        Self::GoneAsStatus,
        Self::GoneReason,
        Self::BareExpiry,
        Self::LateMarker,
        Self::NoMarker,
        Self::SilentExpiry,
    ];

    /// The mildest profile that allows it.
    pub fn profile(self) -> Profile {
        match self {
            Self::NoWatchCache
            | Self::NoStreamingLists
            | Self::FailingStreamingLists
            | Self::VerboseBookmarks => Profile::Apiserver,
            Self::EmptyContinue
            | Self::NullItems
            | Self::GoneAsStatus
            | Self::GoneReason
            | Self::BareExpiry => Profile::Contract,
            Self::LateMarker | Self::NoMarker | Self::SilentExpiry => Profile::Broken,
        }
    }

    /// Whether no client could converge while it lasts, so that the settle phase ends it.
    pub fn stops_at_settle(self) -> bool {
        matches!(self, Self::NoMarker | Self::SilentExpiry)
    }
}

/// A set of quirks.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Quirks(u64);

impl Quirks {
    pub(crate) fn of<'a>(quirks: impl IntoIterator<Item = &'a Quirk>) -> Self {
        Self(quirks.into_iter().fold(0, |bits, quirk| bits | 1 << *quirk as u32))
    }

    pub(crate) fn contains(self, quirk: Quirk) -> bool {
        self.0 & 1 << quirk as u32 != 0
    }

    /// Those that last through the settle phase.
    pub(crate) fn after_settle(self) -> Self {
        Self(self.0 & Self::of(Quirk::ALL.iter().filter(|quirk| !quirk.stops_at_settle())).0)
    }
}
