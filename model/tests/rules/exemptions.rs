//! Each exemption excuses what it is for, and no more.

use watchcheck_model::{Aim, Annotation, Event, Promise, Quirk, Request, Step, SubjectInfo, View};

use crate::puppet::*;

#[test]
fn only_a_breach_that_misleads_excuses_a_wrong_cache() {
    let marker = |annotation| Step::Bookmark { annotation: Some(annotation) };
    let deaf_after = |breach| {
        Puppet::outside(&[SYNC, breach, update("x")])
            .list()
            .prints(BOTH)
            .synced()
            .watch(3)
            .causes("converges")
    };
    assert_eq!(deaf_after(marker(Annotation::Unasked)), ["object-not-applied"]);
    assert_eq!(deaf_after(marker(Annotation::False)), ["object-not-applied"]);
    assert_eq!(deaf_after(Step::OmitVersion { on: Aim::Watch }), NONE);

    let opening = || Puppet::inside(&[marker(Annotation::False), CLOSE]).ask(stream());
    assert_eq!(opening().causes("converges"), ["never-ready"]);
    let believed = opening().emits(Event::SyncEnd).synced();
    assert_eq!(believed.clone().causes("converges"), NONE);
    assert_eq!(believed.causes("complete-at-ready"), ["false-marker-believed"]);
}

#[test]
fn a_silent_expiry_excuses_a_relist_but_not_a_wrong_cache() {
    let steps = [ANSWER, update("x"), Step::Compact {}, ANSWER];
    let closed = Puppet::new(View::Outside, &[Quirk::SilentExpiry], &steps)
        .list()
        .prints(BOTH)
        .synced()
        .watch(3);
    assert_eq!(closed.clone().causes("converges"), ["change-never-received"]);
    assert_eq!(closed.list().causes("no-needless-list"), NONE);
}

#[test]
fn an_old_state_explains_the_loss_of_just_what_it_lacks_and_just_once() {
    let stale =
        || Puppet::pipeline(&[SYNC, EXPIRE, LAG]).loads().watch(3).ask(at_any_version(list()));
    let rule = "atomic-resync";
    assert_eq!(stale().prints(&[("y", 0)]).causes(rule), NONE);
    assert_eq!(stale().prints(&[("x", 0)]).causes(rule), ["cache-half-built"]);
    assert_eq!(stale().prints(&[("y", 0), ("y", 3), ("y", 0)]).causes(rule), ["cache-half-built"]);
}

#[test]
fn an_old_state_is_blamed_for_what_it_brings_even_if_the_cache_changed_while_it_was_sent() {
    let steps =
        [SYNC, delete("x"), SYNC, EXPIRE, LAG, Step::Stall { on: Aim::Any, after_headers: true }];
    let opening = Puppet::pipeline(&steps).loads().watch(3).ask(at_any_version(stream()));
    assert_eq!(
        opening.prints(&[("x", 0), ("x", 2)]).causes("no-time-travel"),
        ["streaming-list-at-version-0"]
    );
}

#[test]
fn a_deleted_object_that_returns_is_put_down_to_a_load_only_if_that_was_old() {
    let causes = |relist: Step| {
        let steps = [SYNC, delete("x"), SYNC, EXPIRE, relist];
        let relisted = Puppet::pipeline(&steps).loads().watch(3).ask(at_any_version(list()));
        relisted.prints(&[("x", 0), ("x", 2)]).causes("no-time-travel")
    };
    assert_eq!(causes(Step::Lag { writes: 3 }), ["list-at-version-0"]);
    assert_eq!(causes(ANSWER), ["older-object-applied"]);
}

#[test]
fn retry_after_and_a_retry_at_once_excuse_their_own_delay_alone() {
    let causes = |status, delays: &[u64]| {
        let delays = delays.iter().copied().cycle().take(28);
        Puppet::inside(&[fail(status, 28)]).retries(&list(), delays).causes("backs-off")
    };
    assert_eq!(causes(429, &[1000]), NONE);
    let stuck = ["no-growth-after-failed-lists", "no-jitter"];
    assert_eq!(causes(429, &[1000, 100, 100, 100]), stuck);
    assert_eq!(causes(500, &[10, 60]), stuck);
}

#[test]
fn watches_that_end_at_once_are_new_trouble_after_a_recovery() {
    let causes = |closes: u32| {
        let close = Step::Close { bytes: 0, times: closes };
        let steps = [fail(500, 1), SYNC, Step::Wait { seconds: 300 }, close, fail(500, 1)];
        let recovered = Puppet::inside(&steps).list().after(1000).list().watch(3).after(300_000);
        recovered.retries(&watch(3), (0..closes).map(|_| 100).chain([20_000])).causes("backs-off")
    };
    assert_eq!(causes(2), ["no-reset-after-recovery"]);
    assert_eq!(causes(6), NONE);
}

