//! The built-in subjects on top of the watcher.

use std::collections::BTreeSet;

use watchcheck::{
    Bounds, KnownFindings, Report, ScenarioFile, Search, Subject, Verdict, core_subjects,
    derived_subjects, replay, trace,
};

use crate::scenario;

fn subject(name: &str) -> Subject {
    [core_subjects(), derived_subjects()]
        .concat()
        .into_iter()
        .find(|subject| subject.name() == name)
        .unwrap()
}

fn search(subjects: Vec<Subject>) -> Search {
    let mut search = Search::new(subjects);
    search.known = KnownFindings::bundled();
    search
}

fn own(report: &Report) -> BTreeSet<(&str, &str, &str)> {
    report
        .findings
        .iter()
        .filter(|f| f.inherited.is_none() && f.hits > 0)
        .map(|f| f.identity())
        .collect()
}

#[test]
fn the_search_finds_no_new_finding_and_inherits_only_what_is_on_record() {
    let report = search(derived_subjects()).check(15_000, 1);
    assert_eq!(report.verdict(), Verdict::Pass, "{report}");
    let known = KnownFindings::bundled();
    let recorded = known.iter().filter(|known| report.situations.contains_key(&known.subject));
    let found = own(&report);
    let missed = recorded.filter(|known| !found.contains(&known.identity()));
    // These take a longer search. Their scenarios are replayed instead.
    for known in missed {
        let is_rare = ["error-held-back", "older-object-heard-last"].contains(&&*known.cause);
        assert!(is_rare || known.subject == "default-client", "{known:?}");
    }

    // A mistake of the harness would trip the bare watcher too, and so pass as inherited. These are
    // what the watcher's own findings look like from above.
    let seen_from_above = ["change-never-received", "cache-half-built", "cache-emptied"];
    for finding in report.findings.iter().filter(|finding| finding.inherited.is_some()) {
        let is_recorded = known.iter().any(|k| k.rule == finding.rule && k.cause == finding.cause);
        assert!(is_recorded || seen_from_above.contains(&finding.cause.as_str()), "{finding}");
    }
}

#[test]
fn a_marker_that_came_after_all_is_not_missing() {
    let text = "client.streaming = true\nserver.quirks = ['no-marker']\nsteps = [{ do = 'answer' }, \
                { do = 'bookmark', annotation = 'unasked' }, { do = 'wait', seconds = 400 }]";
    let (report, traces) = replay(&[subject("controller")], &scenario(text), &Default::default());
    assert!(traces[0].to_string().contains("#1 close"), "{}", traces[0]);
    assert_eq!(report.findings, []);
}

/// Replays a scenario on a built-in subject, which must pass with a finding of this cause.
#[track_caller]
fn assert_known(name: &str, finding: &str, text: &str) {
    let (report, _) = replay(&[subject(name)], &scenario(text), &KnownFindings::bundled());
    assert_eq!(report.verdict(), Verdict::Pass, "{report}");
    assert!(crate::causes(&report).contains(&finding.into()), "{report}");
}

/// A paused subscriber delays a delete until a lagging replica has begun to send an older state.
#[test]
fn a_known_bug_keeps_its_cause_under_another_subject() {
    assert_known(
        "reflect-shared",
        "no-time-travel streaming-list-at-version-0",
        "objects = [{ object = 'a/x' }]
         steps = [{ do = 'sync' }, { do = 'delete', object = 'a/x' }, { do = 'pause' }, { do = 'sync' },
                  { do = 'close' }, { do = 'compact' }, { do = 'lag' }]
         client.streaming = true
         server.quirks = ['late-marker']",
    );
}

/// The backoff after an error lets the server run ahead, so the load's gap looks like the delete.
#[test]
fn an_object_that_an_old_load_failed_to_bring_comes_back_through_that_load() {
    assert_known(
        "reflect-shared",
        "no-time-travel streaming-list-at-version-0",
        "objects = [{ object = 'a/x' }]
         steps = [{ do = 'corrupt', object = 'a/x' }, { do = 'sync' }, { do = 'recreate', object = 'a/x' },
                  { do = 'pause' }, { do = 'delete', object = 'a/x' }, { do = 'sync' }, { do = 'close' },
                  { do = 'compact' }, { do = 'lag', writes = 3 }, { do = 'sync' }]
         client.streaming = true",
    );
}

/// The retry layer's delays are short only because each ended watch resets them.
#[test]
fn a_busy_loop_is_named_for_what_is_retried_at_once() {
    assert_known(
        "default-client",
        "backs-off no-delay-after-ended-watches",
        "steps = [{ do = 'answer' }, { do = 'compact' }, { do = 'fail', status = 503, times = 3 },
                  { do = 'sync' }, { do = 'fail', status = 503, times = 3 }]
         server.quirks = ['silent-expiry']",
    );
}

