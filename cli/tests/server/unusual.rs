//! Correct servers that are unlike the model pass, and their bugs are still found.

use std::io::Write;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use flate2::write::GzEncoder;
use watchcheck_harness::http::{ModelServer, RunningServer, ServerFault};

use crate::mock::{self, OK};
use crate::model::{WRITE, model};
use crate::{probe, side_by_side, start};

/// As k8s.io/apiserver does from v0.37 on. The flag tells whether anything was gzipped.
fn gzipping_streaming_lists(server: &RunningServer) -> (String, Arc<AtomicBool>) {
    let (target, used) = (server.url().to_owned(), Arc::<AtomicBool>::default());
    let flag = Arc::clone(&used);
    let url = mock::serve(move |request, stream| {
        let wanted = ["accept-encoding: gzip", "sendInitialEvents=true", "allowWatchBookmarks"];
        if !wanted.iter().all(|part| request.contains(part)) {
            return mock::forward(&target, request, stream);
        }
        flag.store(true, Ordering::Relaxed);
        mock::relay(&target, request, stream, "Content-Encoding: gzip\r\n", |line| {
            let mut member = GzEncoder::new(Vec::new(), flate2::Compression::fast());
            member.write_all(line.as_bytes()).and_then(|()| member.finish()).unwrap()
        })
    });
    (url, used)
}

#[test]
fn a_streaming_list_with_a_gzip_member_for_each_flush_is_read_to_its_end() {
    side_by_side([None, Some(ServerFault::RepeatedMarker)], |fault| {
        let server = fault.into_iter().fold(model(3), ModelServer::seed_fault).start().unwrap();
        let (url, gzipped) = gzipping_streaming_lists(&server);
        let outcome = probe(&url, WRITE);
        assert!(gzipped.load(Ordering::Relaxed));
        assert_eq!(outcome.column("skipped", "rule"), [""; 0]);
        match fault {
            None => outcome.assert_passes(),
            Some(_) => outcome.assert_finds("initial-events-end", "marker-repeated"),
        }
    });
}

#[test]
fn a_server_that_ignores_resource_version_match_passes_and_is_told_so() {
    let server = model(3).start().unwrap();
    let target = server.url().to_owned();
    let url = mock::serve(move |request, stream| {
        mock::forward(&target, &request.replace("resourceVersionMatch=", "unknown="), stream)
    });
    let outcome = probe(&url, WRITE);
    outcome.assert_passes();
    assert!(outcome.stdout.contains("unsupported: resourceVersionMatch ("), "{}", outcome.stdout);
}

#[test]
fn a_server_that_only_lists_is_inconclusive_whatever_is_skipped() {
    const LIST: &str =
        r#"{"kind":"PodMetricsList","metadata":{},"items":[{"metadata":{"name":"a"}}]}"#;
    let lists_only = |validates: bool| {
        mock::serve(move |request, stream| {
            let forbidden = request.contains("sendInitialEvents")
                || request.contains("resourceVersion=0&resourceVersionMatch=Exact")
                || request.contains("resourceVersionMatch")
                    && !request.contains("resourceVersion=");
            if request.contains("watch=true") {
                mock::refuse(stream, 405, "watch is not supported")
            } else if validates && forbidden {
                mock::refuse(stream, 422, "forbidden")
            } else if request.contains("fieldSelector") {
                mock::refuse(stream, 400, "field selectors are not supported")
            } else if request.contains("labelSelector") {
                write!(stream, "{OK}{{\"items\":[]}}")
            } else {
                write!(stream, "{OK}{LIST}")
            }
        })
    };
    let cases = [
        (lists_only(false), "", 3),
        (lists_only(true), "", 3),
        (lists_only(true), "--skip initial-events-end", 3),
        (lists_only(true), "--rule watch-survives,validates-options", 3),
        (lists_only(true), "--rule validates-options", 0),
    ];
    side_by_side(cases, |(url, arguments, code)| {
        let outcome = probe(&url, arguments);
        assert_eq!(outcome.code, code, "{arguments}: {outcome:?}");
        assert_eq!(outcome.report()["inconclusive"][0] == "the server took on no watch", code == 3);
    });
}

#[test]
fn a_probe_with_writes_does_not_ask_for_writes() {
    let server = model(0).start().unwrap();
    let target = server.url().to_owned();
    let url = mock::serve(move |request, stream| match request.contains("watch=true") {
        true => mock::refuse(stream, 405, "no watch"),
        false => mock::forward(&target, request, stream),
    });
    let outcome = probe(&url, &format!("{WRITE} --skip initial-events-end"));
    assert!(outcome.code == 3 && !outcome.stdout.contains("--write"), "{outcome:?}");
}

