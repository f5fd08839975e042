//! `watchcheck client` against shell scripts with seeded faults. Real clients are run by
//! `cargo xtask clients`.
#![cfg(unix)]

use std::path::Path;
use std::process::{Command, Output, Stdio};
use std::time::Duration;
use std::{fs, thread};

use serde_json::Value;
use tempfile::TempDir;

/// `get QUERY` prints a response's body. `show` turns the objects on its input into `apply` lines.
const PRELUDE: &str = r#"
get() {
  exec 3<>"/dev/tcp/127.0.0.1/${WATCHCHECK_URL##*:}"
  printf 'GET /api/v1/configmaps?%s HTTP/1.0\r\n\r\n' "$1" >&3
  cat <&3
}
show() {
  local rest; rest=$(cat)
  local object='"name":"([a-z]+)","namespace":"([a-z]+)"[^}]*"resourceVersion":("[0-9]+")(.*)'
  while [[ $rest =~ $object ]]; do
    printf '{"event":"apply","name":"%s","namespace":"%s","resourceVersion":%s}\n' "${BASH_REMATCH[@]:1:3}"
    rest=${BASH_REMATCH[4]}
  done
}
synced() { echo '{"event":"synced"}'; }
"#;

fn watchcheck(folder: &TempDir, arguments: &str) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_watchcheck"));
    command.current_dir(folder).args(arguments.split_whitespace());
    command
}

fn with_script(folder: &TempDir, arguments: &str, script: &str) -> Command {
    let mut command = watchcheck(folder, arguments);
    command.args(["--format", "json", "--", "bash", "-c", &format!("{PRELUDE}{script}")]);
    command
}

/// Runs one case without shrinking.
fn run(case: &str, script: &str) -> Output {
    let arguments = format!("client --case {case} --patience 1s --shrink-time 0s");
    with_script(&TempDir::new().unwrap(), &arguments, script).output().unwrap()
}

#[track_caller]
fn report(output: &Output, code: i32) -> Value {
    let (stdout, stderr) = (text(&output.stdout), text(&output.stderr));
    assert_eq!(output.status.code(), Some(code), "{stdout}{stderr}");
    serde_json::from_str(&stdout).unwrap()
}

#[track_caller]
fn assert_refused(output: &Output, words: &str) {
    let stderr = text(&output.stderr);
    assert_eq!(output.status.code(), Some(2), "{stderr}");
    assert!(stderr.contains(words), "{stderr}");
}

fn text(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes).into_owned()
}

fn column<'a>(rows: &'a Value, field: &str) -> Vec<&'a str> {
    rows.as_array().unwrap().iter().map(|row| row[field].as_str().unwrap()).collect()
}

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
        let unseen =
            "event-grammar no-gap no-replay errors-surface no-stall consumers-learn own-invariants";
        assert_eq!(all.join().unwrap(), format!("atomic-resync {unseen}"));
        let cache = "complete-at-ready atomic-resync no-time-travel converges";
        assert_eq!(requests, format!("{cache} {unseen}"));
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
    assert!(first["checked"]["mine"].as_array().unwrap().contains(&"converges".into()));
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
    assert_eq!(report(&run("--case plain", "get"), 0)["findings"][0]["known"], true);
    let changed = report(&run("--cases 0", "get; exit 1"), 1);
    assert_eq!(changed["stale"][0], "backs-off: gave-up (client)");
}

#[test]
fn an_accepted_finding_passes_under_any_name() {
    let folder = TempDir::new().unwrap();
    let run = |options| {
        let mut command = watchcheck(&folder, "client --case plain --shrink-time 0s --format json");
        command.args(options).args(["--subject", "../\"<b>\n", "--", "bash", "-c"]);
        report(&command.arg(format!("{PRELUDE}get")).output().unwrap(), 0)
    };
    assert_eq!(run(&["--accept"][..])["findings"][0]["known"], true);
    assert_eq!(run(&["--known", "watchcheck-known.toml"])["findings"][0]["known"], true);
}

#[test]
fn no_child_outlives_a_signal() {
    for (signal, code) in [("INT", Some(3)), ("KILL", None)] {
        let folder = TempDir::new().unwrap();
        let script = "trap '' INT TERM; sleep 600 & echo $! > new; mv new pid; get watch=1";
        let mut command = with_script(&folder, "client --case plain", script);
        let mut check = command.stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
        let pid_file = folder.path().join("pid");
        await_that(|| pid_file.exists());
        assert!(is_running(&pid_file));

        let kill = format!("kill -s {signal} {}", check.id());
        assert!(Command::new("sh").args(["-c", &kill]).status().unwrap().success());
        assert_eq!(check.wait().unwrap().code(), code);
        await_that(|| !is_running(&pid_file));
    }
}

fn is_running(pid_file: &Path) -> bool {
    let pid = fs::read_to_string(pid_file).unwrap();
    match fs::read_to_string(format!("/proc/{}/stat", pid.trim())) {
        Ok(stat) => !stat.contains(") Z"),
        Err(_) => {
            let probe = format!("kill -0 {} 2>/dev/null", pid.trim());
            Command::new("sh").args(["-c", &probe]).status().unwrap().success()
        }
    }
}

#[track_caller]
fn await_that(condition: impl Fn() -> bool) {
    for _ in 0..6000 {
        if condition() {
            return;
        }
        thread::sleep(Duration::from_millis(10));
    }
    panic!("it never happened");
}

#[test]
fn cases_can_be_listed_and_saved() {
    let folder = TempDir::new().unwrap();
    let output = watchcheck(&folder, "client --list --cases 1 --out cases --format json").output();
    let listing = report(&output.unwrap(), 0);
    let names = column(&listing["cases"], "name");
    assert!(names.contains(&"expired-token") && names.ends_with(&["generated-0"]));
    let replay = watchcheck(&folder, "replay cases/plain.toml --subject reference").output();
    assert_eq!(replay.unwrap().status.code(), Some(0));
}
