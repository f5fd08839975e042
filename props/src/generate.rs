//! The proptest strategy for scenarios.
//!
//! It is written by hand rather than from combinators. Steps depend on the world that earlier
//! steps made, and proptest's one pass over a `Vec` leaves much that [`simpler`] can remove.

mod dice;
mod pipeline;
mod pools;
mod setup;
mod steps;

use proptest::strategy::{NewTree, Strategy, ValueTree};
use proptest::test_runner::{RngAlgorithm, TestRng, TestRunner};
use watchcheck_model::{Profile, Scenario, Vocabulary};

use crate::shrink::simpler;
use dice::Dice;
pub(crate) use pools::Pools;
pub(crate) use steps::LONG_RUN;

/// So many first cases of a seed hold only the common faults. A short search needs them all to meet
/// each of those.
const COMMON_CASES: u64 = 600;

/// Which faults a case draws from.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Faults {
    Common,
    /// Also those that lead to a [rare](watchcheck_model::Situation::is_rare) situation.
    All,
}

impl Faults {
    fn of_case(number: u64) -> Self {
        if number < COMMON_CASES || scramble(number) & 1 == 0 { Self::Common } else { Self::All }
    }
}

/// Generates scenarios that stay within `profile`.
pub fn scenarios(profile: Profile) -> impl Strategy<Value = Scenario> {
    Scenarios { profile, pools: Pools::of(&Vocabulary::default()) }
}

#[derive(Debug)]
struct Scenarios {
    profile: Profile,
    pools: Pools,
}

impl Strategy for Scenarios {
    type Tree = Shrinker;
    type Value = Scenario;

    fn new_tree(&self, runner: &mut TestRunner) -> NewTree<Self> {
        let mut dice = Dice::new(runner.rng());
        let faults = dice.pick(&[Faults::Common, Faults::All]);
        let scenario = draw(&mut dice, faults, self.profile, &self.pools);
        Ok(Shrinker { failing: scenario, trial: None, untried: Vec::new().into_iter() })
    }
}

fn draw(dice: &mut Dice, faults: Faults, profile: Profile, pools: &Pools) -> Scenario {
    let (mut scenario, keys) = setup::draw(dice, faults, profile, pools);
    scenario.steps = steps::draw(dice, faults, profile, pools, &scenario, keys);
    scenario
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
        self.untried = simpler(&self.failing, &Vocabulary::default()).into_iter();
        self.complicate()
    }

    fn complicate(&mut self) -> bool {
        self.trial = self.untried.next();
        self.trial.is_some()
    }
}

/// Draws any case of a seed directly, so that threads and shards need no common order.
#[derive(Clone, Copy)]
pub(crate) struct Generator {
    seed: u64,
}

impl Generator {
    pub(crate) fn new(seed: u64) -> Self {
        Self { seed }
    }

    pub(crate) fn case(self, number: u64, profile: Profile, pools: &Pools) -> Scenario {
        draw(&mut Dice::new(&mut self.rng(number)), Faults::of_case(number), profile, pools)
    }

    /// The same case, with what only code on top of the watcher has a use for.
    pub(crate) fn pipeline_case(self, number: u64, profile: Profile, pools: &Pools) -> Scenario {
        let mut rng = self.rng(number);
        let mut dice = Dice::new(&mut rng);
        let mut scenario = draw(&mut dice, Faults::of_case(number), profile, pools);
        pipeline::extend(&mut dice, &mut scenario);
        scenario
    }

    fn rng(self, number: u64) -> TestRng {
        let low = scramble(scramble(self.seed) ^ number);
        let state = u128::from(scramble(low)) << 64 | u128::from(low);
        TestRng::from_seed(RngAlgorithm::XorShift, &state.to_le_bytes())
    }
}

/// SplitMix64's output function. XorShift needs seeds that do not resemble each other.
fn scramble(value: u64) -> u64 {
    let value = value.wrapping_add(0x9E37_79B9_7F4A_7C15);
    let value = (value ^ value >> 30).wrapping_mul(0xBF58_476D_1CE4_E5B9);
    let value = (value ^ value >> 27).wrapping_mul(0x94D0_49BB_1331_11EB);
    value ^ value >> 31
}

#[cfg(test)]
mod tests {
    use serde_json::json;
    use watchcheck_harness::Resource;

    use super::*;
    use crate::ScenarioFile;

    /// Some samples have names that the pools use for other objects.
    #[test]
    fn what_a_search_saves_is_what_a_replay_runs() {
        let things = Resource::new("example.com", "v1", "Thing", "things");
        for (resource, namespace, name, app) in [
            (things.clone(), "prod", "nightly", "web"),
            (things.clone(), "b", "y", "db"),
            (things.clone().cluster_scoped(), "a", "x", "web"),
            (things.cluster_scoped(), "b", "z", "shop"),
        ] {
            let labels = json!({"app": app, "tier": "back"});
            let sample =
                json!({"metadata": {"namespace": namespace, "name": name, "labels": labels}});
            let resource = resource.like(&sample, |_| Ok(())).unwrap();
            let (vocabulary, pools) = (resource.vocabulary(), Pools::of(resource.vocabulary()));
            assert_eq!(pools.keys[0].name(), name);
            for number in COMMON_CASES - 20..COMMON_CASES + 40 {
                let case = Generator::new(1).pipeline_case(number, Profile::Broken, &pools);
                let file = ScenarioFile { subject: None, scenario: case.clone() };
                let text = file.to_string();
                assert_eq!(ScenarioFile::parse("case", &text), Ok(file));
                let is_plain = vocabulary.has_namespaces() && number < COMMON_CASES;
                assert!(text.starts_with("format = 1") || !is_plain);
                for scenario in simpler(&case, vocabulary).iter().chain([&case]) {
                    assert_eq!(*resource.translate(scenario), *scenario);
                }
            }
        }
    }
}
