//! What the rules need to know about a subject.

use smol_str::SmolStr;

use crate::ClientConfig;

/// Who is judged, and how much of it the trace shows.
///
/// The hidden fields are public because programs read them. Ask [`clock`](Self::clock),
/// [`settings`](Self::settings) and [`shows`](Self::shows) instead.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct SubjectInfo {
    /// Its name in findings.
    pub name: SmolStr,
    /// How it loads the state.
    pub strategy: Strategy,
    /// How much of its cache the trace shows.
    pub view: View,
    #[doc(hidden)]
    pub in_process: bool,
    #[doc(hidden)]
    pub shows_errors: bool,
    #[doc(hidden)]
    pub own_settings: bool,
    /// Whether it has a layer that repeats a throttled or timed-out request without a word.
    pub retries: bool,
    /// Whether a broken *should* is only a warning for it. No rule reads this.
    pub lenient: bool,
    /// The rules that it is not held to, each with the reason.
    pub skips: Vec<(SmolStr, SmolStr)>,
    /// Those who learn from it.
    pub consumers: Vec<ConsumerInfo>,
    /// The names of its author's own invariants.
    pub invariants: Vec<SmolStr>,
    /// The built-in subjects whose code it contains, if it is built in itself. Their known findings
    /// cover it too.
    pub shares_code_with: Vec<SmolStr>,
}

/// The three kinds of subject.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// A whole client in this process. It is told its settings, and shows everything.
    Client,
    /// Code on top of a watcher, in this process. It chooses its settings, and says what it shows.
    Pipeline,
    /// A client in another process. It is told its settings, and shows what it prints.
    Process,
}

/// The time that a subject runs on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Clock {
    /// Paused time in this process. Delays are exact, and the server moves only when the subject
    /// is idle.
    Virtual,
    /// The wall clock. What the subject shows may run behind the wire.
    Real,
}

/// Where the scope and options come from that a subject is held to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Settings {
    /// From the scenario.
    Told,
    /// From its own first requests.
    Observed,
}

/// Something of a subject that a trace may show, beside its requests.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shown {
    /// What its cache holds.
    Cache,
    /// When its cache is ready for readers.
    Readiness,
    /// Each of its events, and its cache just after.
    Events,
    /// The errors that it passes on.
    Errors,
}

impl SubjectInfo {
    /// A subject with no consumers, which is held to every rule that its role allows.
    pub fn new(name: SmolStr, strategy: Strategy, role: Role) -> Self {
        Self {
            name,
            strategy,
            view: if role == Role::Client { View::Inside } else { View::Requests },
            in_process: role != Role::Process,
            shows_errors: role == Role::Client,
            own_settings: role == Role::Pipeline,
            retries: false,
            lenient: false,
            skips: Vec::new(),
            consumers: Vec::new(),
            invariants: Vec::new(),
            shares_code_with: Vec::new(),
        }
    }

    /// Which kind of subject it is.
    pub fn role(&self) -> Role {
        match (self.clock(), self.settings()) {
            (Clock::Real, _) => Role::Process,
            (Clock::Virtual, Settings::Told) => Role::Client,
            (Clock::Virtual, Settings::Observed) => Role::Pipeline,
        }
    }

    /// The time that it runs on.
    pub fn clock(&self) -> Clock {
        if self.in_process { Clock::Virtual } else { Clock::Real }
    }

    /// Where its settings come from.
    pub fn settings(&self) -> Settings {
        if self.own_settings { Settings::Observed } else { Settings::Told }
    }

    /// Whether its trace shows this.
    pub fn shows(&self, part: Shown) -> bool {
        match part {
            Shown::Cache => self.view >= View::Cache,
            Shown::Readiness => self.view >= View::Outside,
            Shown::Events => self.view == View::Inside,
            Shown::Errors => self.shows_errors,
        }
    }

    /// Says that it passes on every error.
    pub fn show_errors(&mut self) {
        self.shows_errors = true;
    }

    /// Takes back all that it shows and `other` does not.
    pub(crate) fn show_no_more_than(&mut self, other: &Self) {
        self.view = self.view.min(other.view);
        self.shows_errors &= other.shows_errors;
    }
}

pub(crate) fn consumer_name(consumers: &[ConsumerInfo], index: usize) -> &str {
    consumers.get(index).map_or("?", |consumer| &consumer.name)
}

/// How a subject loads the whole state.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Strategy {
    /// A list, then a watch.
    ListWatch,
    /// A watch with `sendInitialEvents`.
    StreamingList,
    /// As it sees fit.
    Unknown,
}

impl Strategy {
    /// The one that a scenario asks of a subject that can work either way.
    pub fn of(config: &ClientConfig) -> Self {
        if config.streaming { Self::StreamingList } else { Self::ListWatch }
    }
}

/// How much of a subject a trace shows. Each view includes the ones before it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum View {
    /// Its requests.
    Requests,
    /// Its cache, which may run behind the wire.
    Cache,
    /// When it announces a sync: all that can be seen from outside.
    Outside,
    /// Each of its events, and its cache just after.
    Inside,
}

/// Something downstream of the watcher, such as a subscriber or a reconciler.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct ConsumerInfo {
    /// Its name in traces.
    pub name: SmolStr,
    /// What it must come to know.
    pub promise: Promise,
    /// Whether `pause` steps can hold it up.
    pub pausable: bool,
}

/// What a consumer must have learned once faults have stopped.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Promise {
    /// The last version of each object that exists.
    Objects,
    /// The same, and nothing before the cache is ready: a reconciler under kube's `Controller`.
    Reconciles,
    /// The same as `Objects`, and some word about each deleted object that it knew, after the server
    /// told of the delete. Even "it exists" counts, so prefer [`Mirror`](Self::Mirror).
    ObjectsAndDeletes,
    /// The same, from kube's `touched_objects` or `reflect_shared`. They hand over a deleted object
    /// like any other.
    Touches,
    /// The last UID and generation of each object that exists. It should not hear of one twice, as
    /// behind kube's `predicate_filter`.
    Generations,
    /// The last version of the one object that the watch names, or that it does not exist.
    Presence,
    /// That the cache is ready, and not before it is.
    Readiness,
    /// The last version of each object that exists, and the absence of each other one that it knew.
    /// A handler that treats a delete as an upsert breaks it.
    Mirror,
}

impl Promise {
    /// Whether the consumer must hear of deletes too.
    pub(crate) fn covers_deletes(self) -> bool {
        match self {
            Self::ObjectsAndDeletes | Self::Touches | Self::Presence | Self::Mirror => true,
            Self::Objects | Self::Reconciles | Self::Generations | Self::Readiness => false,
        }
    }
}
