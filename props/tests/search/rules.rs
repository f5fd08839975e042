//! The rules can be met, and each can be broken.

use watchcheck::{Bounds, Search, Subject, Verdict, reference_subjects, trace};
use watchcheck_model::{SeededFault, Strategy, judge};

use crate::{causes, scenario};

const X: &str = "objects = [{ object = 'a/x' }]\n";
const XY: &str = "objects = [{ object = 'a/x' }, { object = 'a/y' }]\n";

/// A seeded fault, what it must be reported as, and a scenario that shows it.
fn table() -> Vec<(SeededFault, Strategy, &'static str, String)> {
    use SeededFault::*;
    use Strategy::{ListWatch as List, StreamingList as Stream};
    let steps = |objects: &str, steps: &str| {
        let steps: Vec<_> = steps.split("; ").map(|step| format!("{{ do = {step} }}")).collect();
        format!("{objects}steps = [{}]\n", steps.join(", "))
    };
    let paged = format!("{XY}client.page-size = 1");
    let resync = steps(X, "'sync'; 'update', object = 'a/x'; 'sync'; 'error', status = 410; 'lag'");
    let gap = steps(X, "'sync'; 'close'; 'update', object = 'a/x'; 'create', object = 'a/y'");
    let delete = steps(X, "'sync'; 'delete', object = 'a/x'");
    let expiry = steps(X, "'sync'; 'close'; 'delete', object = 'a/x'; 'compact'");
    let outage = steps("", "'fail', status = 500, times = 14");
    let bookmark = steps("", "'sync'; 'churn'; 'bookmark'; 'close'");
    let early_marker = steps(X, "'bookmark', annotation = 'false'");
    let write = |step: &str| steps(X, &format!("'sync'; '{step}', object = 'a/x'"));
    let empty_marker = steps(X, "'bookmark', annotation = 'empty'");
    let reworded = format!("{expiry}server.quirks = ['gone-reason']");
    let expired_token =
        steps(XY, "'answer'; 'update', object = 'a/x'; 'compact'") + "client.page-size = 1";
    let reload = "'sync'; 'update', object = 'a/x'; 'sync'; 'error', status = 410";
    let restore = steps(X, &format!("{reload}; 'restore'"));
    let behind = steps(X, &format!("{reload}; 'behind', times = 2"));
    let cut = steps(X, "'end-after', events = 1, times = 14");
    let closes = steps("", &["'sync'; 'close'; 'wait', seconds = 5"; 3].join("; "));
    let relist = steps(X, "'sync'; 'delete', object = 'a/x'; 'sync'; 'error', status = 410");
    let large = steps(X, "'fill', object = 'a/x', bytes = 66000");
    vec![
        (TrustsAllButFalse, Stream, "complete-at-ready false-marker-believed", empty_marker),
        (ReadsExpiryByReason, List, "converges retries-watch-after-410-event", reworded),
        (FollowsInconsistentToken, List, "follows-pages inconsistent-rest-taken", expired_token),
        (KeepsTooLargeVersion, List, "converges retries-too-large-version", restore.clone()),
        (KeepsHighestVersion, List, "converges stale-after-restore", restore),
        (FallsBackToAnyVersion, Stream, "no-time-travel streaming-list-at-version-0", behind),
        (TakesAnyEventForProgress, Stream, "backs-off no-delay-after-ended-streaming-lists", cut),
        (
            IgnoresRetryAfter,
            List,
            "respects-retry-after retry-after-ignored-on-list",
            steps("", "'throttle', seconds = 16"),
        ),
        (
            ShortTimeout,
            List,
            "no-early-timeout slow-answer-abandoned",
            steps("", "'slow', seconds = 25"),
        ),
        (
            ShortTimeout,
            List,
            "no-early-timeout quiet-watch-abandoned",
            steps("", "'wait', seconds = 25"),
        ),
        (DoublesWatches, List, "no-watch-leak watches-pile-up", closes),
        (RepeatsDeletes, List, "no-double-delete delete-repeated", relist),
        (ShortLines, List, "no-needless-error error-after-page", large),
        (DropsTerminating, List, "converges object-not-applied", write("terminate")),
        (IgnoresStatus, List, "converges object-not-applied", write("update-status")),
        (IgnoresAnnotations, List, "converges object-not-applied", write("annotate")),
        (FirstPageOnly, List, "complete-at-ready announced-before-last-page", paged.clone()),
        (FirstPageOnly, List, "follows-pages token-ignored", paged.clone()),
        (FirstPageOnly, List, "converges change-never-received", paged),
        (TrustsAnyMarker, Stream, "complete-at-ready false-marker-believed", early_marker),
        (ClearsCacheOnResync, List, "atomic-resync cache-emptied", resync.clone()),
        (ReadyAtOnce, List, "atomic-resync ready-before-first-sync", X.into()),
        (ReadyAtOnce, List, "complete-at-ready announced-before-any-answer", X.into()),
        (ReadsStale, List, "no-time-travel list-at-version-0", resync.clone()),
        (ReadsStale, Stream, "no-time-travel streaming-list-at-version-0", resync),
        (ReadsStale, List, "legal-requests wrong-consistency-on-list", X.into()),
        (DropsDeletes, List, "converges delete-not-applied", delete.clone()),
        (DropsDeletes, List, "no-gap change-skipped", delete),
        (IgnoresExpiry, List, "converges retries-watch-after-410-event", expiry),
        (OmitsSyncStart, Stream, "event-grammar sync-without-start", X.into()),
        (ResumesAhead, List, "no-gap change-skipped", gap.clone()),
        (ResumesAhead, List, "resumes-from-latest version-ahead", gap.clone()),
        (ResumesBehind, List, "no-replay old-change-delivered", gap.clone()),
        (ResumesBehind, List, "resumes-from-latest version-behind", gap.clone()),
        (
            DeleteKeepsVersion,
            List,
            "no-replay old-change-delivered",
            steps(X, "'sync'; 'delete', object = 'a/x'; 'deliver'; 'close'"),
        ),
        (IgnoresBookmarks, List, "resumes-from-latest bookmark-ignored", bookmark),
        (
            WatchesUnselected,
            List,
            "legal-requests wrong-label-selector-on-watch",
            "client.labels = 'a'".into(),
        ),
        (AlwaysRelists, List, "no-needless-list reload-after-close", gap),
        (SwallowsErrors, List, "errors-surface failed-list-unreported", outage.clone()),
        (LosesStatus, Stream, "errors-surface failed-watch-loses-status", outage.clone()),
        (NoBackoff, List, "backs-off no-delay-after-failed-lists", outage.clone()),
        (FixedBackoff, Stream, "backs-off no-growth-after-failed-watches", outage.clone()),
        (FixedBackoff, List, "backs-off no-jitter", outage.clone()),
        (GivesUp, List, "backs-off gave-up", outage.clone()),
        (Panics, List, "no-panic panic-at-seeded", outage),
        (
            WaitsForever,
            Stream,
            "no-stall waits-for-watch-events",
            steps("", "'stall', after-headers = true"),
        ),
    ]
}

