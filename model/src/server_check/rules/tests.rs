//! For each rule, transcripts that keep it, that break it, and that only look as if they did.

mod answers;
mod bookmarks;
mod delivery;
mod lists;
mod narrowing;
mod versions;

use std::collections::BTreeSet;

use crate::server_check::fixture::{Script, all, status, streaming};
use crate::server_check::{ListAnswer, SERVER_RULES, WatchEnd};

type Case = (&'static str, fn(&mut Script) -> &mut Script);

#[track_caller]
fn expect(rule: &str, cases: &[Case]) {
    for (index, (expected, write)) in cases.iter().enumerate() {
        assert_eq!(write(&mut Script::default()).verdict(rule), *expected, "{rule}, case {index}");
    }
}

fn cases_of(rule: &str) -> Vec<Case> {
    match rule {
        "pages-are-one-snapshot" => lists::pages_are_one_snapshot(),
        "watch-is-complete" => delivery::watch_is_complete(),
        "watch-is-ordered" => delivery::watch_is_ordered(),
        "selectors-apply" => narrowing::selectors_apply(),
        "field-selectors-apply" => narrowing::field_selectors_apply(),
        "namespaces-apply" => narrowing::namespaces_apply(),
        "list-is-as-asked" => lists::list_is_as_asked(),
        "versions-rise" => versions::versions_rise(),
        "delete-has-own-version" => versions::delete_has_own_version(),
        "headers-come-first" => answers::headers_come_first(),
        "expired-is-410" => delivery::expired_is_410(),
        "initial-events-end" => bookmarks::initial_events_end(),
        "no-unasked-bookmark" => bookmarks::no_unasked_bookmark(),
        "watch-survives" => delivery::watch_survives(),
        "validates-options" => answers::validates_options(),
        "well-formed-answers" => answers::well_formed_answers(),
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

fn stream(script: &mut Script) -> &mut Script {
    script.list(all(), "5", "a@3").watch(streaming())
}
