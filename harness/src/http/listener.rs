//! The owner's end of the transport: decoded requests come out, and the model's replies go in.

use std::collections::HashMap;
use std::io;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};
use std::sync::atomic::Ordering;
use std::sync::{Arc, Weak};

use bytes::Bytes;
use tokio::sync::mpsc::{UnboundedReceiver, UnboundedSender, unbounded_channel};
use tokio::task::JoinHandle;
use watchcheck_model::api::{Api, Audience, Encoder, Resource, response_head};
use watchcheck_model::{Reply, Request, RequestId, Server, ServerConfig};

use super::backlog::{BACKLOG_BYTES_MAX, Backlog, SHARED_BYTES_MIN};
use super::notice::{Notice, PendingCall};
use super::outbox::{Outbox, Piece, Ticket};
use super::port::Port;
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
    /// Whether the request allows gzip, and no headers have yet been sent without it.
    may_gzip: bool,
}

/// An HTTP/1.1 server that hands lists and watches of ConfigMaps to its owner, and answers
/// discovery and everything else by itself. Dropping it closes every connection.
pub struct Listener {
    port: Port,
    router: Arc<Router>,
    notices: UnboundedReceiver<Notice>,
    outlets: HashMap<RequestId, Outlet>,
    backlog: Backlog,
    ticket: Ticket,
    /// `None` during an outage.
    acceptor: Option<JoinHandle<()>>,
}

impl Listener {
    /// Listens on a free loopback port. Of `server`, only what shapes the bytes plays a role.
    ///
    /// # Panics
    ///
    /// Outside a tokio runtime that has I/O and time enabled.
    pub fn bind(server: &ServerConfig) -> io::Result<Self> {
        // That audience can make no calls.
        Self::new((Ipv4Addr::LOCALHOST, 0).into(), Audience::Process, server, unbounded_channel().0)
    }

    /// Gets and writes of single objects go to `calls`.
    pub(super) fn new(
        address: SocketAddr,
        audience: Audience,
        server: &ServerConfig,
        calls: UnboundedSender<PendingCall>,
    ) -> io::Result<Self> {
        let port = Port::claim(address)?;
        let api = Api::new(Resource::config_maps().clone(), audience, server.versions);
        let (sender, notices) = unbounded_channel();
        let router = Arc::new(Router::new(api, sender, calls, server.chunk_bytes));
        let (outlets, ticket) = Default::default();
        let backlog = Backlog::new(BACKLOG_BYTES_MAX);
        let mut listener = Self { port, router, notices, outlets, backlog, ticket, acceptor: None };
        listener.set_down(false)?;
        Ok(listener)
    }

    /// While it is down, it has no connection, and the system refuses new ones.
    pub fn set_down(&mut self, is_down: bool) -> io::Result<()> {
        if is_down {
            self.acceptor.take().inspect(JoinHandle::abort);
        } else if self.acceptor.is_none() {
            let accept = connection::accept_all(self.port.listen()?, self.router.clone());
            self.acceptor = Some(tokio::spawn(accept));
        }
        Ok(())
    }

    pub(super) fn api(&self) -> &Api {
        &self.router.api
    }

    /// Such as `http://127.0.0.1:40123`.
    pub fn url(&self) -> String {
        url(self.port.address)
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

    /// Queues a server's replies, and drops those for requests that have ended. Never waits. Gives the
    /// requests whose connections were reset to make room, since they were not read.
    pub fn send<'a>(
        &mut self,
        replies: impl IntoIterator<Item = (RequestId, &'a Reply)>,
        server: Server,
    ) -> Vec<RequestId> {
        let encoder = self.router.api.encoder(server);
        let (mut unsent, mut cut_off) = (Vec::new(), Vec::new());
        let mut replies = replies.into_iter().peekable();
        while let Some((id, reply)) = replies.next() {
            let Some(outlet) = self.outlets.get_mut(&id) else { continue };
            // If the peer has gone, its notice is on the way.
            let outbox = outlet.outbox.upgrade();
            let post = |piece| _ = outbox.as_ref().map(|outbox| outbox.post(piece, &self.ticket));
            let shared = encode(reply, encoder, &mut unsent, &mut self.backlog);
            if let Some(mut head) = response_head(reply) {
                if std::mem::take(&mut outlet.may_gzip) {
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
            // A request that has been read cannot be refused any more, so that is a reset too.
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
                self.outlets.insert(id, Outlet { outbox, may_gzip: request.gzip });
                Some(Incoming::Request(id, request))
            }
            Notice::Dropped(id) => self.outlets.remove(&id).map(|_| Incoming::HungUp(id)),
        }
    }
}

impl Drop for Listener {
    fn drop(&mut self) {
        self.acceptor.take().inspect(JoinHandle::abort);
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
