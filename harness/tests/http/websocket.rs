//! Watches as WebSockets.

use futures::{SinkExt, StreamExt};
use tokio::io::AsyncWriteExt;
use tokio::net::TcpStream;
use tokio_rustls::client::TlsStream;
use tokio_tungstenite::tungstenite::client::IntoClientRequest;
use tokio_tungstenite::tungstenite::{Error, Message};
use tokio_tungstenite::{WebSocketStream, client_async};
use watchcheck_model::{Aim, BodyFormat, Step};

use crate::peer::{Peer, scenario, update};

type WebSocket = WebSocketStream<TlsStream<TcpStream>>;

async fn watch(peer: &Peer, accept: &str) -> Result<WebSocket, Error> {
    let url = "wss://127.0.0.1/api/v1/configmaps?watch=1&resourceVersion=2";
    let mut request = url.into_client_request().unwrap();
    let bearer = format!("Bearer {}", peer.token());
    for (name, value) in
        [("origin", "https://test"), ("authorization", &bearer), ("accept", accept)]
    {
        request.headers_mut().insert(name, value.parse().unwrap());
    }
    client_async(request, peer.tls(&["http/1.1"]).await).await.map(|(socket, _)| socket)
}

/// Such as `MODIFIED, close 1000`.
async fn told(mut socket: WebSocket) -> String {
    let mut told = Vec::new();
    loop {
        let message = socket.next().await.unwrap();
        told.push(match &message {
            Ok(Message::Text(event)) => {
                serde_json::from_str::<serde_json::Value>(event).unwrap()["type"]
                    .as_str()
                    .unwrap()
                    .into()
            }
            Ok(Message::Binary(event)) => format!("binary {}", event[2..10].escape_ascii()),
            Ok(Message::Close(frame)) => format!("close {}", frame.as_ref().unwrap().code),
            Ok(other) => format!("{other:?}"),
            Err(_) => "broken".into(),
        });
        if matches!(message, Ok(Message::Close(_)) | Err(_)) {
            return told.join(", ");
        }
    }
}

#[tokio::test]
async fn each_event_is_a_message_and_each_ending_has_its_own_close() {
    let (on, times) = (Aim::Watch, 1);
    let rows = [
        (Step::Close { bytes: 0, times }, "close 1000"),
        (Step::Close { bytes: 20, times }, "close 1000"),
        (Step::Error { status: 410, times }, "ERROR, close 1000"),
        (Step::EndAfter { events: 2, status: None, times }, "MODIFIED, MODIFIED, close 1000"),
        (Step::GoAway { times }, "close 1001"),
        (Step::ResetStream { on, bytes: 20, times }, "close 1011"),
        (Step::Break { on, bytes: 20, reset: false, times }, "broken"),
        (Step::Break { on, bytes: 0, reset: true, times }, "broken"),
    ];
    let runs = rows.map(async |(step, ending)| {
        let mut scenario = scenario(&[update(), update(), update(), Step::Deliver {}, step]);
        scenario.server.chunk_bytes = Some(1);
        let peer = Peer::of(&scenario).await;
        assert_eq!(told(watch(&peer, "*/*").await.unwrap()).await, format!("MODIFIED, {ending}"));
    });
    futures::future::join_all(runs).await;
}

#[tokio::test]
async fn a_failure_is_plain_http_and_protobuf_is_binary() {
    let fail = Step::Fail { on: Aim::Any, status: 503, body: BodyFormat::Json, times: 1 };
    let ends = Step::EndAfter { events: 1, status: None, times: 1 };
    let peer = Peer::of(&scenario(&[update(), fail, ends])).await;
    assert!(
        matches!(watch(&peer, "*/*").await, Err(Error::Http(answer)) if answer.status() == 503)
    );
    let socket = watch(&peer, "application/vnd.kubernetes.protobuf").await.unwrap();
    assert_eq!(told(socket).await, "binary MODIFIED, close 1000");
}

#[tokio::test]
async fn a_ping_is_answered_and_a_malformed_frame_is_refused() {
    let peer = Peer::of(&scenario(&[])).await;
    let unmasked = vec![0x81, 1, b'?'];
    let of_a_terabyte = vec![0x82, 0xff, 0, 0, 1, 0, 0, 0, 0, 0, 0, 0, 0, 0];
    let not_utf8 = vec![0x81, 0x81, 0, 0, 0, 0, 0xff];
    for (frame, code) in [(unmasked, 1002), (of_a_terabyte, 1009), (not_utf8, 1007)] {
        let mut socket = watch(&peer, "*/*").await.unwrap();
        socket.send(Message::Ping("?".into())).await.unwrap();
        assert_eq!(socket.next().await.unwrap().unwrap(), Message::Pong("?".into()));
        socket.get_mut().write_all(&frame).await.unwrap();
        assert_eq!(told(socket).await, format!("close {code}"));
    }
}
