//! The stateright model, and the account of what its search has seen.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use parking_lot::Mutex;
use stateright::{Model, Property};
use watchcheck_model::{Situation, Situations};

use super::audit::Audits;
use super::bounds::Bounds;
use super::merging::{Arrival, States};
use super::node::{Action, Node};
use super::starts::Start;
use super::summary::digest;
use super::totals::Totals;
use super::walker::{Likeness, Reached, Walker};
use super::words;
use crate::search::Crew;
use crate::tally::Tally;

/// No subject that repeats itself needs a path this long.
const DEPTH_MAX: usize = 200;

pub(super) struct Space {
    pub(super) walker: Walker,
    pub(super) totals: Arc<Totals>,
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
    /// What any run has met.
    pub(super) situations: Situations,
    pub(super) merges: u64,
    pub(super) audits: Audits,
    states: States,
    /// Each summary, with the first path to it.
    #[cfg(test)]
    pub(super) summaries: std::collections::BTreeMap<u64, watchcheck_model::Scenario>,
}

impl Space {
    pub(super) fn new(
        crew: &Arc<Crew>,
        totals: &Arc<Totals>,
        bounds: Bounds,
        starts: Vec<Start>,
    ) -> Self {
        let walker = Walker { crew: crew.clone(), starts, bounds, describes: false };
        Self { walker, totals: totals.clone(), ledger: Mutex::new(Some(Ledger::default())) }
    }

    /// Ends the accounting. The Explorer keeps none, since it runs transitions again and again.
    pub(super) fn close_ledger(&self) -> Ledger {
        self.ledger.lock().take().unwrap_or_default()
    }

    fn begin(&self, start: usize) -> Node {
        self.visit(|tally| self.walker.begin(start, tally))
    }

    /// Makes a transition, and gives its end the identity of its state.
    fn visit(&self, reach: impl FnOnce(&mut Tally) -> Reached) -> Node {
        let mut guard = self.ledger.lock();
        let Some(ledger) = &mut *guard else {
            // With no record of earlier states, every path is tried.
            drop(guard);
            let Reached { mut node, profile, likeness } = reach(&mut Tally::default());
            if let Some(Likeness { look, trials }) = likeness {
                let conduct = self.walker.conduct(node.start, node.path.as_ref(), &trials);
                node.identity = digest((look, conduct, profile));
            }
            return node;
        };
        let Reached { mut node, profile, likeness } = reach(&mut ledger.tally);
        ledger.runs += 1;
        ledger.situations = ledger.situations.union(node.situations);
        #[cfg(test)]
        ledger.summaries.entry(node.summary).or_insert_with(|| {
            self.walker.scenario(node.start, super::node::steps_of(node.path.as_ref()))
        });
        let Some(Likeness { look, trials }) = likeness else { return node };
        let arrival = ledger.states.arrive(look, node.path.as_ref(), profile, |path| {
            ledger.runs += trials.len() as u64;
            self.walker.conduct(node.start, path, &trials)
        });
        match arrival {
            Arrival::First { identity } => node.identity = identity,
            Arrival::Merged { identity, explored } => {
                node.identity = identity;
                ledger.merges += 1;
                ledger.audits.consider(&self.walker, ledger.merges, &node, explored.as_ref());
            }
        }
        node
    }

    /// Counts a state as visited, unless the search must stop.
    fn admit(&self, node: &Node) -> bool {
        let Some(ledger) = &mut *self.ledger.lock() else { return true };
        let states = &self.totals.states;
        if self.walker.bounds.max_states.is_some_and(|most| states.load(Relaxed) >= most) {
            self.walker.crew.stop();
        }
        ledger.cut_off |= self.walker.crew.is_stopping();
        ledger.too_deep |= node.depth >= DEPTH_MAX;
        if !ledger.cut_off {
            states.fetch_add(1, Relaxed);
            ledger.depth = ledger.depth.max(node.depth);
        }
        !ledger.cut_off && node.depth < DEPTH_MAX
    }
}

impl Model for Space {
    type State = Node;
    type Action = Action;

    fn init_states(&self) -> Vec<Node> {
        if self.walker.starts.len() == 1 {
            return vec![self.begin(0)];
        }
        // The Explorer names actions, but only numbers initial states.
        let actions = (0..self.walker.starts.len()).map(Action::Begin).collect();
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
                self.visit(|tally| self.walker.step(node, step, budget, tally))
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
        let search = &self.walker.crew.search;
        let reachable = |situation: Situation| {
            let mut strategies =
                self.walker.starts.iter().map(|start| search.subjects[start.subject].strategy());
            self.walker.bounds.allow(situation)
                && strategies
                    .any(|strategy| situation.is_reachable(search.harshest_profile(), strategy))
        };
        let situations = Situation::ALL.iter().copied().filter(|situation| reachable(*situation));
        properties.extend(situations.map(|it| Property::sometimes(it.name(), it.test())));
        properties
    }

    fn format_action(&self, action: &Action) -> String {
        match action {
            Action::Begin(start) => {
                words::describe_start(&self.walker.crew.search, &self.walker.starts[*start])
            }
            Action::Take(step, _) => words::in_words(step),
        }
    }
}
