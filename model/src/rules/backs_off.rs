//! `backs-off`

use super::chances::{first_after, first_reply};
use super::errors_surface::is_held_back;
use super::hang::{GIVEN_UP, hang_on_error};
use super::{ClientRule, Harm, KUBE_WATCHER, Level, Needs, Rule, Served, Span, Topic, Verdicts};
use crate::{
    Clock, Ending, Millis, Observation, Reply, RequestId, Status, Stop, Trace, View, WatchEvent,
    What,
};

pub(super) static RULE: ClientRule = ClientRule {
    rule: Rule {
        name: "backs-off",
        level: Level::Must,
        guarantee: "Retries are spaced and never give up; the delays should grow and carry jitter.",
        source: KUBE_WATCHER,
    },
    causes: &[
        "no-delay-after-failed-lists",
        "no-delay-after-failed-watches",
        "no-delay-after-failed-streaming-lists",
        "no-delay-after-expired-watches",
        "no-delay-after-error-events",
        "no-delay-after-ended-streaming-lists",
        "no-delay-after-ended-watches",
        "no-growth-after-failed-lists",
        "no-growth-after-failed-watches",
        "no-growth-after-failed-streaming-lists",
        "no-growth-after-expired-watches",
        "no-growth-after-error-events",
        "no-growth-after-ended-streaming-lists",
        "no-growth-after-ended-watches",
        "no-jitter",
        NO_RESET,
        "gave-up",
        STOPPED_ASKING,
        HANGS,
    ],
    topic: Topic::Conduct,
    outlasts: Harm::Misleading,
    span: Span::Whole,
    needs: Needs::View(View::Requests),
    chance,
    check,
};

pub(super) const NO_DELAY: &str = "no-delay-after-";
pub(super) const NO_RESET: &str = "no-reset-after-recovery";
pub(super) const STOPPED_ASKING: &str = "stopped-asking";
const HANGS: &str = "hangs-on-error-behind-object";

/// A watch that lasted this long worked, even if nothing happened on it.
const HEALTHY: Millis = 1000;
/// Attempts closer together than this are not spaced.
const SPACED: Millis = 50;
/// So many such retries in a row are a busy loop. A few quick ones are a fair strategy.
const SPIN_RETRIES: usize = 12;
/// Growth and jitter are judged over so many retries after one kind of setback.
const STREAK: usize = 10;
/// They are looked for among so many setbacks, which keeps a long outage linear.
const STREAK_SPAN: usize = 100;
/// A delay this long has grown enough.
const GROWN: Millis = 5000;
/// A watch that lasted this long shows that the trouble is over.
const RECOVERED: Millis = 240_000;

/// An attempt that achieved nothing.
#[derive(Clone, Copy)]
struct Setback {
    kind: &'static str,
    request: RequestId,
    at: Millis,
    entry: usize,
    status: Option<u16>,
    /// The delay that the server asked for.
    retry_after: Option<Millis>,
}

/// An attempt fails or ends, and the subject lives on to retry.
fn chance(trace: &Trace) -> Option<usize> {
    let is_setback =
        |reply: &Reply| matches!(reply, Reply::Refused | Reply::Failure(..) | Reply::End(_));
    first_after(trace, first_reply(trace, is_setback)?, |what| matches!(what, What::Ask(_)))
}

