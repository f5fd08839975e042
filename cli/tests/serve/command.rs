//! Starting, stopping and bad usage.

use std::fs;
use std::io::{Read, Write};
use std::net::{TcpListener, TcpStream};
use std::path::Path;

use nix::sys::signal::Signal;
use tempfile::TempDir;

use crate::running::{Running, Served, serve};

const FAILS_ONCE: &str = r#"format = 1
objects = [{ object = "a/x" }]
steps = [{ do = "fail", status = 503 }]
"#;

fn list(kubeconfig: &Path) -> String {
    let kubeconfig = fs::read_to_string(kubeconfig).unwrap();
    let address = kubeconfig.split_once("http://").unwrap().1.split_once('"').unwrap().0;
    assert!(address.starts_with("127.0.0.1:"), "{address}");
    let (mut stream, mut answer) = (TcpStream::connect(address).unwrap(), String::new());
    stream.write_all(b"GET /api/v1/configmaps HTTP/1.0\r\n\r\n").unwrap();
    stream.read_to_string(&mut answer).unwrap();
    answer
}

#[test]
fn it_plays_a_scenario_on_loopback_and_shows_the_trace_as_it_goes() {
    let served = Served::start(Some(FAILS_ONCE), &[]);
    served.process.skip_to("store create a/x@2");
    assert!(list(&served.kubeconfig).starts_with("HTTP/1.0 503"));
    served.process.skip_to("503");
    assert!(list(&served.kubeconfig).contains(r#""name":"x""#));
    served.process.skip_to("client #2 list");
}

#[test]
fn signals_stop_it_and_remove_the_kubeconfig() {
    let cases =
        [(Signal::SIGINT, &[][..]), (Signal::SIGTERM, &["--write-kubeconfig", "my config"])];
    for (signal, options) in cases {
        let mut served = Served::start(None, options);
        assert!(served.kubeconfig.is_absolute());
        assert_eq!(served.kubeconfig.ends_with("my config"), !options.is_empty());
        assert!(list(&served.kubeconfig).contains(r#""items":[]"#));
        served.process.signal(signal);
        served.process.signal(Signal::SIGHUP);
        assert_eq!(served.process.wait().code(), Some(0));
        assert_eq!(fs::read_dir(&served.folder).unwrap().count(), 0);
    }
}

#[test]
fn it_serves_and_stops_although_nobody_reads_the_trace() {
    let folder = TempDir::new().unwrap();
    // Far more lines than a pipe holds.
    let steps = r#"{ do = "churn" },"#.repeat(5000);
    fs::write(folder.path().join("long.toml"), format!("format = 1\nsteps = [{steps}]")).unwrap();
    let mut command = serve(&folder, &["long.toml", "--write-kubeconfig", "config"]);
    let (mut process, mut unread) = Running::start_unread(&mut command);
    unread.read_exact(&mut [0]).unwrap();
    assert!(list(&folder.path().join("config")).contains(r#""resourceVersion":"5001""#));
    process.signal(Signal::SIGINT);
    assert_eq!(process.wait().code(), Some(0));
}

#[test]
fn bad_input_exits_2_and_names_the_cause() {
    let folder = TempDir::new().unwrap();
    fs::write(folder.path().join("precious"), "mine").unwrap();
    fs::write(folder.path().join("bad.toml"), FAILS_ONCE.replace("503", "200")).unwrap();
    let taken = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = taken.local_addr().unwrap().to_string();
    let cases = [
        (&["missing.toml"][..], "missing.toml"),
        (&["bad.toml"], "`status` is 200"),
        (&["--listen", &address], "cannot listen on 127.0.0.1:"),
        (&["--listen", "8080"], "IP:PORT"),
        (&["--bookmark-period", "0s"], "10ms or more"),
        (&["--write-kubeconfig", "precious"], "precious: File exists"),
        (&["--write-kubeconfig", "no/such/folder"], "no/such/folder"),
    ];
    for (options, words) in cases {
        let output = serve(&folder, options).output().unwrap();
        let stderr = String::from_utf8_lossy(&output.stderr);
        assert_eq!(output.status.code(), Some(2), "{options:?}: {stderr}");
        assert!(stderr.contains(words), "{options:?}: {stderr}");
    }
    assert_eq!(fs::read_to_string(folder.path().join("precious")).unwrap(), "mine");
}
