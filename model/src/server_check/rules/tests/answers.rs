//! Whether requests are answered, and in what form.

use super::{Case, aware, resumed, stream};
use crate::VersionMatch;
use crate::server_check::fixture::{Script, all, status};
use crate::server_check::{Flaw, ListAnswer, Query, Rejection, WatchEnd, unsupported};

pub(super) fn headers_come_first() -> Vec<Case> {
    fn busy(script: &mut Script) -> &mut Script {
        resumed(script).send("~a@6")
    }
    fn two_unanswered(script: &mut Script) -> &mut Script {
        script.unanswered(all().at("6")).unanswered(all().at("6"))
    }
    vec![
        ("held", |s| resumed(s).idle(2).send("~a@6")),
        ("waiting", resumed),
        ("unchecked", |s| busy(s).idle(11)),
        ("waiting", |s| two_unanswered(busy(s)).idle(5)),
        ("waiting", |s| two_unanswered(busy(s)).freeze(60)),
        ("headers-wait-for-event", |s| two_unanswered(busy(s)).idle(11)),
        ("headers-wait-for-event", |s| resumed(s).unanswered(all()).unanswered(all()).idle(11)),
        ("unchecked", |s| busy(s).unanswered(all().at("6")).idle(11)),
        // Other quiet watches are answered, so these wait for something else.
        ("held", |s| two_unanswered(resumed(s)).idle(11)),
        ("unchecked", |s| two_unanswered(s).idle(11)),
        ("unchecked", |s| busy(s).unanswered(all().at("1")).unanswered(all().at("1")).idle(11)),
    ]
}

pub(super) fn validates_options() -> Vec<Case> {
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

pub(super) fn well_formed_answers() -> Vec<Case> {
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
        ("stall", |s| s.list(all(), "5", "a@3").unanswered(all().at("5")).idle(11)),
    ]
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
