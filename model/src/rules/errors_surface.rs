//! `errors-surface`

use super::chances::first;
use super::hang::hang_on_error;
use super::{ClientRule, Harm, KUBE_WATCHER, Level, Needs, Rule, Span, Topic, Verdicts};
use crate::{
    Breach, Ending, Event, Marker, Millis, Observation, Reply, Request, RequestId, Shown, Trace,
    Version, WatchEvent, What,
};

pub(super) static RULE: ClientRule = ClientRule {
    rule: Rule {
        name: "errors-surface",
        level: Level::Must,
        guarantee: "Each failure reaches the consumer, with its status code.",
        source: KUBE_WATCHER,
    },
    causes: &[
        "failed-list-unreported",
        "failed-watch-unreported",
        "error-event-unreported",
        "undecodable-object-unreported",
        "missing-marker-unreported",
        "failed-list-loses-status",
        "failed-watch-loses-status",
        "error-event-loses-status",
        HELD_BACK,
    ],
    topic: Topic::Conduct,
    outlasts: Harm::Misleading,
    span: Span::Whole,
    needs: Needs::InProcess(|subject| subject.shows(Shown::Errors)),
    chance,
    check,
};

/// How the causes end in which an error came without its status.
pub(super) const LOSES_STATUS: &str = "loses-status";

const HELD_BACK: &str = "error-held-back";
/// No backoff delays the first error of a request, so one that takes this long was stuck.
const STUCK: Millis = 120_000;

/// A failure that the consumer must hear of before the subject's next request.
struct Owed {
    entry: usize,
    kind: &'static str,
    status: Option<u16>,
    /// A subject that can decode this object after all owes nothing.
    undecodable: Option<Version>,
    /// Whether an error came, but without the status.
    garbled: bool,
}

/// Something fails.
fn chance(trace: &Trace) -> Option<usize> {
    first(
        trace,
        |what| matches!(what, What::Reply(id, reply) if failure(&trace.requests[*id], reply, 0).is_some()),
    )
}

fn check(trace: &Trace, out: &mut Verdicts) {
    let mut owed: Option<Owed> = None;
    let mut markerless: Option<(RequestId, Millis)> = None;
    for (index, what) in trace.happenings() {
        let at = trace.entries[index].at;
        match what {
            What::Breach(id, Breach::MissingMarker) => markerless = Some((*id, at)),
            What::Reply(id, Reply::End(Ending::Close)) | What::HangUp(id)
                if markerless.is_some_and(|(request, opened)| {
                    let timeout = trace.requests[request].timeout.unwrap_or(0);
                    request == *id && (at - opened) / 1000 >= timeout
                }) =>
            {
                owed = owed.or(Some(Owed::new(index, "missing-marker", None)));
            }
            What::Reply(_, Reply::Event(WatchEvent::Bookmark { marker, .. })) => {
                // Only its events can tell whether a subject took a false marker for the end.
                let may_end = marker.is_false() && !trace.subject.shows(Shown::Events);
                markerless.take_if(|_| *marker == Marker::End || may_end);
            }
            What::Reply(id, reply) => owed = owed.or(failure(&trace.requests[*id], reply, index)),
            What::Observed(Observation::Error { status, .. }) => {
                markerless = None;
                // A timeout may end a retry layer's wait, and knows nothing of the last status.
                owed.take_if(|owed| {
                    at > trace.entries[owed.entry].at && retried(trace, owed).is_some()
                });
                if let Some(owed) =
                    owed.as_ref().filter(|owed| is_held_back(trace, owed.entry, index))
                {
                    out.report_at(Level::Should, HELD_BACK, owed.entry, || {
                        let seconds = (at - trace.entries[owed.entry].at) / 1000;
                        ("an error as soon as it arrives".into(), format!("one {seconds} s later"))
                    });
                }
                owed.take_if(|owed| {
                    owed.garbled = true;
                    owed.status.is_none() || owed.status == *status
                });
            }
            What::Observed(Observation::Event(Event::SyncEnd)) => markerless = None,
            What::Observed(Observation::Event(event)) => {
                let version = event.object().map(|seen| seen.version);
                owed.take_if(|owed| version.is_some() && owed.undecodable == version);
            }
            What::Ask(id) if is_retry(trace, owed.as_ref(), *id) => owed = None,
            What::End if hang_on_error(trace).is_some() => {}
            What::Ask(_) | What::End => {
                if let Some(owed) = owed.take() {
                    owed.report(out);
                }
            }
            _ => {}
        }
    }
}

/// Whether the error at entry `shown` came long after the reply at `sent`, with no backoff or paused
/// consumer to wait for.
pub(super) fn is_held_back(trace: &Trace, sent: usize, shown: usize) -> bool {
    let What::Reply(id, _) = trace.entries[sent].what else { return false };
    let before = || trace.entries[..shown].iter().rev().map(|entry| &entry.what);
    let is_error = |what: &What| matches!(what, What::Observed(Observation::Error { .. }));
    trace.entries[shown].at - trace.entries[sent].at >= STUCK
        && !before().take_while(|what| **what != What::Ask(id)).any(is_error)
        && !trace.entries[sent..shown].iter().any(|entry| matches!(entry.what, What::Resume(_)))
}

/// Whether a retry layer sends the same request again.
fn is_retry(trace: &Trace, owed: Option<&Owed>, id: RequestId) -> bool {
    owed.and_then(|owed| retried(trace, owed)) == Some(&trace.requests[id])
}

/// The request that failed, if the subject has a retry layer and the answer invites a retry. These
/// three statuses are the ones with which a server says "not now", and sends `Retry-After`.
fn retried<'a>(trace: &'a Trace, owed: &Owed) -> Option<&'a Request> {
    let What::Reply(failed, Reply::Failure(status, _)) = &trace.entries[owed.entry].what else {
        return None;
    };
    let is_invited = matches!(status.code, 429 | 503 | 504);
    (trace.subject.retries && is_invited).then(|| &trace.requests[*failed])
}

/// A watch that merely ends or breaks is routine, and resuming it is the whole answer.
fn failure(request: &Request, reply: &Reply, entry: usize) -> Option<Owed> {
    let failed = if request.watch { "failed-watch" } else { "failed-list" };
    Some(match reply {
        Reply::Refused => Owed::new(entry, failed, None),
        Reply::Failure(status, _) => Owed::new(entry, failed, Some(status.code)),
        Reply::End(_) if !request.watch => Owed::new(entry, failed, None),
        Reply::Event(WatchEvent::Error(status)) => {
            Owed::new(entry, "error-event", Some(status.code))
        }
        _ => {
            let object = reply.objects().iter().find(|object| object.undecodable)?;
            Owed {
                undecodable: Some(object.version),
                ..Owed::new(entry, "undecodable-object", None)
            }
        }
    })
}

impl Owed {
    fn new(entry: usize, kind: &'static str, status: Option<u16>) -> Self {
        Self { entry, kind, status, undecodable: None, garbled: false }
    }

    fn report(self, out: &mut Verdicts) {
        let (ending, actual) = match self.garbled {
            true => (LOSES_STATUS, "errors without that status"),
            false => ("unreported", "no error"),
        };
        out.report(&format!("{}-{ending}", self.kind), self.entry, || {
            let expected = match self.status {
                Some(code) => format!("an error with status {code}"),
                None => "an error for the consumer".into(),
            };
            (expected, actual.into())
        });
    }
}
