//! The rule about versions that are too old.

use super::history::{EARLY_ENDS, behind, resumes_from};
use super::options::knows_version_match;
use crate::server_check::evidence::Silence;
use crate::server_check::exchange::Exchange;
use crate::server_check::{ANCIENT_VERSION, Judgement, Rejection, Transcript, WatchRecord};

pub(super) fn expired_is_410(transcript: &Transcript) -> Judgement {
    let mut judgement = Judgement::default();
    for list in transcript.lists.iter().filter(|list| !list.query.is_forbidden(false)) {
        let asked = list.query.fixed_version().filter(|_| list.query.is_exact());
        if let (Some(asked @ ANCIENT_VERSION), Some(page)) = (asked, list.page())
            && page.version != asked
            // Without watches a server needs no history, and may have no versions at all.
            && transcript.is_watchable()
            && knows_version_match(transcript)
        {
            let required = format!("410, or the list at exactly version {asked:?}");
            judgement.blame("other-version-served", list, required);
        }
        if let Some(refusal) = list.refusal() {
            judge_refusal(refusal, list, &mut judgement);
        }
    }

    let ancient: Vec<&WatchRecord> = (transcript.watches.iter())
        .filter(|w| resumes_from(w) == Some(ANCIENT_VERSION) && !w.query.is_forbidden(true))
        .collect();
    let closed_empty: Vec<_> =
        ancient.iter().filter(|watch| watch.ended_early() && watch.frames.is_empty()).collect();
    let others_live = transcript.watches.iter().any(|w| w.is_served() && !w.ended_early());
    if closed_empty.len() >= EARLY_ENDS && others_live {
        let required = format!("410 or a working watch; it closed {} times", closed_empty.len());
        judgement.blame("closes-without-410", *closed_empty[0], required);
    }
    for watch in ancient {
        match watch.refusal() {
            Some(refusal) => {
                judge_refusal(refusal, watch, &mut judgement);
                if refusal.code == 410 {
                    judgement.saw_a_case();
                }
            }
            None => judge_replay(transcript, watch, &mut judgement),
        }
    }
    judgement.or_unchecked("no expiry could be seen: a watch from version 1 did not get 410")
}

fn judge_refusal(refusal: &Rejection, exchange: &dyn Exchange, judgement: &mut Judgement) {
    if refusal.code == 410 && !refusal.is_status {
        judgement.blame("410-without-status", exchange, "a Status with code 410");
    } else if refusal.code != 410 && refusal.message.contains("too old") {
        judgement.blame("wrong-code", exchange, "code 410, which makes clients list again");
    }
}

/// A server that takes on a watch from the first version owes it every object written since.
fn judge_replay(transcript: &Transcript, watch: &WatchRecord, judgement: &mut Judgement) {
    match behind(transcript, watch) {
        Some((object, Silence::TooLong)) => {
            let required = format!("410, or every change since, such as {object}");
            judgement.blame("history-skipped", watch, required);
        }
        Some((_, silence)) => judgement.waiting |= silence == Silence::Pending,
        None => {}
    }
}
