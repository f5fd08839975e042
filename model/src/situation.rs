//! The situations that a search must reach before its pass means anything.

mod rare;
mod spotter;

use crate::{Consistency, Profile, Settings, Strategy, Trace};

/// The least that an exploration must allow, to reach a situation.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct LeastBounds {
    /// Different objects.
    pub objects: u8,
    /// Writes after the set-up.
    pub writes: u8,
    /// Faults.
    pub faults: u8,
}

/// How a subject must load the state, to meet a situation.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Loading {
    Either,
    Lists,
    Streams,
}

macro_rules! situations {
    ($(
        $variant:ident $name:literal $profile:ident $loading:ident
        ($objects:literal, $writes:literal, $faults:literal) $text:literal;
    )*) => {
        /// Something that the server put a subject through.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub enum Situation {
            $(#[doc = $text] $variant,)*
        }

        impl Situation {
            /// Every situation.
            pub const ALL: &[Self] = &[$(Self::$variant,)*];

            /// Its name in reports.
            pub fn name(self) -> &'static str {
                match self { $(Self::$variant => $name,)* }
            }

            /// What it is, in one sentence.
            pub fn description(self) -> &'static str {
                match self { $(Self::$variant => $text,)* }
            }

            /// The mildest profile in which it occurs.
            pub fn profile(self) -> Profile {
                match self { $(Self::$variant => Profile::$profile,)* }
            }

            /// What an exploration needs to reach it.
            pub fn least_bounds(self) -> LeastBounds {
                match self {$(
                    Self::$variant => {
                        LeastBounds { objects: $objects, writes: $writes, faults: $faults }
                    }
                )*}
            }

            /// A test for it that captures nothing, as a property of a model checker must.
            pub fn test<Model, State: AsRef<Situations>>(self) -> fn(&Model, &State) -> bool {
                match self {
                    $(Self::$variant => |_, state| state.as_ref().contains(Self::$variant),)*
                }
            }

            fn loading(self) -> Loading {
                match self { $(Self::$variant => Loading::$loading,)* }
            }
        }
    };
}

