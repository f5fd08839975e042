//! Each cause that a rule declares has a trace that shows it.

use std::collections::BTreeSet;

use watchcheck_model::{
    Aim, Annotation, Event, Mistake, Observation, Promise, Quirk, Request, Scope, Step, Stop,
    Strategy, SubjectInfo, Token, VersionMatch, View, causes_of, client_rules, judge,
};

use crate::puppet::*;

type Rows = Vec<(String, Puppet)>;

macro_rules! rows {
    ($($cause:expr => $puppet:expr,)*) => { vec![$((String::from($cause), $puppet)),*] };
}

/// Fails unless the rows are just the rule's causes, and each trace shows its own.
fn assert_shown(rule: &str, rows: Rows) {
    let declared = causes_of(client_rules(View::Inside).find(|own| own.name == rule).unwrap());
    let listed: BTreeSet<_> = rows.iter().map(|(cause, _)| cause.as_str()).collect();
    assert_eq!(listed, declared.iter().copied().collect());
    for (cause, puppet) in rows {
        let (trace, cause) = (puppet.trace(), cause.replace('*', "own-text"));
        let found = judge(&trace);
        let shown = found.iter().find(|found| found.rule.name == rule && found.cause == cause);
        let shown = shown.unwrap_or_else(|| panic!("{cause} is not among {found:#?}\n{trace}"));
        assert_ne!(shown.expected, shown.actual, "{cause}");
        match shown.mistake(&trace) {
            Mistake::Act(entry) => assert!(trace.entries[entry].what.is_by_subject(), "{cause}"),
            Mistake::Omission { before, what, .. } => {
                assert!(before < trace.entries.len() && !what.is_empty(), "{cause}")
            }
        }
    }
}

