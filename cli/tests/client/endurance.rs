//! Cases that take time or large numbers to show a fault, each with a seeded one.

use crate::script::{assert_says, at_once, column, replay, report, run};

/// Waits between attempts for most of its patience, which uses up the time for steps at once.
const UNHURRIED: &str = "sleep() { command sleep 0.6; }";

#[test]
fn a_short_streak_of_faults_is_played_whole() {
    let gives_up = r#"
        open_watch() {
          open "configmaps?watch=1&resourceVersion=$from" && return
          (( ++failures < 4 )) || command sleep 600
          false
        }"#;
    at_once([("", 0, &[][..]), (gives_up, 1, &["stopped-asking"])], |(fault, code, causes)| {
        let script = format!("{UNHURRIED}\n{fault}\ninform");
        let report = report(&run("reconnect-fails-too", &script), code);
        assert_eq!(column(&report["findings"], "cause"), causes);
        assert!(!report["notes"].to_string().contains("cut short"), "{}", report["notes"]);
    });
}

#[test]
fn short_streaks_do_not_add_up_to_a_long_one() {
    let streak = r#"{ do = "fail", on = "watch", status = 500, times = 2 }"#;
    let scenario = format!("steps = [{streak}, {streak}, {streak}]");
    let report = report(&replay(&scenario, &format!("{UNHURRIED}; inform")), 0);
    assert_says(&report["notes"], "steps 2 to 3 were skipped");
}

#[test]
fn a_client_that_dies_of_a_quiet_watch_is_found() {
    let script =
        r#"load; open_watch; while read -t 1 -r event <&3; do take "$event"; done; exit 1"#;
    assert_eq!(column(&report(&run("quiet-watch", script), 1)["findings"], "rule"), ["no-panic"]);
}

#[test]
fn a_version_that_loses_bits_is_found() {
    let resuming_at = |version: &str| {
        format!(r#"open_watch() {{ open "configmaps?watch=1&resourceVersion=$(({version}))"; }}"#)
    };
    let rows = [
        ("versions-pass-32-bits", "from % 2**32"),
        ("versions-pass-53-bits", "from < 2**53 ? from : from / 256 * 256"),
    ];
    at_once(rows, |(case, lossy)| {
        let rules = |case, version, code| {
            let report = report(&run(case, &format!("{}; inform", resuming_at(version))), code);
            column(&report["findings"], "rule").join(" ")
        };
        assert_eq!(rules("reset-watch", lossy, 0), "");
        assert_eq!(rules(case, "from", 0), "");
        assert!(rules(case, lossy, 1).contains("resumes-from-latest"), "{case}");
    });
}
