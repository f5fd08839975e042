//! A subject's signs of life, which tell work from a spin or a hang.

use watchcheck_model::Millis;

/// The subject is looked at once in so many wake-ups.
const WAKES_PER_LOOK: u64 = 4096;

/// If none of this changes for long, the subject is stuck in one poll.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Pulse {
    acts: u64,
    wakes: u64,
    last_look: Option<Look>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
struct Look {
    at: Millis,
    acts: u64,
}

impl Pulse {
    pub(super) fn count_act(&mut self) {
        self.acts += 1;
    }

    /// Returns whether it is time to [look](Self::look).
    pub(super) fn count_wake(&mut self) -> bool {
        self.wakes += 1;
        self.wakes.is_multiple_of(WAKES_PER_LOOK)
    }

    /// Returns whether the subject is spinning: since the last look it has woken again and again, while
    /// neither time nor anything else has moved.
    pub(super) fn look(&mut self, now: Millis) -> bool {
        let look = Look { at: now, acts: self.acts };
        self.last_look.replace(look) == Some(look)
    }
}
