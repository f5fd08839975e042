//! TLS, bearer tokens and HTTP/2, with the faults that only they have.

use std::time::Duration;

use h2::Reason;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;
use tokio::time::{Instant, timeout};
use watchcheck_harness::http::{Listener, Security};
use watchcheck_model::{Aim, Details, Key, ServerConfig, Step};

use crate::peer::{Peer, read, scenario, text, update};

const WATCH: &str = "?watch=1&resourceVersion=2";
const CLOSE: Step = Step::Close { bytes: 0, times: 1 };

#[tokio::test]
async fn only_the_token_of_this_server_gets_in_on_either_protocol() {
    let (peer, other) = (Peer::of(&scenario(&[])).await, Peer::of(&scenario(&[])).await);
    let http2 = peer.http2().await;
    for (token, code) in [(peer.token(), 200), (other.token(), 401), (String::new(), 401)] {
        assert_eq!(http2.get(&token, "").await.unwrap().status(), code);
        assert_eq!(http2.get(&token, "/x").await.unwrap().status(), code);
        let mut http1 = peer.tls(&[]).await;
        let request =
            format!("GET /api/v1/configmaps HTTP/1.0\r\nAuthorization: Bearer {token}\r\n\r\n");
        http1.write_all(request.as_bytes()).await.unwrap();
        let mut answer = String::new();
        http1.read_to_string(&mut answer).await.unwrap();
        assert!(answer.starts_with(&format!("HTTP/1.0 {code}")), "{answer}");
    }
    assert!(other.tls_to(peer.tcp().await, &[]).await.is_err(), "each has its own authority");
}

