//! What watches deliver, and how they end.

use super::{COUNTING, Case, aware, resumed, thrice};
use crate::server_check::fixture::{Script, all, status};
use crate::server_check::{Rejection, WatchEnd};

pub(super) fn watch_is_complete() -> Vec<Case> {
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

pub(super) fn watch_is_ordered() -> Vec<Case> {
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

pub(super) fn expired_is_410() -> Vec<Case> {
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

pub(super) fn watch_survives() -> Vec<Case> {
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
