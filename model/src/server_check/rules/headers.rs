//! The rule about when a watch is answered.

use super::history::is_from_the_past;
use crate::Level;
use crate::server_check::evidence::Silence;
use crate::server_check::{Judgement, Patience, Transcript, WatchRecord};

/// One unanswered watch may be the network's doing.
const UNANSWERED_WATCHES: usize = 2;

/// Only a watch that has nothing to send can tell held headers from a slow server.
pub(super) fn headers_come_first(transcript: &Transcript) -> Judgement {
    let mut judgement = Judgement::default();
    // A server may flush after the initial state, even an empty one, and nowhere else.
    for starts_with_state in [false, true] {
        let alike = || watches(transcript, starts_with_state);
        if alike().any(|watch| was_quiet_after_headers(transcript, watch)) {
            if !starts_with_state {
                judgement.saw_a_case();
            }
            continue;
        }
        let silence = |w: &WatchRecord| transcript.silence(w, w.sent, transcript.lag_allowed());
        let is_overdue = |w: &&WatchRecord| w.answered.is_none() && silence(w) == Silence::TooLong;
        let overdue: Vec<_> = alike().filter(is_overdue).collect();
        // A server that answers no watch at all is for `well-formed-answers`.
        if overdue.len() >= UNANSWERED_WATCHES && transcript.is_watchable() {
            let required = "the status line at once, also when there is no event to send";
            judgement.blame_at(Level::Should, "headers-wait-for-event", overdue[0], required);
        } else {
            judgement.waiting |= alike().any(|watch| is_quiet(watch) && !is_overdue(&watch));
        }
    }
    judgement.or_unchecked("no watch stayed without events for long enough")
}

/// A watch from an old version may wait for its history, or for its 410.
fn watches(transcript: &Transcript, starts_with_state: bool) -> impl Iterator<Item = &WatchRecord> {
    transcript.legal_watches().filter(move |watch| {
        watch.query.starts_with_state() == starts_with_state && !is_from_the_past(transcript, watch)
    })
}

fn is_quiet(watch: &WatchRecord) -> bool {
    watch.frames.is_empty() && watch.ended.is_none()
}

fn was_quiet_after_headers(transcript: &Transcript, watch: &WatchRecord) -> bool {
    let first_frame = watch.frames.first().map(|frame| frame.at);
    let until = first_frame.or(watch.ended.as_ref().map(|(at, _)| *at)).unwrap_or(transcript.now);
    watch.answered.is_some_and(|answered| until >= answered + Patience::LATE)
}

impl Transcript {
    /// How many more watches with nothing to send it takes to see whether headers wait for an event.
    pub fn quiet_watches_wanted(&self) -> usize {
        let resumed = || watches(self, false);
        if !self.is_watchable() || resumed().any(|watch| was_quiet_after_headers(self, watch)) {
            return 0;
        }
        UNANSWERED_WATCHES.saturating_sub(resumed().filter(|watch| is_quiet(watch)).count())
    }
}
