//! The model passes its own prober, and each seeded fault fails the rule that is there for it.

use std::collections::BTreeSet;
use std::io;
use std::net::{Shutdown, TcpStream};
use std::process::Command;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, mpsc};

use watchcheck::prober::{Probe, Target};
use watchcheck::{ServerCheck, Verdict};
use watchcheck_harness::http::{ModelServer, RunningServer, ServerFault};
use watchcheck_model::server_check::{Patience, SERVER_RULES};
use watchcheck_model::{InitialObject, Quirk, Scenario, Step};

use crate::{mock, probe, side_by_side, start};

pub(crate) const WRITE: &str = "--write template.yaml --seed 1";

/// A model with so many objects in namespace `a`, whose first versions have expired.
pub(crate) fn model(objects: usize) -> ModelServer {
    ModelServer::new(&scenario(objects))
}

pub(crate) fn scenario(objects: usize) -> Scenario {
    let object = |number| InitialObject {
        object: format!("a/object-{number}").parse().unwrap(),
        labels: Default::default(),
    };
    Scenario {
        objects: (0..objects).map(object).collect(),
        steps: vec![Step::Churn { versions: 5 }, Step::Compact {}],
        ..Scenario::default()
    }
}

/// The items of a list, with their versions.
fn contents(server: &RunningServer) -> String {
    let mut answer = Vec::new();
    mock::forward(server.url(), "GET /api/v1/configmaps HTTP/1.0\r\n\r\n", &mut answer).unwrap();
    let answer = String::from_utf8(answer).unwrap();
    answer[answer.find("\"items\"").unwrap()..].to_owned()
}

/// A proxy that notes each request's first line.
fn tap(server: &RunningServer) -> (String, Arc<Mutex<Vec<String>>>) {
    let (target, lines) = (server.url().to_owned(), Arc::<Mutex<Vec<String>>>::default());
    let noted = Arc::clone(&lines);
    let url = mock::serve(move |request, stream| {
        noted.lock().unwrap().extend(request.lines().next().map(str::to_owned));
        mock::forward(&target, request, stream)
    });
    (url, lines)
}

#[test]
fn the_model_passes() {
    let cases: [fn(); 9] = [
        || with_writes(0),
        || with_writes(5),
        || with_writes(60),
        || {
            with_quirks(&[
                Quirk::NoWatchCache,
                Quirk::EmptyContinue,
                Quirk::NullItems,
                Quirk::GoneAsStatus,
            ])
        },
        || with_quirks(&[Quirk::NoStreamingLists]),
        read_only,
        beside_other_writers,
        gently_when_large,
        by_kubeconfig_and_discovery,
    ];
    side_by_side(cases, |case| case());
}

fn with_writes(objects: usize) {
    let server = model(objects).start().unwrap();
    let (before, (url, requests)) = (contents(&server), tap(&server));
    let outcome = probe(&url, WRITE);
    outcome.assert_passes();
    assert_eq!(outcome.column("skipped", "rule"), [""; 0]);
    assert_eq!(contents(&server), before);
    let requests = requests.lock().unwrap();
    let mut changes = requests.iter().filter(|r| r.starts_with("PUT") || r.starts_with("DELETE"));
    assert!(changes.all(|request| request.contains("/namespaces/a/configmaps/watchcheck-")));
}

fn with_quirks(quirks: &[Quirk]) {
    let mut scenario = scenario(4);
    scenario.server.quirks.extend(quirks);
    let server = ModelServer::new(&scenario).start().unwrap();
    let outcome = probe(server.url(), WRITE);
    outcome.assert_passes();
    let unsupported = outcome.stdout.contains("unsupported: streaming lists (422");
    assert_eq!(unsupported, quirks.contains(&Quirk::NoStreamingLists), "{}", outcome.stdout);
}

