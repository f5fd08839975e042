//! The exact bytes that a listener writes, and the way in which it ends a connection.

use std::io::{ErrorKind, Read};

use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;
use watchcheck_harness::http::{Incoming, Listener, Security};
use watchcheck_model::api;
use watchcheck_model::{
    CollectionId, Ending, Key, Labels, Marker, Reply, Request, RequestId, Server, ServerConfig,
    Store, WatchEvent,
};

const WATCH: &str = "/api/v1/configmaps?watch=True&timeout=5m30s";
const BOOKMARK: Reply = Reply::Event(WatchEvent::Bookmark { version: 7, marker: Marker::Absent });

async fn connect(listener: &Listener) -> TcpStream {
    TcpStream::connect(listener.url().trim_start_matches("http://")).await.unwrap()
}

async fn get(stream: &mut TcpStream, path: &str, headers: &str) {
    let request = format!("GET {path} HTTP/1.1\r\nHost: test\r\n{headers}\r\n");
    stream.write_all(request.as_bytes()).await.unwrap();
}

async fn asked(listener: &mut Listener) -> (RequestId, Box<Request>) {
    match listener.next().await {
        Incoming::Request(id, request) => (id, request),
        other => panic!("expected a request, got {other:?}"),
    }
}

async fn read_until(stream: &mut TcpStream, end: &str) -> String {
    let mut bytes = Vec::new();
    while !bytes.ends_with(end.as_bytes()) {
        bytes.push(stream.read_u8().await.unwrap());
    }
    String::from_utf8(bytes).unwrap()
}

/// The chunks of a body, up to its proper end.
async fn read_chunks(stream: &mut TcpStream) -> Vec<Vec<u8>> {
    let mut chunks = Vec::new();
    loop {
        let size = usize::from_str_radix(read_until(stream, "\r\n").await.trim(), 16).unwrap();
        let mut chunk = vec![0; size + 2];
        stream.read_exact(&mut chunk).await.unwrap();
        if size == 0 {
            return chunks;
        }
        chunks.push(chunk[..size].to_vec());
    }
}

fn send<'a>(listener: &mut Listener, replies: impl IntoIterator<Item = (RequestId, &'a Reply)>) {
    listener.send(replies, Server::new(&Store::new(1), CollectionId::FIRST, &[]));
}

fn encoded(reply: &Reply) -> Vec<u8> {
    let mut bytes = Vec::new();
    api::Encoder::config_maps().write_body(reply, &mut bytes);
    bytes
}

fn page(objects: u32) -> Reply {
    let mut store = Store::new(1);
    for number in 0..objects {
        store.put(CollectionId::FIRST, &Key::new("a", &format!("x{number}")), Labels::default());
    }
    let server = Server::new(&store, CollectionId::FIRST, &[]);
    Reply::Page(server.list(&Request::default(), server.version()).unwrap())
}

#[tokio::test]
async fn one_connection_carries_several_requests_in_small_chunks() {
    let mut listener = Listener::bind(
        &ServerConfig { chunk_bytes: Some(7), ..Default::default() },
        Security::None,
    )
    .unwrap();
    let mut stream = connect(&listener).await;
    for expected_id in 0..2 {
        get(&mut stream, WATCH, "").await;
        let (id, request) = asked(&mut listener).await;
        assert_eq!((id, request.watch, request.malformed), (expected_id, true, None));
        send(&mut listener, [(id, &Reply::Headers)]);
        assert!(!listener.is_flushed());
        assert!(read_until(&mut stream, "\r\n\r\n").await.starts_with("HTTP/1.1 200"));

        send(&mut listener, [(id, &BOOKMARK), (id, &BOOKMARK), (id, &Reply::End(Ending::Close))]);
        let whole = encoded(&BOOKMARK).repeat(2);
        assert_eq!(read_chunks(&mut stream).await, whole.chunks(7).collect::<Vec<_>>());
        assert!(listener.is_flushed());
    }
    assert_eq!(listener.try_next(), None);
}

#[tokio::test]
async fn a_break_comes_after_the_bytes_before_it() {
    for (ending, error) in [(Ending::Eof, None), (Ending::Reset, Some(ErrorKind::ConnectionReset))]
    {
        let mut listener = Listener::bind(&ServerConfig::default(), Security::None).unwrap();
        let mut stream = connect(&listener).await;
        get(&mut stream, WATCH, "").await;
        let (id, _) = asked(&mut listener).await;
        let replies = [Reply::Headers, Reply::Fragment(Box::new(BOOKMARK), 5), Reply::End(ending)];
        send(&mut listener, replies.iter().map(|reply| (id, reply)));

        read_until(&mut stream, "\r\n\r\n").await;
        let mut body = Vec::new();
        let outcome = stream.read_to_end(&mut body).await;
        assert_eq!(body, b"5\r\n{\"typ\r\n");
        assert_eq!(outcome.err().map(|error| error.kind()), error);
        assert_eq!(listener.try_next(), None, "our own break is no hang-up");
    }
}

