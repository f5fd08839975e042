//! `no-stall`

use super::chances::first_reply;
use super::{ClientRule, Harm, Level, Needs, Rule, Span, Topic, Verdicts};
use crate::{Entry, Millis, Reply, Request, RequestId, Trace, View, What};

pub(super) static RULE: ClientRule = ClientRule {
    rule: Rule {
        name: "no-stall",
        level: Level::Should,
        guarantee: "A silent request, stream or connection is abandoned within the timeout that it asked for \
                    plus a minute, or ten minutes if it asked for none.",
        source: "https://github.com/kubernetes-client/javascript/issues/2432",
    },
    causes: &[
        "waits-for-list-headers",
        "waits-for-list-body",
        "waits-for-watch-headers",
        "waits-for-watch-events",
        "reuses-dead-connection",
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
        if let What::Blackhole(id) = what {
            check_reuse(trace, *id, index, out);
        }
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

/// Giving up a request does not help a client that sends the next one on the same dead connection.
fn check_reuse(trace: &Trace, struck: RequestId, died: usize, out: &mut Verdicts) {
    let (dead, allowed) = (&trace.requests[struck], silence_allowed(&trace.requests[struck]));
    let is_in_time = |entry: &Entry| entry.at - trace.entries[died].at <= allowed;
    let in_time = trace.entries.iter().enumerate().skip(died).take_while(|(_, it)| is_in_time(it));
    let retries: Vec<_> = in_time
        .filter_map(|(index, entry)| match entry.what {
            What::Ask(id) => Some((index, trace.requests[id].wire.carrier)),
            _ => None,
        })
        .collect();
    if let Some((first, _)) = retries.first()
        && retries.iter().all(|(_, carrier)| *carrier == dead.wire.carrier)
        && !trace.entries.last().is_some_and(is_in_time)
    {
        out.report("reuses-dead-connection", *first, || {
            let expected = format!("a new connection within {} s", allowed / 1000);
            (expected, "every retry on the dead one".into())
        });
    }
}