fn read_only() {
    let server = model(5).start().unwrap();
    let (url, requests) = tap(&server);
    let outcome = probe(&url, "");
    outcome.assert_passes();
    let skipped = outcome.column("skipped", "rule");
    assert!(skipped.contains(&"no-unasked-bookmark".into()), "{skipped:?}");
    for rule in ["initial-events-end", "field-selectors-apply", "namespaces-apply"] {
        assert!(!skipped.contains(&rule.into()), "{skipped:?}");
    }
    let requests = requests.lock().unwrap();
    assert!(requests.iter().all(|r| r.starts_with("GET /api/v1/") && r.contains("/configmaps")));
}

fn beside_other_writers() {
    let server = model(3).start().unwrap();
    side_by_side([WRITE, WRITE, ""], |arguments| probe(server.url(), arguments).assert_passes());
}

fn gently_when_large() {
    let server = model(500).start().unwrap();
    let (url, requests) = tap(&server);
    probe(&url, "").assert_passes();
    let requests = requests.lock().unwrap();
    let narrowings = ["limit=", "fieldSelector=", "-unused/configmaps?watch="];
    assert!(requests.iter().all(|request| narrowings.iter().any(|part| request.contains(part))));
}

fn by_kubeconfig_and_discovery() {
    let server = model(1).start().unwrap();
    let arguments = "--kubeconfig k --resource configmaps --marker-wait 1s --rule watch-is-ordered";
    let outcome = start(arguments, &[("k", server.kubeconfig())]).finish();
    assert_eq!(outcome.code, 3, "{outcome:?}");
    assert!(outcome.stdout.contains("no selected rule could be checked"), "{outcome:?}");
}

#[test]
fn each_seeded_fault_fails_its_rule() {
    use ServerFault::*;
    let cases = [
        (PagesReadLatest, WRITE, "pages-are-one-snapshot", "version-changes"),
        (PageRepeatsLast, "", "pages-are-one-snapshot", "object-repeated"),
        (DropsDeletes, WRITE, "watch-is-complete", "event-lost"),
        (WatchStartsNow, WRITE, "watch-is-complete", "event-lost"),
        (RepeatsEvents, WRITE, "watch-is-ordered", "event-repeated"),
        (BookmarkRunsAhead, WRITE, "watch-is-ordered", "bookmark-ahead"),
        (SilentSelectorExit, WRITE, "selectors-apply", "leaving-is-not-deleted"),
        (WatchIgnoresSelector, "", "selectors-apply", "watch-ignores-selector"),
        (SilentExpiry, "", "expired-is-410", "closes-without-410"),
        (NoMarker, "", "initial-events-end", "marker-missing"),
        (BareMarker, "", "initial-events-end", "marker-missing"),
        (LateMarker, WRITE, "initial-events-end", "marker-late"),
        (RepeatedMarker, "", "initial-events-end", "marker-repeated"),
        (UnaskedMarker, "", "no-unasked-bookmark", "unasked-end-marker"),
        (ClosesAfterFirstEvent, WRITE, "watch-survives", "closes-early"),
        (AcceptsForbiddenOptions, "", "validates-options", "forbidden-list-served"),
        (IgnoresFields, "", "field-selectors-apply", "list-ignores-fields"),
        (IgnoresFields, WRITE, "field-selectors-apply", "watch-ignores-fields"),
        (IgnoresNamespace, "", "namespaces-apply", "list-ignores-namespace"),
        (IgnoresNamespace, WRITE, "namespaces-apply", "watch-ignores-namespace"),
        (StaleLists, WRITE, "list-is-as-asked", "not-most-recent"),
        (OlderLists, WRITE, "list-is-as-asked", "older-than-asked"),
        (InexactLists, WRITE, "list-is-as-asked", "not-exact"),
        (DeletesAtOldVersion, WRITE, "delete-has-own-version", "delete-at-old-version"),
        (BookmarkGoesBack, WRITE, "versions-rise", "bookmark-goes-back"),
        (LateHeaders, WRITE, "headers-come-first", "headers-wait-for-event"),
    ];
    let mut covered: BTreeSet<_> = cases.iter().map(|case| case.2).collect();
    // The model cannot be made to write garbage. See the `wild` tests.
    covered.insert("well-formed-answers");
    assert_eq!(covered, SERVER_RULES.iter().map(|server| server.rule.name).collect());

    side_by_side(cases, |(fault, arguments, rule, cause)| {
        let server = model(5).seed_fault(fault).start().unwrap();
        let outcome = probe(server.url(), &format!("{arguments} --strict --timeout 3s"));
        outcome.assert_finds(rule, cause);
        let rules = outcome.column("findings", "rule");
        assert!(rules.iter().all(|found| found == rule), "{fault:?}: {}", outcome.stdout);
    });
}

