//! How much an exploration covers.

use serde_json::Value;
use watchcheck_model::{LeastBounds, Situation};

/// The budgets of an exploration. They live in its states, so the space ends by itself.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Bounds {
    /// How many different objects there can be, up to [`Self::OBJECTS_MAX`].
    pub objects: u8,
    /// How many writes a run can have, after its set-up.
    pub writes: u8,
    /// How many faults a run can have.
    pub faults: u8,
    /// Whether to merge states that look alike. Without it the search assumes nothing about the
    /// subject but that it is deterministic, and is far slower. On by default.
    pub merge: bool,
    /// Stops the search, as cut off, once it has visited this many states.
    pub max_states: Option<u64>,
}

impl Default for Bounds {
    fn default() -> Self {
        Self::new(2, 2, 1)
    }
}

impl Bounds {
    /// The most objects that can be explored.
    pub const OBJECTS_MAX: u8 = 8;

    /// These budgets, with merging and no limit on states.
    pub fn new(objects: u8, writes: u8, faults: u8) -> Self {
        Self { objects, writes, faults, merge: true, max_states: None }
    }

    pub(super) fn settings(self) -> [(&'static str, Value); 4] {
        [
            ("objects", self.objects.into()),
            ("writes", self.writes.into()),
            ("faults", self.faults.into()),
            ("merging", (!self.merge).then_some(false).into()),
        ]
    }

    /// Whether the budgets are enough to reach a situation, so that missing it is a failure.
    pub(super) fn allow(self, situation: Situation) -> bool {
        let LeastBounds { objects, writes, faults } = situation.least_bounds();
        self.objects >= objects && self.writes >= writes && self.faults >= faults
    }
}
