//! `no-needless-list`

use super::{API_CONCEPTS, ClientRule, Level, Needs, Rule, Served, Verdicts};
use crate::{Ending, Marker, Reply, Strategy, Trace, View, WatchEvent, What};

pub(super) static RULE: ClientRule = ClientRule {
    rule: Rule {
        name: "no-needless-list",
        level: Level::Should,
        guarantee: "The whole state is not fetched again while resuming is possible, and streaming \
                    mode lists only after a streaming list has failed.",
        source: API_CONCEPTS,
    },
    outlasts_breach: false,
    needs: Needs::View(View::Requests),
    check,
};

fn check(trace: &Trace, out: &mut Verdicts) {
    let mut served = Served::default();
    // Whether the subject has nothing to resume from, or has been given a reason not to.
    let mut excused = true;
    let mut trouble = None;
    // Whether the last streaming list that it asked for came to nothing.
    let mut streaming_failed = false;
    // A subject that chooses its own settings may look around before it starts to watch.
    let mut is_bound = !trace.subject.own_settings;
    for (index, what) in trace.happenings() {
        served.see(trace, what);
        match what {
            What::Snapshot(..) => (excused, trouble) = (false, None),
            What::Reply(_, reply) => {
                if let Reply::Event(WatchEvent::Bookmark { marker: Marker::End, .. }) = reply {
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
        || reply.objects().iter().any(|object| object.undecodable)
}

fn trouble_in(reply: &Reply, so_far: Option<&'static str>) -> Option<&'static str> {
    match reply {
        Reply::Refused | Reply::Failure(..) => Some("reload-after-failed-request"),
        Reply::Event(WatchEvent::Error(_)) => Some("reload-after-error-event"),
        Reply::Silence => Some("reload-after-silence"),
        Reply::End(Ending::Close) => so_far.or(Some("reload-after-close")),
        Reply::End(_) => so_far.or(Some("reload-after-break")),
        Reply::Headers | Reply::Page(_) => None,
        Reply::Event(_) | Reply::Fragment(..) => so_far,
    }
}
