//! End markers and other bookmarks.

use super::{Case, expect, resumed, stream, thrice};
use crate::Level;
use crate::server_check::fixture::{Script, all, status, streaming};
use crate::server_check::{Query, WatchEnd, rules};

pub(super) fn initial_events_end() -> Vec<Case> {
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
    let judgement = rules::bookmarks::initial_events_end(&thrice(&mut Script::default(), late).0);
    assert_eq!(judgement.complaints[0].level, Level::Should);
}

pub(super) fn no_unasked_bookmark() -> Vec<Case> {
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
