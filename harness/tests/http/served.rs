//! Lists and watches of the served model, with and without a scenario.

use std::io::ErrorKind;
use std::net::TcpStream;
use std::sync::mpsc;
use std::time::Duration;

use serde_json::json;
use watchcheck_harness::http::ModelServer;
use watchcheck_model::{Aim, BodyFormat, Line, Numerals, Quirk, Scenario, Step};

use crate::client::{Client, named, playing, told};

#[test]
fn a_watch_ends_at_its_timeout_after_a_last_bookmark() {
    let client = Client::of(playing(&[]));
    client.create("x");
    let plain = client.open("?watch=1&timeoutSeconds=1");
    let marked = client.open("?watch=1&timeoutSeconds=1&allowWatchBookmarks=true");
    assert_eq!(told(plain), "ADDED x@2");
    assert_eq!(told(marked), "ADDED x@2, MARKER @2, BOOKMARK @2");
}

#[test]
fn bookmarks_recur_on_the_watches_that_allow_them() {
    let client = Client::of(playing(&[]).bookmark_period(Duration::from_millis(10)));
    let plain = client.open("?watch=1&resourceVersion=1");
    let marked = client.open("?watch=1&resourceVersion=1&allowWatchBookmarks=true");
    assert_eq!(told(marked.take(2)), "BOOKMARK @1, BOOKMARK @1");
    client.create("x");
    assert_eq!(told(plain.take(1)), "ADDED x@2");
}

#[test]
fn the_deprecated_watch_paths_are_served() {
    let client = Client::of(playing(&[]));
    client.create("x");
    client.create("y");
    let send = |method, path| client.send_to(method, &format!("/api/v1/watch/{path}"), "", b"");
    for (path, first) in [
        ("configmaps", "ADDED x@2"),
        ("configmaps/?watch=false&resourceVersion=2", "ADDED y@3"),
        ("namespaces/a/configmaps", "ADDED x@2"),
        ("namespaces/a/configmaps/y", "ADDED y@3"),
        ("namespaces/a/configmaps/y?fieldSelector=metadata.name%3Dy", "ADDED y@3"),
    ] {
        assert_eq!(told(send("GET", path).take(1)), first, "{path}");
    }
    assert_eq!(send("GET", "namespaces/a/configmaps/y?fieldSelector=metadata.name%3Dx").code, 400);
    assert_eq!(send("DELETE", "namespaces/a/configmaps/y").code, 405);
}

#[test]
fn a_reader_that_falls_far_behind_is_cut_off_and_the_others_are_served() {
    let (sender, lines) = mpsc::channel();
    let client = Client::of(playing(&[]).on_line(move |line| sender.send(line).unwrap()));
    let watches: Vec<_> = (0..100).map(|_| client.open("?watch=1")).collect();
    let data = json!({"x": "x".repeat(1 << 20)});
    for number in 0..12 {
        let object = json!({"metadata": {"name": format!("x{number}")}, "data": data});
        assert_eq!(client.call("POST", "", &object).0, 201);
    }
    let is_cut = |line: &Line| line.action.ends_with("cut off");
    assert!(!lines.try_iter().any(|line| is_cut(&line)), "the watches share their events");
    assert_eq!(watches.into_iter().next().unwrap().take(12).count(), 12);

    let _stalled: Vec<_> = (0..25).map(|_| client.open("")).collect();
    assert_eq!(client.get("")["items"].as_array().unwrap().len(), 12);
    assert!(lines.try_iter().any(|line| is_cut(&line)));
}

#[test]
fn a_refusal_of_options_says_what_is_invalid() {
    let details = Client::of(playing(&[])).get("?resourceVersionMatch=Exact")["details"].take();
    assert_eq!([&details["group"], &details["kind"]], ["meta.k8s.io", "ListOptions"]);
}

#[test]
fn no_number_of_watches_or_requests_counts_as_a_flood() {
    let client = Client::of(playing(&[]));
    let watches: Vec<_> = (0..150).map(|_| client.open("?watch=1")).collect();
    for _ in 0..1100 {
        assert_eq!(client.open("?limit=x").code, 400);
    }
    client.create("x");
    for watch in watches {
        assert_eq!(told(watch.take(1)), "ADDED x@2");
    }
}

