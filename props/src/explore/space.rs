//! The stateright model. Its transitions run the real subject, and the rules judge every one.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use parking_lot::Mutex;
use stateright::{Model, Property};
use watchcheck_model::{
    Checkpoint, Key, Offer, Profile, Run, Scenario, Situation, Situations, Step, Trace, Violation,
    judge_briefly,
};

use super::moves::{Last, Moves};
use super::node::{Action, Budget, Node, Path};
use super::starts::{self, Start};
use super::summary::{digest, last_sent, summarize};
use super::{Bounds, Totals, explorer};
use crate::inherit::blame;
use crate::search::Crew;
use crate::tally::Tally;

/// No subject that repeats itself needs a path this long.
const DEPTH_MAX: usize = 200;

pub(super) struct Space {
    pub(super) crew: Arc<Crew>,
    pub(super) totals: Arc<Totals>,
    pub(super) starts: Vec<Start>,
    /// Whether states carry their text.
    pub(super) described: bool,
    bounds: Bounds,
    keys: Vec<Key>,
    ledger: Mutex<Option<Ledger>>,
}

/// What the search has seen. stateright keeps only one counterexample for each property, and not
/// the shortest, so findings are recorded here as each transition is judged.
#[derive(Default)]
pub(super) struct Ledger {
    pub(super) tally: Tally,
    pub(super) runs: u64,
    pub(super) depth: usize,
    pub(super) cut_off: bool,
    pub(super) too_deep: bool,
    mildest: HashMap<u64, Profile>,
    #[cfg(test)]
    pub(super) summaries: std::collections::BTreeSet<u64>,
}

impl Space {
    pub(super) fn new(
        crew: &Arc<Crew>,
        totals: &Arc<Totals>,
        bounds: Bounds,
        starts: Vec<Start>,
    ) -> Self {
        let (crew, totals, keys) = (crew.clone(), totals.clone(), starts::keys(bounds));
        let ledger = Mutex::new(Some(Ledger::default()));
        Self { crew, totals, starts, described: false, bounds, keys, ledger }
    }

    /// Ends the accounting, since stateright runs transitions again to rebuild its paths.
    pub(super) fn close_ledger(&self) -> Ledger {
        self.ledger.lock().take().unwrap_or_default()
    }

    fn begin(&self, start: usize) -> Node {
        let quirks = self.starts[start].setup.server.quirks.len();
        self.visit(start, None, None, Budget::new(self.bounds, quirks))
    }

    /// Runs the steps of `path`, lets the run settle, and judges it.
    fn visit(
        &self,
        start: usize,
        parent: Option<&Node>,
        path: Option<Arc<Path>>,
        budget: Budget,
    ) -> Node {
        let Start { number, subject, setup, .. } = &self.starts[start];
        let paths = std::iter::successors(path.as_deref(), |path| path.earlier.as_deref());
        let mut steps: Vec<_> = paths.map(|path| path.step.clone()).collect();
        steps.reverse();
        let scenario = Scenario { steps, ..Scenario::clone(setup) };
        let search = &self.crew.search;
        let subject = &search.subjects[*subject];
        let mut run = search.watchdog.play_with(subject, &scenario, Run::keep_checkpoint);
        let checkpoint = run.take_checkpoint();
        let trace = run.finish();
        let violations =
            blame(&search.watchdog, (subject, &scenario), &trace, judge_briefly(&trace));

        let mut node = Node {
            start,
            path,
            depth: scenario.steps.len(),
            situations: Situations::of(&trace),
            fails: (violations.iter()).any(|blamed| {
                blamed.inherited.is_none() && !self.is_known(&trace, &blamed.violation)
            }),
            text: self
                .described
                .then(|| explorer::describe(&scenario, &trace, &search.known).into()),
            ..Node::default()
        };
        match &checkpoint {
            Some(checkpoint) => {
                self.locate(&mut node, parent, &scenario, (&trace, checkpoint), budget)
            }
            // A subject that has stopped has no future to merge.
            None => node.identity = digest(&scenario.steps),
        }
        if let Some(ledger) = &mut *self.ledger.lock() {
            ledger.runs += 1;
            if parent.is_none() {
                ledger.tally.note_subject(&trace);
            }
            ledger.tally.count_violations(violations, &scenario, &trace, *number);
            #[cfg(test)]
            ledger.summaries.insert(node.summary);
        }
        node
    }

    /// Works out which state a run has reached, and where it can go from there.
    fn locate(
        &self,
        node: &mut Node,
        parent: Option<&Node>,
        scenario: &Scenario,
        (trace, checkpoint): (&Trace, &Checkpoint),
        budget: Budget,
    ) {
        node.summary = summarize(trace, checkpoint, budget);
        node.offer = digest(next_reply(checkpoint));
        let last = match parent.filter(|_| scenario.steps.last().and_then(Step::object).is_some()) {
            Some(parent) if self.bounds.merge && parent.offer == node.offer => Last::HiddenWrite,
            Some(_) if self.bounds.merge => Last::VisibleWrite,
            _ => Last::Other,
        };
        // A merge would hide which fault led here from the `sometimes` properties, so the few states
        // before any write or second fault keep their situations.
        let unwritten = budget.writes == self.bounds.writes;
        let early = unwritten && self.bounds.faults - budget.faults <= 1;
        node.identity = match self.bounds.merge {
            true => {
                let look = digest((node.summary, last, early.then_some(node.situations)));
                self.with_profile(look, scenario.profile())
            }
            false => digest(&scenario.steps),
        };
        let moves = Moves {
            checkpoint,
            keys: &self.keys,
            subject: &self.crew.search.subjects[self.starts[node.start].subject],
            profile: self.crew.search.harshest_profile(),
            budget,
            last,
            unwritten,
            writes_made: (scenario.objects.len() + usize::from(self.bounds.writes - budget.writes))
                as u32,
            last_sent: last_sent(trace, checkpoint),
            actions: Vec::new(),
        };
        // Even an unmerged search must not go round a loop of honest retries for ever.
        if self.bounds.merge || node.paths().all(|path| path.from != node.summary) {
            node.actions = moves.list().into();
        }
    }

