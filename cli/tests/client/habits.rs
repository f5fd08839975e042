//! Unusual clients that are correct, each beside one that is not.

use crate::script::{assert_refused, assert_says, at_once, column, replay, report, run};

#[test]
fn a_client_may_watch_by_the_deprecated_path() {
    let script = r#"open_watch() { open "watch/configmaps?resourceVersion=$from"; }; inform"#;
    assert!(column(&report(&run("plain", script), 0)["findings"], "cause").is_empty());
}

#[test]
fn a_request_that_is_not_served_is_named_and_not_held_against_the_client() {
    let watch = "open 'configmaps?watch=1'";
    let upgrade = r"Connection: upgrade\r\nUpgrade: websocket";
    let rows = [
        ("open_watch() { open watch/secrets; }".into(), "GET /api/v1/watch/secrets (404"),
        (format!("open_watch() {{ {watch} $'{upgrade}'; }}"), "needs an Origin header"),
        (format!("open_watch() {{ {watch} 'Accept: application/cbor' || exit 1; }}"), "(406"),
        ("take() { open namespaces/a/configmaps/x; exit; }".into(), "(405"),
    ];
    at_once(rows, |(habit, words): (String, _)| {
        let report = report(&run("plain", &format!("{habit}; inform")), 3);
        assert!(column(&report["findings"], "cause").is_empty());
        assert_says(&report["inconclusive"], words);
    });
    assert_refused(&run("plain", "open pods"), "GET /api/v1/pods (404");
}

#[test]
fn a_request_that_is_not_served_excuses_nothing_that_follows_a_served_one() {
    assert_says(&report(&run("plain", "open pods; inform"), 0)["notes"], "/api/v1/pods (404");
    let report = report(&run("plain", "open pods; get | show; sleep 600"), 1);
    assert_eq!(column(&report["findings"], "cause"), ["stopped-asking"]);
}

#[test]
fn a_cache_may_be_keyed_by_uid() {
    let scenario = r#"objects = [{ object = "a/x" }]
        steps = [{ do = "sync" }, { do = "close" }, { do = "recreate", object = "a/x" }, { do = "compact" }]"#;
    let by_uid = r#"key() { key=$uid; }; emit() { echo "${1%\}},\"uid\":\"$uid\"}"; }"#;
    let sound = report(&replay(scenario, &format!("{by_uid}; inform")), 0);
    assert!(column(&sound["findings"], "cause").is_empty());

    let by_name = by_uid.replace("key() { key=$uid; }; ", "");
    assert_says(&report(&replay(scenario, &format!("{by_name}; inform")), 0)["notes"], "keyedBy");

    let declared = by_uid.replace(r#"$uid\"}"#, r#"$uid\",\"keyedBy\":\"uid\"}"#);
    let leaky = report(&replay(scenario, &format!("{declared}; prune() {{ :; }}; inform")), 1);
    assert!(column(&leaky["findings"], "rule").contains(&"converges"));
}

#[test]
fn a_client_may_start_afresh_from_a_watch_without_a_version() {
    let script = r#"
        expired() { for held in "${cache[@]}"; do read -r namespace name uid <<<"$held"; drop; done; from=; }
        inform"#;
    let report = report(&run("delete-during-gap", script), 0);
    assert!(column(&report["findings"], "cause").is_empty());
}

#[test]
fn a_health_check_may_drop_its_list() {
    let script = r#"
        open_watch() { get limit=1 >/dev/null; open "configmaps?watch=1&resourceVersion=$from"; }
        inform"#;
    at_once(["plain", "throttled-watch"], |case| {
        assert!(
            !column(&report(&run(case, script), 0)["findings"], "rule").contains(&"follows-pages")
        );
    });
}