#[test]
fn a_delay_may_start_low_again_only_where_the_status_has_changed() {
    let is_stuck = |second_status, delays: [u64; 10]| {
        let steps = [fail(500, 3), fail(second_status, 8)];
        let causes = Puppet::inside(&steps).list().retries(&list(), delays).causes("backs-off");
        causes.contains(&"no-growth-after-failed-lists".into())
    };
    let two_schedules = [1500, 3000, 5300, 100, 200, 500, 400, 800, 3700, 4900];
    assert!(!is_stuck(503, two_schedules));
    assert!(is_stuck(500, two_schedules));
    assert!(is_stuck(503, [900, 1500, 800, 1200, 1000, 1400, 900, 1100, 1600, 1000]));
}

#[test]
fn a_long_streaming_list_is_a_recovery_only_with_its_marker() {
    let causes = |quirks: &[Quirk]| {
        let steps = [fail(500, 1), SYNC, Step::Wait { seconds: 300 }, CLOSE, fail(500, 1)];
        let lasted = Puppet::new(View::Inside, quirks, &steps).retries(&stream(), [0, 1000]);
        lasted.after(300_000).retries(&stream(), [0, 20_000]).causes("backs-off")
    };
    assert_eq!(causes(&[]), ["no-reset-after-recovery"]);
    assert_eq!(causes(&[Quirk::NoMarker]), NONE);
}

#[test]
fn a_delete_that_is_taken_for_an_upsert_breaks_mirror() {
    let causes = |promise, news: &[_]| {
        let deleted = Puppet::promising(promise, &[SYNC, delete("x")]).list().learns(BOTH).watch(3);
        deleted.learns(news).causes("consumers-learn")
    };
    assert_eq!(causes(Promise::Mirror, &[("x", 4)]), ["delete-missed"]);
    assert_eq!(causes(Promise::Mirror, &[("x", 0)]), NONE);
    assert_eq!(causes(Promise::Touches, &[("x", 4)]), NONE);
}

#[test]
fn a_delete_that_a_correct_watcher_meets_only_in_a_sync_goes_by_that_cause() {
    let knows =
        |steps: &[Step]| Puppet::promising(Promise::Mirror, steps).list().learns(&[("x", 2)]);
    let behind_bad_event =
        [SYNC, Step::Corrupt { object: key("y") }, delete("y"), delete("x"), SYNC];
    let read_on = knows(&behind_bad_event).watch(3);
    assert_eq!(read_on.clone().causes("consumers-learn"), ["delete-missed"]);
    assert_eq!(read_on.list().causes("consumers-learn"), ["delete-found-by-resync-missed"]);
}

#[test]
fn a_restore_is_excused_only_while_nothing_can_tell_of_it() {
    let restored = || Puppet::outside(&[ANSWER, RESTORE]).list().prints(BOTH).synced();
    assert_eq!(restored().watch(3).causes("converges"), NONE);
    let failed_once =
        Puppet::outside(&[ANSWER, RESTORE, fail(410, 1)]).list().prints(BOTH).synced();
    assert_eq!(failed_once.watch(2).watch(2).causes("converges"), NONE);
    assert_eq!(
        restored().retries(&not_older_than(3), [0, 0]).causes("converges"),
        ["retries-too-large-version"]
    );
    assert_eq!(restored().list().causes("converges"), ["stale-after-restore"]);
    let follows = restored().list().prints(&[("y", 0)]);
    assert_eq!(follows.clone().causes("converges"), NONE);
    assert_eq!(follows.causes("no-time-travel"), NONE);
}

#[test]
fn a_retry_may_come_a_quarter_early() {
    let after = |delay| Puppet::outside(&[throttle(8)]).retries(&list(), [0, delay]);
    assert_eq!(after(6000).causes("respects-retry-after"), NONE);
}

#[test]
fn the_wait_for_a_version_that_is_too_large_binds_only_a_request_for_that_version() {
    let then =
        |next| Puppet::outside(&[]).ask(not_older_than(9)).ask(next).causes("respects-retry-after");
    assert_eq!(then(list()), NONE);
    assert_eq!(then(not_older_than(9)), ["retry-after-ignored-on-list"]);
}

