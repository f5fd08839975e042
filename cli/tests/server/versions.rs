//! Servers whose versions are not the model's rising numbers.

use std::io::Write;
use std::sync::Mutex;

use watchcheck_harness::http::{ModelServer, RunningServer, ServerFault};
use watchcheck_model::{Scenario, Step};

use crate::mock::{self, OK};
use crate::model::{WRITE, model, scenario};
use crate::{probe, side_by_side};

const IN_JSON: &str = "\"resourceVersion\":\"";

/// How a server spells the model's versions.
#[derive(Clone, Copy)]
struct Spelling {
    write: fn(u64) -> String,
    read: fn(&str) -> Option<u64>,
}

const FALLING: Spelling = Spelling {
    write: |version| (9000 - version).to_string(),
    read: |text| Some(9000 - text.parse::<u64>().ok()?),
};
const OPAQUE: Spelling =
    Spelling { write: |version| format!("v{version}"), read: |text| text[1..].parse().ok() };
const FORTY_DIGITS: Spelling =
    Spelling { write: |version| format!("7{version:039}"), read: |text| text[1..].parse().ok() };

/// Rewrites each word that follows `prefix`, but for the two that the prober sends unseen.
fn respell(text: &str, prefix: &str, spell: impl Fn(&str) -> Option<String>) -> String {
    let mut parts = text.split(prefix);
    let start = parts.next().unwrap_or_default().to_owned();
    parts.fold(start, |text, part| {
        let rest = part.trim_start_matches(|c: char| c.is_ascii_alphanumeric());
        let word = &part[..part.len() - rest.len()];
        let new = if matches!(word, "" | "0" | "1") { None } else { spell(word) };
        format!("{text}{prefix}{}{rest}", new.as_deref().unwrap_or(word))
    })
}

/// The model behind a proxy that says it is Kubernetes 1.`minor`.
fn respelling(server: &RunningServer, spelling: Spelling, minor: &'static str) -> String {
    let target = server.url().to_owned();
    mock::serve(move |request, stream| {
        if request.starts_with("GET /version ") {
            return write!(stream, r#"{OK}{{"major":"1","minor":"{minor}"}}"#);
        }
        let read = |text: &str| Some((spelling.read)(text)?.to_string());
        let (head, body) = request.split_once("\r\n\r\n").unwrap();
        let body = respell(body, IN_JSON, read);
        let head = respell(head, "resourceVersion=", read);
        let head = respell(&head, "content-length: ", |_| Some(body.len().to_string()));
        mock::relay(&target, &format!("{head}\r\n\r\n{body}"), stream, "", |line| {
            respell(line, IN_JSON, |text| Some((spelling.write)(text.parse().ok()?))).into()
        })
    })
}

#[test]
fn versions_have_to_be_rising_numbers_only_where_the_server_promises_it() {
    let cases = [
        (FORTY_DIGITS, "35", 0, None),
        (OPAQUE, "34", 0, None),
        (OPAQUE, "35", 1, Some("version-not-a-number")),
        (FALLING, "34", 0, Some("version-does-not-rise")),
        (FALLING, "36+", 1, Some("version-does-not-rise")),
    ];
    side_by_side(cases, |(spelling, minor, code, cause)| {
        let server = model(3).start().unwrap();
        let outcome = probe(&respelling(&server, spelling, minor), WRITE);
        assert_eq!(outcome.column("findings", "cause"), cause.as_slice(), "{}", outcome.stdout);
        assert_eq!(outcome.code, code, "{}", outcome.stdout);
        let is_unchecked = cause.is_none() && minor == "34";
        assert_eq!(outcome.column("skipped", "rule") == ["versions-rise"], is_unchecked);
    });
}

#[test]
fn an_update_that_keeps_its_version_is_found_and_shown_as_a_write() {
    let server = model(0).start().unwrap();
    let target = server.url().to_owned();
    let url = mock::serve(move |request, stream| match request.split_once("\r\n\r\n") {
        Some((head, body)) if head.starts_with("PUT") => write!(stream, "{OK}{body}"),
        _ => mock::forward(&target, request, stream),
    });
    let outcome = probe(&url, &format!("{WRITE} --rule versions-rise"));
    outcome.assert_finds("versions-rise", "version-unchanged");
    assert!(outcome.stdout.contains("PUT /api/v1/namespaces/a/configmaps/watchcheck-"));
    assert!(!outcome.stdout.contains("kubectl get"), "{}", outcome.stdout);
}

#[test]
fn versions_that_are_digits_in_no_order_raise_no_alarm_but_a_lost_backlog_does() {
    side_by_side([None, Some(ServerFault::WatchStartsNow)], |fault| {
        let whole_history = Scenario { steps: vec![Step::Churn { versions: 5 }], ..scenario(5) };
        let server = ModelServer::new(&whole_history);
        let server = fault.into_iter().fold(server, ModelServer::seed_fault).start().unwrap();
        // Each version is less than those seen before it, and the list's is seen first.
        let (target, seen) = (server.url().to_owned(), Mutex::new(Vec::new()));
        let url = mock::serve(move |request, stream| {
            let hide = |text: &str| {
                let mut seen = seen.lock().unwrap();
                if !seen.contains(&text.to_owned()) {
                    seen.push(text.to_owned());
                }
                Some((9000 - seen.iter().position(|known| known == text)?).to_string())
            };
            let reveal =
                |text: &str| seen.lock().unwrap().get(9000 - text.parse::<usize>().ok()?).cloned();
            let request = respell(request, "resourceVersion=", reveal);
            mock::relay(&target, &request, stream, "", |line| respell(line, IN_JSON, hide).into())
        });
        let outcome = probe(&url, "--timeout 2s");
        match fault {
            None => outcome.assert_passes(),
            Some(_) => outcome.assert_finds("watch-is-complete", "event-lost"),
        }
    });
}
