//! `respects-retry-after`

use super::chances::first_after;
use super::{API_CONCEPTS, ClientRule, Harm, Level, Needs, Rule, Span, Topic, Verdicts};
use crate::{Millis, Reply, RequestId, Trace, View, What};

pub(super) static RULE: ClientRule = ClientRule {
    rule: Rule {
        name: "respects-retry-after",
        level: Level::Should,
        guarantee: "After an answer with `Retry-After`, the next request waits about that long.",
        source: API_CONCEPTS,
    },
    causes: &["retry-after-ignored-on-list", "retry-after-ignored-on-watch"],
    topic: Topic::Conduct,
    outlasts: Harm::Misleading,
    span: Span::Whole,
    needs: Needs::View(View::Requests),
    chance,
    check,
};

/// The first request after an answer that asked for a delay.
struct Retry {
    entry: usize,
    failed: RequestId,
    asked: Millis,
    waited: Millis,
}

/// The subject asks again after such an answer.
fn chance(trace: &Trace) -> Option<usize> {
    retries(trace).next().map(|retry| retry.entry)
}

fn check(trace: &Trace, out: &mut Verdicts) {
    // A quarter is left for jitter that goes both ways.
    for retry in retries(trace).filter(|retry| retry.waited < retry.asked / 4 * 3) {
        let Retry { entry, failed, asked, waited } = retry;
        let on = if trace.requests[failed].watch { "watch" } else { "list" };
        out.report(&format!("retry-after-ignored-on-{on}"), entry, || {
            (format!("a wait of {} s", asked / 1000), format!("a request after {waited} ms"))
        });
    }
}

fn retries(trace: &Trace) -> impl Iterator<Item = Retry> {
    trace.happenings().filter_map(|(index, what)| {
        let What::Reply(failed, Reply::Failure(status, _)) = what else { return None };
        let asked = Millis::from(status.retry_after?) * 1000;
        // A health check and a watcher do not know of each other's answers.
        let is_check = |id| trace.is_health_check(id);
        let is_retry =
            |what: &What| matches!(what, What::Ask(id) if is_check(*id) == is_check(*failed));
        let entry = first_after(trace, index, is_retry)?;
        // The wait is for that version to come. Asking for another is the way out.
        let version = trace.requests[*failed].version;
        let moves_on =
            |what: &What| matches!(what, What::Ask(id) if trace.requests[*id].version != version);
        if status.is_too_large() && moves_on(&trace.entries[entry].what) {
            return None;
        }
        let waited = trace.entries[entry].at - trace.entries[index].at;
        Some(Retry { entry, failed: *failed, asked, waited })
    })
}
