//! A busy machine, which spaces the retries of a busy loop.
#![cfg(target_os = "linux")]

use std::fs;

use tempfile::TempDir;

use crate::script::{assert_says, column, report, run, with_script};

/// Holds watchcheck up, as a busy machine would, while the script goes on.
const HOLD_UP: &str = r#"
    hold_up() {
      kill -STOP $PPID
      until read -r _ _ state _ </proc/$PPID/stat && [[ $state == T ]]; do :; done
      { sleep 0.08; kill -CONT $PPID; } &
    }"#;

#[test]
fn a_busy_machine_does_not_hide_a_busy_loop() {
    let run = |after_failure| {
        let retry = format!("until load && loaded=1; do {after_failure}; done");
        run("lists-fail-for-long", &format!("{HOLD_UP}; {retry}; : >calm; inform"))
    };
    let found = report(&run("[[ -e calm ]] || hold_up"), 1);
    assert_eq!(column(&found["findings"], "cause"), ["no-delay-after-failed-lists"]);
    let unsure = report(&run("hold_up"), 3);
    assert_says(&unsure["inconclusive"], "too busy to tell whether the command waits");
}

#[test]
fn a_busy_machine_does_not_make_a_known_busy_loop_stale() {
    let folder = TempDir::new().unwrap();
    let known = "[[finding]]\nsubject = 'client'\nrule = 'backs-off'\nreason = 'It never waits.'\n\
                 cause = 'no-delay-after-failed-lists'\nscenario = 'failing.toml'";
    let failing = "format = 1\nsteps = [{ do = 'fail', on = 'list', status = 418, times = 14 }]";
    fs::write(folder.path().join("known.toml"), known).unwrap();
    fs::write(folder.path().join("failing.toml"), failing).unwrap();
    // It ends each of the default cases early.
    let script =
        format!("{HOLD_UP}; TMOUT=1; until load || [[ $status != 418 ]]; do hold_up; done; exit 1");
    let arguments = "client --known known.toml --shrink-time 0s --cases 0";
    let report = report(&with_script(&folder, arguments, &script).output().unwrap(), 1);
    assert_says(&report["inconclusive"], "could not be replayed");
    assert!(report["stale"][0].is_null());
}
