//! Shrinks a finding of a search, within a budget, and keeps it the subject's own.

use watchcheck_harness::{Runner, Subject, Watchdog};
use watchcheck_model::{Scenario, Trace, Violation};

use crate::inherit::{Blamed, Case};
use crate::shrink::shrink_in;
use crate::tally::is_runaway;

/// How much one finding may be replayed, in entries and other acts of the subject. Counting work and
/// not time keeps the result the same on every machine.
const WORK_MAX: u64 = 2_000_000;
/// What a run counts as if the subject had to be stopped.
const RUNAWAY_WORK: u64 = 100_000;

pub(super) struct Reduced {
    pub(super) scenario: Scenario,
    pub(super) trace: Trace,
    /// `None` if the last run did not show it again.
    pub(super) blamed: Option<Blamed>,
    /// Whether every simpler scenario was tried.
    pub(super) minimal: bool,
}

pub(super) fn reduce(
    watchdog: &Watchdog,
    subject: &Subject,
    start: Scenario,
    wanted: &Violation,
) -> Reduced {
    let run = |scenario: &Scenario| {
        let run = Runner::new(watchdog, subject).play(scenario);
        let asides = run.aside_count();
        let trace = run.finish();
        let work =
            if is_runaway(&trace) { RUNAWAY_WORK } else { asides } + trace.entries.len() as u64;
        let case = Case { subject, scenario, trace: &trace };
        let found = case.judge_only(watchdog, |found| found.is_like(wanted)).pop();
        (trace, found.filter(|found| found.inherited.is_none()), work)
    };
    let (mut spent, mut minimal) = (0, true);
    let scenario = shrink_in(subject.vocabulary(), start, |scenario| {
        minimal &= spent < WORK_MAX;
        minimal && {
            let (_, found, work) = run(scenario);
            spent += work;
            found.is_some()
        }
    });
    let (trace, blamed, _) = run(&scenario);
    Reduced { scenario, trace, blamed, minimal }
}