#[tokio::test]
async fn a_refusal_resets_the_connection_and_keeps_the_port() {
    let mut listener = Listener::bind(&ServerConfig::default(), Security::None).unwrap();
    for _ in 0..2 {
        let mut stream = connect(&listener).await;
        get(&mut stream, WATCH, "").await;
        let (id, _) = asked(&mut listener).await;
        send(&mut listener, [(id, &Reply::Refused)]);
        assert_eq!(stream.read_u8().await.unwrap_err().kind(), ErrorKind::ConnectionReset);
    }
}

#[tokio::test]
async fn a_hang_up_is_reported_before_and_after_the_headers() {
    let mut listener = Listener::bind(&ServerConfig::default(), Security::None).unwrap();
    for reply in [Reply::Silence, Reply::Headers] {
        let mut stream = connect(&listener).await;
        get(&mut stream, WATCH, "").await;
        let (id, _) = asked(&mut listener).await;
        send(&mut listener, [(id, &reply)]);
        if reply == Reply::Headers {
            read_until(&mut stream, "\r\n\r\n").await;
        }
        drop(stream);
        assert_eq!(listener.next().await, Incoming::HungUp(id));
        send(&mut listener, [(id, &BOOKMARK)]);
        assert!(listener.is_flushed());
    }
}

#[tokio::test]
async fn only_a_large_list_is_compressed_and_only_on_request() {
    let mut listener = Listener::bind(&ServerConfig::default(), Security::None).unwrap();
    let mut stream = connect(&listener).await;
    let cases = [(1000, "br, gzip", true), (1000, "gzip;q=0", false), (3, "gzip", false)];
    for (objects, codings, compressed) in cases {
        get(&mut stream, "/api/v1/configmaps", &format!("Accept-Encoding: {codings}\r\n")).await;
        let (id, _) = asked(&mut listener).await;
        send(&mut listener, [(id, &page(objects))]);
        let head = read_until(&mut stream, "\r\n\r\n").await;
        assert_eq!(head.contains("content-encoding: gzip"), compressed, "{head}");
        let mut body = read_chunks(&mut stream).await.concat();
        if compressed {
            let packed = std::mem::take(&mut body);
            flate2::read::GzDecoder::new(&packed[..]).read_to_end(&mut body).unwrap();
        }
        assert!(body == encoded(&page(objects)));
    }
}

#[tokio::test]
async fn all_but_lists_and_watches_is_answered_inside() {
    let mut listener = Listener::bind(&ServerConfig::default(), Security::None).unwrap();
    let aggregated = "Accept: application/json;g=apidiscovery.k8s.io;v=v2;as=APIGroupDiscoveryList";
    let protobuf = "Accept: application/vnd.kubernetes.protobuf";
    let upgrade = "Connection: Upgrade\r\nUpgrade: websocket\r\n";
    let cases = [
        ("/version/", String::new(), 200, "gitVersion"),
        ("/api", format!("{aggregated},application/json\r\n"), 200, "APIGroupDiscoveryList"),
        ("/api", format!("{aggregated}2,application/json\r\n"), 200, "APIVersions"),
        ("/apis", format!("{protobuf}, */*\r\n"), 200, "APIGroupList"),
        ("/api/v1?timeout=32s", "Upgrade: h2c\r\n".into(), 200, "configmaps"),
        ("/api/v1/namespaces/a", String::new(), 200, "Active"),
        ("/api/v1", format!("{aggregated}\r\n"), 406, "NotAcceptable"),
        (WATCH, "Accept: application/cbor\r\n".into(), 406, "NotAcceptable"),
        (WATCH, upgrade.into(), 403, "Origin"),
        (WATCH, format!("{upgrade}Origin: http://test\r\n"), 400, "sec-websocket-version"),
        ("/api/v1/pods", String::new(), 404, "NotFound"),
        ("/api/v1/namespaces/a/configmaps/x", String::new(), 405, "MethodNotAllowed"),
    ];
    for (path, headers, code, word) in &cases {
        let mut stream = connect(&listener).await;
        get(&mut stream, path, headers).await;
        let answer = read_until(&mut stream, "}\n").await;
        assert!(answer.starts_with(&format!("HTTP/1.1 {code}")), "{path}: {answer}");
        assert!(answer.to_lowercase().contains(&word.to_lowercase()), "{path}: {answer}");
    }
    assert_eq!(listener.requests_seen(), cases.len() as u64);
    assert_eq!(listener.try_next(), None);
}

#[tokio::test]
async fn dropping_the_listener_closes_its_connections() {
    let mut listener = Listener::bind(&ServerConfig::default(), Security::None).unwrap();
    let mut idle = connect(&listener).await;
    get(&mut idle, "/api", "").await;
    read_until(&mut idle, "}\n").await;
    let mut waiting = connect(&listener).await;
    get(&mut waiting, WATCH, "").await;
    asked(&mut listener).await;
    drop(listener);
    for mut stream in [idle, waiting] {
        assert!(stream.read_u8().await.is_err());
    }
}
