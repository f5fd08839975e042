//! The owner's end of the transport: decoded requests come out, and the model's replies go in.

use std::collections::HashMap;
use std::io;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};
use std::sync::atomic::Ordering;
use std::sync::{Arc, Weak};

use bytes::Bytes;
use tokio::net::TcpListener;
use tokio::sync::mpsc::{UnboundedReceiver, UnboundedSender, unbounded_channel};
use tokio::task::JoinHandle;
use watchcheck_model::api::{Api, Audience, Encoder, Resource, response_head};
use watchcheck_model::{Reply, Request, RequestId};

use super::backlog::{BACKLOG_BYTES_MAX, Backlog, SHARED_BYTES_MIN};
use super::notice::{Notice, PendingCall};
use super::outbox::{Outbox, Piece, Ticket};
use super::router::{Router, TurnedAway};
use super::{connection, gzip};

/// Something that a client did.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Incoming {
    /// A list or a watch. The ids count from 0 in the order given, as those of a `Run` do.
    Request(RequestId, Box<Request>),
    /// The client dropped a connection on which the reply had not ended.
    HungUp(RequestId),
}

/// The way to one request's connection.
struct Outlet {
    outbox: Weak<Outbox>,
    accepts_gzip: bool,
}

/// An HTTP/1.1 server that hands lists and watches of ConfigMaps to its owner, and answers
/// discovery and everything else by itself. Dropping it closes every connection.
pub struct Listener {
    address: SocketAddr,
    router: Arc<Router>,
    notices: UnboundedReceiver<Notice>,
    outlets: HashMap<RequestId, Outlet>,
    backlog: Backlog,
    ticket: Ticket,
    acceptor: JoinHandle<()>,
}

impl Listener {
    /// Listens on a free loopback port. Bodies are sent in HTTP chunks of at most `chunk_bytes`.
    ///
    /// # Panics
    ///
    /// Outside a tokio runtime that has I/O and time enabled.
    pub fn bind(chunk_bytes: Option<u32>) -> io::Result<Self> {
        let socket = std::net::TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?;
        let api = Api::new(Resource::config_maps().clone(), Audience::Process);
        // That audience can make no calls.
        Self::new(socket, api, chunk_bytes, unbounded_channel().0)
    }

    /// Gets and writes of single objects go to `calls`.
    pub(super) fn new(
        socket: std::net::TcpListener,
        api: Api,
        chunk_bytes: Option<u32>,
        calls: UnboundedSender<PendingCall>,
    ) -> io::Result<Self> {
        socket.set_nonblocking(true)?;
        let address = socket.local_addr()?;
        let (sender, notices) = unbounded_channel();
        let router = Arc::new(Router::new(api, sender, calls, chunk_bytes));
        let socket = TcpListener::from_std(socket)?;
        let acceptor = tokio::spawn(connection::accept_all(socket, router.clone()));
        let (outlets, ticket) = Default::default();
        let backlog = Backlog::new(BACKLOG_BYTES_MAX);
        Ok(Self { address, router, notices, outlets, backlog, ticket, acceptor })
    }

    /// Such as `http://127.0.0.1:40123`.
    pub fn url(&self) -> String {
        url(self.address)
    }

    /// The text of a kubeconfig whose one context is this server.
    pub fn kubeconfig(&self) -> String {
        kubeconfig(&self.url())
    }

    /// How many HTTP requests of any kind have arrived, discovery included.
    pub fn requests_seen(&self) -> u64 {
        self.router.requests_seen.load(Ordering::Relaxed)
    }

    pub(crate) fn turned_away(&self) -> TurnedAway {
        self.router.turned_away.lock().clone()
    }

    /// Waits for a client to do something. Nothing is lost if the future is dropped.
    pub async fn next(&mut self) -> Incoming {
        loop {
            let notice = self.notices.recv().await.expect("our router holds a sender");
            if let Some(incoming) = self.take_in(notice) {
                return incoming;
            }
        }
    }

    /// Like [`next`](Self::next), but does not wait.
    pub fn try_next(&mut self) -> Option<Incoming> {
        loop {
            let notice = self.notices.try_recv().ok()?;
            if let Some(incoming) = self.take_in(notice) {
                return Some(incoming);
            }
        }
    }

