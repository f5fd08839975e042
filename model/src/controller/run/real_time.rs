//! What a run needs if its clock is real, so that waiting costs time and working takes some.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::ControllerRun;
use crate::Millis;
use crate::controller::likeness::{differences, plain_state};
use crate::controller::trace::Happening;
use crate::controller::{Abort, ClusterTrace, ControllerScenario, baselines};

/// The share of the patience that is still spent on a state that was expected, and the larger one if
/// that follows a disturbance or ends the run.
const GLANCE: Millis = 40;
const SECOND_LOOK: Millis = 5;

/// A state that was not expected is looked at again this often, as more baselines get played.
const COMPARISON_GAP: Millis = 1000;

/// The trace of a baseline, if that has been played.
pub type Played<'a> = &'a dyn Fn(&ControllerScenario) -> Option<Arc<ClusterTrace>>;

impl ControllerRun {
    /// Leaves out of every wait and limit some time in which the controller was not idle.
    pub fn excuse(&mut self, now: Millis, time: Millis) {
        self.steps.excuse(now, time);
        self.limits.excuse(now, time);
    }

    /// Ends the run at a limit of its driver's, which is no fault of the controller's.
    pub fn give_up(&mut self, why: String) {
        self.abort(Abort::Limit(why));
    }

    /// Brings the rest forward if the cluster is where a baseline came to rest, and says so. Any other
    /// state gets the whole patience, so this can hide a late mistake but never make a finding.
    pub fn rest_if_expected(&mut self, now: Millis, played: Played) -> bool {
        self.set_time(now);
        let is_fresh = |at: Millis| at > self.steps.heard_at() && now < at + COMPARISON_GAP;
        if !self.is_lulled() || self.steps.compared_at.is_some_and(is_fresh) {
            return false;
        }
        self.steps.compared_at = Some(now);
        let is_expected =
            self.expected_runs().iter().filter_map(played).any(|it| self.rests_like(&it));
        self.steps.is_rest_due |= is_expected;
        is_expected
    }

    /// Each answer takes time, so a controller that always has a call waiting would hold up everyone else.
    pub(super) fn do_what_is_overdue(&mut self) -> bool {
        let is_overdue = |due: Option<Millis>| due.is_some_and(|due| due < self.now);
        let (actors, step) = (is_overdue(self.actors_due()), is_overdue(self.steps.hurried_from()));
        (actors && self.let_actors_act()) || (step && self.take_hurried_step())
    }

    fn is_lulled(&self) -> bool {
        let since_rest = self.trace.happenings().rev().map(|(_, it)| it);
        let mut since_rest = since_rest.take_while(|it| !matches!(it, Happening::Rest(..)));
        let is_delicate = since_rest.any(|it| matches!(it, Happening::Began(_)))
            || self.steps.latest == self.setup.workload.len();
        let lull = self.setup.pace.patience / if is_delicate { SECOND_LOOK } else { GLANCE };
        self.rest_due().is_some()
            && self.now >= self.steps.heard_at() + lull
            && self.actors_due().is_none()
            && !self.disturbances.await_a_call_in(self.steps.latest)
    }

    fn expected_runs(&self) -> Vec<ControllerScenario> {
        let mut trace = self.trace.clone();
        trace.entries.push((self.now, Happening::Rest(self.steps.latest, Vec::new())));
        let mut all = baselines(&trace);
        if all.is_empty() {
            all.push(ControllerScenario::default());
        }
        // The steps to come make no difference yet.
        all.iter_mut().for_each(|it| it.without.retain(|step| *step <= self.steps.latest));
        all
    }

    /// A controller that has yet to open its watches has not begun.
    fn rests_like(&self, baseline: &ClusterTrace) -> bool {
        let state = plain_state(&self.setup, &self.trace, &self.state());
        let mut rests = baseline.rests().filter(|(_, step, _)| *step == self.steps.latest);
        rests.any(|(entry, _, expected)| {
            watched_before(baseline, entry).iter().all(|kind| self.watches.cover(kind))
                && differences(&plain_state(&self.setup, baseline, expected), &state).is_empty()
        })
    }
}

fn watched_before(trace: &ClusterTrace, entry: usize) -> BTreeSet<&str> {
    let kinds = trace.happenings().take(entry).filter_map(|(_, happening)| match happening {
        Happening::Call(call) if call.verb == "watch" => call.kind.as_ref(),
        _ => None,
    });
    kinds.map(|kind| kind.label.as_str()).collect()
}
