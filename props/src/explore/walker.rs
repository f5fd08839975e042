//! Makes the transitions of an exploration. Each runs the real subject, and the rules judge it.

use std::sync::Arc;

use watchcheck_harness::{Runner, Subject};
use watchcheck_model::{Checkpoint, Offer, Profile, Run, Scenario, Situations, Step, Trace};

use super::bounds::Bounds;
use super::conduct::{outcome, trials};
use super::delivered::delivered;
use super::moves::{Last, Moves};
use super::node::{Budget, Node, Path, steps_of};
use super::starts::Start;
use super::summary::{digest, last_sent, summarize};
use super::words;
use crate::finding::Standing;
use crate::inherit::{Blamed, Case};
use crate::search::Crew;
use crate::tally::Tally;

pub(super) struct Walker {
    pub(super) crew: Arc<Crew>,
    pub(super) starts: Vec<Start>,
    pub(super) bounds: Bounds,
    /// Whether states carry their text.
    pub(super) describes: bool,
}

/// The end of a path, before it is known whether that is a new state.
pub(super) struct Reached {
    pub(super) node: Node,
    pub(super) profile: Profile,
    /// `None` if it is merged with nothing.
    pub(super) likeness: Option<Likeness>,
}

/// What a merge goes by.
pub(super) struct Likeness {
    /// A digest of all that shows without a further run.
    pub(super) look: u64,
    pub(super) trials: Vec<Vec<Step>>,
}

impl Walker {
    fn subject(&self, start: usize) -> &Subject {
        &self.crew.search.subjects[self.starts[start].subject]
    }

    pub(super) fn scenario(&self, start: usize, steps: Vec<Step>) -> Scenario {
        Scenario { steps, ..Scenario::clone(&self.starts[start].setup) }
    }

    fn run(&self, start: usize, checkpoint_after: usize, scenario: &Scenario) -> Run {
        let runner = Runner::new(&self.crew.search.watchdog, self.subject(start));
        runner.play_prepared(scenario, |run| run.keep_checkpoint_after(checkpoint_after))
    }

    /// Runs some steps and lets the run settle, without judging it.
    pub(super) fn play(
        &self,
        start: usize,
        checkpoint_after: usize,
        steps: Vec<Step>,
    ) -> (Trace, Option<Box<Checkpoint>>) {
        let mut run = self.run(start, checkpoint_after, &self.scenario(start, steps));
        let checkpoint = run.take_checkpoint();
        (run.finish(), checkpoint)
    }

    /// The state at a starting point.
    pub(super) fn begin(&self, start: usize, tally: &mut Tally) -> Reached {
        let budget = Budget::new(self.bounds, self.starts[start].setup.server.quirks.len());
        self.reach(start, None, None, budget, tally)
    }

    /// Takes one more step from a state.
    pub(super) fn step(
        &self,
        from: &Node,
        step: Step,
        budget: Budget,
        tally: &mut Tally,
    ) -> Reached {
        let path = Path { step, from: from.summary, earlier: from.path.clone() };
        self.reach(from.start, Some(from), Some(Arc::new(path)), budget, tally)
    }

    /// A digest of what the subject does in each trial from the end of a path.
    pub(super) fn conduct(
        &self,
        start: usize,
        path: Option<&Arc<Path>>,
        trials: &[Vec<Step>],
    ) -> u64 {
        let steps = steps_of(path);
        trials.iter().fold(0, |so_far, trial| {
            let (trace, checkpoint) = self.play(start, steps.len(), [&steps[..], trial].concat());
            digest((so_far, checkpoint.map(|checkpoint| outcome(&trace, &checkpoint))))
        })
    }

    /// Runs the steps of `path`, lets the run settle, and judges it.
    fn reach(
        &self,
        start: usize,
        parent: Option<&Node>,
        path: Option<Arc<Path>>,
        budget: Budget,
        tally: &mut Tally,
    ) -> Reached {
        let (search, scenario) = (&self.crew.search, self.scenario(start, steps_of(path.as_ref())));
        let mut run = self.run(start, scenario.steps.len(), &scenario);
        let checkpoint = run.take_checkpoint();
        // A subject that reads the store for itself may see a write whatever the next reply is.
        let reorders = self.bounds.merge && !run.asides().read_store;
        let trace = tally.note_run(&scenario, run);
        let case = Case { subject: self.subject(start), scenario: &scenario, trace: &trace };
        let violations = case.judge(&search.watchdog);
        let policy = search.policy();
        let is_new = |blamed| policy.standing(&trace.subject, blamed) == Standing::New;
        let mut node = Node {
            start,
            path,
            depth: scenario.steps.len(),
            identity: digest(&scenario.steps),
            situations: Situations::of(&trace),
            fails: violations.iter().any(is_new),
            text: self.describes.then(|| words::describe(case, &violations, &policy).into()),
            ..Node::default()
        };
        // A subject that has stopped has no future to merge.
        let likeness = checkpoint.and_then(|checkpoint| {
            let last =
                self.locate(&mut node, parent.filter(|_| reorders), case, &checkpoint, budget);
            self.bounds.merge.then(|| Likeness {
                look: digest((node.summary, last, settled_causes(&violations))),
                trials: trials(&checkpoint, &self.starts[start].terms, budget),
            })
        });
        tally.count_violations(violations, &scenario, &trace, self.starts[start].number);
        Reached { node, profile: scenario.profile(), likeness }
    }

    /// Fills in what can be seen of the state that a run has reached, and where it can go from there.
    /// `parent` is the state before it, if a write between the two may be put off.
    fn locate(
        &self,
        node: &mut Node,
        parent: Option<&Node>,
        Case { scenario, trace, .. }: Case,
        checkpoint: &Checkpoint,
        budget: Budget,
    ) -> Last {
        node.summary = summarize(trace, checkpoint, budget);
        node.offer = digest(next_reply(checkpoint));
        let last = match parent.filter(|_| scenario.steps.last().and_then(Step::object).is_some()) {
            Some(parent) if parent.offer == node.offer => Last::HiddenWrite,
            Some(_) => Last::VisibleWrite,
            None => Last::Other,
        };
        let writes = self.bounds.writes - budget.writes;
        let moves = Moves {
            checkpoint,
            terms: &self.starts[node.start].terms,
            profile: self.crew.search.harshest_profile(),
            budget,
            last,
            unwritten: writes == 0,
            has_loaded: delivered(trace, checkpoint).is_some(),
            is_restored: trace.restores().next().is_some(),
            selects_content: trace.scope.selects_content(),
            writes_made: scenario.objects.len() as u32 + u32::from(writes),
            last_sent: last_sent(trace, checkpoint),
            actions: Vec::new(),
        };
        // Even an unmerged search must not go round a loop of honest retries for ever.
        if self.bounds.merge || node.paths().all(|path| path.from != node.summary) {
            node.actions = moves.list().into();
        }
        last
    }
}

/// Why the cache or a consumer is wrong at the end. These rules look far back for the cause, so two
/// states with different ones must stay apart.
fn settled_causes(violations: &[Blamed]) -> Vec<&str> {
    let violations = violations.iter().map(|blamed| &blamed.violation);
    let settled = violations.filter(|found| found.is_about_end_state());
    settled.map(|found| found.cause.as_str()).collect()
}

/// The part of an offer that an honest `answer` or `deliver` would send.
fn next_reply(checkpoint: &Checkpoint) -> impl std::hash::Hash {
    match &checkpoint.offer {
        Offer::Event { next, .. } => Err(next),
        offer => Ok(offer),
    }
}
