//! What the rules tolerate in another process, and what they still do not.

use watchcheck_model::{Aim, Millis, Quirk, Step, View, judge};

use crate::puppet::*;

#[test]
fn at_a_sync_each_object_may_be_later_than_listed_but_not_missing() {
    let causes = |lines: &[_]| {
        let client = Puppet::new(View::Outside, &[], &[SYNC, update("x"), update("y")]);
        client.list().watch(3).prints(lines).synced().causes("complete-at-ready")
    };
    assert_eq!(causes(&[("x", 2), ("y", 3)]), NONE);
    assert_eq!(causes(&[("x", 2), ("y", 5)]), NONE);
    assert_eq!(causes(&[("x", 4)]).len(), 1);
    assert_eq!(causes(&[("x", 2), ("y", 3), ("z", 3)]).len(), 1);
    // An object that has merely moved on is not blamed along with the one that is wrong.
    assert_eq!(causes(&[("x", 4), ("y", 3), ("z", 3)]), ["left-over-from-earlier-sync"]);
}

#[test]
fn a_sync_may_be_announced_after_the_next_list_but_not_before_the_last_page() {
    let late = Puppet::new(View::Outside, &[], &[Step::Answer {}, update("x")]).list().list();
    assert_eq!(late.prints(&[("x", 2), ("y", 3)]).synced().causes("complete-at-ready"), NONE);

    let early = Puppet::new(View::Outside, &[], &[]).ask(first_page()).prints(&[("x", 2)]).synced();
    assert_eq!(early.causes("complete-at-ready"), ["announced-before-last-page"]);
}

#[test]
fn a_cache_must_converge_whether_or_not_syncs_are_announced() {
    let causes = |view, lines: &[_]| {
        Puppet::new(view, &[], &[]).list().prints(lines).watch(3).causes("converges")
    };
    assert_eq!(causes(View::Cache, &[("x", 2), ("y", 3)]), NONE);
    assert_eq!(causes(View::Cache, &[("x", 2)]), ["object-not-applied"]);
    assert_eq!(causes(View::Outside, &[("x", 2), ("y", 3)]), ["never-ready"]);
    assert_eq!(causes(View::Requests, &[]), NONE);
}

#[test]
fn a_streaming_list_that_the_server_cannot_finish_is_told_apart() {
    for (quirk, cause) in [
        (Quirk::NoMarker, "server-sent-no-end-marker"),
        (Quirk::NoStreamingLists, "no-fallback-to-plain-list"),
    ] {
        let waiting = || Puppet::new(View::Outside, &[quirk], &[ANSWER]).ask(stream());
        assert_eq!(waiting().causes("converges"), [cause]);
        let fell_back = waiting().list().prints(&[("x", 2), ("y", 3)]).synced();
        assert_eq!(fell_back.causes("converges"), NONE);
    }
}

#[test]
fn a_printed_delete_is_no_time_travel_unless_the_object_comes_back() {
    let deleted = || {
        let steps = [SYNC, update("x"), Step::Delete { object: key("x") }];
        Puppet::new(View::Cache, &[], &steps).list().watch(3).prints(&[("x", 4), ("x", 0)])
    };
    assert_eq!(deleted().causes("no-time-travel"), NONE);
    assert_eq!(deleted().prints(&[("x", 4)]).causes("no-time-travel"), ["older-object-applied"]);
}

#[test]
fn a_watch_must_not_resume_behind_a_printed_change() {
    let sent = || Puppet::new(View::Cache, &[], &[SYNC, update("x"), SYNC, CLOSE]).list().watch(3);
    let rule = "resumes-from-latest";
    assert_eq!(sent().watch(3).causes(rule), NONE);
    assert_eq!(sent().prints(&[("x", 4)]).watch(3).causes(rule), ["version-behind"]);
}

#[test]
fn a_client_that_prints_an_undecodable_object_has_read_it() {
    let steps = [SYNC, Step::Corrupt { object: key("x") }, SYNC, CLOSE];
    let resumed = || Puppet::new(View::Cache, &[], &steps).list().watch(3).watch(4);
    let rule = "resumes-from-latest";
    assert_eq!(resumed().prints(&[("x", 4)]).causes(rule), NONE);
    assert_eq!(resumed().causes(rule), ["version-of-undecoded-line"]);
}