#[test]
fn a_finding_can_be_read_accepted_and_skipped() {
    const KNOWN: &str = "[[finding]]\nsubject = 'configmaps.v1'\nrule = 'initial-events-end'\n\
                         cause = 'marker-repeated'\nreason = 'reported'\n";
    let faulty = model(1).seed_fault(ServerFault::RepeatedMarker).start().unwrap();
    let fixed = model(1).start().unwrap();
    let replay = format!("allowWatchBookmarks=true' --server {}", faulty.url());
    let cases = [
        (
            faulty.url(),
            "",
            1,
            &[
                "GET /api/v1/configmaps?watch=true",
                "exactly one",
                "kubectl get --raw '/api",
                &replay,
            ][..],
        ),
        (faulty.url(), "--known known.toml", 0, &["known[initial-events-end]: marker-repeated"]),
        (faulty.url(), "--skip initial-events-end", 0, &["skipped[initial-events-end]"]),
        (fixed.url(), "--known known.toml --write template.yaml", 2, &["no longer reproduces"]),
    ];
    side_by_side(cases, |(url, arguments, code, texts)| {
        let arguments =
            format!("--url {url} --resource configmaps.v1 --marker-wait 1s {arguments}");
        let outcome = start(&arguments, &[("known.toml", KNOWN)]).finish();
        assert_eq!(outcome.code, code, "{outcome:?}");
        assert!(texts.iter().all(|text| outcome.stdout.contains(text)), "{}", outcome.stdout);
    });
}

#[test]
fn an_ignored_field_selector_that_was_accepted_under_selectors_apply_stays_accepted() {
    let entry = |cause| {
        format!(
            "[[finding]]\nsubject = 'configmaps.v1'\nrule = 'selectors-apply'\n\
             cause = '{cause}-ignores-selector'\nreason = 'reported'\n"
        )
    };
    let server = model(40).seed_fault(ServerFault::IgnoresFields).start().unwrap();
    let known = entry("list") + &entry("watch");
    let arguments = format!(
        "--url {} --resource configmaps.v1 --marker-wait 1s --known known.toml {WRITE}",
        server.url()
    );
    let outcome = start(&arguments, &[("known.toml", &known)]).finish();
    assert_eq!(outcome.code, 0, "{outcome:?}");
    assert!(outcome.stdout.contains("known[field-selectors-apply]: list-ignores-fields"));
}

#[test]
fn objects_are_removed_after_a_failure() {
    let server = model(2).start().unwrap();
    let (before, target) = (contents(&server), server.url().to_owned());
    let url = mock::serve(move |request, stream| match request.starts_with("PUT") {
        true => mock::refuse(stream, 403, "no updates"),
        false => mock::forward(&target, request, stream),
    });
    probe(&url, WRITE).assert_refuses("403 Forbidden: no updates");
    assert_eq!(contents(&server), before);
}