fn check(trace: &Trace, out: &mut Verdicts) {
    let mut served = Served::default();
    let mut setbacks: Vec<Setback> = Vec::new();
    let (mut opened, mut fruitful) = (0, false);
    for (entry, what) in trace.happenings() {
        served.see(trace, what);
        // The time between the attempts around it is not all the subject's delay.
        let was_stuck = |last: &Setback| {
            matches!(what, What::Observed(Observation::Error { .. }))
                && is_held_back(trace, last.entry, entry)
        };
        if matches!(what, What::Delay(..)) || setbacks.last().is_some_and(was_stuck) {
            setbacks.clear();
        }
        let (&What::Reply(request, ref reply), at) = (what, trace.entries[entry].at) else {
            continue;
        };
        match reply {
            Reply::Headers => (opened, fruitful) = (at, false),
            Reply::Silence => fruitful = true,
            // A real server waits three seconds for the version, which spaces the attempts by itself.
            _ if reply.status().is_some_and(Status::is_too_large) => fruitful = true,
            Reply::Event(WatchEvent::Change { object, initial: false, .. }) => {
                fruitful |= !object.undecodable;
            }
            Reply::Event(WatchEvent::Error(_)) | Reply::End(_) => {
                fruitful |= at - opened >= HEALTHY
            }
            _ => fruitful = false,
        }
        if fruitful {
            setbacks.clear();
        } else if let Some(kind) = setback(trace, &served, request, reply)
            && setbacks.last().is_none_or(|last| last.request != request)
        {
            let seconds = reply.status().and_then(|status| status.retry_after);
            let retry_after = seconds.map(|seconds| Millis::from(seconds) * 1000);
            let status = reply.status().map(|status| status.code);
            setbacks.push(Setback { kind, request, at, entry, status, retry_after });
            check_spin(trace, &setbacks, out);
            // Real time is too short for delays to grow, and too noisy to tell jitter.
            if trace.subject.clock() == Clock::Virtual {
                check_delays(trace, &setbacks, out);
            }
        }
    }
    if trace.subject.clock() == Clock::Virtual {
        check_reset(trace, out);
    }
    check_persistence(trace, out);
}

/// Trouble that is long over should not slow down the next retry.
fn check_reset(trace: &Trace, out: &mut Verdicts) {
    let mut served = Served::default();
    let (mut first_delay, mut opened) = (None, 0);
    // How many watches have ended since one lasted long, if nothing else has happened.
    let mut since_recovery: Option<u32> = None;
    let mut failed: Option<(usize, bool)> = None;
    for (index, what) in trace.happenings() {
        served.see(trace, what);
        let at = trace.entries[index].at;
        match what {
            What::Reply(_, Reply::Headers) => opened = at,
            // However long it lasted, a streaming list without its marker has failed.
            What::Reply(id, Reply::End(_)) if is_opening(trace, &served, *id) => {
                since_recovery = None
            }
            What::Reply(_, Reply::End(Ending::Close)) if at - opened >= RECOVERED => {
                since_recovery = Some(0)
            }
            What::Reply(_, Reply::End(Ending::Close)) => {
                since_recovery = since_recovery.map(|ended| ended + 1);
            }
            // The delay after this is not the subject's choice.
            What::Reply(_, Reply::Failure(status, _)) if status.retry_after > Some(1) => {
                since_recovery = None
            }
            What::Reply(_, Reply::Refused | Reply::Failure(..)) => {
                // One watch has to end for there to be a request to fail. More are new trouble.
                failed = Some((index, since_recovery.take().is_some_and(|ended| ended <= 1)));
            }
            What::Reply(_, Reply::Event(WatchEvent::Bookmark { .. })) => {}
            // Anything else might be new trouble.
            What::Reply(..) => since_recovery = None,
            What::Ask(_) => {
                let Some((failure, is_fresh)) = failed.take() else { continue };
                let delay = at - trace.entries[failure].at;
                let first = *first_delay.get_or_insert(delay);
                if is_fresh && delay >= GROWN.max(4 * first) {
                    out.report_at(Level::Should, NO_RESET, failure, || {
                        let expected = format!("a delay like the first, of {first} ms");
                        (expected, format!("{delay} ms, after minutes without trouble"))
                    });
                }
            }
            _ => {}
        }
    }
}

/// Whether this is a streaming list that has yet to reach its end marker.
fn is_opening(trace: &Trace, served: &Served, id: RequestId) -> bool {
    trace.requests[id].is_streaming_list()
        && !served.load.is_some_and(|load| load.request == id && load.whole)
}