// Each has its name, its mildest profile, the subjects that must meet it, and its least objects, writes
// and faults. A streaming subject that never asks for version 0 cannot meet a stale replica, and is
// right not to.
situations! {
    ObjectSent "object-sent" Apiserver Either (1, 0, 0)
        "An object was sent.";
    SecondPage "second-page" Apiserver Lists (2, 0, 0)
        "A list reached its second page.";
    ThirdPage "third-page" Apiserver Lists (3, 0, 0)
        "A list reached its third page.";
    EmptyPage "empty-page" Apiserver Lists (2, 1, 0)
        "A later page of a list was empty.";
    WriteBetweenPages "write-between-pages" Apiserver Lists (2, 1, 0)
        "A page was older than the store.";
    TokenExpired "token-expired-mid-list" Apiserver Lists (2, 0, 0)
        "A continue token got 410.";
    EndMarker "end-marker" Apiserver Streams (0, 0, 0)
        "A streaming list reached its end marker.";
    CutBeforeMarker "cut-before-marker" Apiserver Streams (0, 0, 1)
        "A streaming list ended early.";
    StaleReplica "stale-replica" Apiserver Lists (1, 0, 1)
        "A lagging replica sent the whole state.";
    SameName "same-name-in-two-namespaces" Apiserver Either (2, 0, 0)
        "Two objects shared a name.";
    Recreated "recreated" Apiserver Either (1, 2, 0)
        "An object was sent that had had another UID.";
    EnteredSelector "entered-selector" Apiserver Either (1, 2, 0)
        "A relabel was sent as an add.";
    LeftSelector "left-selector" Apiserver Either (1, 1, 0)
        "A relabel was sent as a delete.";
    DigitBoundary "version-gained-a-digit" Apiserver Either (1, 1, 1)
        "A resumed version was longer than the loaded one.";
    ResumedFromBookmark "resumed-from-bookmark" Apiserver Either (1, 1, 1)
        "A watch resumed from a bookmark.";
    WatchTimedOut "watch-timed-out" Apiserver Either (0, 0, 1)
        "A watch lived out its timeout.";
    DeleteDuringGap "delete-during-gap" Apiserver Either (1, 1, 1)
        "A delete was sent that was made while no watch was open.";
    WatchExpired "watch-expired" Apiserver Either (0, 0, 1)
        "A watch got 410 as an event.";
    Resync "resync" Apiserver Either (0, 0, 1)
        "The whole state was sent a second time.";
    DeleteFoundByResync "delete-found-by-resync" Apiserver Either (1, 1, 1)
        "Only a resync showed that an object was gone.";
    RelistToNothing "relist-to-nothing" Apiserver Either (1, 1, 1)
        "A resync emptied the collection.";
    HttpError "http-error" Apiserver Either (0, 0, 1)
        "A request got an error status.";
    Refused "connection-refused" Apiserver Either (0, 0, 1)
        "A connection was refused.";
    LongOutage "long-outage" Apiserver Either (0, 0, 1)
        "Twelve requests in a row failed.";
    CutMidLine "cut-mid-line" Apiserver Either (1, 0, 1)
        "A body ended inside a page or an event.";
    SilenceBeforeHeaders "silence-before-headers" Apiserver Either (0, 0, 1)
        "A request got no answer.";
    SilenceAfterHeaders "silence-after-headers" Apiserver Either (0, 0, 1)
        "A body went silent.";
    SentWhilePaused "sent-while-paused" Apiserver Either (1, 0, 1)
        "An object was sent while a consumer was paused.";
    Restored "restored" Apiserver Either (1, 1, 1)
        "The whole state was sent after a restore.";
    VersionTooLarge "version-too-large" Apiserver Lists (2, 1, 0)
        "A request named a version that the server had not reached.";
    CutAfterEvents "cut-after-events" Apiserver Streams (1, 0, 1)
        "Three streaming lists in a row ended after some of their objects.";
    StreamsFail "streaming-lists-fail" Apiserver Streams (0, 0, 1)
        "A server failed every streaming list inside the stream.";
    SlowAnswer "slow-answer" Apiserver Either (0, 0, 1)
        "An honest answer took seconds.";
    Outage "outage" Apiserver Either (0, 0, 1)
        "The server was down for a time.";
    LongRetryAfter "long-retry-after" Apiserver Either (0, 0, 1)
        "An answer asked for a wait of more than a second.";
    LargeObject "large-object" Apiserver Either (1, 1, 1)
        "An object of more than 64 KiB was sent.";
    Terminating "terminating-object" Apiserver Either (1, 1, 1)
        "An object was sent that a finalizer kept from going.";
    Annotated "annotated-object" Apiserver Either (1, 1, 1)
        "An object was sent after a change to its annotations.";
    StatusUpdated "status-updated" Apiserver Either (1, 1, 1)
        "An object was sent after a change to its status alone.";
    LeftFieldSelector "left-field-selector" Apiserver Either (1, 1, 0)
        "A change to one of the kind's own fields was sent as a delete.";
    ShortPage "short-page" Contract Lists (2, 0, 0)
        "A page below the limit had a token.";
    EmptyContinue "empty-continue" Contract Lists (0, 0, 1)
        "A last page had an empty token.";
    NullItems "null-items" Contract Lists (0, 0, 1)
        "A page had null for its items.";
    GoneAsStatus "watch-got-http-410" Contract Either (0, 0, 1)
        "A watch got 410 as its HTTP status.";
    Undecodable "undecodable-object" Contract Either (1, 1, 1)
        "An object did not fit the subject's type.";
    RewordedExpiry "reworded-410" Contract Either (0, 0, 2)
        "A 410 had another reason than `Expired`, or none.";
    DeleteBeforeMarker "delete-before-marker" Broken Streams (1, 1, 1)
        "A delete came before the end marker.";
    MissingMarker "missing-marker" Broken Streams (0, 0, 1)
        "A streaming list got no end marker.";
    UnaskedMarker "unasked-marker" Broken Either (0, 0, 1)
        "A watch got an end marker that it did not wait for.";
    FalseMarker "false-marker" Broken Either (0, 0, 1)
        "A bookmark's annotation had another value than true.";
    MissingVersion "missing-version" Broken Either (0, 0, 1)
        "A page or an event had no version.";
    SilentExpiry "silent-expiry" Broken Either (0, 0, 2)
        "An expired watch was closed without a 410.";
}

