//! The reference client's retry delays.

use crate::Millis;

const FIRST: Millis = 500;
const LONGEST: Millis = 30_000;

/// Doubles up to a cap, and adds up to half as much again at random.
pub(super) struct Backoff {
    base: Millis,
    random: u64,
    /// What the server has asked of the next delay.
    least: Millis,
}

impl Backoff {
    pub(super) fn new(seed: u32) -> Self {
        Self { base: FIRST, random: seed.into(), least: 0 }
    }

    pub(super) fn reset(&mut self) {
        self.base = FIRST;
    }

    pub(super) fn last_at_least(&mut self, delay: Millis) {
        self.least = delay;
    }

    pub(super) fn next(&mut self) -> Millis {
        // A linear congruential step with Knuth's MMIX constants is random enough for jitter.
        self.random = self
            .random
            .wrapping_mul(6_364_136_223_846_793_005)
            .wrapping_add(1_442_695_040_888_963_407);
        let delay = self.base + (self.random >> 33) % (self.base / 2);
        self.base = LONGEST.min(self.base * 2);
        delay.max(std::mem::take(&mut self.least))
    }
}
