//! The proptest strategy for scenarios.
//!
//! It is written by hand rather than from combinators. Steps depend on the world that earlier
//! steps made, and proptest's one pass over a `Vec` leaves much that [`simpler`] can remove.

mod dice;
mod pipeline;
mod setup;
mod steps;

use proptest::strategy::{NewTree, Strategy, ValueTree};
use proptest::test_runner::{Config, RngAlgorithm, TestRng, TestRunner};
use watchcheck_model::{Profile, Scenario};

use crate::shrink::simpler;
use dice::Dice;
pub(crate) use steps::LONG_RUN;

/// Generates scenarios that stay within `profile`.
pub fn scenarios(profile: Profile) -> impl Strategy<Value = Scenario> {
    Scenarios(profile)
}

#[derive(Debug)]
struct Scenarios(Profile);

impl Strategy for Scenarios {
    type Tree = Shrinker;
    type Value = Scenario;

    fn new_tree(&self, runner: &mut TestRunner) -> NewTree<Self> {
        let mut dice = Dice::new(runner.rng());
        let (mut scenario, keys) = setup::draw(&mut dice, self.0);
        scenario.steps = steps::draw(&mut dice, self.0, &scenario, keys);
        Ok(Shrinker { failing: scenario, trial: None, untried: Vec::new().into_iter() })
    }
}

struct Shrinker {
    failing: Scenario,
    trial: Option<Scenario>,
    untried: std::vec::IntoIter<Scenario>,
}

impl ValueTree for Shrinker {
    type Value = Scenario;

    fn current(&self) -> Scenario {
        self.trial.as_ref().unwrap_or(&self.failing).clone()
    }

    fn simplify(&mut self) -> bool {
        if let Some(trial) = self.trial.take() {
            self.failing = trial;
        }
        self.untried = simpler(&self.failing).into_iter();
        self.complicate()
    }

    fn complicate(&mut self) -> bool {
        self.trial = self.untried.next();
        self.trial.is_some()
    }
}

/// Draws any case of a seed directly, so that threads and shards need no common order.
pub(crate) struct Generator {
    runner: TestRunner,
    seed: u64,
}

impl Generator {
    pub(crate) fn new(seed: u64) -> Self {
        let rng = TestRng::deterministic_rng(RngAlgorithm::XorShift);
        Self { runner: TestRunner::new_with_rng(Config::default(), rng), seed }
    }

    pub(crate) fn case(&mut self, number: u64, profile: Profile) -> Scenario {
        let low = scramble(scramble(self.seed) ^ number);
        let state = u128::from(scramble(low)) << 64 | u128::from(low);
        *self.runner.rng() = TestRng::from_seed(RngAlgorithm::XorShift, &state.to_le_bytes());
        let tree = Scenarios(profile).new_tree(&mut self.runner);
        tree.expect("the strategy rejects nothing").failing
    }

    /// The same case, with what only code on top of the watcher has a use for.
    pub(crate) fn pipeline_case(&mut self, number: u64, profile: Profile) -> Scenario {
        let mut scenario = self.case(number, profile);
        pipeline::extend(&mut Dice::new(self.runner.rng()), &mut scenario);
        scenario
    }
}

/// SplitMix64's output function. XorShift needs seeds that do not resemble each other.
fn scramble(value: u64) -> u64 {
    let value = value.wrapping_add(0x9E37_79B9_7F4A_7C15);
    let value = (value ^ value >> 30).wrapping_mul(0xBF58_476D_1CE4_E5B9);
    let value = (value ^ value >> 27).wrapping_mul(0x94D0_49BB_1331_11EB);
    value ^ value >> 31
}