impl Situation {
    /// Whether it comes of a fault that a short search does not get to.
    pub fn is_rare(self) -> bool {
        use Situation::*;
        matches!(
            self,
            Restored
                | VersionTooLarge
                | CutAfterEvents
                | StreamsFail
                | SlowAnswer
                | Outage
                | LongRetryAfter
                | LargeObject
                | Terminating
                | Annotated
                | StatusUpdated
                | LeftFieldSelector
                | RewordedExpiry
        )
    }

    /// Whether a subject with this strategy can meet it under this profile.
    pub fn is_reachable(self, profile: Profile, strategy: Strategy) -> bool {
        let ruled_out = match strategy {
            Strategy::ListWatch => Some(Loading::Streams),
            Strategy::StreamingList => Some(Loading::Lists),
            Strategy::Unknown => None,
        };
        profile >= self.profile() && Some(self.loading()) != ruled_out
    }
}

/// A set of situations.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Situations([bool; Situation::ALL.len()]);

impl Default for Situations {
    fn default() -> Self {
        Self([false; Situation::ALL.len()])
    }
}

impl Situations {
    /// The situations that occur in a trace.
    pub fn of(trace: &Trace) -> Self {
        spotter::spot(&trace.before_restore()).union(rare::spot(trace))
    }

    /// The situations that this trace's subject could meet, as far as it has a say in them.
    pub fn open_to(trace: &Trace) -> Self {
        use Situation::*;
        let (subject, config) = (&trace.subject, &trace.config);
        let is_open = |situation: &Situation| match situation {
            _ if !situation.is_reachable(Profile::Broken, subject.strategy) => false,
            SentWhilePaused => subject.consumers.iter().any(|consumer| consumer.pausable),
            LeftFieldSelector => trace.scope.selects_content(),
            _ if subject.settings() == Settings::Told => true,
            SecondPage | ThirdPage | EmptyPage | WriteBetweenPages | TokenExpired
            | VersionTooLarge => {
                config.page_size == Some(1) && config.consistency == Consistency::MostRecent
            }
            ShortPage => {
                config.page_size.is_some() && config.consistency == Consistency::MostRecent
            }
            StaleReplica => config.consistency == Consistency::Any,
            SameName => config.namespace.is_none() && config.fields.is_empty(),
            EnteredSelector | LeftSelector => !config.labels.is_empty(),
            ResumedFromBookmark | UnaskedMarker | FalseMarker => config.bookmarks,
            WatchTimedOut => config.timeout.is_some(),
            _ => true,
        };
        Situation::ALL.iter().copied().filter(is_open).collect()
    }

    /// The members of either set.
    #[must_use]
    pub fn union(self, other: Self) -> Self {
        Self(std::array::from_fn(|index| self.0[index] | other.0[index]))
    }

    /// Whether the set has it.
    pub fn contains(self, situation: Situation) -> bool {
        self.0[situation as usize]
    }

    /// The members, in the order of [`Situation::ALL`].
    pub fn iter(self) -> impl Iterator<Item = Situation> {
        Situation::ALL.iter().copied().filter(move |situation| self.contains(*situation))
    }

    fn add_if(&mut self, condition: bool, situation: Situation) {
        self.0[situation as usize] |= condition;
    }
}

impl FromIterator<Situation> for Situations {
    fn from_iter<I: IntoIterator<Item = Situation>>(situations: I) -> Self {
        let mut set = Self::default();
        situations.into_iter().for_each(|situation| set.0[situation as usize] = true);
        set
    }
}