#[test]
fn a_controller_can_hang_on_an_error_that_its_backoff_kept_it_from_reading() {
    assert_known(
        "controller",
        "backs-off hangs-on-error-behind-object",
        "objects = [{ object = 'a/x' }, { object = 'a/y' }]
         steps = [{ do = 'sync' }, { do = 'corrupt', object = 'a/y' }, { do = 'delete', object = 'a/y' },
                  { do = 'create', object = 'a/y' }, { do = 'corrupt', object = 'a/x' }, { do = 'sync' }]
         client.streaming = true
         server.quirks = ['no-marker']",
    );
}

#[test]
fn a_delete_between_an_unreadable_end_marker_and_the_next_is_dropped_before_the_marker() {
    for annotation in ["unasked", "false"] {
        let text = format!(
            "objects = [{{ object = 'a/x' }}, {{ object = 'a/y' }}]
             steps = [{{ do = 'omit-version' }}, {{ do = 'deliver' }}, {{ do = 'omit-version' }},
                      {{ do = 'delete', object = 'a/y' }}, {{ do = 'update', object = 'a/x' }}, {{ do = 'sync' }},
                      {{ do = 'bookmark', annotation = '{annotation}' }}]"
        );
        assert_known("streaming-list", "complete-at-ready delete-before-marker-dropped", &text);
    }
}

#[test]
fn a_delayed_delete_that_an_accepted_old_load_completes_is_no_time_travel() {
    let accepted = scenario(
        "objects = [{ object = 'a/x' }]
         steps = [{ do = 'sync' }, { do = 'pause' }, { do = 'delete', object = 'a/x' }, { do = 'sync' },
                  { do = 'error', status = 410 }, { do = 'lag', writes = 2 }, { do = 'sync' }]
         client.consistency = 'any'",
    );
    let (report, _) = replay(&[subject("reflect-shared")], &accepted, &KnownFindings::default());
    assert_eq!(crate::causes(&report), [""; 0]);
}

#[test]
fn a_resync_that_went_wrong_still_finds_a_delete() {
    let lost_delete = "consumers-learn delete-found-by-resync-missed";
    assert_known(
        "touched-objects",
        lost_delete,
        "objects = [{ object = 'a/x' }]
         steps = [{ do = 'sync' }, { do = 'corrupt', object = 'a/x' }, { do = 'compact' },
                  { do = 'close' }, { do = 'sync' }, { do = 'delete', object = 'a/x' }]
         client.streaming = true",
    );
    assert_known(
        "controller-watches",
        lost_delete,
        "objects = [{ object = 'a/x' }]
         steps = [{ do = 'sync' }, { do = 'delete', object = 'a/x' }, { do = 'close' }, { do = 'compact' },
                  { do = 'bookmark', annotation = 'false' }, { do = 'close' }]
         client.streaming = true",
    );
    // The false marker drops an object that still exists, and the watcher is stuck when it goes.
    for name in ["reflect-shared", "controller-owns"] {
        assert_known(
            name,
            lost_delete,
            "objects = [{ object = 'a/x' }]
             steps = [{ do = 'sync' }, { do = 'error', status = 410 },
                      { do = 'bookmark', annotation = 'false' }, { do = 'delete', object = 'a/x' },
                      { do = 'close' }, { do = 'compact' }]
             client.streaming = true
             server.quirks = ['gone-as-status']",
        );
    }
}

#[test]
fn a_delete_after_a_false_marker_is_heard_like_a_live_one() {
    for ending in ["", "{ do = 'deliver' }, { do = 'deliver' }, { do = 'close' }"] {
        let text = format!(
            "objects = [{{ object = 'a/x' }}]
             steps = [{{ do = 'delete', object = 'a/x' }}, {{ do = 'sync' }}, {{ do = 'close' }},
                      {{ do = 'compact' }}, {{ do = 'lag' }},
                      {{ do = 'bookmark', annotation = 'false' }}, {ending}]
             client.streaming = true
             server.quirks = ['late-marker']"
        );
        let shared = [subject("reflect-shared")];
        let (report, _) = replay(&shared, &scenario(&text), &KnownFindings::bundled());
        assert_eq!(report.verdict(), Verdict::Pass, "{report}");
    }
}

