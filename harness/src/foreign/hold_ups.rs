//! A busy machine spaces the requests of a busy loop, so that the client seems to back off.

use std::ops::Range;

use watchcheck_model::{Millis, Trace, Violation, judge};

/// Late timers, and the ticks in which CPU time is counted, leave this much unexplained on any machine.
const NOISE: Millis = 15;

/// The stretches of a run in which the client was neither seen to rest nor given a core.
#[derive(Clone, Debug, Default)]
pub(super) struct HoldUps(Vec<Range<Millis>>);

impl HoldUps {
    /// Of this stretch, only so much is known to be the client's own work or rest. That is put first,
    /// so that a client which is slow by itself keeps its spacing.
    pub(super) fn note(&mut self, stretch: Range<Millis>, own: Millis) {
        let held = stretch.start + own..stretch.end;
        if held.end > held.start + NOISE {
            self.0.push(held);
        }
    }

    /// The busy loops that the trace shows if the hold-ups take no time. They are no findings, since
    /// one thread may have slept while another waited for a core.
    pub(super) fn possible_busy_loops(&self, trace: &Trace) -> Vec<Violation> {
        if self.0.is_empty() {
            return Vec::new();
        }
        let mut unhindered = trace.clone();
        for entry in &mut unhindered.entries {
            entry.at -= self.total_until(entry.at);
        }
        judge(&unhindered).into_iter().filter(Violation::is_busy_loop).collect()
    }

    fn total_until(&self, time: Millis) -> Millis {
        self.0.iter().map(|held| held.end.min(time).saturating_sub(held.start)).sum()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_what_outlasts_the_clients_own_time_is_held_up() {
        let mut hold_ups = HoldUps::default();
        hold_ups.note(0..70, 80);
        hold_ups.note(70..95, 10);
        hold_ups.note(100..300, 20);
        hold_ups.note(400..450, 0);
        let totals = [70, 120, 200, 400, 1000].map(|time| hold_ups.total_until(time));
        assert_eq!(totals, [0, 0, 80, 180, 230]);
    }
}
