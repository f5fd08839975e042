//! The record of one controller run.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::describe::changed_fields;
use super::{ControllerScenario, Disturbance, Moment};
use crate::cluster::{Actor, Document, Kind, Manifest, Written, is_unmodelled};
use crate::{ChangeKind, Millis, Status, Stop};

/// What a controller did and what was done to it. Its `Display` suits a snapshot test.
#[derive(Clone, Debug, Default)]
pub struct ClusterTrace {
    pub(super) entries: Vec<(Millis, Happening)>,
    pub(super) scenario: ControllerScenario,
    /// Each name that differs from run to run, and what stands for it.
    pub(super) aliases: BTreeMap<String, String>,
    /// The UIDs of what a rival made for itself.
    pub(super) foreign: BTreeSet<String>,
    pub(super) caveats: BTreeSet<String>,
    pub(super) last_words: String,
    pub(super) has_goals: bool,
    pub(super) has_invariants: bool,
}

/// The objects that count, at one moment.
pub(super) type State = Vec<(Arc<Kind>, Document)>;

#[derive(Clone, Debug)]
pub(super) enum Happening {
    /// The controller starts.
    Start,
    Step {
        number: usize,
        deletes: bool,
    },
    /// Nothing has changed for long enough since this step.
    Rest(usize, State),
    /// Its writes follow it.
    Call(CallRecord),
    Write(WriteRecord),
    /// An event that was held back: its type, its object, and by how long.
    LateEvent(ChangeKind, String, Millis),
    Began(Disturbance),
    /// A watch of this kind has expired, and will never hear that these are gone.
    Expired(String, Vec<String>),
    /// It has ended after a failed call, and will be started again.
    Exit,
    /// A loop of writes to this object that change only what is masked: these fields.
    Echo(String, Vec<String>),
    /// A goal or an invariant, by its name, and what it said.
    Unmet {
        is_goal: bool,
        name: String,
        message: String,
    },
    Aborted(Abort),
}

#[derive(Clone, Debug)]
pub(super) struct CallRecord {
    pub(super) moment: Moment,
    pub(super) verb: &'static str,
    pub(super) is_write: bool,
    /// `None` if it could not be decoded.
    pub(super) kind: Option<Arc<Kind>>,
    /// The object that it is about, if that was there.
    pub(super) target: Option<String>,
    pub(super) refusal: Option<Box<Status>>,
    /// Whether it was made and answered in the same way since the last change.
    pub(super) is_repeat: bool,
    /// Whether the controller had yet to open a watch.
    pub(super) is_early: bool,
    pub(super) reads_replica: bool,
}

#[derive(Clone, Debug)]
pub(super) struct WriteRecord {
    pub(super) by: Writer,
    pub(super) written: Written,
    /// Such as `Pod a/x-*`.
    pub(super) object: String,
    /// Whether it changes the cluster's state, and not only times, masked fields or bookkeeping.
    pub(super) counts: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Writer {
    Controller,
    User,
    Rival,
    Actor(Actor),
    Environment,
}

/// Why a run ended before its last rest.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Abort {
    /// The controller panicked, spun, or ended for no reason.
    Stopped(Stop),
    /// It kept changing this object.
    Restless(String),
    /// It made this call over and over, at full speed and to no effect.
    Flood(String),
    /// It ended each time that it was started.
    CrashLoop,
    /// A step needs this object to be gone.
    Blocked(String),
    /// The test itself is wrong.
    BadTest(String),
    /// The model cannot go on faithfully, for this reason.
    Limit(String),
    /// The run could not be played as it should, for this reason. It shows nothing.
    Void(String),
}

impl CallRecord {
    /// Such as `create Job a/x`.
    pub(super) fn text(&self) -> &str {
        self.moment.call.as_ref().map_or("", |(text, _)| text)
    }

    pub(super) fn is_bookkeeping(&self) -> bool {
        self.kind.as_ref().is_some_and(|kind| kind.is_bookkeeping())
    }
}

impl WriteRecord {
    pub(super) fn creates(&self) -> bool {
        self.written.before.is_none()
    }

    /// Whether it removes the object or marks it as terminating, for the first time.
    pub(super) fn deletes(&self) -> bool {
        let is_live =
            |state: &Option<Document>| state.as_ref().is_some_and(|it| !it.is_terminating());
        is_live(&self.written.before) && !is_live(&self.written.after)
    }

    /// The object as it is left, or else as it was.
    pub(super) fn document(&self) -> &Document {
        let Written { before, after, .. } = &self.written;
        after.as_ref().or(before.as_ref()).expect("a write has one side at least")
    }
}

impl ClusterTrace {
    /// That of a run which shows nothing.
    #[doc(hidden)]
    pub fn void(scenario: &ControllerScenario, why: String) -> Self {
        let entries = vec![(0, Happening::Aborted(Abort::Void(why)))];
        Self { entries, scenario: scenario.clone(), ..Self::default() }
    }

    /// The last step that was taken before the first rest at or after this entry.
    #[doc(hidden)]
    pub fn step_resting_after(&self, entry: usize) -> Option<usize> {
        self.rests().find(|(rest, ..)| *rest >= entry).map(|(_, step, _)| step)
    }

    /// Whether this entry is a rest, or what was found at one.
    #[doc(hidden)]
    pub fn is_at_rest(&self, entry: usize) -> bool {
        matches!(
            self.entries[entry].1,
            Happening::Rest(..) | Happening::Unmet { is_goal: true, .. }
        )
    }

