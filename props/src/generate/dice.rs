//! Small random choices from proptest's generator.

use proptest::prelude::Rng;
use proptest::test_runner::TestRng;

pub(super) struct Dice<'a>(&'a mut TestRng);

impl<'a> Dice<'a> {
    pub(super) fn new(rng: &'a mut TestRng) -> Self {
        Self(rng)
    }

    /// A number in `0..bound`.
    pub(super) fn below(&mut self, bound: u32) -> u32 {
        ((u64::from(self.0.next_u32()) * u64::from(bound)) >> 32) as u32
    }

    pub(super) fn one_in(&mut self, odds: u32) -> bool {
        self.below(odds) == 0
    }

    pub(super) fn pick<T: Clone>(&mut self, choices: &[T]) -> T {
        choices[self.below(choices.len() as u32) as usize].clone()
    }

    /// One of the choices, once in `odds` times.
    pub(super) fn maybe<T: Clone>(&mut self, odds: u32, choices: &[T]) -> Option<T> {
        self.one_in(odds).then(|| self.pick(choices))
    }
}
