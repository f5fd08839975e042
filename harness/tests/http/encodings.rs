//! Protobuf, metadata alone, and gzip. `fidelity/` holds their bytes against real servers.

use std::io::Read;

use flate2::bufread::GzDecoder;
use watchcheck_model::api::protobuf_to_json;
use watchcheck_model::{Key, Quirk, Step};

use crate::peer::{Peer, read, scenario, text, update};

const PROTOBUF: &str = "application/vnd.kubernetes.protobuf";
const STREAM: &str = "?watch=1&sendInitialEvents=true&resourceVersionMatch=NotOlderThan";
const CLOSE: Step = Step::Close { bytes: 0, times: 1 };

#[tokio::test]
async fn the_first_choice_that_is_offered_is_served() {
    let peer = Peer::of(&scenario(&[])).await;
    let http2 = peer.http2().await;
    let partial =
        |form| format!("application/json;as=PartialObjectMetadata{form};g=meta.k8s.io;v=v1");
    let table = "application/json;as=Table;g=meta.k8s.io;v=v1";
    for (path, accept, start) in [
        ("", format!("{PROTOBUF},application/json"), "k8s\0\n\x13\n\x02v1\x12\rConfigMapList"),
        ("", format!("{PROTOBUF};q=0.5, application/json"), r#"{"kind":"ConfigMapList""#),
        ("", format!("*/*, {PROTOBUF}"), "k8s\0"),
        ("", format!("{table},application/json"), r#"{"kind":"ConfigMapList""#),
        ("", partial("List"), r#"{"kind":"PartialObjectMetadataList""#),
        ("/x", partial(""), r#"{"kind":"PartialObjectMetadata""#),
        ("/x", format!("application/json,{}", partial("")), r#"{"kind":"ConfigMap""#),
        ("", partial(""), r#"{"kind":"Status""#),
        ("/missing", PROTOBUF.into(), "k8s\0\n\x0c\n\x02v1\x12\x06Status"),
    ] {
        let answer = http2.send(&peer.token(), path, &[("accept", &accept)], None).await.unwrap();
        let is_binary = answer.headers()["content-type"] == PROTOBUF;
        let body = text(&read(answer).await.0);
        assert!(
            body.starts_with(start) && is_binary == start.starts_with("k8s"),
            "{accept}: {body}"
        );
    }
}

#[tokio::test]
async fn a_protobuf_frame_is_cut_at_any_byte_and_never_looks_whole() {
    let frame_of = async |step: Step| {
        let mut scenario = scenario(&[update(), step]);
        scenario.server.chunk_bytes = Some(1);
        let peer = Peer::of(&scenario).await;
        let (http2, path) = (peer.http2().await, "?watch=1&resourceVersion=2");
        let watch = http2.send(&peer.token(), path, &[("accept", PROTOBUF)], None).await.unwrap();
        assert_eq!(watch.headers()["content-type"], format!("{PROTOBUF};stream=watch"));
        let (chunks, _) = read(watch).await;
        assert!(chunks.iter().all(|chunk| chunk.len() <= 1));
        chunks.concat()
    };
    let whole = frame_of(Step::EndAfter { events: 1, status: None, times: 1 }).await;
    assert_eq!(whole[..4], (whole.len() as u32 - 4).to_be_bytes());
    for (bytes, kept) in [(2, 2), (40, 40), (u32::MAX, whole.len() - 1)] {
        assert_eq!(frame_of(Step::Close { bytes, times: 1 }).await, whole[..kept]);
    }
}

#[tokio::test]
async fn a_corrupt_object_is_no_config_map_in_protobuf_either() {
    for (steps, is_sound) in [
        (vec![], true),
        (vec![Step::Corrupt { object: Key::new("a", "x") }, Step::Answer {}], false),
    ] {
        let peer = Peer::of(&scenario(&steps)).await;
        let http2 = peer.http2().await;
        let answer = http2.send(&peer.token(), "/x", &[("accept", PROTOBUF)], None).await.unwrap();
        assert_eq!(answer.status(), 200);
        assert_eq!(protobuf_to_json(&read(answer).await.0.concat()).is_some(), is_sound);
    }
}

/// The number of events in each gzip member, or `None` if the watch is not compressed.
async fn members(quirks: &[Quirk], path: &str) -> Option<Vec<usize>> {
    let mut scenario = scenario(&[Step::Sync {}, update(), update(), Step::Sync {}, CLOSE]);
    scenario.server.quirks = quirks.into();
    let peer = Peer::of(&scenario).await;
    let http2 = peer.http2().await;
    let watch =
        http2.send(&peer.token(), path, &[("accept-encoding", "gzip")], None).await.unwrap();
    watch.headers().get("content-encoding")?;
    let bytes = read(watch).await.0.concat();
    let (mut rest, mut counts) = (&bytes[..], Vec::new());
    while !rest.is_empty() {
        let (mut member, mut events) = (GzDecoder::new(rest), String::new());
        member.read_to_string(&mut events).unwrap();
        counts.push(events.lines().count());
        rest = member.into_inner();
    }
    Some(counts)
}

#[tokio::test]
async fn only_a_streaming_list_is_gzipped_with_a_member_for_each_flush() {
    let with_bookmarks = |path: &str| format!("{path}&allowWatchBookmarks=true");
    assert_eq!(members(&[], &with_bookmarks(STREAM)).await, Some(vec![2, 2]));
    assert_eq!(members(&[], &with_bookmarks("?watch=1")).await, Some(vec![2, 2]));
    assert_eq!(members(&[], STREAM).await, None);
    assert_eq!(members(&[], &with_bookmarks("?watch=1&resourceVersion=2")).await, None);
    assert_eq!(members(&[Quirk::NoStreamingLists], &with_bookmarks("?watch=1")).await, None);
}