fn setback(trace: &Trace, served: &Served, id: RequestId, reply: &Reply) -> Option<&'static str> {
    let (request, opening) = (&trace.requests[id], is_opening(trace, served, id));
    Some(match reply {
        Reply::Page(_) if reply.has_undecodable() => "failed-lists",
        Reply::Refused | Reply::Failure(..) | Reply::End(_) if !request.watch => "failed-lists",
        Reply::Refused | Reply::Failure(..) => "failed-watches",
        Reply::Event(WatchEvent::Error(_)) if opening => "failed-streaming-lists",
        Reply::Event(WatchEvent::Error(status)) if status.code == 410 => "expired-watches",
        Reply::Event(WatchEvent::Error(_)) => "error-events",
        Reply::End(_) if opening => "ended-streaming-lists",
        Reply::End(_) => "ended-watches",
        _ => return None,
    })
}

fn check_spin(trace: &Trace, setbacks: &[Setback], out: &mut Verdicts) {
    let Some(run @ [first, .., last]) = setbacks.last_chunk::<{ SPIN_RETRIES + 1 }>() else {
        return;
    };
    let spins = match trace.subject.clock() == Clock::Virtual {
        true => run.windows(2).all(|pair| pair[1].at - pair[0].at < SPACED),
        // A real process is sometimes held up, and the server takes its time over each answer.
        false => {
            let hasty = run[..SPIN_RETRIES].iter().filter(|setback| is_hasty(trace, setback));
            hasty.count() >= SPIN_RETRIES * 2 / 3
        }
    };
    if spins {
        let kind = kind_to_blame(trace, run).unwrap_or(last.kind);
        out.report(&format!("{NO_DELAY}{kind}"), last.entry, || {
            let actual = format!("{SPIN_RETRIES} retries in {} ms", last.at - first.at);
            ("a delay between fruitless attempts".into(), actual)
        });
    }
}

/// The kind of setback that a busy loop most often retries at once, or else most often at all. Short
/// delays after another kind may be the start of a schedule that these keep resetting.
fn kind_to_blame(trace: &Trace, run: &[Setback]) -> Option<&'static str> {
    let is_instant =
        |pair: &&[Setback]| trace.subject.clock() == Clock::Virtual && pair[0].at == pair[1].at;
    let blame = |kind: &&str| {
        let retries = run.windows(2).filter(|pair| pair[0].kind == *kind);
        (retries.clone().filter(is_instant).count(), retries.count())
    };
    run.windows(2).map(|pair| pair[0].kind).max_by_key(blame)
}

/// Whether the next request followed the setback without a delay.
fn is_hasty(trace: &Trace, setback: &Setback) -> bool {
    let next = trace.entries[setback.entry..].iter().find(|e| matches!(e.what, What::Ask(_)));
    next.is_some_and(|next| next.at - setback.at < SPACED)
}

/// Judges the first ten delays that the subject chose itself after setbacks of one kind.
fn check_delays(trace: &Trace, setbacks: &[Setback], out: &mut Verdicts) {
    let [.., before, last] = setbacks else { return };
    if setbacks.len() <= STREAK || own_delay(before, last).is_none() {
        return;
    }
    let alike = setbacks.windows(2).rev().take_while(|pair| pair[0].kind == last.kind);
    let alike: Vec<_> = alike.take(STREAK_SPAN).collect();
    let own = alike.iter().filter_map(|pair| own_delay(&pair[0], &pair[1]));
    let Ok(mut delays) = <[Millis; STREAK]>::try_from(own.collect::<Vec<_>>()) else { return };
    delays.reverse();
    let (early, late) = delays.split_at(STREAK / 2);
    let shown = || {
        let seconds = delays.map(|delay| format!("{:.1}", delay as f64 / 1000.0));
        format!("delays of {} s", seconds.join(", "))
    };
    let sum = |delays: &[Millis]| delays.iter().sum::<Millis>();
    let has_grown = sum(late) >= 2 * sum(early) || late.iter().any(|delay| *delay >= GROWN);
    if !has_grown && !may_be_two_schedules(&alike, &delays) {
        let kind =
            if expires_after_load(trace, before, last) { "expired-watches" } else { last.kind };
        out.report_at(Level::Should, &format!("no-growth-after-{kind}"), last.entry, || {
            ("delays that grow while the trouble lasts".into(), shown())
        });
    }
    if is_predictable(&delays) {
        out.report_at(Level::Should, "no-jitter", last.entry, || {
            ("delays with a random part, so that clients do not retry in step".into(), shown())
        });
    }
}