#[test]
fn the_steps_are_played_and_then_the_server_is_honest() {
    let steps = vec![
        Step::Create { object: "a/x".parse().unwrap(), labels: Default::default() },
        Step::Fail { on: Aim::List, status: 503, body: BodyFormat::Json, times: 2 },
        Step::Sync {},
        Step::Error { status: 410, times: 1 },
    ];
    let mut scenario = Scenario { steps, ..Scenario::default() };
    scenario.server.quirks.push(Quirk::NoMarker);
    let client = Client::of(ModelServer::new(&scenario));
    assert_eq!(named(&client.get("/x")), "x@2", "no step applies to a single object");
    assert_eq!([(); 3].map(|()| client.open("").code), [503, 503, 200]);
    let watch = || client.open("?watch=1&allowWatchBookmarks=true");
    assert_eq!(told(watch()), "ADDED x@2, ERROR 410");
    assert_eq!(told(watch().take(2)), "ADDED x@2, MARKER @2");
}

#[test]
fn a_wait_lasts_however_many_requests_come() {
    let mut scenario =
        Scenario { steps: vec![Step::Wait { seconds: 3600 }], ..Scenario::default() };
    scenario.server.quirks.push(Quirk::NoMarker);
    let client = Client::of(ModelServer::new(&scenario));
    client.create("x");
    for _ in 0..100 {
        assert_eq!(client.open("").code, 200);
    }
    let watch = client.open("?watch=1&timeoutSeconds=1&allowWatchBookmarks=true");
    assert_eq!(told(watch), "ADDED x@2, BOOKMARK @2", "the quirk still holds");
}

#[test]
fn each_line_of_the_trace_is_shown_once() {
    let create = Step::Create { object: "a/x".parse().unwrap(), labels: Default::default() };
    let mut scenario =
        Scenario { steps: vec![create, Step::Lag { writes: 1 }], ..Scenario::default() };
    scenario.server.filler_objects = 3;
    let (sender, lines) = mpsc::channel();
    let server = ModelServer::new(&scenario).on_line(move |line| sender.send(line).unwrap());
    let client = Client::of(server);
    client.get("?resourceVersion=0");
    client.get("");
    client.delete("x");
    drop(client);
    // When the steps end, relative to the second list, depends on the clock.
    let (settles, actions): (Vec<_>, Vec<_>) =
        lines.iter().map(|line| line.action).partition(|action| action == "settle");
    assert_eq!(settles.len(), 1);
    let expected = ["create", "#1 list", "#1 reads", "#1 page", "#2 list", "#2 page", "delete"];
    assert_eq!(actions, expected);
}

#[test]
fn a_taken_port_is_an_error_and_a_stopped_server_ends_its_watches() {
    let client = Client::of(playing(&[]));
    let address = client.0.url().trim_start_matches("http://").parse().unwrap();
    let error = playing(&[]).address(address).start().unwrap_err();
    assert_eq!(error.kind(), std::io::ErrorKind::AddrInUse);
    let watch = client.open("?watch=1");
    drop(client);
    assert_eq!(told(watch), "");
}

#[test]
fn an_outage_breaks_the_watches_and_refuses_connections_until_it_is_over() {
    let client = Client::of(playing(&[Step::Answer {}, Step::Outage { seconds: 1 }]));
    let watch = client.open("?watch=1");
    let connects = || TcpStream::connect(client.0.url().trim_start_matches("http://"));
    let attempts = || (0..3000).map(|_| std::thread::sleep(Duration::from_millis(10)));
    let refusal = attempts().find_map(|()| connects().err()).unwrap();
    assert!(matches!(refusal.kind(), ErrorKind::ConnectionRefused | ErrorKind::ConnectionReset));
    drop(watch);
    assert_eq!(connects().unwrap_err().kind(), ErrorKind::ConnectionRefused);
    assert!(attempts().any(|()| connects().is_ok()));
    client.create("x");
}

#[test]
fn versions_that_are_no_numbers_are_written_and_read_everywhere() {
    let mut scenario = Scenario::default();
    scenario.server.versions = Numerals::Opaque;
    let client = Client::of(ModelServer::new(&scenario));
    client.create("x");
    let x = client.get("/x");
    let version = x["metadata"]["resourceVersion"].as_str().unwrap();
    assert!(
        version.parse::<u128>().is_err()
            && client.get("")["metadata"]["resourceVersion"] == version
    );
    let watch = client.open(&format!("?watch=1&resourceVersion={version}"));
    let mut changed = x.clone();
    changed["data"] = json!({"new": "yes"});
    assert_eq!(client.call("PUT", "/x", &changed).0, 200);
    assert_eq!(client.call("PUT", "/x", &changed).0, 409);
    assert!(told(watch.take(1)).starts_with("MODIFIED x@v"));
    assert_eq!(client.open("?resourceVersion=2").code, 400);
}
