//! The owner's end of the transport: decoded requests come out, and the model's replies go in.

use std::collections::HashMap;
use std::io;
use std::net::{IpAddr, Ipv4Addr, SocketAddr};
use std::sync::Arc;
use std::sync::atomic::Ordering;

use tokio::sync::mpsc::{UnboundedReceiver, UnboundedSender, unbounded_channel};
use tokio::task::JoinHandle;
use watchcheck_model::api::{Api, Audience, Resource};
use watchcheck_model::{
    Conditions, Reply, Request, RequestId, Scenario, Server, ServerConfig, Step,
};

use super::backlog::{BACKLOG_BYTES_MAX, Backlog};
use super::link::Link;
use super::notice::{Notice, PendingCall};
use super::outbox::Ticket;
use super::outlet::Outlet;
use super::port::Port;
use super::router::{Collection, Destination, Router, TurnedAway};
use super::tls::Tls;
use super::tokens::Tokens;
use super::{connection, kubeconfig};

/// Something that a client did.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Incoming {
    /// A list or a watch. The ids count from 0 in the order given, as those of a `Run` do.
    Request(RequestId, Box<Request>),
    /// The client dropped a connection on which the reply had not ended.
    HungUp(RequestId),
}

/// How a listener and its clients know each other.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Security {
    /// They do not: it speaks plain HTTP/1, to anyone.
    None,
    /// It speaks TLS, with HTTP/2 by ALPN. Its kubeconfig has the authority and a bearer token.
    Tls,
    /// The same, but the token is in a file of its own, which some clients cannot read.
    TlsWithTokenFile,
}

impl Security {
    /// What a scenario is played with.
    pub fn of(scenario: &Scenario, tls: bool) -> Self {
        match tls {
            true if scenario.steps.contains(&Step::ExpireToken {}) => Self::TlsWithTokenFile,
            true => Self::Tls,
            false => Self::None,
        }
    }

    pub(super) fn tls(self, address: IpAddr) -> io::Result<Option<Tls>> {
        Ok(match self {
            Self::None => None,
            Self::Tls => Some(Tls::new(address, Tokens::lasting()?)?),
            Self::TlsWithTokenFile => Some(Tls::new(address, Tokens::in_file()?)?),
        })
    }
}

/// A server that hands lists and watches of ConfigMaps to its owner, and answers
/// discovery and everything else by itself. Dropping it closes every connection.
pub struct Listener {
    port: Port,
    api: Api,
    router: Arc<Router>,
    notices: UnboundedReceiver<Notice>,
    outlets: HashMap<RequestId, Outlet>,
    backlog: Backlog,
    ticket: Ticket,
    /// `None` during an outage.
    acceptor: Option<JoinHandle<()>>,
    dead_link: Option<Arc<Link>>,
}

impl Listener {
    /// Listens on a free loopback port. Of `server`, only what shapes the bytes plays a role.
    ///
    /// # Panics
    ///
    /// Outside a tokio runtime that has I/O and time enabled.
    pub fn bind(server: &ServerConfig, security: Security) -> io::Result<Self> {
        // That audience can make no calls.
        Self::new(
            (Ipv4Addr::LOCALHOST, 0).into(),
            Audience::Process,
            server,
            security,
            unbounded_channel().0,
        )
    }

    /// Gets and writes of single objects go to `calls`.
    pub(super) fn new(
        address: SocketAddr,
        audience: Audience,
        server: &ServerConfig,
        security: Security,
        calls: UnboundedSender<PendingCall>,
    ) -> io::Result<Self> {
        let port = Port::claim(address)?;
        let api = Api::new(Resource::config_maps().clone(), audience, server.versions);
        let (sender, notices) = unbounded_channel();
        let collection = Collection { api: api.clone(), notices: sender, calls, next_id: 0.into() };
        let (destination, tls) = (Destination::Collection(collection), security.tls(address.ip())?);
        let router = Arc::new(Router::new(destination, tls, server.chunk_bytes));
        let (outlets, ticket) = Default::default();
        let backlog = Backlog::new(BACKLOG_BYTES_MAX);
        let mut listener = Self {
            port,
            api,
            router,
            notices,
            outlets,
            backlog,
            ticket,
            acceptor: None,
            dead_link: None,
        };
        listener.set_down(false)?;
        Ok(listener)
    }

    /// Makes these real. Call it before the replies of the same move are sent.
    pub fn keep_up(&mut self, conditions: Conditions) -> io::Result<()> {
        let Conditions { is_down, dead_connection, expired_tokens } = conditions;
        if let Some(link) = self.dead_link.take_if(|link| Some(link.id) != dead_connection) {
            link.disconnect.notify_one();
        }
        if let (Some(id), None) = (dead_connection, &self.dead_link) {
            let mut links = self.outlets.values().filter_map(Outlet::link);
            self.dead_link = links.find(|link| link.id == id).inspect(|link| link.kill());
        }
        self.router.tls.iter().try_for_each(|tls| tls.tokens.expire(expired_tokens))?;
        self.set_down(is_down)
    }

    /// While it is down, it has no connection, and the system refuses new ones.
    fn set_down(&mut self, is_down: bool) -> io::Result<()> {
        if is_down {
            self.acceptor.take().inspect(JoinHandle::abort);
        } else if self.acceptor.is_none() {
            let accept = connection::accept_all(self.port.listen()?, self.router.clone());
            self.acceptor = Some(tokio::spawn(accept));
        }
        Ok(())
    }

    pub(super) fn api(&self) -> &Api {
        &self.api
    }

    /// Such as `http://127.0.0.1:40123`.
    pub fn url(&self) -> String {
        kubeconfig::url(self.port.address, self.router.tls.as_ref())
    }

    /// The text of a kubeconfig whose one context is this server.
    pub fn kubeconfig(&self) -> String {
        kubeconfig::text(self.port.address, self.router.tls.as_ref())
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
        let encoder = self.api.encoder(server);
        let (mut replies, mut cut_off) = (replies.into_iter().peekable(), Vec::new());
        while let Some((id, reply)) = replies.next() {
            let Some(outlet) = self.outlets.get_mut(&id) else { continue };
            let is_more = replies.peek().is_some_and(|next| next.0 == id);
            let pieces = outlet.take(reply, is_more, (server, encoder), &mut self.backlog);
            if let Some(outbox) = outlet.outbox.upgrade() {
                pieces.into_iter().for_each(|piece| outbox.post(piece, &self.ticket));
            }
            if reply.ending().is_some() {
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
                self.outlets.insert(id, Outlet::new(outbox, request.clone()));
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
