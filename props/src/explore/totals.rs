//! What all starting points add up to.

use std::collections::BTreeMap;
use std::sync::atomic::AtomicU64;

use parking_lot::Mutex;

/// What the threads of one exploration share, beside the crew.
#[derive(Default)]
pub(super) struct Totals {
    /// Counted as they are visited, for the progress bar and `max_states`.
    pub(super) states: AtomicU64,
    pub(super) done: Mutex<Done>,
}

#[derive(Default)]
pub(super) struct Done {
    pub(super) depth: usize,
    /// The starting points that were explored to the end, and their estimated share of the work.
    pub(super) starts: usize,
    pub(super) weight: f64,
    pub(super) too_deep: bool,
    pub(super) merges: u64,
    pub(super) audits: u64,
    pub(super) failed_audits: u64,
    /// For each subject, the first starting point's wrong merge that an audit found.
    pub(super) disagreements: BTreeMap<usize, Disagreement>,
}

pub(super) struct Disagreement {
    /// The number of its starting point.
    pub(super) start: u64,
    pub(super) text: String,
}
