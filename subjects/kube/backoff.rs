//! The default backoff of kube 0.92 to 0.98, rebuilt with the same figures.
//!
//! The original takes its jitter from a generator that cannot be seeded, and resets by the wall
//! clock, so no run with it could be replayed. kube's own `StreamBackoff` still applies the delays.

use std::time::Duration;

use ::backoff::backoff::Backoff;
use futures::{Stream, TryStream};
use kube::runtime::{Controller, WatchStreamExt};
use tokio::time::Instant;

use super::subjects::Widget;

const FIRST: Duration = Duration::from_millis(800);
const LONGEST: Duration = Duration::from_secs(30);
const RESET_AFTER: Duration = Duration::from_secs(120);

pub(super) fn with_default_backoff<S: TryStream>(
    stream: S,
) -> impl Stream<Item = Result<S::Ok, S::Error>> {
    stream.backoff(Seeded { interval: FIRST, last_used: Instant::now() })
}

pub(super) fn controller_with_default_backoff(
    controller: Controller<Widget>,
) -> Controller<Widget> {
    controller.trigger_backoff(Seeded { interval: FIRST, last_used: Instant::now() })
}

struct Seeded {
    interval: Duration,
    last_used: Instant,
}

impl Backoff for Seeded {
    fn next_backoff(&mut self) -> Option<Duration> {
        if std::mem::replace(&mut self.last_used, Instant::now()).elapsed() > RESET_AFTER {
            self.reset();
        }
        let delay = self.interval.mul_f64(2.0 * fastrand::f64());
        self.interval = LONGEST.min(self.interval * 2);
        Some(delay)
    }

    fn reset(&mut self) {
        self.interval = FIRST;
    }
}
