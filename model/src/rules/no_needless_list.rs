//! `no-needless-list`

use super::chances::{first, first_after};
use super::{ClientRule, Harm, Level, Needs, Rule, Served, Span, Topic, Verdicts};
use crate::{Ending, Marker, Reply, Settings, Strategy, Trace, View, WatchEvent, What};

pub(super) static RULE: ClientRule = ClientRule {
    rule: Rule {
        name: "no-needless-list",
        level: Level::Should,
        guarantee: "The whole state is not fetched again while resuming is possible, and streaming \
                    mode lists only after a streaming list has failed.",
        // The API allows a fresh list at any time. This is about what such lists cost a server.
        source: "https://kubernetes.io/blog/2024/12/17/kube-apiserver-api-streaming/",
    },
    causes: &[
        "list-in-streaming-mode",
        "reload-without-reason",
        "reload-after-close",
        "reload-after-break",
        "reload-after-silence",
        "reload-after-error-event",
        "reload-after-failed-request",
    ],
    topic: Topic::Conduct,
    outlasts: Harm::None,
    span: Span::Whole,
    needs: Needs::View(View::Requests),
    chance,
    check,
};

/// The subject asks for anything after it was sent a state.
fn chance(trace: &Trace) -> Option<usize> {
    let load = first(trace, |what| matches!(what, What::Snapshot(..)))?;
    first_after(trace, load, |what| matches!(what, What::Ask(_)))
}

fn check(trace: &Trace, out: &mut Verdicts) {
    let mut served = Served::default();
    // Whether the subject has nothing to resume from, or has been given a reason not to.
    let mut excused = true;
    let mut trouble = None;
    // Whether the last streaming list that it asked for came to nothing.
    let mut streaming_failed = false;
    // A subject that chooses its own settings may look around before it starts to watch.
    let mut is_bound = trace.subject.settings() == Settings::Told;
    for (index, what) in trace.happenings() {
        served.see(trace, what);
        match what {
            What::Ask(id) | What::Snapshot(id, _) | What::Reply(id, _)
                if trace.is_health_check(*id) => {}
            What::Snapshot(..) => (excused, trouble) = (false, None),
            What::Delay(..) => trouble = Some("reload-after-silence"),
            What::Outage(_) => trouble = Some("reload-after-failed-request"),
            What::Reply(id, reply) => {
                if let Reply::Event(WatchEvent::Bookmark { marker: Marker::End, .. }) = reply
                    && trace.requests[*id].is_streaming_list()
                {
                    streaming_failed = excused;
                }
                excused |= rules_out_resuming(reply);
                trouble = trouble_in(reply, trouble);
            }
            What::Ask(id) => {
                let request = &trace.requests[*id];
                excused |= !is_bound;
                is_bound |= request.watch;
                if !request.is_first_page() && !request.is_streaming_list() {
                    continue;
                }
                let streaming = trace.subject.strategy == Strategy::StreamingList;
                if streaming && is_bound && !request.watch && !streaming_failed {
                    out.report("list-in-streaming-mode", index, || {
                        ("a streaming list".into(), "a plain list".into())
                    });
                } else if !excused && (served.is_whole() || trouble.is_none()) {
                    out.report(trouble.unwrap_or("reload-without-reason"), index, || {
                        let expected = "to carry on from where it was";
                        (expected.into(), "a request for the whole state".into())
                    });
                }
                streaming_failed |= request.watch;
                excused = true;
            }
            _ => {}
        }
    }
}

fn rules_out_resuming(reply: &Reply) -> bool {
    reply.status().is_some_and(|status| status.code == 410 || !status.causes.is_empty())
        || reply.has_undecodable()
}

fn trouble_in(reply: &Reply, so_far: Option<&'static str>) -> Option<&'static str> {
    match reply {
        Reply::Refused | Reply::Failure(..) => Some("reload-after-failed-request"),
        Reply::Event(WatchEvent::Error(_)) => Some("reload-after-error-event"),
        Reply::Silence => Some("reload-after-silence"),
        Reply::GoAway | Reply::End(Ending::Close) => so_far.or(Some("reload-after-close")),
        Reply::End(_) => so_far.or(Some("reload-after-break")),
        Reply::Headers | Reply::Page(_) => None,
        Reply::Event(_) | Reply::Fragment(..) => so_far,
    }
}