    /// The end of a process's stderr, if its exit ended the run.
    #[doc(hidden)]
    pub fn last_words(&self) -> &str {
        &self.last_words
    }

    /// What was played.
    #[doc(hidden)]
    pub fn scenario(&self) -> &ControllerScenario {
        &self.scenario
    }

    /// Why it ended early, if it did.
    #[doc(hidden)]
    pub fn abort(&self) -> Option<&Abort> {
        match self.entries.last() {
            Some((_, Happening::Aborted(abort))) => Some(abort),
            _ => None,
        }
    }

    /// How many of the controller's writes changed something.
    pub fn write_count(&self) -> usize {
        self.writes().filter(|(_, write)| write.by == Writer::Controller && write.counts).count()
    }

    /// Whether the controller has written finalizers, and nothing else.
    #[doc(hidden)]
    pub fn writes_only_finalizers(&self) -> bool {
        let is_finalizer = |Written { before, after, .. }: &Written| match (before, after) {
            (Some(before), Some(after)) => changed_fields(before, after) == ["metadata.finalizers"],
            (before, _) => before.as_ref().is_some_and(|it| it.is_terminating()),
        };
        let mut own = self.writes().filter(|(_, write)| write.by == Writer::Controller);
        self.write_count() > 0 && own.all(|(_, write)| is_finalizer(&write.written))
    }

    /// The disturbances whose moments came, each with its time.
    #[doc(hidden)]
    pub fn disturbances(&self) -> impl Iterator<Item = (Millis, &Disturbance)> {
        self.entries.iter().filter_map(|(at, happening)| match happening {
            Happening::Began(disturbance) => Some((*at, disturbance)),
            _ => None,
        })
    }

    /// One of the scenario's whose moment never came, in a run that was not void.
    #[doc(hidden)]
    pub fn missed_disturbance(&self) -> Option<&Disturbance> {
        let mut all = self.scenario.disturbances.iter();
        let missed = all.find(|wanted| self.disturbances().all(|(_, began)| began != *wanted));
        missed.filter(|_| !matches!(self.abort(), Some(Abort::Void(_))))
    }

    /// The labels of the kinds that the cluster has held at some rest.
    #[doc(hidden)]
    pub fn kinds(&self) -> Vec<&str> {
        let states = self.rests().flat_map(|(.., state)| state);
        states.map(|(kind, _)| kind.label.as_str()).collect::<BTreeSet<_>>().into_iter().collect()
    }

    /// How many objects were written, by their names.
    #[doc(hidden)]
    pub fn object_count(&self) -> usize {
        self.writes().map(|(_, write)| &write.object).collect::<BTreeSet<_>>().len()
    }

    /// An object whose delete a watch has missed, so that only a relist could show it.
    #[doc(hidden)]
    pub fn unheard_delete(&self) -> Option<&str> {
        self.happenings().find_map(|(_, happening)| match happening {
            Happening::Expired(_, gone) => gone.first().map(String::as_str),
            _ => None,
        })
    }

    /// Where the model was lax.
    #[doc(hidden)]
    pub fn caveats(&self) -> impl Iterator<Item = &String> {
        self.caveats.iter()
    }

    /// The code of each call that failed for good, and the failure in words. A call that is not modelled
    /// is left out: it ends the run, which says so.
    #[doc(hidden)]
    pub fn lasting_failures(&self) -> impl Iterator<Item = (u16, String)> {
        self.calls().filter(|call| call.is_repeat || call.kind.is_none()).filter_map(|call| {
            let refusal = call.refusal.as_ref().filter(|it| !is_unmodelled(it));
            let Status { code, message, .. } =
                &**refusal.filter(|it| it.code != 404 || call.kind.is_none())?;
            Some((*code, format!("`{}` gets {code}: {message}", call.text())))
        })
    }

    pub(super) fn happenings(&self) -> impl DoubleEndedIterator<Item = (usize, &Happening)> {
        self.entries.iter().map(|(_, happening)| happening).enumerate()
    }

    pub(super) fn calls(&self) -> impl Iterator<Item = &CallRecord> {
        self.happenings().filter_map(|(_, happening)| match happening {
            Happening::Call(call) => Some(call),
            _ => None,
        })
    }

    /// Those to Events and Leases are left out.
    pub(super) fn writes(&self) -> impl DoubleEndedIterator<Item = (usize, &WriteRecord)> {
        self.happenings().filter_map(|(entry, happening)| match happening {
            Happening::Write(write) if !write.written.kind.is_bookkeeping() => Some((entry, write)),
            _ => None,
        })
    }

    /// Each with its entry and its step.
    pub(super) fn rests(&self) -> impl Iterator<Item = (usize, usize, &State)> {
        self.happenings().filter_map(|(entry, happening)| match happening {
            Happening::Rest(step, state) => Some((entry, *step, state)),
            _ => None,
        })
    }

    /// What an object is called in every run, such as `Pod a/x-*`.
    pub(super) fn name_of(&self, kind: &Kind, namespace: &str, name: &str) -> String {
        let name = if kind.kind == "Event" {
            "*"
        } else {
            self.aliases.get(name).map_or(name, String::as_str)
        };
        let slash = if namespace.is_empty() { "" } else { "/" };
        format!("{} {namespace}{slash}{name}", kind.label)
    }

    pub(super) fn name_of_object(&self, kind: &Kind, object: &Document) -> String {
        self.name_of(kind, object.meta("namespace"), object.name())
    }
}