#[tokio::test]
async fn a_write_may_outgrow_the_window_but_not_the_limit() {
    let peer = Peer::of(&scenario(&[])).await;
    let http2 = peer.http2().await;
    for (bytes, code) in [(200_000, 201), (4 << 20, 413)] {
        let object =
            format!(r#"{{"metadata":{{"name":"y"}},"data":{{"k":"{}"}}}}"#, "v".repeat(bytes));
        let answer = http2.send(&peer.token(), "", &[], Some(object)).await.unwrap();
        assert_eq!(answer.status(), code);
        assert!(text(&read(answer).await.0).ends_with("}\n"));
    }
}

#[tokio::test]
async fn a_reset_stream_and_a_break_come_after_all_that_was_sent() {
    let fill = Step::Fill { object: Key::new("a", "x"), bytes: Details::FILLING_MAX };
    let reset = Step::ResetStream { on: Aim::Watch, bytes: 0, times: 1 };
    let cut = Step::Break { on: Aim::Watch, bytes: 0, reset: false, times: 1 };
    for (step, reason) in [(reset, Some(Reason::INTERNAL_ERROR)), (cut, None)] {
        let peer = Peer::of(&scenario(&[fill.clone(), Step::Deliver {}, step])).await;
        let http2 = peer.http2().await;
        let watch = http2.get(&peer.token(), WATCH).await.unwrap();
        // The server has long made its move, and waits for the window.
        tokio::time::sleep(Duration::from_millis(400)).await;
        let (chunks, ending) = read(watch).await;
        let event: serde_json::Value = serde_json::from_slice(&chunks.concat()).unwrap();
        assert_eq!(event["type"], "MODIFIED");
        assert_eq!(ending.unwrap().reason(), reason);
        assert_eq!(http2.get(&peer.token(), "").await.is_ok(), reason.is_some());
    }
}

#[tokio::test]
async fn after_go_away_the_watch_goes_on_and_nothing_new_begins() {
    let steps = [Step::GoAway { times: 1 }, update(), Step::Deliver {}, Step::Sync {}];
    let peer = Peer::of(&scenario(&steps)).await;
    let http2 = peer.http2().await;
    let mut watch = http2.get(&peer.token(), WATCH).await.unwrap().into_body();
    assert!(text(&[watch.data().await.unwrap().unwrap()]).contains("MODIFIED"));
    assert!(http2.get(&peer.token(), "").await.unwrap_err().is_go_away());
    assert_eq!(peer.http2().await.get(&peer.token(), "").await.unwrap().status(), 200);
}

#[tokio::test]
async fn a_dead_connection_answers_nothing_until_another_is_used() {
    let peer = Peer::of(&scenario(&[Step::Blackhole {}])).await;
    let (mut dead, token, moment) = (peer.http2().await, peer.token(), Duration::from_millis(200));
    let _watch = dead.get(&token, WATCH).await.unwrap();
    while timeout(moment, dead.pings.ping(h2::Ping::opaque())).await.is_ok() {}
    assert!(timeout(moment, dead.get(&token, "")).await.is_err());
    assert_eq!(peer.http2().await.get(&token, "").await.unwrap().status(), 200);
    assert!(dead.task.await.unwrap().is_err());
}

#[tokio::test]
async fn an_expired_token_gets_401_and_its_file_has_the_next() {
    let peer =
        Peer::of(&scenario(&[Step::ExpireToken {}, update(), Step::Deliver {}, CLOSE])).await;
    let (http2, old) = (peer.http2().await, peer.token());
    assert!(read(http2.get(&old, WATCH).await.unwrap()).await.1.is_none());
    assert_ne!(peer.token(), old);
    for path in [WATCH, "", "/x"] {
        assert_eq!(http2.get(&old, path).await.unwrap().status(), 401);
    }
    let (events, _) = read(http2.get(&peer.token(), WATCH).await.unwrap()).await;
    assert!(text(&events).contains("MODIFIED"));
    assert_eq!(http2.get(&old, "").await.unwrap().status(), 401, "it stays expired");
}

#[tokio::test]
async fn what_is_not_the_protocol_is_refused_and_the_server_goes_on() {
    const PREFACE: &[u8] = b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n";
    const GOAWAY: [u8; 6] = [7, 0, 0, 0, 0, 0];
    let peer = Peer::of(&scenario(&[])).await;
    for (garbage, reply) in [
        (&b"GET / HTTP/1.1\r\n\r\n"[..], &b"HTTP/1.0 400"[..]),
        (b"\x16\x03\x01\x00\x05\x01\x00\x00\x01?", b"\x15"),
    ] {
        let (mut stream, mut answer) = (peer.tcp().await, Vec::new());
        stream.write_all(garbage).await.unwrap();
        stream.read_to_end(&mut answer).await.unwrap();
        assert!(answer.starts_with(reply), "{answer:?}");
    }
    let frame_of_16_mib = [PREFACE, &[0xff, 0xff, 0xff, 0, 0, 0, 0, 0, 1]].concat();
    let data_on_stream_0 = [PREFACE, &[0, 0, 1, 0, 0, 0, 0, 0, 0, b'?']].concat();
    for (garbage, is_told) in
        [(frame_of_16_mib, true), (data_on_stream_0, true), (vec![b'?'; 30], false)]
    {
        let (mut stream, mut answer) = (peer.tls(&["h2"]).await, Vec::new());
        stream.write_all(&garbage).await.unwrap();
        let _ = stream.read_to_end(&mut answer).await;
        assert_eq!(answer.windows(6).any(|bytes| bytes == GOAWAY), is_told, "{answer:?}");
    }
    assert_eq!(peer.http2().await.get(&peer.token(), "").await.unwrap().status(), 200);
}

#[tokio::test(start_paused = true)]
async fn a_handshake_or_a_request_that_never_ends_is_cut_off() {
    let rows: [(_, &[u8]); 3] =
        [(Security::Tls, b""), (Security::Tls, b"\x16\x03"), (Security::None, b"GET / HT")];
    for (security, start) in rows {
        let listener = Listener::bind(&ServerConfig::default(), security).unwrap();
        let url = listener.url();
        let mut stream = TcpStream::connect(url.split("://").last().unwrap()).await.unwrap();
        let began = Instant::now();
        stream.write_all(start).await.unwrap();
        let _ = stream.read_to_end(&mut Vec::new()).await;
        assert!((32..200).contains(&began.elapsed().as_secs()), "{:?}", began.elapsed());
    }
}