    /// A state that has been reached before is new again only by a path of a milder profile, since
    /// its findings must name the mildest.
    fn with_profile(&self, identity: u64, profile: Profile) -> u64 {
        let mut ledger = self.ledger.lock();
        let mildest = ledger.as_mut().map_or(profile, |ledger| {
            let mildest = ledger.mildest.entry(identity).or_insert(profile);
            *mildest = profile.min(*mildest);
            *mildest
        });
        digest((identity, mildest))
    }

    fn is_known(&self, trace: &Trace, violation: &Violation) -> bool {
        let identity = (trace.subject.name.as_str(), violation.rule.name, violation.cause.as_str());
        self.crew.search.known.iter().any(|known| known.identity() == identity)
    }

    /// Counts a state as visited, unless the search must stop.
    fn admit(&self, node: &Node) -> bool {
        let Some(ledger) = &mut *self.ledger.lock() else { return true };
        let states = &self.totals.states;
        if self.bounds.max_states.is_some_and(|most| states.load(Relaxed) >= most) {
            self.crew.stop();
        }
        ledger.cut_off |= self.crew.is_stopping();
        ledger.too_deep |= node.depth >= DEPTH_MAX;
        if !ledger.cut_off {
            states.fetch_add(1, Relaxed);
            ledger.depth = ledger.depth.max(node.depth);
        }
        !ledger.cut_off && node.depth < DEPTH_MAX
    }
}

/// The part of an offer that an honest `answer` or `deliver` would send.
fn next_reply(checkpoint: &Checkpoint) -> impl std::hash::Hash {
    match &checkpoint.offer {
        Offer::Event { next, .. } => Err(next),
        offer => Ok(offer),
    }
}

impl Model for Space {
    type State = Node;
    type Action = Action;

    fn init_states(&self) -> Vec<Node> {
        if self.starts.len() == 1 {
            return vec![self.begin(0)];
        }
        // The Explorer names actions, but only numbers initial states.
        let actions = (0..self.starts.len()).map(Action::Begin).collect();
        vec![Node { actions, text: Some("Choose a starting point.".into()), ..Node::default() }]
    }

    fn actions(&self, node: &Node, actions: &mut Vec<Action>) {
        // Offering nothing drains the queue, which is the one way to stop stateright on one thread.
        if self.admit(node) {
            actions.extend_from_slice(&node.actions);
        }
    }

    fn next_state(&self, node: &Node, action: Action) -> Option<Node> {
        Some(match action {
            Action::Begin(start) => self.begin(start),
            Action::Take(step, budget) => {
                let path = Path { step, from: node.summary, earlier: node.path.clone() };
                self.visit(node.start, Some(node), Some(Arc::new(path)), budget)
            }
        })
    }

    fn properties(&self) -> Vec<Property<Self>> {
        let mut properties = vec![
            Property::always("no new finding once settled", |_, node: &Node| !node.fails),
            // stateright does not expand a state that decides every property. This never is.
            Property::always("the steps are on record", |_, node: &Node| {
                node.path.is_some() == (node.depth > 0)
            }),
        ];
        let search = &self.crew.search;
        let reachable = |situation: Situation| {
            let mut strategies =
                self.starts.iter().map(|start| search.subjects[start.subject].strategy());
            self.bounds.allow(situation)
                && strategies
                    .any(|strategy| situation.is_reachable(search.harshest_profile(), strategy))
        };
        let situations =
            Situation::ALL.iter().zip(REACHED).filter(|(situation, _)| reachable(**situation));
        properties.extend(
            situations.map(|(situation, test)| Property::sometimes(situation.name(), test)),
        );
        properties
    }

    fn format_action(&self, action: &Action) -> String {
        match action {
            Action::Begin(start) => {
                explorer::describe_start(&self.crew.search, &self.starts[*start])
            }
            Action::Take(step, _) => explorer::in_words(step),
        }
    }
}

fn reached<const INDEX: usize>(_: &Space, node: &Node) -> bool {
    Situation::ALL.get(INDEX).is_some_and(|situation| node.situations.contains(*situation))
}

/// A property cannot capture which situation it is about, so each needs a function of its own.
const REACHED: [fn(&Space, &Node) -> bool; 48] = {
    macro_rules! functions {
        ($($index:literal)*) => { [$(reached::<$index>),*] };
    }
    functions!(0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16 17 18 19 20 21 22 23 24 25 26 27 28 29 30 31
        32 33 34 35 36 37 38 39 40 41 42 43 44 45 46 47)
};
const _: () = assert!(Situation::ALL.len() <= REACHED.len());