#[test]
fn a_timeout_is_early_only_on_a_healthy_connection_and_before_the_one_asked_for() {
    let gives_up = |steps: &[Step], request, delay| {
        Puppet::outside(steps).ask(request).after(delay).hangs_up(0).causes("no-early-timeout")
    };
    assert_eq!(gives_up(&[SLOW], list(), 30_000), NONE);
    assert_eq!(gives_up(&[], watch(3), 60_000), NONE);
    let timed = |seconds| Request { timeout: Some(seconds), ..watch(3) };
    assert_eq!(gives_up(&[], timed(20), 10_000), NONE);
    assert_eq!(gives_up(&[], timed(300), 10_000), ["quiet-watch-abandoned"]);
    let dead = Step::Stall { on: Aim::Any, after_headers: true };
    assert_eq!(gives_up(&[dead], watch(3), 10_000), NONE);

    let fails_after = |delay| {
        let failed = Puppet::inside(&[]).watch(3).after(delay).complains(None);
        failed.after(2000).hangs_up(0).causes("no-early-timeout")
    };
    assert_eq!(fails_after(0), NONE);
    assert_eq!(fails_after(10_000), ["quiet-watch-abandoned"]);
}

#[test]
fn watches_may_overlap_or_open_side_by_side() {
    let overlapping = (0..5).fold(Puppet::outside(&[]).watch(3), |puppet, earlier| {
        puppet.after(2000).watch(3).after(1500).hangs_up(earlier)
    });
    assert_eq!(overlapping.causes("no-watch-leak"), NONE);
    assert_eq!(Puppet::outside(&[]).retries(&watch(3), [0; 5]).causes("no-watch-leak"), NONE);
}

#[test]
fn an_error_is_not_held_back_by_a_backoff_and_not_needless_after_a_failure() {
    let failed = || Puppet::inside(&[fail(500, 1)]).list().after(1000).complains(Some(500));
    assert_eq!(failed().causes("no-needless-error"), NONE);
    assert_eq!(failed().causes("errors-surface"), NONE);

    let corrupt = Step::Corrupt { object: key("x") };
    let twice = Puppet::inside(&[SYNC, corrupt, SYNC, Step::Wait { seconds: 1 }, EXPIRE]).loads();
    let backs_off = twice.watch(3).complains(None).after(1000).after(290_000).complains(Some(410));
    assert_eq!(backs_off.causes("errors-surface"), NONE);
}

#[test]
fn only_a_hang_on_an_error_behind_an_object_stands_for_the_state_that_it_leaves() {
    let idle = |step| Puppet::pipeline(&[step]).ask(stream()).after(600_000);
    assert_eq!(idle(FAILS_MIDWAY).causes("backs-off"), ["hangs-on-error-behind-object"]);
    assert_eq!(idle(FAILS_MIDWAY).causes("converges"), NONE);
    let cut_short = Step::EndAfter { events: 1, status: None, times: 1 };
    assert_eq!(idle(cut_short).causes("backs-off"), ["hangs-on-error-behind-object"]);
    assert_eq!(idle(EXPIRE).causes("backs-off"), ["stopped-asking"]);
    assert_eq!(idle(EXPIRE).causes("converges"), ["never-ready"]);
    assert_eq!(idle(FAILS_MIDWAY).ask(stream()).causes("converges"), ["never-ready"]);
}

#[test]
fn a_subject_can_hang_on_the_second_error_of_a_burst() {
    let corrupt = |name| Step::Corrupt { object: key(name) };
    let burst = [SYNC, corrupt("y"), update("x"), corrupt("x"), SYNC, CLOSE];
    let shows_one = || Puppet::pipeline(&burst).ask(stream()).complains(None);
    let causes = |puppet: Puppet| puppet.after(1000).after(600_000).causes("backs-off");
    assert_eq!(causes(shows_one()), ["hangs-on-error-behind-object"]);
    assert_eq!(causes(shows_one().complains(None)), ["stopped-asking"]);
}

#[test]
fn a_timeout_may_end_the_wait_of_a_retry_layer() {
    let vague_after = |retries, status, delay| {
        let subject = SubjectInfo { retries, ..subject(View::Inside) };
        let failed = Puppet::of(subject, &scenario(&[], &[fail(status, 1)])).list();
        failed.after(delay).complains(None).causes("errors-surface")
    };
    assert_eq!(vague_after(true, 503, 150_000), NONE);
    for (retries, status, delay) in [(true, 503, 0), (true, 500, 1000), (false, 503, 1000)] {
        assert_eq!(vague_after(retries, status, delay), ["failed-list-loses-status"]);
    }
}
