//! For each rule, transcripts that keep it, that break it, and that only look as if they did.

use std::collections::BTreeSet;

use crate::server_check::fixture::{Script, all, status, streaming};
use crate::server_check::{
    Flaw, ListAnswer, Query, Rejection, SERVER_RULES, Selection, WatchEnd, unsupported,
};
use crate::{Level, VersionMatch};

type Case = (&'static str, fn(&mut Script) -> &mut Script);

#[track_caller]
fn expect(rule: &str, cases: &[Case]) {
    for (index, (expected, write)) in cases.iter().enumerate() {
        assert_eq!(write(&mut Script::default()).verdict(rule), *expected, "{rule}, case {index}");
    }
}

fn cases_of(rule: &str) -> Vec<Case> {
    match rule {
        "pages-are-one-snapshot" => pages_are_one_snapshot(),
        "watch-is-complete" => watch_is_complete(),
        "watch-is-ordered" => watch_is_ordered(),
        "selectors-apply" => selectors_apply(),
        "expired-is-410" => expired_is_410(),
        "initial-events-end" => initial_events_end(),
        "no-unasked-bookmark" => no_unasked_bookmark(),
        "watch-survives" => watch_survives(),
        "validates-options" => validates_options(),
        "well-formed-answers" => well_formed_answers(),
        _ => panic!("{rule} has no transcripts"),
    }
}

#[test]
fn each_transcript_gets_its_verdict() {
    for server in SERVER_RULES {
        expect(server.rule.name, &cases_of(server.rule.name));
    }
}

#[test]
fn each_rule_has_a_transcript_for_each_declared_cause_and_shows_no_other() {
    for server in SERVER_RULES {
        let name = server.rule.name;
        let verdicts: Vec<String> = cases_of(name)
            .iter()
            .map(|(_, write)| write(&mut Script::default()).verdict(name))
            .collect();
        let mut shown: BTreeSet<_> = verdicts.iter().flat_map(|v| v.split(' ')).collect();
        shown.remove("waiting");
        let declared = server.causes.iter().copied().chain(["held", "unchecked"]);
        assert_eq!(shown, declared.collect(), "{name}");
    }
}

#[test]
fn no_rule_holds_on_an_empty_transcript_and_none_about_watches_on_lists_alone() {
    let mut lists_only = Script::default();
    lists_only.list(all(), "5", "a@3").watch(all()).end(WatchEnd::Refused(status(405, "")));
    lists_only.watch(all().at("1")).end(WatchEnd::Refused(status(410, "too old")));
    for server in SERVER_RULES {
        assert_eq!(Script::default().verdict(server.rule.name), "unchecked");
        if server.is_about_watches() {
            assert_eq!(server.judge(&lists_only.0).unchecked, Some("the server took on no watch"));
        }
    }
}

/// Enough rising versions to show a counter.
const COUNTING: &str = ">c@10 >d@11 >e@12 >f@13 >g@14 >h@15 >i@16 >j@17";

/// Shows that the server reads `resourceVersionMatch`.
fn aware(script: &mut Script) -> &mut Script {
    let refusal = ListAnswer::Refused(status(422, ""));
    script.list(all().at("0"), "5", "a@3").answer(all().exactly("0"), refusal)
}

/// A list of `a`, and a watch from its version.
fn resumed(script: &mut Script) -> &mut Script {
    script.list(all(), "5", "a@3").watch(all().at("5"))
}

fn thrice(script: &mut Script, attempt: fn(&mut Script) -> &mut Script) -> &mut Script {
    attempt(attempt(attempt(script)))
}

fn pages_are_one_snapshot() -> Vec<Case> {
    fn first(script: &mut Script) -> &mut Script {
        script.page("", "5", "a@2", "t")
    }
    vec![
        ("held", |s| first(s).page("t", "5", "", "u").page("u", "5", "b@3", "")),
        ("unchecked", |s| s.list(all(), "5", "a@2 b@3")),
        ("version-changes", |s| first(s).page("t", "6", "b@3", "")),
        ("object-repeated", |s| first(s).page("t", "5", "a@2 b@3", "")),
        ("later-write-visible", |s| first(s).write("b@3>b@6").page("t", "5", "b@6", "")),
        ("object-missing", |s| {
            first(s).page("t", "5", "", "").list(all().exactly("5"), "5", "a@2 b@3")
        }),
        ("object-missing", |s| {
            first(s.list(all(), "4", "a@2 b@3")).page("t", "5", "", "").list(all(), "9", "b@3")
        }),
        // Someone else deleted `b` before the first page, and made it again after the last.
        ("held", |s| {
            first(s.list(all(), "4", "a@2 b@3")).page("t", "5", "", "").list(all(), "9", "b@9")
        }),
    ]
}

fn watch_is_complete() -> Vec<Case> {
    fn two(script: &mut Script) -> &mut Script {
        script.list(all(), "5", "a@3 b@4")
    }
    fn silent_from_a(script: &mut Script) -> &mut Script {
        script.watch(all().at("3")).idle(11).watch(all().at("3")).idle(11)
    }
    vec![
        ("held", |s| resumed(s).write("a@3>a@6 a@6> >a@8").send("~a@6 -a@7 +a@8")),
        ("unchecked", |s| resumed(s).idle(11)),
        ("event-lost", |s| resumed(s).write("a@3>a@6 a@6>a@7").send("~a@7")),
        ("event-lost", |s| resumed(s).write("a@3> >a@7 a@7>").send("+a@7 -a@8")),
        ("wrong-event-type", |s| resumed(s).write("a@3>a@6").send("+a@6")),
        ("waiting", |s| resumed(s).write("a@3>").idle(5)),
        ("event-lost", |s| resumed(s).write("a@3>").idle(11)),
        // Events still come, so the watches may only be lagging.
        ("waiting", |s| resumed(s).write("a@3>").idle(9).send("+b@7").idle(9)),
        ("event-lost", |s| {
            resumed(s).write("a@3>").idle(9).send("+b@7").idle(9).send("~b@8").idle(9)
        }),
        // A list took two seconds, so the server is overloaded.
        ("waiting", |s| {
            resumed(s.freeze(2)).0.lists[0].sent = std::time::Duration::ZERO;
            s.write("a@3>").idle(30)
        }),
        // The silence may be the network's, or the prober's own.
        ("waiting", |s| resumed(s).write("a@3>").freeze(60)),
        ("unchecked", |s| resumed(s).write("a@3>").end(WatchEnd::Closed).idle(11)),
        // Writes from before the probe, if a watch from the other object tells their order.
        ("held", |s| two(s).watch(all().at("4")).watch(all().at("3")).send("+b@4")),
        ("event-lost", |s| silent_from_a(two(s).watch(all().at("4")))),
        ("unchecked", |s| silent_from_a(two(s).watch(all().at("4")).send("+a@3"))),
        ("unchecked", |s| silent_from_a(two(s))),
        // Or if the probe's own writes do.
        ("event-lost", |s| silent_from_a(two(s.write(COUNTING)))),
        ("unchecked", |s| silent_from_a(two(s.write(">c@90 >d@10")).watch(all().at("4")))),
        // A loss since the first version would have been for `expired-is-410`.
        ("unchecked", |s| two(s).watch(all().at("1")).send("+a@3 +b@4")),
        ("unchecked", |s| s.list(all(), "5", "a@3 b@77").watch(all().at("3")).idle(11)),
        // Other people's writes.
        ("held", |s| resumed(s).send("+b@6 ~b@7 -a@8 +c@9").list(all(), "8", "b@7").idle(11)),
        ("event-lost", |s| resumed(s).list(all(), "6", "a@6").idle(11)),
        ("event-lost", |s| resumed(s).list(all(), "6", "").idle(11)),
        ("initial-object-missing", |s| {
            s.list(all(), "5", "a@3").watch(all()).idle(11).list(all(), "5", "a@3")
        }),
        // Both writes may be part of the initial state.
        ("unchecked", |s| s.watch(all()).write(">a@6 a@6>a@7").send("+a@7").idle(11)),
    ]
}

fn watch_is_ordered() -> Vec<Case> {
    vec![
        ("held", |s| resumed(s).write("a@3>a@6 >b@7").send("~a@6 b@6 +b@7 b@7")),
        ("unchecked", |s| resumed(s).send("+b@9 +c@8")),
        ("out-of-order", |s| resumed(s).write("a@3>a@6 >b@7").send("+b@7 ~a@6")),
        // The watch lags, so its first delete is not the one that it is known to owe.
        ("held", |s| {
            s.watch(all()).write(">a@6 a@6> >a@8").send("+a@6").write(">b@9 a@8>");
            s.send("-a@7 +a@8 +b@9 -a@10")
        }),
        ("unchecked", |s| {
            s.watch(all()).write(">a@6 a@6> >b@8").send("+a@6").write(">c@9 >a@10 a@10>");
            s.send("-a@7 +b@8 +c@9")
        }),
        ("event-repeated", |s| resumed(s).send("~a@6 ~a@6")),
        ("held", |s| resumed(s).write("a@3>a@6 a@6>").send("~a@6 -a@6")),
        ("old-event-replayed", |s| resumed(s).send("+a@3")),
        ("old-event-replayed", |s| s.write(">a@6 >b@7").watch(all().at("7")).send("+a@6")),
        ("bookmark-ahead", |s| resumed(s).send("b@6 ~a@6")),
        ("bookmark-ahead", |s| resumed(s).write(COUNTING).send("b@20 +c@10")),
        // Nothing shows that these versions are in the order of their numbers.
        ("held", |s| resumed(s).write(">b@90 >c@10").send("+b@90 b@90 +c@10")),
    ]
}

fn selectors_apply() -> Vec<Case> {
    fn picked(script: &mut Script) -> &mut Script {
        let query = Query::of(&Selection::Picked);
        script.list(query.clone(), "5", "").watch(query.at("5")).write("a@3>a@6* a@6*>a@7")
    }
    vec![
        ("held", |s| picked(s).send("+a@6* -a@7*")),
        ("held", |s| picked(s).send("+a@6* -a@6*")),
        ("unchecked", |s| s.list(Query::of(&Selection::Picked), "5", "")),
        ("list-ignores-selector", |s| s.list(Query::of(&Selection::Picked), "5", "a@3")),
        ("watch-ignores-selector", |s| picked(s).send("+a@6* ~a@7")),
        // The plain change is lost too, which is for `watch-is-complete`.
        ("unchecked", |s| picked(s).write("a@7>a@8* a@8*>a@9*").send("+a@6* +a@8*").idle(11)),
        ("entering-is-not-added", |s| picked(s).send("~a@6* -a@7*")),
        ("leaving-is-not-deleted", |s| picked(s).send("+a@6*").idle(11)),
        ("leaving-is-not-deleted", |s| picked(s).write("a@7>a@8* a@8*>").send("+a@6* +a@8* -a@9*")),
    ]
}

fn expired_is_410() -> Vec<Case> {
    fn ancient(script: &mut Script) -> &mut Script {
        resumed(script).watch(all().at("1"))
    }
    vec![
        ("held", |s| ancient(s).end(WatchEnd::Failed(status(410, "too old")))),
        ("held", |s| ancient(s).end(WatchEnd::Refused(status(410, "too old")))),
        ("unchecked", |s| ancient(s).send("+a@2 ~a@3").idle(11)),
        ("unchecked", |s| ancient(s).end(WatchEnd::Refused(status(400, "not a version")))),
        ("waiting", |s| ancient(s).idle(11)),
        ("history-skipped", |s| ancient(ancient(s).idle(11)).idle(11)),
        ("held", |s| ancient(ancient(s).idle(11)).end(WatchEnd::Failed(status(410, ""))).idle(11)),
        ("unchecked", |s| s.list(all(), "x", "a@y").watch(all().at("1")).idle(11)),
        ("closes-without-410", |s| thrice(resumed(s), |s| ancient(s).end(WatchEnd::Closed))),
        ("unchecked", |s| ancient(resumed(s)).end(WatchEnd::Closed)),
        ("wrong-code", |s| ancient(s).end(WatchEnd::Failed(status(500, "too old")))),
        ("410-without-status", |s| {
            ancient(s).end(WatchEnd::Refused(Rejection { is_status: false, ..status(410, "") }))
        }),
        ("other-version-served", |s| resumed(aware(s)).list(all().exactly("1"), "5", "a@3")),
        // A server that is unaware of `resourceVersionMatch`, and one that only lists.
        ("unchecked", |s| resumed(s).list(all().exactly("1"), "5", "a@3")),
        ("unchecked", |s| aware(s).list(all().exactly("1"), "", "a@")),
        // The probe's own writes show that these digits are no counter.
        ("unchecked", |s| ancient(ancient(s.write(">c@90 >d@10")).idle(11)).idle(11)),
    ]
}

fn stream(script: &mut Script) -> &mut Script {
    script.list(all(), "5", "a@3").watch(streaming())
}

fn initial_events_end() -> Vec<Case> {
    fn from_5_after_b(script: &mut Script) -> &mut Script {
        script.list(all(), "5", "a@3").list(all(), "6", "a@3 b@6").watch(streaming().at("5"))
    }
    vec![
        ("held", |s| stream(s).send("+a@3 e@5").list(all(), "5", "a@3")),
        ("unchecked", |s| stream(s).end(WatchEnd::Refused(status(422, "no"))).idle(11)),
        ("unchecked", |s| stream(s).end(WatchEnd::Failed(status(500, "disabled"))).idle(11)),
        ("waiting", |s| stream(s).send("+a@3").idle(5)),
        ("marker-missing", |s| stream(s).send("+a@3 b@5").idle(11)),
        ("marker-repeated", |s| stream(s).send("+a@3 e@5 e@5")),
        ("marker-without-version", |s| stream(s).send("+a@3 e@")),
        ("state-incomplete", |s| stream(s).send("e@5 +a@3").list(all(), "5", "a@3")),
        ("state-has-extra", |s| {
            stream(s).send("+a@3 +b@2 e@5").list(all().exactly("5"), "5", "a@3")
        }),
        ("marker-late", |s| thrice(s, |s| stream(s).send("+a@3").idle(2).send("e@5"))),
        // A lagging replica gives the state at the version asked for, before someone made `b`.
        ("held", |s| from_5_after_b(s).send("+a@3 e@5").list(all(), "6", "a@3 b@6")),
        ("state-incomplete", |s| from_5_after_b(s).send("e@5").list(all(), "6", "a@3 b@6")),
        // Someone else's writes, before and within the stream.
        ("held", |s| {
            stream(s).send("+b@6 +c@7 -c@8 e@8").list(all(), "9", "").list(
                all().exactly("8"),
                "8",
                "b@6",
            )
        }),
        ("held", |s| {
            s.list(all(), "5", "a@3").watch(streaming().at("0")).send("e@2").list(all(), "5", "a@3")
        }),
    ]
}

#[test]
fn a_marker_is_late_only_after_repeated_and_proven_silence() {
    fn late(script: &mut Script) -> &mut Script {
        stream(script).send("+a@3").idle(2).send("e@5 ~a@6")
    }
    expect(
        "initial-events-end",
        &[
            ("marker-late", |s| thrice(s, late)),
            ("marker-late", |s| stream(late(s)).send("+a@3").idle(11)),
            ("marker-missing marker-late", |s| stream(late(s)).send("+a@3 ~a@6").idle(11)),
            ("held", late),
            ("held", |s| thrice(s, |s| stream(s).send("+a@3").freeze(5).send("e@5"))),
            // Slow to start, but the marker follows the state at once.
            ("held", |s| {
                thrice(s, |s| s.list(all(), "2", "").watch(streaming()).idle(2).send("e@2"));
                stream(s).idle(2).send("+a@3 e@5")
            }),
        ],
    );
    let judgement = super::bookmarks::initial_events_end(&thrice(&mut Script::default(), late).0);
    assert_eq!(judgement.complaints[0].level, Level::Should);
}

fn no_unasked_bookmark() -> Vec<Case> {
    fn with_bookmarks() -> Query {
        Query { bookmarks: true, ..all() }
    }
    vec![
        ("held", |s| s.watch(all()).send("+a@3 ~a@6")),
        ("unchecked", |s| s.watch(all()).send("+a@3").idle(11)),
        ("unasked-end-marker", |s| s.watch(all().at("0")).send("+a@3 e@5")),
        ("unasked-end-marker", |s| s.watch(with_bookmarks().at("5")).send("e@5")),
        ("unasked-bookmark", |s| resumed(s).send("b@6")),
        // Defaulting turns `sendInitialEvents` on.
        ("unchecked", |s| s.watch(with_bookmarks()).send("e@5")),
    ]
}

fn watch_survives() -> Vec<Case> {
    vec![
        ("held", |s| resumed(s).send("~a@6")),
        ("unchecked", |s| s.watch(all()).send("+a@3").idle(11)),
        ("held", |s| resumed(resumed(s).end(WatchEnd::Closed)).send("~a@6")),
        // The probe ended before it could tell whether the early end repeats.
        ("unchecked", |s| resumed(s).send("~a@6").watch(all()).end(WatchEnd::Closed)),
        // The newest object's version may have expired too.
        ("unchecked", |s| thrice(resumed(s), |s| s.watch(all().at("3")).end(WatchEnd::Closed))),
        // A timeout, and a client that is dropped for being too slow.
        ("unchecked", |s| thrice(s, |s| resumed(s).idle(60).end(WatchEnd::Closed))),
        ("unchecked", |s| {
            thrice(s, |s| resumed(s).send(&"~a@6 ".repeat(100)).end(WatchEnd::Closed))
        }),
        ("closes-early", |s| thrice(s, |s| resumed(s).send("~a@6").end(WatchEnd::Closed))),
        ("connection-breaks", |s| {
            thrice(s, |s| s.watch(all()).end(WatchEnd::Broken("reset".into())))
        }),
        ("ends-with-error", |s| {
            thrice(s, |s| resumed(s).send("~a@6").end(WatchEnd::Failed(status(500, ""))))
        }),
        ("unchecked", |s| {
            thrice(s, |s| resumed(s).send("~a@6").end(WatchEnd::Failed(status(410, ""))))
        }),
    ]
}

fn validates_options() -> Vec<Case> {
    fn unversioned() -> Query {
        Query { version_match: Some(VersionMatch::NotOlderThan), ..all() }
    }
    fn initial_events() -> Query {
        Query { initial_events: Some(true), ..all() }
    }
    fn refused(code: u16) -> ListAnswer {
        ListAnswer::Refused(status(code, ""))
    }
    vec![
        ("held", aware),
        ("unchecked", |s| s.list(all(), "5", "").answer(unversioned(), refused(429))),
        ("unchecked", |s| s.list(all(), "5", "").answer(unversioned(), refused(500))),
        ("forbidden-list-served", |s| aware(s).list(unversioned(), "5", "")),
        ("forbidden-watch-served", |s| resumed(aware(s)).watch(unversioned())),
        ("refusal-without-status", |s| {
            let bare = Rejection { is_status: false, ..status(400, "") };
            s.list(all(), "5", "").answer(unversioned(), ListAnswer::Refused(bare))
        }),
        // A server that is unaware of `resourceVersionMatch`, with or without streaming lists.
        ("unchecked", |s| resumed(s).list(unversioned(), "5", "").watch(unversioned())),
        ("unchecked", |s| stream(s).list(initial_events(), "5", "")),
        ("unchecked", |s| stream(s).send("+a@3 e@5").watch(initial_events())),
        ("unchecked", |s| {
            s.answer(all().at("1"), refused(410)).answer(all().exactly("1"), refused(410));
            s.list(unversioned(), "5", "")
        }),
        ("forbidden-list-served", |s| {
            s.list(Query { token: Some("t".into()), ..all().at("5") }, "5", "")
        }),
        // Servers that refuse nothing forbidden, though they honour `Exact`.
        ("forbidden-list-served", |s| {
            s.list(all().at("1"), "5", "").answer(all().exactly("1"), refused(410));
            s.list(unversioned(), "5", "")
        }),
        ("forbidden-list-served", |s| {
            s.list(all().at("3"), "5", "").list(all().exactly("3"), "3", "");
            s.list(unversioned(), "5", "")
        }),
        ("legal-options-refused", |s| s.answer(all().at("0"), refused(400))),
        ("unchecked", |s| s.answer(all().exactly("5"), refused(400))),
        // A server from before `sendInitialEvents`, and one that knows it.
        ("held", |s| aware(s).list(initial_events(), "5", "")),
        ("forbidden-list-served", |s| stream(aware(s)).list(initial_events(), "5", "")),
        ("forbidden-list-served", |s| stream(s).send("e@5").list(initial_events(), "5", "")),
    ]
}

fn well_formed_answers() -> Vec<Case> {
    fn stall(script: &mut Script) -> &mut Script {
        script.answer(all(), ListAnswer::Flawed(Flaw::Stall))
    }
    vec![
        ("held", |s| resumed(stall(s)).send("~a@6")),
        ("unchecked", stall),
        ("stall", |s| stall(stall(s))),
        ("garbage", |s| s.answer(all(), ListAnswer::Flawed(Flaw::Garbage("<html>".into())))),
        ("endless-line", |s| resumed(s).end(WatchEnd::Flawed(Flaw::Endless))),
        ("event-without-version", |s| resumed(s).send("~a@")),
        ("list-without-version", |s| s.list(all(), "", "").watch(all())),
        ("held", |s| s.list(all(), "", "").watch(all()).end(WatchEnd::Refused(status(405, "")))),
        ("stall", |s| {
            resumed(s).0.watches[0].answered = None;
            s.idle(11)
        }),
    ]
}

#[test]
fn a_silent_old_watch_is_sent_twice_and_a_dying_one_three_times() {
    let mut script = Script::default();
    let mut repeats = |step: fn(&mut Script) -> &mut Script| step(&mut script).0.to_repeat();
    assert_eq!(repeats(|s| s.list(all(), "5", "a@3").watch(all().at("1")).idle(9)), []);
    assert_eq!(repeats(|s| s.idle(2)), [all().at("1")]);
    assert_eq!(repeats(|s| s.watch(all().at("1")).idle(11)), []);
    for expected in [1, 1, 0] {
        assert_eq!(repeats(|s| s.watch(all()).end(WatchEnd::Closed)).len(), expected);
    }
}

#[test]
fn a_feature_is_unsupported_only_if_always_refused() {
    let mut script = Script::default();
    stream(resumed(aware(&mut script))).end(WatchEnd::Refused(status(422, "gate is off")));
    let features: Vec<_> = unsupported(&script.0).into_iter().map(|(name, _)| name).collect();
    assert_eq!(features, ["streaming lists", "watch bookmarks"]);
    assert_eq!(unsupported(&stream(&mut script).0), []);
}

#[test]
fn a_version_match_that_changes_no_answer_is_unsupported() {
    let mut script = Script::default();
    script.list(all().at("1"), "5", "a@3").list(all().exactly("1"), "5", "a@3");
    assert_eq!(unsupported(&script.0), [("resourceVersionMatch", "it changed no answer".into())]);
    assert_eq!(unsupported(&aware(&mut script).0), []);
}