#[test]
fn a_paused_subscriber_shows_the_watcher_s_losses_under_their_own_causes() {
    assert_known(
        "reflect-shared",
        "atomic-resync cache-half-built",
        "objects = [{ object = 'a/x' }, { object = 'a/y' }]
         steps = [{ do = 'sync' }, { do = 'close' }, { do = 'pause' }, { do = 'corrupt', object = 'a/y' },
                  { do = 'delete', object = 'a/x' }, { do = 'compact' }, { do = 'lag' }, { do = 'sync' }]
         client.streaming = true",
    );
    assert_known(
        "reflect-shared",
        "consumers-learn last-change-missed",
        "objects = [{ object = 'a/x' }]
         steps = [{ do = 'sync' }, { do = 'pause' }, { do = 'update', object = 'a/x' }, { do = 'sync' },
                  { do = 'error', status = 410 }, { do = 'bookmark', annotation = 'false' },
                  { do = 'close' }]
         client.streaming = true",
    );
}

/// The watcher's store is empty for a moment, and a controller's is never seen so.
#[test]
fn a_control_is_seen_only_as_often_as_its_subject() {
    assert_known(
        "controller",
        "atomic-resync cache-half-built",
        "objects = [{ object = 'a/x' }, { object = 'a/y' }]
         steps = [{ do = 'sync' }, { do = 'corrupt', object = 'a/y' }, { do = 'recreate', object = 'a/x' },
                  { do = 'error', status = 410 }, { do = 'lag' }, { do = 'sync' }]
         client.streaming = true",
    );
}

#[test]
fn exploration_finds_the_stale_reconcile_and_the_lost_delete() {
    let explore = |name, bounds| {
        let mut search = search(vec![subject(name)]);
        search.profiles.truncate(1);
        let report = search.explore(bounds);
        assert_eq!(report.verdict(), Verdict::Pass, "{report}");
        own(&report).iter().map(|identity| identity.2.to_owned()).collect::<Vec<_>>()
    };
    assert_eq!(explore("controller", Bounds::new(2, 1, 0)), ["change-found-by-resync-missed"]);
    assert_eq!(explore("reflect-shared", Bounds::new(1, 1, 1)), ["delete-found-by-resync-missed"]);
}

/// kube's stores and queues iterate in an order that differs each time one is made.
#[test]
fn hash_order_and_retry_jitter_leave_no_mark_on_a_trace() {
    let busy = scenario(
        "server.filler-objects = 20
         client.page-size = 7
         objects = [{ object = 'a/x' }]
         steps = [{ do = 'fail', status = 503, times = 9 }, { do = 'sync' }, { do = 'pause' },
                  { do = 'update', object = 'a/x' }, { do = 'error', status = 410 }, { do = 'sync' }]",
    );
    for subject in derived_subjects() {
        assert_eq!(trace(&subject, &busy), trace(&subject, &busy), "{subject:?}");
    }
}

#[test]
fn each_wire_subject_asks_for_its_own_shape() {
    let text =
        |name| trace(&subject(name), &scenario("objects = [{ object = 'b/x' }]")).to_string();
    assert!(text("metadata-watcher").contains("#1 list       metadata"));
    assert!(text("default-client").contains("#1 list       gzip"));
    assert!(text("cluster-scoped").contains("holds         {x:b@2}"));
}

#[test]
fn the_retry_layer_hides_throttling_but_not_other_errors() {
    let errors = |status| {
        let steps = format!("steps = [{{ do = 'fail', status = {status}, times = 3 }}]");
        let (report, traces) =
            replay(&[subject("default-client")], &scenario(&steps), &KnownFindings::default());
        assert_eq!(report.findings, []);
        traces[0].to_string().matches("stream  Err").count()
    };
    assert_eq!([429, 503, 500].map(errors), [0, 0, 3]);
}

#[test]
fn a_finding_of_the_bare_watcher_is_inherited_even_with_no_known_list() {
    let file = ScenarioFile::load("known/http-410.toml".as_ref()).unwrap();
    let (report, _) = replay(&[subject("controller")], &file.scenario, &KnownFindings::default());
    assert_eq!(report.verdict(), Verdict::Pass, "{report}");
    assert_eq!(report.findings[0].inherited.as_deref(), Some("list-watch"));
}

/// `await_condition` lists again after each change, so here it meets a stall that the watcher does not.
#[test]
fn a_known_finding_of_the_bare_watcher_covers_the_subjects_that_share_its_code() {
    let stall = scenario(
        "steps = [{ do = 'sync' }, { do = 'create', object = 'a/x' }, { do = 'deliver' },
                  { do = 'stall', on = 'list' }]",
    );
    let report = |known| replay(&[subject("await-condition")], &stall, &known).0;
    assert_eq!(report(KnownFindings::default()).verdict(), Verdict::Fail);
    let covered = report(KnownFindings::bundled());
    assert_eq!((covered.verdict(), &covered.findings[0].inherited), (Verdict::Pass, &None));
}
