//! What real clusters do now and then: each case with a seeded fault, and without it.

use crate::script::{at_once, column, replay, report, run};

/// Loads the state from a streaming list, and waits `$delay` seconds after each.
const STREAMER: &str = r#"
    while :; do
      get 'watch=1&allowWatchBookmarks=true&sendInitialEvents=true&resourceVersionMatch=NotOlderThan' >&2
      [[ $delay ]] && sleep "$delay"
    done"#;

/// Waits as long as a failure asks it to.
const OBEDIENT: &str = r#"
    open() {
      local header wait
      exec 3<>"/dev/tcp/127.0.0.1/${WATCHCHECK_URL##*:}"
      printf 'GET /api/v1/%s HTTP/1.0\r\n\r\n' "$1" >&3
      read -r _ status _ <&3
      while read -r header <&3 && [[ $header != $'\r' ]]; do
        [[ ${header,,} =~ ^retry-after:\ ([0-9]+) ]] && wait=${BASH_REMATCH[1]}
      done
      sleep "${wait:-0}"
      [[ $status == 200 ]]
    }
    inform"#;

fn causes(case: &str, script: &str) -> Vec<String> {
    let output = run(case, script);
    let report = report(&output, output.status.code().filter(|code| *code == 1).unwrap_or(0));
    column(&report["findings"], "cause").into_iter().map(String::from).collect()
}

#[test]
fn each_case_finds_its_seeded_fault_and_passes_a_sound_client() {
    let streamer = |delay| format!("delay={delay}; {STREAMER}");
    let informer = |fault| format!("{fault}; inform");
    let keeps_deleted = informer("drop() { delete; }");
    let by_reason = informer(
        r#"eval "old_$(declare -f take)"; take() { [[ $1 == *ERROR* && $1 != *Expired* ]] || old_take "$1"; }"#,
    );
    let takes_for_deleted = informer(
        r#"eval "old_$(declare -f take)"; take() { old_take "$1"; [[ $1 != *deletionTimestamp* ]] || drop; }"#,
    );
    let never_goes_back = informer(
        r#"declare -A newest; apply() { (( version < ${newest[$key]:-0} )) && return
           newest[$key]=$version; members; emit "{\"event\":\"apply\",$members}"; }"#,
    );
    let ignores_delay = informer(":");
    let doubles = "again() { open_watch; cat <&3 >&2; sleep 0.1; again & again; }; load; again";
    let rows = [
        ("three-reconnects", doubles.into(), "watches-pile-up", informer(":")),
        ("two-relists", keeps_deleted, "delete-repeated", informer(":")),
        (
            "expired-watch-is-gone",
            by_reason.clone(),
            "retries-watch-after-410-event",
            informer(":"),
        ),
        ("expired-watch-without-reason", by_reason, "retries-watch-after-410-event", informer(":")),
        ("object-life", takes_for_deleted, "object-not-applied", informer(":")),
        ("restore-before-relist", never_goes_back, "stale-after-restore", informer(":")),
        ("throttled-at-first", ignores_delay, "retry-after-ignored-on-list", OBEDIENT.into()),
        (
            "streams-close-after-one-event",
            streamer(""),
            "no-delay-after-ended-streaming-lists",
            streamer("0.2"),
        ),
        (
            "streams-fail-after-one-event",
            streamer(""),
            "no-delay-after-failed-streaming-lists",
            streamer("0.2"),
        ),
        (
            "streams-fail-at-once",
            streamer(""),
            "no-delay-after-failed-streaming-lists",
            streamer("0.2"),
        ),
        (
            "streams-expire-at-once",
            streamer(""),
            "no-delay-after-failed-streaming-lists",
            streamer("0.2"),
        ),
    ];
    let runs = rows.into_iter().flat_map(|(case, faulty, cause, sound)| {
        [(case, faulty, Some(cause)), (case, sound, None)]
    });
    at_once(runs, |(case, script, cause)| {
        let found = causes(case, &script);
        let is_right = cause.map_or(found.is_empty(), |cause| found.contains(&cause.into()));
        assert!(is_right, "{case}: {found:?}, not {cause:?}");
    });
}

#[test]
fn an_outage_refuses_connections_and_then_ends() {
    let dies_of_refusal = r#"
        sleep() { command sleep "$1"; [[ $( { : <>"/dev/tcp/127.0.0.1/${WATCHCHECK_URL##*:}"; } 2>&1 ) != *refused* ]] || exit 1; }
        inform"#;
    let outage = r#"steps = [{ do = "sync" }, { do = "outage", seconds = 1 }, { do = "create", object = "a/x" }]"#;
    let rows =
        [(dies_of_refusal, 1, &["crashes-after-refused-connection"][..]), ("inform", 0, &[])];
    at_once(rows, |(script, code, causes)| {
        assert_eq!(column(&report(&replay(outage, script), code)["findings"], "cause"), causes);
    });
}

#[test]
fn a_timeout_that_a_slow_answer_outlasts_is_found() {
    let impatient = r#"timeout 2 bash -c "$(declare -f open); open configmaps"; inform"#;
    let slow = r#"steps = [{ do = "slow", seconds = 3 }]"#;
    at_once([(impatient, &["slow-answer-abandoned"][..]), ("inform", &[])], |(script, causes)| {
        assert_eq!(column(&report(&replay(slow, script), 0)["findings"], "cause"), causes);
    });
}

#[test]
fn versions_that_are_no_plain_numbers_trip_only_a_client_that_reads_them() {
    let as_text = r#"
        OBJECT=${OBJECT/'([0-9]+)'/'([^"]+)'}
        eval "$(declare -f load | sed 's/\[0-9\]+/[^\\"]+/')""#;
    let as_number =
        r#"open_watch() { open "configmaps?watch=1&resourceVersion=$((${from//[^0-9]}+0))"; }"#;
    at_once(["versions-pass-64-bits", "versions-are-no-numbers"], |case| {
        assert_eq!(causes(case, &format!("{as_text}; inform")), [""; 0], "{case}");
        assert_ne!(causes(case, &format!("{as_text}; {as_number}; inform")), [""; 0], "{case}");
    });
}
