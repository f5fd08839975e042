//! `no-stall`

use super::chances::first_reply;
use super::{ClientRule, Harm, Level, Needs, Rule, Span, Topic, Verdicts};
use crate::{Millis, Reply, Request, Trace, View, What};

pub(super) static RULE: ClientRule = ClientRule {
    rule: Rule {
        name: "no-stall",
        level: Level::Should,
        guarantee: "A silent request or stream is abandoned within the timeout that it asked for \
                    plus a minute, or ten minutes if it asked for none.",
        source: "https://github.com/kubernetes-client/javascript/issues/2432",
    },
    causes: &[
        "waits-for-list-headers",
        "waits-for-list-body",
        "waits-for-watch-headers",
        "waits-for-watch-events",
    ],
    topic: Topic::Silence,
    outlasts: Harm::None,
    span: Span::Whole,
    needs: Needs::View(View::Requests),
    chance,
    check,
};

/// How long a subject may put up with silence on this request.
pub(crate) fn silence_allowed(request: &Request) -> Millis {
    request.timeout.map_or(600, |timeout| timeout.saturating_add(60)).saturating_mul(1000)
}

/// The server goes silent.
fn chance(trace: &Trace) -> Option<usize> {
    first_reply(trace, |reply| *reply == Reply::Silence)
}

fn check(trace: &Trace, out: &mut Verdicts) {
    for (index, what) in trace.happenings() {
        let What::Reply(id, Reply::Silence) = what else { continue };
        let (before, after) = trace.entries.split_at(index);
        let end = after.iter().find(|entry| {
            matches!(entry.what, What::HangUp(other) | What::Reply(other, Reply::End(_))
                if other == *id)
        });
        let waited = end.or(after.last()).map_or(0, |end| end.at - after[0].at);
        let request = &trace.requests[*id];
        if waited > silence_allowed(request) {
            let headers = before.iter().any(|entry| entry.what == What::Reply(*id, Reply::Headers));
            let cause = match (request.watch, headers) {
                (false, false) => "waits-for-list-headers",
                (false, true) => "waits-for-list-body",
                (true, false) => "waits-for-watch-headers",
                (true, true) => "waits-for-watch-events",
            };
            out.report(cause, index, || {
                let allowed = silence_allowed(request) / 1000;
                (format!("a hang-up within {allowed} s"), "still waiting after that".into())
            });
        }
    }
}
