//! Shrinks against a real process. One try takes seconds, so several run at once.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Instant;

use watchcheck_harness::foreign::Recording;
use watchcheck_model::{Scenario, Violation, Vocabulary, judge_briefly};

use super::ClientCheck;
use super::player::Player;
use crate::at_once::map_at_once;
use crate::shrink::simpler;

/// How many simpler scenarios of one finding are tried at once.
const TRIES_AT_ONCE: usize = 6;

pub(super) struct Shrunk {
    /// Absent if nothing simpler showed the finding.
    pub(super) smallest: Option<(Scenario, Recording)>,
    /// Whether every simpler scenario was tried.
    pub(super) minimal: bool,
}

impl ClientCheck<'_> {
    pub(super) fn shrink(
        &self,
        player: &Player,
        start: &Scenario,
        wanted: &Violation,
        deadline: Option<Instant>,
    ) -> Shrunk {
        let name = format!("a simpler scenario for {}: {}", wanted.rule.name, wanted.cause);
        let mut smallest: Option<(Scenario, Recording)> = None;
        // A change that did not work is unlikely to work after the next one, so each round goes on
        // from the place of the last success.
        let mut place = 0;
        loop {
            let current = smallest.as_ref().map_or(start, |(scenario, _)| scenario);
            let mut tries: Vec<_> =
                simpler(current, &Vocabulary::default()).into_iter().enumerate().collect();
            let tried_before = place.min(tries.len());
            tries.rotate_left(tried_before);

            let (success, cut_off) = (OnceLock::new(), AtomicBool::new(false));
            let stop =
                || success.get().is_some() || deadline.is_some_and(|at| Instant::now() >= at);
            map_at_once(&tries, TRIES_AT_ONCE, |(index, scenario)| {
                let played =
                    (!stop()).then(|| player.play(&name, scenario, self.patience(), &stop));
                let Some(recording) = played.flatten() else { return cut_off.store(true, Relaxed) };
                if judge_briefly(&recording.trace).iter().any(|found| found.is_like(wanted)) {
                    success.get_or_init(|| (*index, scenario.clone(), recording));
                }
            });
            let Some((index, scenario, recording)) = success.into_inner() else {
                return Shrunk { smallest, minimal: !cut_off.into_inner() };
            };
            (place, smallest) = (index, Some((scenario, recording)));
        }
    }
}
