//! `no-panic`

use super::chances::first_reply;
use super::{ClientRule, Harm, Level, Needs, Rule, Span, Topic, Verdicts};
use crate::{Ending, Observation, Reply, Stop, Trace, View, WatchEvent, What};

pub(super) static RULE: ClientRule = ClientRule {
    rule: Rule {
        name: "no-panic",
        level: Level::Must,
        guarantee: "No panic, and no endless work without waiting.",
        source: "https://github.com/kube-rs/kube/issues/1092",
    },
    causes: &[
        "panic-at-*",
        NEVER_WAITS,
        "floods",
        "crashes-after-request",
        "crashes-after-page",
        "crashes-after-event",
        "crashes-after-error-event",
        "crashes-after-http-error",
        "crashes-after-refused-connection",
        "crashes-after-close",
        "crashes-after-break",
        "crashes-after-cut-body",
    ],
    topic: Topic::Survival,
    outlasts: Harm::Misleading,
    span: Span::Whole,
    needs: Needs::View(View::Requests),
    chance,
    check,
};

pub(super) const NEVER_WAITS: &str = "never-waits";

/// The subject is sent anything.
fn chance(trace: &Trace) -> Option<usize> {
    first_reply(trace, |_| true)
}

fn check(trace: &Trace, out: &mut Verdicts) {
    let Some((last, What::Observed(Observation::Stopped(stop)))) = trace.happenings().next_back()
    else {
        return;
    };
    let (cause, actual) = match stop {
        // Ending in good order is giving up, which is for `backs-off` to report.
        Stop::Finished | Stop::Idle(_) => return,
        Stop::Crashed(message) => {
            (format!("crashes-after-{}", last_answer(trace)), message.as_str())
        }
        Stop::Panicked { place, message } => (format!("panic-at-{place}"), message.as_str()),
        Stop::Spun => (NEVER_WAITS.into(), "it kept running without waiting for anything"),
        Stop::Flooded => ("floods".into(), "far more requests or events than it had cause for"),
    };
    out.report(&cause, last, || ("it handles the answer, then waits".into(), actual.into()));
}

/// A process does not say where it crashed, so its crashes are told apart by what it was sent.
fn last_answer(trace: &Trace) -> &'static str {
    let replies = trace.happenings().rev().filter_map(|(_, what)| match what {
        What::Reply(_, reply) => Some(reply),
        What::Outage(_) => Some(&Reply::Refused),
        _ => None,
    });
    let mut replies = replies.peekable();
    let ending = replies.next_if(|reply| matches!(reply, Reply::End(_)));
    match (replies.next(), ending) {
        (Some(Reply::Event(WatchEvent::Error(_))), _) => "error-event",
        (Some(Reply::Fragment(..)), _) => "cut-body",
        (_, Some(Reply::End(Ending::Close))) | (Some(Reply::GoAway), None) => "close",
        (_, Some(_)) => "break",
        (Some(Reply::Refused), _) => "refused-connection",
        (Some(Reply::Failure(..)), _) => "http-error",
        (Some(Reply::Page(_)), _) => "page",
        (Some(Reply::Event(_)), _) => "event",
        _ => "request",
    }
}