    /// Queues replies, and drops those for requests that have ended. Never waits.
    pub fn send<'a>(&mut self, replies: impl IntoIterator<Item = (RequestId, &'a Reply)>) {
        self.send_with(replies, Encoder::config_maps());
    }

    /// Gives the requests whose connections were reset to make room, since they were not read.
    pub(crate) fn send_with<'a>(
        &mut self,
        replies: impl IntoIterator<Item = (RequestId, &'a Reply)>,
        encoder: Encoder,
    ) -> Vec<RequestId> {
        let (mut unsent, mut cut_off) = (Vec::new(), Vec::new());
        let mut replies = replies.into_iter().peekable();
        while let Some((id, reply)) = replies.next() {
            let Some(outlet) = self.outlets.get(&id) else { continue };
            // If the peer has gone, its notice is on the way.
            let outbox = outlet.outbox.upgrade();
            let post = |piece| _ = outbox.as_ref().map(|outbox| outbox.post(piece, &self.ticket));
            let shared = encode(reply, encoder, &mut unsent, &mut self.backlog);
            if let Some(mut head) = response_head(reply) {
                if outlet.accepts_gzip {
                    gzip::compress_if_large(&mut head, &mut unsent);
                }
                post(Piece::Head(head));
            }
            // Lines sent together are cut up together, so a chunk can hold several.
            let more = reply.ending().is_none() && replies.peek().is_some_and(|next| next.0 == id);
            if !unsent.is_empty() && (shared.is_some() || !more) {
                post(Piece::Data(self.backlog.hold(std::mem::take(&mut unsent))));
            }
            if let Some(bytes) = shared {
                post(Piece::Data(bytes));
            }
            // A refusal ends in a reset too: closing the port would let another process take it.
            if let Some(ending) = reply.ending() {
                post(Piece::End(ending));
                self.outlets.remove(&id);
            }
            cut_off.extend(self.backlog.trim(id));
        }
        cut_off
    }

    /// Whether all that was sent has been written to a socket, or lost with its connection.
    pub fn is_flushed(&self) -> bool {
        Arc::strong_count(&self.ticket) == 1
    }

    fn take_in(&mut self, notice: Notice) -> Option<Incoming> {
        match notice {
            Notice::Request(id, request, outbox) => {
                self.backlog.add(id, outbox.clone());
                self.outlets.insert(id, Outlet { outbox, accepts_gzip: request.gzip });
                Some(Incoming::Request(id, request))
            }
            Notice::Dropped(id) => self.outlets.remove(&id).map(|_| Incoming::HungUp(id)),
        }
    }
}

impl Drop for Listener {
    fn drop(&mut self) {
        self.acceptor.abort();
    }
}

/// Appends the reply's bytes to `out`. Those of a large event are shared, and returned instead.
fn encode(
    reply: &Reply,
    encoder: Encoder,
    out: &mut Vec<u8>,
    backlog: &mut Backlog,
) -> Option<Bytes> {
    let event = if let Reply::Event(event) = reply { Some(event) } else { None };
    event.and_then(|event| backlog.find(event)).or_else(|| {
        let start = out.len();
        encoder.write_body(reply, out);
        let large = event.filter(|_| out.len() - start >= SHARED_BYTES_MIN)?;
        Some(backlog.share(large, out.split_off(start)))
    })
}

/// "Every interface" is no address to connect to, so it becomes loopback.
fn url(mut address: SocketAddr) -> String {
    match address.ip() {
        IpAddr::V4(Ipv4Addr::UNSPECIFIED) => address.set_ip(Ipv4Addr::LOCALHOST.into()),
        IpAddr::V6(Ipv6Addr::UNSPECIFIED) => address.set_ip(Ipv6Addr::LOCALHOST.into()),
        _ => {}
    }
    format!("http://{address}")
}

/// Nothing checks the token, but kopf wants one. The JavaScript client refuses `http://` unless it
/// may skip TLS verification.
fn kubeconfig(url: &str) -> String {
    format!(
        r#"apiVersion: v1
kind: Config
current-context: watchcheck
clusters:
  - name: watchcheck
    cluster:
      server: "{url}"
      insecure-skip-tls-verify: true
users:
  - name: watchcheck
    user:
      token: unchecked
contexts:
  - name: watchcheck
    context:
      cluster: watchcheck
      user: watchcheck
      namespace: default
"#
    )
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_url_names_an_address_that_a_client_can_reach() {
        let url = |address: &str| super::url(address.parse().unwrap());
        assert_eq!(url("0.0.0.0:80"), "http://127.0.0.1:80");
        assert_eq!(url("[::]:80"), "http://[::1]:80");
        assert_eq!(url("127.0.0.2:80"), "http://127.0.0.2:80");
    }
}
