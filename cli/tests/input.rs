//! What the commands say about the files that they are given, and where they listen.
#![cfg(unix)]

use std::fs;
use std::io::{BufRead, BufReader, Write};
use std::process::{Child, Command, Stdio};

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use tempfile::TempDir;

const IDLE: &str = r#"format = 1
objects = [{ object = "a/x" }]
steps = [
  { do = "update", object = "a/x" },

  # There is no such object.
  { do = "delete", object = "a/y" },
]
"#;
const WARNING: &str = "warning: s.toml:7: step 2 (delete) did nothing\n";

/// Starts watchcheck in a new folder, in which `s.toml` holds the scenario.
fn start(scenario: &str, arguments: &[&str]) -> (Child, TempDir) {
    let folder = TempDir::new().unwrap();
    fs::write(folder.path().join("s.toml"), scenario).unwrap();
    let mut command = Command::new(env!("CARGO_BIN_EXE_watchcheck"));
    command.args(arguments).current_dir(&folder).env("TMPDIR", folder.path());
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    (command.spawn().unwrap(), folder)
}

/// The exit code and stderr.
fn finish((child, _folder): (Child, TempDir)) -> (i32, String) {
    let output = child.wait_with_output().unwrap();
    (output.status.code().unwrap(), String::from_utf8(output.stderr).unwrap())
}

/// What `serve` says on stderr by the time that its steps are over.
fn serve(scenario: &str) -> String {
    let (mut child, folder) = start(scenario, &["serve", "s.toml"]);
    let mut lines = BufReader::new(child.stdout.take().unwrap()).lines();
    assert!(lines.any(|line| line.unwrap().contains("settle")));
    kill(Pid::from_raw(child.id().try_into().unwrap()), Signal::SIGTERM).unwrap();
    finish((child, folder)).1
}

#[test]
fn replay_warns_once_of_a_step_that_did_nothing() {
    let both = ["replay", "s.toml", "--subject", "list-watch", "--subject", "streaming-list"];
    assert_eq!(finish(start(IDLE, &both)), (0, WARNING.into()));
    assert_eq!(finish(start(&IDLE.replace("a/y", "a/x"), &both)), (0, String::new()));

    let paged = "format = 1\n[client]\npage-size = 1\n[[steps]]\ndo = 'page'\nsize = 0";
    let warning = "warning: s.toml:4: step 1 (page) did nothing to streaming-list\n";
    assert_eq!(finish(start(paged, &both)).1, warning);
}

#[test]
fn replay_with_a_command_warns_too_and_that_server_is_on_loopback() {
    let client = r#"
        [[ $WATCHCHECK_URL == http://127.0.0.1:* ]] || exit 1
        for query in '' 'watch=1&resourceVersion=3'; do
          exec 3<>"/dev/tcp/127.0.0.1/${WATCHCHECK_URL##*:}"
          printf 'GET /api/v1/configmaps?%s HTTP/1.0\r\n\r\n' "$query" >&3
          cat <&3 >/dev/null
        done"#;
    let arguments = ["replay", "s.toml", "--patience", "1s", "--", "bash", "-c", client];
    let (code, stderr) = finish(start(IDLE, &arguments));
    assert!(code == 0 && stderr.contains(WARNING), "{code}: {stderr}");
}

#[test]
fn serve_warns_of_a_step_that_did_nothing() {
    assert!(serve(IDLE).ends_with(WARNING));
}

#[test]
fn serve_listens_on_loopback_unless_told_otherwise() {
    let stderr = serve(&IDLE.replace("a/y", "a/x"));
    // The URL says 127.0.0.1 for "every interface" too, but that comes with a warning.
    assert!(stderr.contains("http://127.0.0.1:") && !stderr.contains("warning"), "{stderr}");
}

#[test]
fn a_pipe_is_read_to_its_end() {
    let (mut child, folder) = start("", &["replay", "/dev/stdin"]);
    child.stdin.take().unwrap().write_all(IDLE.as_bytes()).unwrap();
    assert_eq!(finish((child, folder)), (0, WARNING.replace("s.toml", "/dev/stdin")));
}

#[test]
fn a_file_that_never_ends_or_never_begins_is_refused() {
    let folder = TempDir::new().unwrap();
    let pipe = folder.path().join("pipe");
    assert!(Command::new("mkfifo").arg(&pipe).status().unwrap().success());
    let cases = [(pipe.to_str().unwrap(), "got no writer"), ("/dev/zero", "larger than the limit")];
    for (running, cause) in cases.map(|(path, cause)| (start("", &["replay", path]), cause)) {
        let (code, stderr) = finish(running);
        assert!(code == 2 && stderr.contains(cause), "{stderr}");
    }
}