#[test]
fn watches_that_were_taken_on_but_showed_nothing_are_no_pass() {
    let url = mock::serve(|request, stream| {
        if request.contains("resourceVersionMatch") || request.contains("sendInitialEvents") {
            mock::refuse(stream, 422, "no such option")
        } else if request.contains("watch=true") {
            write!(stream, "{OK}").and_then(|()| mock::hold(stream))
        } else {
            write!(stream, "{OK}{}", mock::EMPTY_LIST)
        }
    });
    let outcome = probe(&url, "");
    assert_eq!(outcome.code, 3, "{outcome:?}");
    assert_eq!(outcome.report()["inconclusive"][0], "no rule about watches could be checked");
}

#[test]
fn rights_in_one_namespace_are_enough() {
    let server = model(3).start().unwrap();
    let target = server.url().to_owned();
    let url =
        mock::serve(move |request, stream| match request.contains(" /api/v1/namespaces/a/") {
            true => mock::forward(&target, request, stream),
            false => mock::refuse(stream, 403, "only in a"),
        });
    let outcome = probe(&url, WRITE);
    outcome.assert_passes();
    assert_eq!(outcome.column("skipped", "rule"), ["namespaces-apply"]);
}

#[test]
fn a_server_that_refuses_field_selectors_passes_and_is_told_so() {
    let server = model(3).start().unwrap();
    let target = server.url().to_owned();
    let url = mock::serve(move |request, stream| match request.contains("fieldSelector") {
        true => mock::refuse(stream, 400, "no such field"),
        false => mock::forward(&target, request, stream),
    });
    let outcome = probe(&url, WRITE);
    outcome.assert_passes();
    assert_eq!(outcome.column("skipped", "rule"), ["field-selectors-apply"]);
    assert!(outcome.stdout.contains("unsupported: field selectors (400"), "{}", outcome.stdout);
}

#[test]
fn held_headers_are_found_on_a_server_that_narrows_nothing_and_slow_ones_are_not() {
    side_by_side([None, Some(ServerFault::LateHeaders)], |fault| {
        let server = fault.into_iter().fold(model(3), ModelServer::seed_fault).start().unwrap();
        let target = server.url().to_owned();
        let url = mock::serve(move |request, stream| {
            if request.contains("Selector") || request.contains("-unused") {
                return mock::refuse(stream, 400, "not here");
            }
            if request.contains("watch=true") && fault.is_none() {
                std::thread::sleep(std::time::Duration::from_millis(1500));
            }
            mock::forward(&target, request, stream)
        });
        let outcome = probe(&url, &format!("{WRITE} --rule headers-come-first --timeout 4s"));
        let causes = fault.map(|_| "headers-wait-for-event");
        assert_eq!(outcome.column("findings", "cause"), causes.as_slice(), "{}", outcome.stdout);
        assert_eq!(outcome.code, 0, "{}", outcome.stdout);
    });
}

#[test]
fn a_misspelt_namespace_is_named() {
    let url = mock::serve(|request, stream| match request.split(' ').nth(1) {
        Some("/api/v1/namespaces/typo") => {
            mock::refuse(stream, 404, "namespaces \"typo\" not found")
        }
        Some(path) if path.ends_with("?limit=1") => write!(stream, "{OK}{}", mock::EMPTY_LIST),
        Some("/api/v1/namespaces/hidden") => mock::refuse(stream, 404, "no such path"),
        _ => mock::refuse(stream, 403, "went on"),
    });
    probe(&url, "-n typo").assert_refuses("the server has no namespace \"typo\"");
    probe(&url, "-n hidden").assert_refuses("went on");
}

#[test]
fn a_template_is_sent_as_kubectl_would_send_it() {
    const LISTED: &str = "apiVersion: v1\nkind: List\nitems:\n- apiVersion: v1\n  kind: Pod\n  \
                          metadata: {namespace: prod}\n  spec: {defaultMode: 0644}\n";
    let url = mock::serve(|request, stream| {
        let understood = request.starts_with("POST /api/v1/namespaces/prod/pods ")
            && request.contains(r#""kind":"Pod""#)
            && request.contains(r#"{"defaultMode":420}"#);
        if request.starts_with("GET") && !request.contains("watch=true") {
            write!(stream, "{OK}{}", mock::EMPTY_LIST)
        } else {
            mock::refuse(stream, 405, if understood { "understood" } else { "misread" })
        }
    });
    let arguments = format!("--url {url} --resource pods.v1 --write listed.yaml");
    let outcome = start(&arguments, &[("listed.yaml", LISTED)]).finish();
    outcome.assert_refuses("understood");
}
