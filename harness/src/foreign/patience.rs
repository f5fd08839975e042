//! How long a real process is waited for.

use std::time::Duration;

/// The limits of one run. They count only time in which the client was asleep, so that a busy
/// machine stretches them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Patience {
    /// A repeated fault stops once the client has paused this long. Its backoff would otherwise
    /// grow beyond `silence`.
    pub(super) repeats: Duration,
    /// For the same reason, the remaining steps are skipped once it has paused this long.
    pub(super) steps: Duration,
    /// With a watch open and nothing left to send, the cache is final after this long.
    pub(super) quiet: Duration,
    /// With no connection, the client has given up after this long.
    pub(super) silence: Duration,
    /// After so many requests that get it nowhere, the client is in a loop.
    pub(super) attempts: u32,
}

impl Patience {
    /// For a client that never waits longer than `silence` between two attempts.
    pub fn new(silence: Duration) -> Self {
        Self { repeats: silence / 8, steps: silence / 4, quiet: silence / 5, silence, attempts: 4 }
    }

    /// The same faults, and twice as long to recover from them.
    #[must_use]
    pub fn doubled(self) -> Self {
        // With a backoff that doubles, so does one more attempt.
        Self {
            quiet: self.quiet * 2,
            silence: self.silence * 2,
            attempts: self.attempts + 1,
            ..self
        }
    }
}
