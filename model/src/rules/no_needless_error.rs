//! `no-needless-error`

use super::chances::first_reply;
use super::no_early_timeout::QUIET;
use super::{ClientRule, Harm, KUBE_WATCHER, Level, Needs, Rule, Served, Span, Topic, Verdicts};
use crate::{Ending, Millis, Observation, Reply, RequestId, Shown, Trace, WatchEvent, What};

pub(super) static RULE: ClientRule = ClientRule {
    rule: Rule {
        name: "no-needless-error",
        level: Level::Should,
        guarantee: "The consumer gets no error when nothing has failed.",
        source: KUBE_WATCHER,
    },
    causes: &[
        "error-after-page",
        "error-after-change",
        "error-after-bookmark",
        "error-after-watch-timeout",
        "error-while-waiting",
    ],
    topic: Topic::Conduct,
    outlasts: Harm::None,
    span: Span::Whole,
    needs: Needs::InProcess(|subject| subject.shows(Shown::Errors)),
    chance,
    check,
};

/// A page or an event is sent.
fn chance(trace: &Trace) -> Option<usize> {
    first_reply(trace, |reply| matches!(reply, Reply::Page(_) | Reply::Event(_)))
}

fn check(trace: &Trace, out: &mut Verdicts) {
    let mut served = Served::default();
    // When something last went wrong, unless the subject has since got over it. Before its first
    // request it may find fault with its own settings.
    let mut troubled_at = Some(0);
    // When the last answer began, and when either side last did something.
    let (mut opened, mut contact) = (0, 0);
    let mut cause = "error-while-waiting";
    for (index, what) in trace.happenings() {
        let at = trace.entries[index].at;
        let was_whole = served.is_whole();
        served.see(trace, what);
        match what {
            What::Ask(id) => {
                // An error may pass through a channel, and so follow a request of the same instant.
                troubled_at.take_if(|since| *since < at || *id == 0);
                contact = at;
            }
            What::Reply(_, Reply::Headers) => (opened, contact) = (at, at),
            What::Reply(id, reply) => {
                contact = at;
                match routine(trace, *id, reply, was_whole, at - opened) {
                    Some(after) => cause = after,
                    None => troubled_at = Some(at),
                }
            }
            // `slow-answer-abandoned` judges a timeout on an answer that is late.
            What::Delay(..) | What::Outage(_) | What::Breach(..) => troubled_at = Some(at),
            What::Observed(Observation::Error { message, .. })
                if troubled_at.is_none() && at - contact < QUIET =>
            {
                let cause = if at > contact { "error-while-waiting" } else { cause };
                out.report(cause, index, || {
                    ("no error, since nothing failed".into(), message.clone())
                });
            }
            _ => {}
        }
    }
}

/// What an error after this reply is called, unless the reply is a reason for one.
fn routine(
    trace: &Trace,
    id: RequestId,
    reply: &Reply,
    is_loaded: bool,
    lived: Millis,
) -> Option<&'static str> {
    let request = &trace.requests[id];
    let timed_out = request.timeout.is_some_and(|seconds| lived / 1000 >= seconds.max(1));
    match reply {
        _ if reply.has_undecodable() => None,
        Reply::Page(_) => Some("error-after-page"),
        Reply::Event(WatchEvent::Change { .. }) => Some("error-after-change"),
        Reply::Event(WatchEvent::Bookmark { .. }) => Some("error-after-bookmark"),
        Reply::End(Ending::Close) if timed_out && is_loaded => Some("error-after-watch-timeout"),
        _ => None,
    }
}
