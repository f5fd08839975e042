//! Serves one watch as a WebSocket.

use std::time::Duration;

use bytes::Bytes;
use futures::{SinkExt, StreamExt};
use http::header::SEC_WEBSOCKET_PROTOCOL;
use http::request::Parts;
use http::{Request, Response};
use tokio::time::timeout;
use tokio_tungstenite::WebSocketStream;
use tokio_tungstenite::tungstenite::error::ProtocolError;
use tokio_tungstenite::tungstenite::handshake::server::create_response;
use tokio_tungstenite::tungstenite::protocol::frame::Frame;
use tokio_tungstenite::tungstenite::protocol::frame::coding::{CloseCode, Data, OpCode};
use tokio_tungstenite::tungstenite::protocol::{CloseFrame, Role, WebSocketConfig};
use tokio_tungstenite::tungstenite::{Error, Message};
use watchcheck_model::{Ending, Status};

use super::exchange::Exchange;
use super::outbox::Piece;
use super::router::Router;
use super::socket::Socket;

/// A watcher has nothing to say, and whatever it does say is dropped.
const RECEIVED_BYTES_MAX: usize = 64 << 10;
/// Closing the socket while the peer answers our close frame would reset it, and lose what it has
/// not read yet.
const CLOSE_TIME_MAX: Duration = Duration::from_secs(5);

type WebSocket<'a> = WebSocketStream<Socket<'a>>;

/// The answer that accepts a handshake, or why it is malformed.
pub(super) fn accept(request: &Parts) -> Result<Response<()>, Box<Status>> {
    let mut acceptance =
        create_response(&Request::from_parts(request.clone(), ())).map_err(|error| {
            Status::bad_request(format!("a malformed WebSocket handshake: {error}"))
        })?;
    if let Some(protocol) = request.headers.get(SEC_WEBSOCKET_PROTOCOL) {
        if protocol.as_bytes().contains(&b',') {
            return Err(Status::bad_request(
                "a watch cannot choose between WebSocket subprotocols",
            ));
        }
        acceptance.headers_mut().insert(SEC_WEBSOCKET_PROTOCOL, protocol.clone());
    }
    Ok(acceptance)
}

/// `unread` came behind the handshake.
pub(super) async fn serve(
    mut socket: Socket<'_>,
    unread: Bytes,
    exchange: Exchange,
    router: &Router,
) {
    socket.write_bytes_max = router.chunk_bytes;
    let limit = Some(RECEIVED_BYTES_MAX);
    let config = WebSocketConfig::default().max_message_size(limit).max_frame_size(limit);
    let mut peer =
        WebSocket::from_partially_read(socket, unread.into(), Role::Server, Some(config)).await;
    let Some(code) = relay(&mut peer, exchange, router).await else { return };
    let goodbye = async {
        peer.close(Some(CloseFrame { code, reason: "".into() })).await?;
        while peer.next().await.transpose()?.is_some() {}
        Ok::<_, Error>(())
    };
    let _ = timeout(CLOSE_TIME_MAX, goodbye).await;
}

/// Gives the code to close with, unless there is to be no close frame.
async fn relay(peer: &mut WebSocket<'_>, exchange: Exchange, router: &Router) -> Option<CloseCode> {
    let link = peer.get_ref().link.clone();
    let opcode = OpCode::Data(if exchange.is_binary { Data::Binary } else { Data::Text });
    let mut code = CloseCode::Normal;
    loop {
        let (piece, ticket) = tokio::select! {
            next = exchange.next(usize::MAX) => next,
            received = peer.next() => match received? {
                Ok(_) => continue,
                Err(error) => return refusal(&error).inspect(|_| {
                    router.turn_away("a malformed WebSocket frame", error)
                }),
            },
        };
        let is_whole = matches!(piece, Piece::Data(_));
        match piece {
            Piece::Head(_) => {}
            // A part of an event is a message whose last frame never comes.
            Piece::Data(bytes) | Piece::Torn(bytes) => {
                peer.send(Message::Frame(Frame::message(bytes, opcode, is_whole))).await.ok()?;
            }
            Piece::GoAway => code = CloseCode::Away,
            Piece::End(ending @ (Ending::Close | Ending::Abort)) => {
                link.hold(ticket);
                return Some(if ending == Ending::Close { code } else { CloseCode::Error });
            }
            Piece::End(ending) => {
                link.cut(ending, ticket);
                return None;
            }
        }
    }
}

/// `None` if the peer has merely gone.
fn refusal(error: &Error) -> Option<CloseCode> {
    match error {
        Error::Protocol(ProtocolError::ResetWithoutClosingHandshake) => None,
        Error::Protocol(_) => Some(CloseCode::Protocol),
        Error::Capacity(_) => Some(CloseCode::Size),
        Error::Utf8(_) => Some(CloseCode::Invalid),
        _ => None,
    }
}