macro_rules! rules {
    ($($rows:ident)*) => {
        mod each_cause_is_shown {
            $(#[test] fn $rows() { super::assert_shown(&stringify!($rows).replace('_', "-"), super::$rows()) })*
        }

        #[test]
        fn every_rule_has_its_rows() {
            let names: Vec<_> = client_rules(View::Inside).map(|rule| rule.name.replace('-', "_")).collect();
            assert_eq!(names, [$(stringify!($rows)),*]);
        }
    };
}

rules! {
    complete_at_ready atomic_resync no_time_travel converges event_grammar no_gap no_replay
    no_double_delete resumes_from_latest follows_pages legal_requests no_needless_list
    errors_surface no_needless_error backs_off respects_retry_after no_stall no_early_timeout
    no_watch_leak consumers_learn no_panic own_invariants
}

const COMPACT: Step = Step::Compact {};
const DELIVER: Step = Step::Deliver {};

fn corrupt(name: &str) -> Step {
    Step::Corrupt { object: key(name) }
}

fn error(status: u16, times: u32) -> Step {
    Step::Error { status, times }
}

fn broken(bytes: u32) -> Step {
    Step::Break { on: Aim::Any, bytes, reset: false, times: 1 }
}

fn stall(after_headers: bool) -> Step {
    Step::Stall { on: Aim::Any, after_headers }
}

/// a/x is deleted between the initial events and their end marker.
fn late_delete(request: Request) -> Puppet {
    let puppet = Puppet::new(View::Outside, &[Quirk::LateMarker], &[ANSWER, delete("x")]);
    puppet.ask(request).prints(BOTH).synced()
}

fn complete_at_ready() -> Rows {
    let false_marker = Step::Bookmark { annotation: Some(Annotation::False) };
    let plain = || Puppet::outside(&[]);
    rows! {
        "announced-before-any-answer" => plain().synced(),
        "announced-before-last-page" => plain().ask(first_page()).synced(),
        "announced-before-end-marker" => Puppet::outside(&[DELIVER, CLOSE]).ask(stream()).synced(),
        "false-marker-believed" => Puppet::outside(&[false_marker, CLOSE]).ask(stream()).synced(),
        "left-over-from-earlier-sync" => plain().list().prints(BOTH).prints(&[("z", 3)]).synced(),
        "object-not-applied" => plain().list().prints(&[("x", 2)]).synced(),
        "undecodable-object-skipped" => Puppet::outside(&[corrupt("x"), ANSWER]).list().prints(&[("y", 3)]).synced(),
        "delete-before-marker-dropped" => late_delete(stream()),
        "delete-not-applied" => late_delete(fresh_watch()),
        "change-never-received" => plain().ask(first_page()).ask(page_after("y")).prints(&[("x", 2)]).synced(),
    }
}

fn atomic_resync() -> Rows {
    let resyncing = || Puppet::inside(&[SYNC, EXPIRE]).loads().watch(3).emits(Event::SyncStart);
    rows! {
        "ready-before-first-sync" => Puppet::inside(&[]).synced(),
        "cache-half-built" => resyncing().prints(&[("x", 0)]),
        "cache-emptied" => resyncing().prints(&[("x", 0), ("y", 0)]),
    }
}

fn no_time_travel() -> Rows {
    let updated = || {
        Puppet::outside(&[SYNC, update("x"), SYNC, EXPIRE, LAG]).list().watch(3).prints(&[("x", 4)])
    };
    rows! {
        "list-at-version-0" => updated().ask(at_any_version(list())).prints(&[("x", 2)]),
        "streaming-list-at-version-0" => updated().ask(at_any_version(stream())).prints(&[("x", 2)]),
        "older-object-applied" => updated().prints(&[("x", 2)]),
    }
}

fn converges() -> Rows {
    let loaded = |quirks: &[Quirk], steps: &[Step]| {
        Puppet::new(View::Outside, quirks, steps).list().prints(BOTH).synced()
    };
    let expired = |quirks| loaded(quirks, &[ANSWER, update("x"), COMPACT]).watch(3).watch(3);
    let streaming = |quirk| Puppet::new(View::Outside, &[quirk], &[ANSWER]).ask(stream());
    rows! {
        "never-ready" => Puppet::outside(&[]).list().watch(3),
        "retries-watch-after-http-410" => expired(&[Quirk::GoneAsStatus]),
        "retries-watch-after-410-event" => expired(&[]),
        "retries-list-after-410" => Puppet::outside(&[ANSWER, COMPACT]).ask(first_page()).retries(&page_after("x"), [0, 0]),
        "retries-too-large-version" => Puppet::outside(&[]).retries(&not_older_than(9), [0, 0]),
        "retries-with-expired-token" => Puppet::outside(&[EXPIRE_TOKEN, update("x")]).loads().ask(with_token(0)).after(361_000).ask(with_token(0)),
        "stale-after-restore" => loaded(&[], &[ANSWER, RESTORE]).list(),
        "no-fallback-to-plain-list" => streaming(Quirk::NoStreamingLists),
        "server-sent-no-end-marker" => streaming(Quirk::NoMarker),
        "left-over-from-earlier-sync" => loaded(&[], &[ANSWER, delete("x")]).list(),
        "undecodable-object-skipped" => loaded(&[], &[SYNC, corrupt("x"), delete("x")]).watch(3),
        "delete-before-marker-dropped" => late_delete(stream()),
        "delete-not-applied" => loaded(&[], &[SYNC, delete("x")]).watch(3),
        "object-not-applied" => loaded(&[], &[SYNC, update("x")]).watch(3),
        "change-never-received" => loaded(&[], &[ANSWER, update("x")]),
    }
}

fn event_grammar() -> Rows {
    rows! {
        "sync-without-start" => Puppet::inside(&[]).list().emits(Event::SyncEnd),
        "change-before-sync-ended" => Puppet::inside(&[]).emits(Event::SyncStart).list().emits(Event::Apply(seen("x", 2))),
    }
}

fn updated_inside() -> Puppet {
    Puppet::inside(&[SYNC, update("x")]).loads().watch(3)
}

fn no_gap() -> Rows {
    rows! {
        "change-skipped" => updated_inside(),
        "change-never-made" => updated_inside().emits(Event::Delete(seen("x", 4))),
    }
}

fn no_replay() -> Rows {
    rows! {
        "old-change-delivered" => updated_inside().emits(Event::Apply(seen("x", 2))),
    }
}

fn no_double_delete() -> Rows {
    let deleted = || Puppet::inside(&[SYNC, delete("x")]).loads().watch(3);
    let announce = |name| Event::Delete(seen(name, 4));
    rows! {
        "delete-repeated" => deleted().emits(Event::Apply(seen("x", 2))).emits(announce("x")).emits(announce("x")),
        "delete-repeated" => Puppet::outside(&[]).list().prints(BOTH).prints(&[("x", 0)]).shows(Observation::DeletedAbsent(key("x"))),
        "delete-of-unknown-object" => deleted().emits(announce("z")),
    }
}

fn resumes_from_latest() -> Rows {
    let listed = |steps: &[Step]| Puppet::outside(steps).list();
    let bookmark = [SYNC, Step::Churn { versions: 5 }, Step::Bookmark { annotation: None }, CLOSE];
    rows! {
        "version-dropped" => listed(&[]).ask(fresh_watch()),
        "version-ahead" => listed(&[]).watch(9),
        "version-behind" => listed(&[]).watch(2),
        "version-of-initial-event" => Puppet::outside(&[DELIVER, CLOSE]).ask(stream()).watch(2),
        "version-of-undecoded-line" => listed(&[SYNC, corrupt("x"), SYNC, CLOSE]).watch(3).watch(4),
        "bookmark-ignored" => listed(&bookmark).watch(3).watch(3),
    }
}

fn follows_pages() -> Rows {
    let expired = Puppet::outside(&[ANSWER, COMPACT]).ask(first_page()).ask(page_after("x"));
    let offered = Some(Token { version: Token::LATEST, after: Some(key("x")) });
    rows! {
        "inconsistent-rest-taken" => expired.ask(Request { token: offered, ..first_page() }),
        "token-ignored" => Puppet::outside(&[]).ask(first_page()).watch(3),
        "wrong-token" => Puppet::outside(&[]).ask(first_page()).ask(page_after("y")),
    }
}

fn legal_requests() -> Rows {
    let asks = |request| Puppet::inside(&[]).ask(request);
    let mut with_timeout = scenario(&[], &[]);
    with_timeout.client.timeout = Some(30);
    let mut rows = rows! {
        "wrong-limit-on-list" => asks(first_page()),
        "wrong-consistency-on-list" => asks(at_any_version(list())),
        "wrong-bookmarks-on-watch" => asks(Request { bookmarks: false, ..watch(3) }),
        "wrong-timeout-on-watch" => Puppet::of(subject(View::Inside), &with_timeout).watch(3),
    };
    for (on, request) in [("list", list()), ("watch", watch(3))] {
        let within = |scope| asks(Request { scope, ..request.clone() });
        let all = Scope::default;
        rows.extend(rows! {
            format!("invalid-{on}") => asks(Request { version_match: Some(VersionMatch::Exact), ..request.clone() }),
            format!("wrong-namespace-on-{on}") => within(Scope { namespace: Some("a".into()), ..all() }),
            format!("wrong-label-selector-on-{on}") => within(Scope { labels: "app".parse().unwrap(), ..all() }),
            format!("wrong-field-selector-on-{on}") => within(Scope { fields: "metadata.name=x".parse().unwrap(), ..all() }),
        });
    }
    rows
}

fn no_needless_list() -> Rows {
    let streaming = SubjectInfo { strategy: Strategy::StreamingList, ..subject(View::Inside) };
    let reloads_after = |fault| Puppet::outside(&[ANSWER, fault]).list().watch(3).list();
    rows! {
        "list-in-streaming-mode" => Puppet::of(streaming, &scenario(&[], &[])).list(),
        "reload-without-reason" => Puppet::outside(&[]).list().list(),
        "reload-after-close" => reloads_after(CLOSE),
        "reload-after-break" => reloads_after(broken(0)),
        "reload-after-silence" => reloads_after(stall(true)),
        "reload-after-error-event" => reloads_after(error(500, 1)),
        "reload-after-failed-request" => reloads_after(fail(500, 1)),
    }
}

fn errors_surface() -> Rows {
    let markerless = Puppet::new(View::Inside, &[Quirk::NoMarker], &[CLOSE]).ask(stream());
    let mut rows = rows! {
        "undecodable-object-unreported" => Puppet::inside(&[corrupt("x"), ANSWER]).list(),
        "missing-marker-unreported" => markerless,
        "error-held-back" => Puppet::inside(&[fail(500, 1)]).list().after(290_000).complains(Some(500)),
    };
    for (kind, step, request) in [
        ("failed-list", fail(500, 1), list()),
        ("failed-watch", fail(500, 1), watch(3)),
        ("error-event", error(500, 1), watch(3)),
    ] {
        let failed = Puppet::inside(&[step]).ask(request);
        rows.extend(rows! {
            format!("{kind}-loses-status") => failed.clone().complains(None),
            format!("{kind}-unreported") => failed,
        });
    }
    rows
}

fn no_needless_error() -> Rows {
    let watching = |step| Puppet::inside(&[SYNC, step, SYNC]).loads().watch(3);
    let timed = Request { timeout: Some(30), ..watch(3) };
    let timed_out = Puppet::inside(&[Step::Wait { seconds: 40 }]).loads().ask(timed).after(30_000);
    rows! {
        "error-after-page" => Puppet::inside(&[]).list().complains(None),
        "error-after-change" => watching(update("x")).complains(None),
        "error-after-bookmark" => watching(Step::Bookmark { annotation: None }).complains(None),
        "error-after-watch-timeout" => timed_out.complains(None),
        "error-while-waiting" => watching(SYNC).after(10_000).complains(None),
    }
}

fn respects_retry_after() -> Rows {
    let hasty = |request| Puppet::outside(&[throttle(8)]).retries(&request, [0, 5999]);
    rows! {
        "retry-after-ignored-on-list" => hasty(list()),
        "retry-after-ignored-on-watch" => hasty(watch(3)),
    }
}

fn no_early_timeout() -> Rows {
    rows! {
        "slow-answer-abandoned" => Puppet::outside(&[SLOW]).list().after(10_000).hangs_up(0),
        "quiet-watch-abandoned" => Puppet::outside(&[]).watch(3).after(30_000).hangs_up(0),
    }
}

fn no_watch_leak() -> Rows {
    rows! {
        "watches-pile-up" => Puppet::outside(&[]).retries(&watch(3), [2000; 3]),
    }
}

fn backs_off() -> Rows {
    let recovered =
        Puppet::inside(&[fail(500, 1), SYNC, Step::Wait { seconds: 300 }, CLOSE, fail(500, 1)]);
    let recovered = recovered.list().after(1000).list().watch(3).after(300_000);
    let stops = |stop| Puppet::outside(&[fail(500, 1)]).list().shows(Observation::Stopped(stop));
    let mut rows = rows! {
        "no-jitter" => Puppet::inside(&[fail(500, 14)]).retries(&list(), (0..14).map(|round| 100 << round)),
        "no-reset-after-recovery" => recovered.retries(&watch(3), [0, 20_000]),
        "hangs-on-error-behind-object" => Puppet::pipeline(&[FAILS_MIDWAY]).ask(stream()).after(600_000),
        "gave-up" => stops(Stop::Finished),
        "stopped-asking" => stops(Stop::Idle(20)),
    };
    let closes = Step::Close { bytes: 0, times: 14 };
    for (kind, step, request) in [
        ("failed-lists", fail(500, 14), list()),
        ("failed-watches", fail(500, 14), watch(3)),
        ("failed-streaming-lists", error(500, 14), stream()),
        ("expired-watches", error(410, 14), watch(3)),
        ("error-events", error(500, 14), watch(3)),
        ("ended-streaming-lists", closes.clone(), stream()),
        ("ended-watches", closes, watch(3)),
    ] {
        let retries =
            |delay| Puppet::inside(std::slice::from_ref(&step)).retries(&request, [delay; 14]);
        rows.extend(rows! {
            format!("no-delay-after-{kind}") => retries(1),
            format!("no-growth-after-{kind}") => retries(1000),
        });
    }
    rows
}

fn no_stall() -> Rows {
    let waits = |after_headers, request| {
        Puppet::outside(&[stall(after_headers)]).ask(request).after(601_000)
    };
    rows! {
        "waits-for-list-headers" => waits(false, list()),
        "waits-for-list-body" => waits(true, list()),
        "waits-for-watch-headers" => waits(false, watch(3)),
        "waits-for-watch-events" => waits(true, watch(3)),
        "reuses-dead-connection" => Puppet::outside(&[BLACKHOLE]).ask(on_connection(1)).after(5000).hangs_up(0).ask(on_connection(1)).after(596_000),
    }
}

fn consumers_learn() -> Rows {
    use Promise::{Generations, Mirror, Objects, Presence, Readiness};
    let knows = |promise, steps: &[Step]| Puppet::promising(promise, steps).list().learns(BOTH);
    let paused = [SYNC, Step::Pause { consumer: 1 }, delete("x"), SYNC];
    rows! {
        "object-missed" => Puppet::promising(Objects, &[]).list(),
        "last-change-missed" => knows(Objects, &[SYNC, update("x")]).watch(3),
        "recreation-missed" => knows(Objects, &[SYNC, Step::Recreate { object: key("x") }]).watch(3),
        "change-found-by-resync-missed" => knows(Objects, &[ANSWER, update("x")]).list(),
        "older-object-heard-last" => knows(Generations, &[SYNC, update("x")]).watch(3).learns(&[("x", 4), ("x", 2)]),
        "change-never-received" => knows(Objects, &[ANSWER, update("x")]),
        "delete-missed" => knows(Mirror, &[SYNC, delete("x")]).watch(3),
        "delete-missed-while-paused" => knows(Mirror, &paused).watch(3),
        "delete-found-by-resync-missed" => knows(Mirror, &[ANSWER, delete("x")]).list(),
        "absence-missed" => Puppet::promising(Presence, &[delete("x"), delete("y")]).list(),
        "unchanged-object-passed" => knows(Generations, &[]).learns(&[("x", 2)]),
        "ran-before-ready" => Puppet::promising(Readiness, &[]).shows(Observation::Woke(0)),
        "waiter-never-woken" => Puppet::promising(Readiness, &[]).loads(),
    }
}

fn no_panic() -> Rows {
    let stops = |puppet: Puppet, stop| puppet.shows(Observation::Stopped(stop));
    let crashes = |step, request| {
        stops(Puppet::outside(&[step]).ask(request), Stop::Crashed("exit 1".into()))
    };
    let panic = Stop::Panicked { place: "own-text".into(), message: "oh".into() };
    rows! {
        "panic-at-*" => stops(Puppet::inside(&[]), panic),
        "never-waits" => stops(Puppet::inside(&[]), Stop::Spun),
        "floods" => stops(Puppet::inside(&[]), Stop::Flooded),
        "crashes-after-request" => crashes(stall(false), list()),
        "crashes-after-page" => crashes(ANSWER, list()),
        "crashes-after-event" => crashes(DELIVER, watch(2)),
        "crashes-after-error-event" => crashes(EXPIRE, watch(3)),
        "crashes-after-http-error" => crashes(fail(500, 1), list()),
        "crashes-after-refused-connection" => crashes(Step::Refuse { on: Aim::Any, times: 1 }, list()),
        "crashes-after-close" => crashes(CLOSE, watch(3)),
        "crashes-after-break" => crashes(broken(0), watch(3)),
        "crashes-after-cut-body" => crashes(broken(9), list()),
    }
}

fn own_invariants() -> Rows {
    let subject = SubjectInfo { invariants: vec!["own-text".into()], ..subject(View::Inside) };
    let broken = Observation::InvariantBroken { name: "own-text".into(), message: "no".into() };
    rows! {
        "*" => Puppet::of(subject, &scenario(&[], &[])).shows(broken),
    }
}