/// A subject that loads again after an HTTP 410 meets it as it would the 410 event, and its delays
/// fail to grow for the same reason.
fn expires_after_load(trace: &Trace, before: &Setback, last: &Setback) -> bool {
    let between = &trace.entries[before.entry..last.entry];
    (last.kind, last.status) == ("failed-watches", Some(410))
        && between.iter().any(|entry| matches!(entry.what, What::Snapshot(..)))
}

/// An HTTP layer that retries some statuses has a schedule of its own, beside the watcher's. Where
/// the answers differ and the delay starts low again, the ten need not be of one schedule.
fn may_be_two_schedules(streak: &[&[Setback]], delays: &[Millis]) -> bool {
    let answer = |setback: &Setback| (setback.status, setback.retry_after);
    streak.iter().any(|pair| answer(&pair[0]) != answer(&pair[1]))
        && delays.windows(2).any(|pair| 2 * pair[1] < pair[0])
}

/// A retry at once is for `check_spin`. Waiting just as long as the server asks is no choice.
fn own_delay(setback: &Setback, next: &Setback) -> Option<Millis> {
    let delay = next.at - setback.at;
    (delay >= SPACED && setback.retry_after != Some(delay)).then_some(delay)
}

/// Whether each delay equals the one before or keeps the first ratio, but for one that hits a cap.
fn is_predictable(delays: &[Millis; STREAK]) -> bool {
    let near = |a: Millis, b: Millis| a.abs_diff(b) <= 2 + a / 200;
    let surprises = delays.windows(2).filter(|pair| {
        !near(pair[1], pair[0]) && !near(pair[1], pair[0] * delays[1] / delays[0].max(1))
    });
    surprises.count() <= 1
}

fn check_persistence(trace: &Trace, out: &mut Verdicts) {
    let expected = || "retries for as long as it takes".to_owned();
    let Some((last, ending)) = trace.happenings().next_back() else { return };
    if *ending == What::Observed(Observation::Stopped(Stop::Finished)) {
        out.report("gave-up", last, || (expected(), "the subject ended".into()));
    }
    if let What::Observed(Observation::Stopped(Stop::Idle(seconds))) = ending {
        out.report(STOPPED_ASKING, last, || (expected(), format!("no request for {seconds} s")));
    }
    if let Some(error) = hang_on_error(trace) {
        return out.report(HANGS, last, || {
            let idle = (trace.entries[last].at - trace.entries[error].at) / 1000;
            (expected(), format!("nothing for {idle} s, since an error came along with an object"))
        });
    }
    let last_contact = trace
        .entries
        .iter()
        .rfind(|entry| matches!(entry.what, What::Ask(_) | What::Reply(..) | What::HangUp(_)));
    let Some(contact) = last_contact.filter(|_| *ending == What::End) else { return };
    let connected = matches!(
        contact.what,
        What::Ask(_)
            | What::Reply(_, Reply::Headers | Reply::Event(_) | Reply::Silence | Reply::GoAway)
    );
    let idle = trace.entries[last].at - contact.at;
    if !connected && idle >= GIVEN_UP {
        out.report(STOPPED_ASKING, last, || {
            (expected(), format!("no request for {} s", idle / 1000))
        });
    }
}