#[test]
fn objects_that_cannot_be_removed_are_named_and_cost_no_finding() {
    /// How the server answers once it has seen a `DELETE`.
    type Answer = fn(&mut TcpStream) -> io::Result<()>;
    let answers: [Answer; 3] = [
        |stream| mock::refuse(stream, 500, "stuck"),
        |stream| mock::refuse(stream, 403, "no deletes"),
        |stream| stream.shutdown(Shutdown::Both),
    ];
    side_by_side(answers, |answer| {
        let server = model(0).seed_fault(ServerFault::RepeatedMarker).start().unwrap();
        let (target, failing) = (server.url().to_owned(), AtomicBool::new(false));
        let url = mock::serve(move |request, stream| {
            failing.fetch_or(request.starts_with("DELETE"), Ordering::Relaxed);
            match failing.load(Ordering::Relaxed) {
                true => answer(stream),
                false => mock::forward(&target, request, stream),
            }
        });
        let out = tempfile::tempdir().unwrap();
        let outcome = probe(&url, &format!("{WRITE} --out {}", out.path().display()));
        outcome.assert_refuses("could not remove watchcheck-");
        assert_eq!(outcome.column("findings", "cause"), ["marker-repeated"]);
        assert!(!outcome.stdout.contains("objects are removed"), "{}", outcome.stdout);
        let read = |name| std::fs::read_to_string(out.path().join(name)).unwrap();
        for name in ["report.json", "report.html", "junit.xml"] {
            let report = read(name);
            assert!(report.contains("marker-repeated") && report.contains("could not remove"));
        }
        assert!(read("transcript.json").contains("watchcheck-"));
    });
}

#[test]
fn leftovers_after_a_whole_run_are_an_error_and_no_pass() {
    let server = model(0).start().unwrap();
    let target = server.url().to_owned();
    // Only the clean-up deletes the first object.
    let url = mock::serve(move |request, stream| {
        match request.starts_with("DELETE") && request.contains("-1 HTTP/") {
            true => mock::refuse(stream, 500, "stuck"),
            false => mock::forward(&target, request, stream),
        }
    });
    let mut probe = Probe::new(Target::Url(url), "configmaps.v1".parse().unwrap());
    probe.template = Some(crate::TEMPLATE.parse().unwrap());
    probe.patience.marker = Patience::LATE;
    let check = ServerCheck::new(probe);
    side_by_side([false, true], |keeps_report| {
        let error = if keeps_report {
            let outcome = check.attempt().unwrap();
            assert_eq!(outcome.report.verdict(), Verdict::Inconclusive, "{}", outcome.report);
            outcome.error.unwrap()
        } else {
            check.run().unwrap_err()
        };
        assert!(error.to_string().starts_with("could not remove watchcheck-"), "{error}");
    });
}

#[test]
fn the_manual_lists_each_rules_causes() {
    let manual = include_str!("../../../docs/reference/servers.md");
    for server in SERVER_RULES {
        let row = format!("| `{}` | `{}` |", server.rule.name, server.causes.join("`, `"));
        assert!(manual.contains(&row), "docs/reference/servers.md lacks {row}");
    }
}

#[test]
#[cfg(unix)]
fn objects_are_removed_after_ctrl_c_in_the_middle_of_a_create() {
    let server = model(2).start().unwrap();
    let (before, target) = (contents(&server), server.url().to_owned());
    let (creating, creates) = mpsc::channel();
    let url = mock::serve(move |request, stream| {
        if request.starts_with("POST") {
            let (go_on, permission) = mpsc::channel::<()>();
            let _ = creating.send(go_on);
            let _ = permission.recv();
        }
        mock::forward(&target, request, stream)
    });
    let running = start(&format!("--url {url} --resource configmaps.v1 {WRITE}"), &[]);
    let held = creates.recv_timeout(std::time::Duration::from_secs(60)).unwrap();
    let interrupt = format!("kill -INT {}", running.child.id());
    assert!(Command::new("sh").args(["-c", &interrupt]).status().unwrap().success());
    drop((creates, held));
    let outcome = running.finish();
    assert!(outcome.code == 3 && outcome.stdout.contains("interrupted"), "{outcome:?}");
    assert_eq!(contents(&server), before);
}