#[test]
fn a_reset_may_destroy_a_bookmark() {
    let causes = |reset| {
        let cut = Step::Break { on: Aim::Watch, bytes: 0, reset, times: 1 };
        let steps = [SYNC, Step::Churn { versions: 5 }, Step::Bookmark { annotation: None }, cut];
        let client = Puppet::new(View::Requests, &[], &steps).list().watch(3).watch(3);
        client.causes("resumes-from-latest")
    };
    assert_eq!(causes(true), NONE);
    assert_eq!(causes(false), ["bookmark-ignored"]);
}

#[test]
fn a_busy_loop_is_seen_through_hiccups_and_a_few_quick_retries_are_none() {
    let causes = |delays: &[Millis]| {
        let refuse = Step::Refuse { on: Aim::Any, times: 20 };
        let client = Puppet::new(View::Requests, &[], &[refuse]);
        client.retries(&list(), delays.iter().copied().cycle().take(20)).causes("backs-off")
    };
    assert_eq!(causes(&[1, 1, 1, 300]), ["no-delay-after-failed-lists"]);
    assert_eq!(causes(&[1, 1000]), NONE);
    assert_eq!(causes(&[100]), NONE);
}

#[test]
fn after_a_410_a_client_may_empty_its_cache_and_watch_with_no_version() {
    let steps = [SYNC, update("x"), SYNC, delete("y"), EXPIRE];
    let expired =
        || Puppet::outside(&steps).list().prints(BOTH).synced().watch(3).prints(&[("x", 4)]);
    let emptied = expired().prints(&[("x", 0), ("y", 0)]).ask(fresh_watch()).prints(&[("x", 4)]);
    assert_eq!(judge(&emptied.trace()), []);

    let kept = expired().ask(fresh_watch());
    assert_eq!(kept.causes("converges"), ["left-over-from-earlier-sync"]);
    let unprovoked = Puppet::outside(&[SYNC, CLOSE]).list().watch(3).ask(fresh_watch());
    assert_eq!(unprovoked.causes("resumes-from-latest"), ["version-dropped"]);
}

#[test]
fn a_short_list_beside_an_informer_may_be_dropped() {
    let informer = |steps: &[Step]| Puppet::new(View::Requests, &[], steps).list();
    let rule = "follows-pages";
    assert_eq!(informer(&[]).ask(first_page()).watch(3).causes(rule), NONE);
    assert_eq!(informer(&[SYNC, CLOSE]).watch(3).ask(first_page()).watch(3).causes(rule), NONE);
    assert_eq!(informer(&[]).watch(3).ask(first_page()).causes("no-needless-list"), NONE);
    assert_eq!(informer(&[]).watch(3).list().causes("no-needless-list"), ["reload-without-reason"]);
    let built_on = informer(&[ANSWER, update("y")]).ask(first_page()).watch(4);
    assert_eq!(built_on.causes(rule), ["token-ignored"]);

    let two = || watchcheck_model::Request { limit: Some(2), ..list() };
    let between_pages = Puppet::outside(&[]).ask(first_page()).ask(two()).ask(page_after("x"));
    assert_eq!(between_pages.causes(rule), NONE);
    let whole = informer(&[ANSWER, update("y")]).ask(two()).watch(3);
    assert_eq!(whole.causes("resumes-from-latest"), NONE);
}

#[test]
fn a_hang_up_may_be_a_slow_reaction_to_a_large_event() {
    let hangs_up_after_3_s = |bytes| {
        let steps = [Step::Fill { object: key("x"), bytes }, update("y")];
        Puppet::outside(&steps).watch(3).after(3000).hangs_up(0).causes("no-early-timeout")
    };
    assert_eq!(hangs_up_after_3_s(1 << 20), NONE);
    assert_eq!(hangs_up_after_3_s(100), ["quiet-watch-abandoned"]);
}
