//! A client's output gives the same lines through any pipe, and an event survives reprinting.
#![no_main]

use futures::FutureExt;
use serde_json::json;
use tokio::io::{AsyncRead, AsyncReadExt};

#[path = "../../harness/src/foreign/line.rs"]
mod line;
#[path = "../../harness/src/foreign/near_miss.rs"]
mod near_miss;
#[path = "../../harness/src/process/output.rs"]
mod output;

fn lines(pipe: impl AsyncRead + Unpin) -> Vec<String> {
    let mut lines = output::Lines::new(Some(pipe));
    std::iter::from_fn(|| lines.next().now_or_never().unwrap()).collect()
}

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let (start, end) = bytes.split_at(bytes.len() / 2);
    let whole = lines(bytes);
    assert_eq!(lines(start.chain(end)), whole);
    for text in whole {
        near_miss::NearMiss::of(&text, near_miss::Stream::Stdout);
        let members = format!(r#"{{"event":"apply","namespace":"a","name":"x",{text}}}"#);
        for parsed in [line::parse(&text), line::parse(&members)] {
            let Ok(Some(line::Printed::Sets(change))) = &parsed else { continue };
            let line::CacheChange { key, uid, keyed_by_uid, version } = change;
            let again = json!({
                "event": if version.is_some() { "apply" } else { "delete" },
                "namespace": key.namespace(),
                "name": key.name(),
                "uid": uid,
                "keyedBy": keyed_by_uid.then_some("uid"),
                "resourceVersion": version,
            });
            assert_eq!(line::parse(&again.to_string()), parsed);
        }
    }
});
