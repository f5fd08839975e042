//! Servers that do not speak the protocol, or only part of it.

use std::io::{self, Write};
use std::net::TcpStream;

use crate::mock::{self, EMPTY_LIST, OK, hold};
use crate::{probe, side_by_side};

type Answer = fn(&mut TcpStream) -> io::Result<()>;

fn endless(stream: &mut TcpStream) -> io::Result<()> {
    write!(stream, "{OK}{{\"kind\":\"")?;
    loop {
        stream.write_all(&[b'x'; 1 << 16])?;
    }
}

#[test]
fn garbage_an_endless_line_and_a_stall_are_findings() {
    let answers: [(&str, Answer); 7] = [
        ("garbage", |stream| writeln!(stream, "{OK}<html>\x1b[2J")),
        ("garbage", |stream| writeln!(stream, "{OK}{{\"type\":\"CHANGED\",\"object\":{{}}}}")),
        ("garbage", |stream| writeln!(stream, "{OK}{}", "[".repeat(100_000))),
        ("garbage", |stream| writeln!(stream, "SSH-2.0")),
        ("endless-line", endless),
        ("stall", hold),
        ("stall", |stream| write!(stream, "{OK}{{\"type\":").and_then(|()| hold(stream))),
    ];
    let cases = answers.into_iter().flat_map(|answer| [(answer, false), (answer, true)]);
    side_by_side(cases, |((cause, answer), to_watches_only)| {
        let url = mock::serve(move |request, stream| {
            if to_watches_only && !request.contains("watch=true") {
                write!(stream, "{OK}{EMPTY_LIST}")
            } else {
                answer(stream)
            }
        });
        let timeout = if cause == "stall" { "1s" } else { "30s" };
        let outcome = probe(&url, &format!("--timeout {timeout}"));
        outcome.assert_finds("well-formed-answers", cause);
        assert!(!outcome.stdout.contains("u001b"), "{}", outcome.stdout);
    });
}

#[test]
fn a_server_without_watches_is_unsupported_and_no_pass() {
    let url = mock::serve(|request, stream| {
        if request.contains("watch=true") {
            mock::refuse(stream, 405, "no watch")
        } else if request.contains("?resourceVersion=0 ") {
            mock::refuse(stream, 500, "no cache")
        } else if request.contains("resourceVersionMatch") || request.contains("sendInitial") {
            mock::refuse(stream, 400, "no such option")
        } else {
            write!(stream, "{OK}{EMPTY_LIST}")
        }
    });
    let outcome = probe(&url, "");
    assert_eq!((outcome.code, outcome.column("findings", "cause").len()), (3, 0), "{outcome:?}");
    assert!(outcome.stdout.contains("unsupported: watch (405"), "{}", outcome.stdout);
    assert!(outcome.stdout.contains("429 or 5xx: 1;"), "{}", outcome.stdout);
}

#[test]
fn a_finding_is_drawn_without_a_trace_and_can_be_accepted() {
    let url = mock::serve(|_, stream| writeln!(stream, "{OK}<script>alert(1)</script>"));
    let folder = tempfile::tempdir().unwrap();
    let (out, read) =
        (folder.path().display(), |name| std::fs::read_to_string(folder.path().join(name)));
    let outcome = probe(&url, &format!("--out {out}"));
    assert_eq!(outcome.report()["checked"]["configmaps.v1"][0], "well-formed-answers");
    let html = read("report.html").unwrap();
    assert!(html.contains("<li class=\"reply guilty\">") && !html.contains("<script"), "{html}");
    assert!(read("transcript.json").is_ok());
    let bug = std::fs::read_to_string(&outcome.column("findings", "markdown")[0]).unwrap();
    assert!(bug.contains("```sh\nkubectl get --raw "), "{bug}");

    for accept in ["--accept", ""] {
        let outcome = probe(&url, &format!("--known {out}/known.toml {accept}"));
        // The garbage ends the probe, so the other rules stay unchecked.
        assert_eq!((outcome.code, &outcome.report()["findings"][0]["known"]), (3, &true.into()));
    }
}
