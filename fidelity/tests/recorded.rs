//! Replays answers that real kube-apiservers gave. `cargo xtask servers fidelity --record` renews them.

use std::fs;
use std::path::Path;

use watchcheck_fidelity::{Coverage, Entry, Flavor, Recording, compare};
use watchcheck_model::api;
use watchcheck_model::{BodyFormat, CollectionId, Refusal, Reply, Server, Store, WatchEvent};

const SERVERS: [&str; 4] = ["1.34", "1.34-nocache", "1.30", "1.30-nocache"];

fn recordings(server: &str) -> Vec<Recording> {
    let file = Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("recordings/{server}.jsonl"));
    Recording::parse_all(&fs::read_to_string(file).unwrap()).unwrap()
}

#[test]
fn model_gives_every_recorded_answer() {
    let mut coverage = Coverage::default();
    for server in SERVERS {
        for recording in recordings(server) {
            match compare(&recording) {
                Ok(latitude) => coverage.add(&recording, &latitude),
                Err(disagreement) => panic!("on {server}:\n{recording}{disagreement}"),
            }
        }
    }
    let missing = coverage.missing(Flavor { cached: false, minor: 34 });
    assert_eq!(missing, [""; 0], "the recordings lack these");
}

/// Spoils an answer, or returns false if it does not apply.
type Alteration = fn(&mut Vec<String>) -> bool;

/// How many spoilt answers the comparison caught, and how many there were.
fn caught(server: &str, alter: Alteration) -> (usize, usize) {
    let (mut caught, mut altered) = (0, 0);
    for recording in recordings(server) {
        for index in 0..recording.entries.len() {
            let mut copy = recording.clone();
            if let Entry::List { answer, .. } | Entry::Watch { answer, .. } =
                &mut copy.entries[index]
                && alter(answer)
            {
                altered += 1;
                caught += usize::from(compare(&copy).is_err_and(|found| found.entry == index));
            }
        }
    }
    (caught, altered)
}

#[test]
fn latitude_does_not_excuse_a_wrong_answer() {
    let alterations: [(&str, Alteration); 4] = [
        ("the last line is lost", |lines| lines.pop().is_some()),
        ("the first line comes twice", |lines| {
            lines.insert(0, lines[0].clone());
            true
        }),
        ("the last two lines are swapped", |lines| {
            let count = lines.len();
            (count > 1).then(|| lines.swap(count - 1, count - 2)).is_some()
        }),
        ("the end marker is lost", |lines| {
            let marker = lines.iter().position(|line| line.starts_with("MARKER"));
            marker.map(|at| lines.remove(at)).is_some()
        }),
    ];
    for server in &SERVERS[..2] {
        for (name, alter) in alterations {
            let (caught, altered) = caught(server, alter);
            assert!(altered > 0 && caught == altered, "{server}, {name}: {caught} of {altered}");
        }
    }
}

/// The first line of the model's answer, on a store that is empty and compacted at version 236.
fn first_line(query: &str) -> String {
    let mut store = Store::new(236);
    store.compact(236);
    let server = Server::new(&store, CollectionId::FIRST, &[]);
    let request = api::decode_request("/api/v1/configmaps", query);
    let failure = |status| Reply::Failure(status, BodyFormat::Json);
    let reply = if request.watch {
        match server.watch(&request, 236) {
            Ok(mut watch) => Reply::Event(watch.next(server).unwrap()),
            Err(Refusal::InStream(status)) => Reply::Event(WatchEvent::Error(status)),
            Err(Refusal::Http(status)) => failure(status),
        }
    } else {
        server.list(&request, 236).map_or_else(failure, Reply::Page)
    };
    let mut bytes = Vec::new();
    api::Encoder::config_maps().write_body(&reply, &mut bytes);
    String::from_utf8(bytes).unwrap()
}

/// `bodies.txt` alternates queries and what kube-apiserver 1.34.3 sent, with its version renamed.
#[test]
fn model_writes_the_same_bytes() {
    let lines: Vec<_> = include_str!("../recordings/bodies.txt").lines().collect();
    assert!(!lines.is_empty());
    for pair in lines.chunks(2) {
        assert_eq!(first_line(pair[0]), format!("{}\n", pair[1]), "for ?{}", pair[0]);
    }
}

#[test]
fn findings_of_the_apiserver_profile_have_a_confirmation() {
    let known: toml::Table = include_str!("../../props/known/kube.toml").parse().unwrap();
    let confirmations = [
        include_str!("real/confirm.rs"),
        include_str!("real/confirm/consumers.rs"),
        include_str!("real/confirm/throttling.rs"),
    ]
    .concat();
    // These follow from a stale resync, a lost wake-up or a timeout that cuts into retries, which are
    // confirmed under other causes.
    let consequences =
        ["older-object-heard-last", "error-held-back", "no-jitter", "slow-answer-abandoned"];
    let mut checked = 0;
    for finding in known["finding"].as_array().unwrap() {
        let field = |name: &str| finding[name].as_str().unwrap();
        if field("profile") == "apiserver" && !consequences.contains(&field("cause")) {
            let test = field("cause").replace('-', "_");
            assert!(confirmations.contains(&format!("{test}()")), "confirm.rs has no `{test}`");
            checked += 1;
        }
    }
    assert!(checked > 0);
}
