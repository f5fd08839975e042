//! `no-early-timeout`

use super::{ClientRule, Harm, Level, Needs, Rule, Span, Topic, Verdicts};
use crate::{Clock, Millis, Observation, Reply, RequestId, Trace, View, What};

pub(super) static RULE: ClientRule = ClientRule {
    rule: Rule {
        name: "no-early-timeout",
        level: Level::Should,
        guarantee: "A slow answer is awaited for 30 s, and a quiet watch is kept for a minute, or \
                    either for half the timeout that it asked for.",
        source: "https://github.com/kubernetes/community/blob/master/sig-scalability/slos/api_call_latency.md",
    },
    causes: &["slow-answer-abandoned", "quiet-watch-abandoned"],
    topic: Topic::Conduct,
    outlasts: Harm::None,
    span: Span::Whole,
    needs: Needs::View(View::Requests),
    chance,
    check,
};

/// Kubernetes' objective for a list of a namespace or a cluster.
const SLOW: Millis = 30_000;
/// A healthy watch can be quiet for so long, since bookmarks come once a minute.
pub(super) const QUIET: Millis = 60_000;
/// A hang-up sooner than this after a reply is a reaction to that, and no timeout.
const REACTION: Millis = 1500;
/// A process on a busy machine may get through no more of an object than this before it reacts.
const BYTES_READ_EACH_MILLISECOND: u32 = 100;

/// An answer is slow, or a watch is quiet for long enough to be taken for dead.
fn chance(trace: &Trace) -> Option<usize> {
    let mut heard = None;
    trace.entries.iter().position(|entry| {
        let was_quiet = heard.is_some_and(|at| entry.at - at >= SLOW / 3);
        match &entry.what {
            What::Delay(..) => return true,
            What::Reply(_, Reply::Headers | Reply::Event(_)) => heard = Some(entry.at),
            What::Reply(..) | What::HangUp(_) => heard = None,
            _ => {}
        }
        was_quiet
    })
}

fn check(trace: &Trace, out: &mut Verdicts) {
    for (index, what) in trace.happenings() {
        let What::HangUp(id) = *what else { continue };
        let Some(Wait { began, last_heard, is_delayed }) = healthy_wait(trace, id, index) else {
            continue;
        };
        let (cause, usual) = match is_delayed {
            true => ("slow-answer-abandoned", SLOW),
            false => ("quiet-watch-abandoned", QUIET),
        };
        let asked = trace.requests[id].timeout.map(|seconds| seconds.saturating_mul(500));
        let (due, at) = (usual.min(asked.unwrap_or(usual)), trace.entries[index].at);
        // A real process starts its timer a little before the server sees its request.
        if at >= last_heard + REACTION && at - began + REACTION < due {
            out.report(cause, index, || {
                let actual = format!("a hang-up after {} s", (at - began + 500) / 1000);
                (format!("patience for {} s", due / 1000), actual)
            });
        }
    }
}

/// A connection on which nothing has gone wrong.
struct Wait {
    began: Millis,
    last_heard: Millis,
    /// Whether the reply that is due has been kept back.
    is_delayed: bool,
}

/// The state of a connection at entry `until`, unless the subject had a reason to give it up.
fn healthy_wait(trace: &Trace, id: RequestId, until: usize) -> Option<Wait> {
    let (mut last, mut complained_at) = (None, None);
    for entry in trace.entries[..until].iter().rev() {
        match &entry.what {
            What::Ask(asked) if *asked == id => {
                let (last_heard, is_delayed) = last?;
                return Some(Wait { began: entry.at, last_heard, is_delayed });
            }
            What::Observed(Observation::Error { .. }) => complained_at = Some(entry.at),
            What::Delay(delayed, _) if *delayed == id => _ = last.get_or_insert((entry.at, true)),
            What::Reply(answered, reply) if *answered == id => {
                let is_rejected = complained_at.is_some_and(|at| at - entry.at < REACTION)
                    || reply.has_undecodable();
                if matches!(reply, Reply::Silence | Reply::GoAway) || is_rejected {
                    return None;
                }
                let (heard, _) = last.get_or_insert((entry.at, false));
                *heard = (entry.at + reading_time(trace, reply)).max(*heard);
            }
            // It may give up one connection over the trouble of another.
            What::Reply(_, reply) if reply.status().is_some() || reply.ending().is_some() => {
                return None;
            }
            _ => {}
        }
    }
    None
}

fn reading_time(trace: &Trace, reply: &Reply) -> Millis {
    let objects = reply.objects().iter().filter(|_| trace.subject.clock() == Clock::Real);
    objects.map(|object| Millis::from(object.details.filling / BYTES_READ_EACH_MILLISECOND)).sum()
}