#[test]
fn each_seeded_fault_breaks_its_rule_where_the_reference_client_keeps_it() {
    for (fault, strategy, expected, text) in table() {
        let faulty = trace(&Subject::seeded(strategy, fault), &scenario(&text));
        let found = judge(&faulty);
        let violation = found.iter().find(|v| format!("{} {}", v.rule.name, v.cause) == expected);
        let violation = violation.unwrap_or_else(|| panic!("{fault:?}: {found:#?}\n{faulty}"));
        assert_ne!(violation.expected, violation.actual);

        let correct = trace(&Subject::reference(strategy), &scenario(&text));
        assert_eq!(judge(&correct), [], "\n{correct}");
    }
}

#[test]
fn the_random_search_finds_every_seeded_fault_unprompted() {
    for fault in SeededFault::ALL {
        let rows: Vec<_> = table().into_iter().filter(|row| row.0 == fault).collect();
        assert!(!rows.is_empty(), "{fault:?} is not in the table");
        for (_, strategy, expected, _) in rows {
            let search = Search::new(vec![Subject::seeded(strategy, fault)]);
            let finds = |cases| causes(&search.check(cases, 1)).iter().any(|it| it == expected);
            assert!([1500, 20_000].into_iter().any(finds), "{fault:?} is not found as {expected}");
        }
    }
}

#[test]
fn the_reference_client_keeps_every_rule() {
    let search = Search::new(reference_subjects());
    for report in [search.check(40_000, 2), search.explore(Bounds::new(2, 1, 1))] {
        assert_eq!(report.verdict(), Verdict::Pass, "{report}");
        assert_eq!(report.findings, []);
    }
}

#[test]
fn a_breach_excuses_only_what_comes_after_it_and_only_what_no_client_can_do() {
    let rules = |fault, steps: &str| -> Vec<_> {
        let subject = Subject::seeded(Strategy::ListWatch, fault);
        let found = judge(&trace(&subject, &scenario(&format!("steps = [{steps}]"))));
        found.iter().map(|violation| violation.rule.name).collect()
    };
    let (breach, close) = ("{ do = 'omit-version', on = 'list' }", "{ do = 'close' }");
    let relists = |steps: String| rules(SeededFault::AlwaysRelists, &steps);
    assert_eq!(relists(format!("{close}, {breach}")), ["no-needless-list"]);
    let stray = "{ do = 'bookmark', annotation = 'unasked' }";
    assert_eq!(relists(format!("{stray}, {close}")), ["no-needless-list"]);
    assert_eq!(relists(format!("{breach}, {close}")), [""; 0]);
    let error = format!("{breach}, {{ do = 'error', status = 500 }}");
    assert_eq!(rules(SeededFault::SwallowsErrors, &error), ["errors-surface"]);
}

/// Each is a scenario in which a search once took correct behaviour for a fault.
#[test]
fn the_reference_client_keeps_every_rule_in_rare_scenarios() {
    for text in [
        // Its delay is long because six watches have just ended at once.
        "steps = [{ do = 'fail', status = 500 }, { do = 'wait', seconds = 241 }, { do = 'close' },
                  { do = 'compact' }, { do = 'sync' }]
         server.quirks = ['gone-as-status', 'silent-expiry']",
        // A stray marker does not show that streaming lists work after all.
        "steps = [{ do = 'bookmark', annotation = 'unasked' }, { do = 'error', status = 410 }]
         server.quirks = ['no-streaming-lists']",
    ] {
        for subject in reference_subjects() {
            assert_eq!(judge(&trace(&subject, &scenario(text))), [], "{text}");
        }
    }
}
