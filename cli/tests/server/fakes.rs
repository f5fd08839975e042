//! Servers that leave out what fakes often do: versions, `PUT`, or watches over plain HTTP.

use watchcheck_harness::http::{ModelServer, RunningServer, ServerFault};

use crate::model::{WRITE, model};
use crate::{mock, probe, side_by_side};

/// The model behind a proxy that drops every version from its answers, and knows no `PUT`.
fn without_versions(server: &RunningServer) -> String {
    let target = server.url().to_owned();
    mock::serve(move |request, stream| {
        if request.starts_with("PUT ") {
            return mock::refuse(stream, 404, "no such endpoint");
        }
        mock::relay(&target, request, stream, "", |line| {
            line.replace(r#""resourceVersion":"#, r#""ignored":"#).into()
        })
    })
}

#[test]
fn without_versions_the_events_are_still_judged() {
    let faults = [None, Some((ServerFault::DropsDeletes, "event-lost"))];
    side_by_side(faults, |fault| {
        let seeded = fault.iter().fold(model(3), |server, (fault, _)| server.seed_fault(*fault));
        let server = seeded.start().unwrap();
        let outcome = probe(&without_versions(&server), &format!("{WRITE} --timeout 2s"));
        let mut causes = outcome.column("findings", "cause");
        outcome.assert_finds("versions-rise", "write-without-version");
        causes.retain(|cause| !cause.ends_with("-without-version"));
        assert_eq!(causes, Vec::from_iter(fault.map(|(_, cause)| cause)), "{}", outcome.stdout);
        let skipped = outcome.column("skipped", "rule");
        for rule in ["watch-is-complete", "watch-is-ordered", "list-is-as-asked"] {
            assert!(!skipped.contains(&rule.into()), "{}", outcome.stdout);
        }
    });
}

#[test]
fn watches_can_be_websockets() {
    side_by_side([None, Some(ServerFault::RepeatedMarker)], |fault| {
        let server = fault.into_iter().fold(model(3), ModelServer::seed_fault);
        let (sender, lines) = std::sync::mpsc::channel();
        let server = server.on_line(move |line| _ = sender.send(line)).start().unwrap();
        let outcome = probe(server.url(), &format!("{WRITE} --websocket"));
        let watches: Vec<_> =
            lines.try_iter().filter(|line| line.action.ends_with("watch")).collect();
        assert!(watches.len() > 100 && watches.iter().all(|it| it.detail.contains("websocket")));
        assert_eq!(outcome.column("skipped", "rule"), [""; 0]);
        match fault {
            None => outcome.assert_passes(),
            Some(_) => outcome.assert_finds("initial-events-end", "marker-repeated"),
        }
    });
}
