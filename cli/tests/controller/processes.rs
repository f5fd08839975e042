//! Commands that cannot be judged, and what is left of them afterwards.

use std::process::{Command, Stdio};
use std::thread;
use std::time::Duration;

use crate::common::{assert_refused, assert_says, at_once, await_that, is_running, report};
use crate::project::{Project, SOUND, causes};

fn signal(name: &str, pid: u32) {
    assert!(
        Command::new("sh")
            .args(["-c", &format!("kill -s {name} {pid}")])
            .status()
            .unwrap()
            .success()
    );
}

#[test]
fn a_command_that_exits_at_once_is_shown_with_its_stderr() {
    for script in ["echo no settings >&2; exit 4", "call secrets/x; echo no settings >&2; exit 4"] {
        let output = Project::new().run("controller", script);
        assert_refused(&output, "the command ended before the workload began (exit status: 4)");
        assert_refused(&output, "no settings");
    }
}

#[test]
fn a_body_in_protobuf_is_answered_with_the_setting_to_change() {
    let script =
        "call secrets -H 'Content-Type: application/vnd.kubernetes.protobuf' -d k8s; sleep 600";
    let report = report(&Project::new().run("controller", script), 3);
    assert_says(&report["inconclusive"], "set `rest.Config.ContentType` to \"application/json\"");
}

#[test]
fn endless_output_is_cut_off() {
    let report = report(&Project::new().run("controller", "cat /dev/zero"), 3);
    assert_says(&report["inconclusive"], "have it log less");
}

#[test]
fn no_child_outlives_a_signal() {
    at_once([("INT", Some(3)), ("KILL", None)], |(name, code)| {
        let (project, child) = (
            Project::new(),
            r#"sh -c 'trap "" INT TERM; echo $$ > new; mv new pid; exec sleep 600'"#,
        );
        let mut command =
            project.command("controller", &format!("trap '' INT TERM; {child} & {SOUND}"));
        let mut check = command.stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
        let pid_file = project.0.path().join("pid");
        await_that(|| pid_file.exists());
        assert!(is_running(&pid_file));
        signal(name, check.id());
        assert_eq!(check.wait().unwrap().code(), code);
        await_that(|| !is_running(&pid_file));
    });
}

/// A lock stands in for the port: the system frees either when its holder is killed.
#[test]
#[cfg(target_os = "linux")]
#[ignore = "waits on real time: run by .ci/run"]
fn copies_that_need_one_port_are_told_what_to_do() {
    let script =
        format!("exec 9>lock; flock -n 9 || {{ echo address in use >&2; exit 1; }}; {SOUND}");
    let output = Project::new().run("controller", &script);
    assert_refused(&output, "If it binds a fixed port");
    assert_refused(&output, "address in use");
    let late = "exec 9>lock; bind() { flock -n 9 || { echo too late >&2; kill $$; }; apply; }; on_each bind";
    assert_refused(&Project::new().run("controller", late), "If it binds a fixed port");
    report(&Project::new().run("controller --jobs 1 --case crash@1", &script), 0);
}

#[test]
#[ignore = "waits on real time: run by .ci/run"]
fn a_machine_that_keeps_stalling_gives_no_finding() {
    let project = Project::new();
    let mut command = project.command("controller", "on_each generate");
    let mut check = command.stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
    while check.try_wait().unwrap().is_none() {
        signal("STOP", check.id());
        thread::sleep(Duration::from_secs(2));
        signal("CONT", check.id());
        thread::sleep(Duration::from_millis(700));
    }
    let report = report(&check.wait_with_output().unwrap(), 3);
    assert_says(&report["inconclusive"], "the machine is too slow or too busy");
    assert!(causes(&report).is_empty());
}
