//! How a request reached the server.

/// What a request travels on, and in which encoding it wants its answer. The default is that of a
/// subject in this process.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Wire {
    /// The protocol.
    pub carrier: Carrier,
    /// Whether it is inside TLS.
    pub tls: bool,
    /// Whether its `Accept` header prefers protobuf to JSON.
    pub protobuf: bool,
    /// If the client's bearer token is in a file: how many had expired before the one that it showed.
    pub token: Option<u32>,
}

/// The protocol that carries a request and its replies.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Carrier {
    /// HTTP/1, on which a request has its connection to itself.
    #[default]
    Http1,
    /// A stream of the HTTP/2 connection with this number.
    Http2(ConnectionId),
    /// A WebSocket, with one message for each event.
    WebSocket,
}

/// A connection's position among those of its run, from 1.
pub type ConnectionId = u32;

impl Carrier {
    /// Its usual name.
    pub fn name(self) -> &'static str {
        match self {
            Self::Http1 => "HTTP/1.1",
            Self::Http2(_) => "HTTP/2",
            Self::WebSocket => "WebSocket",
        }
    }
}

/// The troubles that last, and that no reply carries. A transport on a socket makes them real.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Conditions {
    /// Whether connections are refused.
    pub is_down: bool,
    /// The connection on which nothing gets out any more. It is reset once it is no longer named here.
    pub dead_connection: Option<ConnectionId>,
    /// How many bearer tokens have expired.
    pub expired_tokens: u32,
}
