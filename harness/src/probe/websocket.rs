//! Watches as WebSockets, which is the only way in which some fakes serve them.

use bytes::Bytes;
use futures::StreamExt;
use http::header::{
    CONNECTION, ORIGIN, SEC_WEBSOCKET_ACCEPT, SEC_WEBSOCKET_KEY, SEC_WEBSOCKET_VERSION, UPGRADE,
};
use http::request::Builder;
use http::{Response, StatusCode};
use hyper::upgrade::Upgraded;
use hyper_util::rt::TokioIo;
use tokio::runtime::Handle;
use tokio_tungstenite::WebSocketStream;
use tokio_tungstenite::tungstenite::Message;
use tokio_tungstenite::tungstenite::handshake::client::generate_key;
use tokio_tungstenite::tungstenite::handshake::derive_accept_key;
use tokio_tungstenite::tungstenite::protocol::frame::coding::CloseCode;
use tokio_tungstenite::tungstenite::protocol::{Role, WebSocketConfig};

use super::decode::LINE_BYTES_MAX;
use crate::kube::connect::RawBody;

pub(super) struct Handshake {
    key: String,
    origin: String,
}

/// The events of one watch. It has its socket until it is dropped.
pub(super) struct Messages(Option<WebSocketStream<TokioIo<Upgraded>>>);

impl Handshake {
    /// A real server wants an origin, and takes any.
    pub(super) fn new(origin: String) -> Self {
        Self { key: generate_key(), origin }
    }

    pub(super) fn begin(&self, request: Builder) -> Builder {
        request
            .header(CONNECTION, "Upgrade")
            .header(UPGRADE, "websocket")
            .header(SEC_WEBSOCKET_VERSION, "13")
            .header(SEC_WEBSOCKET_KEY, &self.key)
            .header(ORIGIN, &self.origin)
    }

    pub(super) async fn finish(&self, answer: Response<RawBody>) -> Result<Messages, String> {
        let proof = derive_accept_key(self.key.as_bytes());
        if answer.status() != StatusCode::SWITCHING_PROTOCOLS
            || answer.headers().get(SEC_WEBSOCKET_ACCEPT).is_none_or(|given| *given != *proof)
        {
            return Err(format!("its answer of {} accepts no WebSocket", answer.status()));
        }
        let socket = hyper::upgrade::on(answer).await.map_err(|error| error.to_string())?;
        let limit = Some(LINE_BYTES_MAX);
        let config = WebSocketConfig::default().max_message_size(limit).max_frame_size(limit);
        let socket = TokioIo::new(socket);
        Ok(Messages(Some(
            WebSocketStream::from_raw_socket(socket, Role::Client, Some(config)).await,
        )))
    }
}

impl Messages {
    /// The next event as one line, or how the socket broke. Nothing is lost if the future is dropped.
    pub(super) async fn next_line(&mut self) -> Option<Result<Bytes, String>> {
        loop {
            return match self.0.as_mut()?.next().await? {
                Ok(message @ (Message::Text(_) | Message::Binary(_))) => {
                    // JSON has line breaks only between its tokens.
                    let event = message.into_data().into_iter().filter(|byte| *byte != b'\n');
                    Some(Ok(event.chain([b'\n']).collect()))
                }
                Ok(Message::Close(Some(frame))) if frame.code != CloseCode::Normal => {
                    Some(Err(format!("the WebSocket was closed with code {}", frame.code)))
                }
                Ok(Message::Close(_)) => None,
                Ok(_) => continue,
                Err(error) => Some(Err(error.to_string())),
            };
        }
    }
}

/// The socket is read on until the probe ends. fabric8's mock server stops for a minute if one is
/// closed while it has an event to send.
impl Drop for Messages {
    fn drop(&mut self) {
        if let (Some(mut socket), Ok(runtime)) = (self.0.take(), Handle::try_current()) {
            runtime.spawn(async move { while let Some(Ok(_)) = socket.next().await {} });
        }
    }
}
