//! Each seeded fault changes what the honest server sends, in the way that its name says.

use serde_json::json;
use watchcheck_harness::http::ServerFault::{self, *};
use watchcheck_model::Step;

use crate::client::{Client, named, playing, told};

/// Starts at version 3, with all before it expired, and creates x@4 and y@5.
fn start(fault: Option<ServerFault>) -> Client {
    let server = playing(&[Step::Churn { versions: 1 }, Step::Compact {}]);
    let client = Client::of(fault.into_iter().fold(server, |server, it| server.seed_fault(it)));
    client.create("x");
    client.create("y");
    client
}

/// The events of a watch, up to those of the last write, `ADDED z@8`.
fn watched(fault: Option<ServerFault>, options: &str) -> String {
    let client = start(fault);
    let watch = client.open(&format!("?watch=1&labelSelector=app%3Dweb&{options}"));
    client.patch("x", &json!({"metadata": {"labels": {"app": "db"}}}));
    client.delete("y");
    client.create("z");
    told(watch.take_while(|event| named(&event["object"]) != "z@8"))
}

#[test]
fn faults_of_watches() {
    let (resume, marked) = ("resourceVersion=4", "allowWatchBookmarks=true");
    let (state, changes) = ("ADDED x@4, ADDED y@5", "DELETED x@6, DELETED y@7");
    let cases = [
        (None, resume, format!("ADDED y@5, {changes}")),
        (Some(DropsDeletes), resume, "ADDED y@5, DELETED x@6".into()),
        (Some(SilentSelectorExit), resume, "ADDED y@5, DELETED y@7".into()),
        (Some(WatchIgnoresSelector), resume, "ADDED y@5, MODIFIED x@6, DELETED y@7".into()),
        (Some(WatchStartsNow), resume, changes.into()),
        (Some(ClosesAfterFirstEvent), resume, "ADDED y@5".into()),
        (None, "resourceVersion=1", "ERROR 410".into()),
        (Some(SilentExpiry), "resourceVersion=1", String::new()),
        (None, "", format!("{state}, {changes}")),
        (Some(UnaskedMarker), "", format!("{state}, MARKER @5, {changes}")),
        (Some(RepeatsEvents), "", format!("{state}, DELETED x@6, {changes}, DELETED y@7")),
        (None, marked, format!("{state}, MARKER @5, {changes}")),
        (Some(NoMarker), marked, format!("{state}, {changes}")),
        (Some(BareMarker), marked, format!("{state}, BOOKMARK @5, {changes}")),
        (Some(RepeatedMarker), marked, format!("{state}, MARKER @5, MARKER @5, {changes}")),
        (
            Some(BookmarkRunsAhead),
            "resourceVersion=6&allowWatchBookmarks=true",
            "BOOKMARK @7, DELETED y@7, BOOKMARK @8".into(),
        ),
    ];
    for (fault, options, expected) in cases {
        assert_eq!(watched(fault, options), expected, "{fault:?} with {options:?}");
    }
}

#[test]
fn a_late_marker_comes_only_with_the_next_event() {
    let client = start(Some(LateMarker));
    let mut watch = client.open("?watch=1&allowWatchBookmarks=true");
    client.delete("y");
    assert_eq!(told(watch.by_ref().take(4)), "ADDED x@4, ADDED y@5, MARKER @5, DELETED y@6");
    let mut quiet = client.open("?watch=1&allowWatchBookmarks=true");
    assert_eq!(told(quiet.by_ref().take(1)), "ADDED x@4");
    // An honest marker would have been written with that line.
    drop(client);
    assert_eq!(told(quiet), "");
}

#[test]
fn faults_of_lists() {
    let cases = [
        (None, "@5 y@5", 422),
        (Some(PagesReadLatest), "@6 y@6", 422),
        (Some(PageRepeatsLast), "@5 x@4 y@5", 422),
        (Some(AcceptsForbiddenOptions), "@5 y@5", 200),
    ];
    for (fault, second_page, forbidden) in cases {
        let client = start(fault);
        let token = client.get("?limit=1")["metadata"]["continue"].take();
        client.patch("y", &json!({"data": {"k": "v"}}));
        let page = client.get(&format!("?limit=1&continue={}", token.as_str().unwrap()));
        let parts = [&page].into_iter().chain(page["items"].as_array().unwrap());
        assert_eq!(parts.map(named).collect::<Vec<_>>().join(" "), second_page, "{fault:?}");
        assert_eq!(client.open("?resourceVersionMatch=Exact").code, forbidden, "{fault:?}");
    }
}
