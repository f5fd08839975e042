//! Nothing that a client starts is left running.

use std::process::{Command, Stdio};

use tempfile::TempDir;

use crate::script::{at_once, await_that, is_running, with_script};

#[test]
fn no_child_outlives_a_signal() {
    let escapes = ["timeout 600", "setsid -f"].into_iter().filter(|_| cfg!(target_os = "linux"));
    let signals = [("INT", Some(3)), ("KILL", None)];
    let rows = escapes.chain([""]).flat_map(|wrapper| signals.map(|signal| (wrapper, signal)));
    at_once(rows, |(wrapper, (signal, code))| {
        let folder = TempDir::new().unwrap();
        let child = r#"sh -c 'trap "" INT TERM; echo $$ > new; mv new pid; exec sleep 600'"#;
        let script = format!("trap '' INT TERM; {wrapper} {child} & get watch=1");
        let mut command = with_script(&folder, "client --case plain", &script);
        let mut check = command.stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
        let pid_file = folder.path().join("pid");
        await_that(|| pid_file.exists());
        assert!(is_running(&pid_file));

        let kill = format!("kill -s {signal} {}", check.id());
        assert!(Command::new("sh").args(["-c", &kill]).status().unwrap().success());
        assert_eq!(check.wait().unwrap().code(), code);
        await_that(|| !is_running(&pid_file));
    });
}
