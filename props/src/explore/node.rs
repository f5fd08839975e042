//! A state of the exploration.
//!
//! A running subject cannot be copied or read, so a state holds the steps that lead to it, and each
//! transition runs the subject again from the start.

use std::fmt;
use std::hash::{Hash, Hasher};
use std::sync::Arc;

use watchcheck_model::{Situations, Step};

use super::bounds::Bounds;

/// What a run may still spend.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Budget {
    pub(super) writes: u8,
    pub(super) faults: u8,
    /// One compaction is free. Each further one is a fault.
    pub(super) compactions: u8,
}

impl Budget {
    pub(super) fn new(bounds: Bounds, quirks: usize) -> Self {
        Self { writes: bounds.writes, faults: bounds.faults - quirks as u8, compactions: 1 }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Action {
    /// Picks a starting point, in a space that has several.
    Begin(usize),
    /// Takes a step, and leaves this budget.
    Take(Step, Budget),
}

/// The steps so far, newest first. States share their common beginnings.
pub(super) struct Path {
    pub(super) step: Step,
    /// The summary of the state that the step was taken from.
    pub(super) from: u64,
    pub(super) earlier: Option<Arc<Path>>,
}

/// The steps of a path, oldest first.
pub(super) fn steps_of(path: Option<&Arc<Path>>) -> Vec<Step> {
    let paths = std::iter::successors(path, |path| path.earlier.as_ref());
    let mut steps: Vec<_> = paths.map(|path| path.step.clone()).collect();
    steps.reverse();
    steps
}

#[derive(Clone, Default)]
pub(super) struct Node {
    /// An index into the space's starting points.
    pub(super) start: usize,
    pub(super) path: Option<Arc<Path>>,
    pub(super) depth: usize,
    /// States with the same identity are visited once.
    pub(super) identity: u64,
    /// A digest of what can be seen of it, and of the run that settles from it.
    pub(super) summary: u64,
    /// A digest of what an honest server would send next.
    pub(super) offer: u64,
    pub(super) actions: Arc<[Action]>,
    /// What happens in the run that settles from here.
    pub(super) situations: Situations,
    /// Whether that run has a finding that is not known.
    pub(super) fails: bool,
    /// The state in words. Only the Explorer asks for it.
    pub(super) text: Option<Arc<str>>,
}

impl Node {
    pub(super) fn paths(&self) -> impl Iterator<Item = &Path> {
        std::iter::successors(self.path.as_deref(), |path| path.earlier.as_deref())
    }
}

impl AsRef<Situations> for Node {
    fn as_ref(&self) -> &Situations {
        &self.situations
    }
}

impl Hash for Node {
    fn hash<H: Hasher>(&self, state: &mut H) {
        (self.start, self.identity).hash(state);
    }
}

impl PartialEq for Node {
    fn eq(&self, other: &Self) -> bool {
        (self.start, self.identity) == (other.start, other.identity)
    }
}

impl fmt::Debug for Node {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.text.as_deref().unwrap_or("a state"))
    }
}
