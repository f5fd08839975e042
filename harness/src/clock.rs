//! The real clock, in the model's terms.

use std::time::{Duration, SystemTime};

use watchcheck_model::Millis;
use watchcheck_model::cluster::Origin;

/// A time as the model counts it.
pub fn millis(time: Duration) -> Millis {
    time.as_millis().try_into().unwrap_or(Millis::MAX)
}

/// Controllers compare timestamps with the real clock, so the cluster's starts there too.
pub fn origin_now() -> Origin {
    Origin { epoch: SystemTime::UNIX_EPOCH.elapsed().map_or(0, |since| since.as_secs()), salt: 0 }
}
