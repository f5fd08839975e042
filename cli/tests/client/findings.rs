//! A client that does not join, and the life of a finding.

use std::{fs, thread};

use tempfile::TempDir;

use crate::script::{
    PRELUDE, assert_refused, assert_says, column, report, run, watchcheck, with_script,
};

/// Lists, opens a watch, and gives up.
const ONE_WATCH: &str = "get; open 'configmaps?watch=1&resourceVersion=4'";

#[test]
fn a_command_that_does_not_join_is_refused() {
    let folder = TempDir::new().unwrap();
    let plain = |arguments| watchcheck(&folder, arguments).output().unwrap();
    assert_refused(&plain("client"), "name the client after `--`");
    assert_refused(&plain("client -- ./missing"), "cannot start \"./missing\"");
    assert_refused(&plain("client --case nope -- true"), "no case is called \"nope\"");
    assert_refused(&run("plain", "echo no such module >&2; exit 1"), "no such module");
    assert_refused(&run("plain", "sleep 600"), "did not ask for ConfigMaps");
    assert_refused(&run("plain", "cat /dev/zero"), "MiB before any request");
    assert_refused(&run("plain", r#"echo '{"event":"apply"}'; sleep 600"#), "missing field");
}

#[test]
fn a_client_that_misbehaves_later_is_a_finding() {
    thread::scope(|scope| {
        for (then, cause) in [
            ("exit 0", "gave-up"),
            ("echo boom >&2; exit 1", "crashes-after-page"),
            ("kill -s SEGV $$", "crashes-after-page"),
            ("cat /dev/zero", "floods"),
            ("while :; do synced; done", "floods"),
            ("sleep 600", "stopped-asking"),
        ] {
            scope.spawn(move || {
                let report = report(&run("plain", &format!("get | show; {then}")), 1);
                assert_eq!(column(&report["findings"], "cause"), [cause], "{then}");
            });
        }
    });
}

#[test]
fn a_sound_client_passes_with_what_it_does_not_show_skipped() {
    let watch = "get 'watch=1&resourceVersion=4'";
    let skipped = |script: &str| {
        let report = report(&run("no-end-marker", script), 0);
        column(&report["skipped"], "rule").join(" ")
    };
    thread::scope(|scope| {
        let all = scope.spawn(|| skipped(&format!("get | show; synced; {watch}")));
        let requests = skipped(&format!("get; {watch}"));
        let events = "event-grammar no-gap no-replay";
        let unseen = "errors-surface no-needless-error no-stall consumers-learn own-invariants";
        assert_eq!(all.join().unwrap(), format!("atomic-resync {events} {unseen}"));
        let cache = "complete-at-ready atomic-resync no-time-travel converges";
        assert_eq!(requests, format!("{cache} {events} no-double-delete {unseen}"));
    });
}

#[test]
fn a_finding_is_shrunk_saved_and_replayed() {
    let folder = TempDir::new().unwrap();
    let script = "get limit=1 | show; synced";
    let output = with_script(&folder, "client --case plain --subject mine", script).output();
    let first = report(&output.unwrap(), 1);
    let early = "announced-before-last-page";
    let at = column(&first["findings"], "cause").iter().position(|cause| *cause == early);
    let finding = &first["findings"][at.unwrap()];
    assert_eq!((&finding["objects"], &finding["steps"]), (&2.into(), &0.into()));

    let replay = format!("replay {}", finding["scenario"].as_str().unwrap());
    let again = report(&with_script(&folder, &replay, script).output().unwrap(), 1);
    assert!(column(&again["findings"], "cause").contains(&early));
    assert_eq!(again["findings"][0]["subject"], "mine");

    let judge = format!("judge {} --format json", finding["trace"].as_str().unwrap());
    let judged = report(&watchcheck(&folder, &judge).output().unwrap(), 1);
    assert!(column(&judged["findings"], "cause").contains(&early));
    assert_eq!((&judged["checked"], &judged["skipped"]), (&first["checked"], &first["skipped"]));
    assert_says(&first["checked"]["mine"], "complete-at-ready");
    assert_says(&first["unexercised"]["mine"], "converges");
}

#[test]
fn a_finding_that_no_rerun_shows_is_inconclusive() {
    let script = "get | show; synced; mkdir crashed && exit 1; get 'watch=1&resourceVersion=4'";
    let report = report(&run("no-end-marker", script), 3);
    assert!(column(&report["findings"], "cause").is_empty());
    assert!(report["inconclusive"][0].as_str().unwrap().contains("no rerun confirmed it"));
}

#[test]
fn a_known_finding_passes_until_it_is_gone() {
    let folder = TempDir::new().unwrap();
    let known = "[[finding]]\nsubject = 'client'\nrule = 'backs-off'\ncause = 'gave-up'\n\
                 reason = 'It lists once.'\nscenario = 'empty.toml'";
    fs::write(folder.path().join("known.toml"), known).unwrap();
    fs::write(folder.path().join("empty.toml"), "format = 1").unwrap();
    let run = |options, script| {
        let arguments = format!("client --known known.toml --shrink-time 0s {options}");
        with_script(&folder, &arguments, script).output().unwrap()
    };
    assert_eq!(report(&run("--case plain", ONE_WATCH), 0)["findings"][0]["known"], true);
    // It does not wait for the slow answers.
    let changed = report(&run("--cases 0", "TMOUT=1; open configmaps; exit 1"), 1);
    assert_eq!(changed["stale"][0], "backs-off: gave-up (client)");
}

#[test]
fn an_accepted_finding_passes_under_any_name() {
    let folder = TempDir::new().unwrap();
    let run = |options| {
        let mut command = watchcheck(&folder, "client --case plain --shrink-time 0s --format json");
        command.args(options).args(["--subject", "../\"<b>\n", "--", "bash", "-c"]);
        report(&command.arg(format!("{PRELUDE}{ONE_WATCH}")).output().unwrap(), 0)
    };
    assert_eq!(run(&["--accept"][..])["findings"][0]["known"], true);
    assert_eq!(run(&["--known", "watchcheck-known.toml"])["findings"][0]["known"], true);
}
