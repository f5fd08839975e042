//! The owner's end of the transport for a whole cluster: every request comes out as it was sent.

use std::collections::HashMap;
use std::io;
use std::net::SocketAddr;
use std::sync::{Arc, Weak};

use http::header::CONTENT_TYPE;
use tokio::sync::mpsc::{UnboundedReceiver, unbounded_channel};
use tokio::task::JoinHandle;
use watchcheck_model::api::Head;
use watchcheck_model::cluster::Delivery;
use watchcheck_model::{Ending, RequestId};

use super::backlog::{BACKLOG_BYTES_MAX, Backlog};
use super::notice::ClusterRequest;
use super::outbox::{Outbox, Piece, Ticket};
use super::port::Port;
use super::router::{Destination, Router};
use super::{Security, Unserved, connection, kubeconfig};
use crate::yaml;

const APPLY_PATCH: &str = "application/apply-patch+yaml";

/// Dropping it closes every connection.
pub(crate) struct ClusterListener {
    port: Port,
    router: Arc<Router>,
    requests: UnboundedReceiver<ClusterRequest>,
    outboxes: HashMap<RequestId, Weak<Outbox>>,
    backlog: Backlog,
    ticket: Ticket,
    acceptor: JoinHandle<()>,
}

impl ClusterListener {
    /// Must be called inside a tokio runtime.
    pub(crate) fn bind(address: SocketAddr, security: Security) -> io::Result<Self> {
        let (port, (sender, requests)) = (Port::claim(address)?, unbounded_channel());
        let tls = security.tls(address.ip())?;
        let router = Arc::new(Router::new(Destination::Cluster(sender), tls, None));
        let acceptor = tokio::spawn(connection::accept_all(port.listen()?, router.clone()));
        let ((outboxes, ticket), backlog) = (Default::default(), Backlog::new(BACKLOG_BYTES_MAX));
        Ok(Self { port, router, requests, outboxes, backlog, ticket, acceptor })
    }

    pub(crate) fn url(&self) -> String {
        kubeconfig::url(self.port.address, self.router.tls.as_ref())
    }

    pub(crate) fn kubeconfig(&self) -> String {
        kubeconfig::text(self.port.address, self.router.tls.as_ref())
    }

    /// What never became a request, or lacked the token.
    #[cfg_attr(not(unix), expect(dead_code, reason = "only a process's run asks"))]
    pub(crate) fn turned_away(&self) -> Unserved {
        self.router.turned_away.lock().ever.clone()
    }

    /// Waits for a request, which `receive` gives an id. Nothing is lost if the future is dropped.
    pub(crate) async fn accept(&mut self, receive: impl FnOnce(Head, &[u8]) -> RequestId) {
        let request = self.requests.recv().await.expect("our router holds a sender");
        let json = applied_json(&request);
        let body = json.as_deref().map_or(&*request.body, str::as_bytes);
        let id = receive(Head::from_parts(&request.parts), body);
        self.backlog.add(id, request.outbox.clone());
        self.outboxes.insert(id, request.outbox);
    }

    /// The requests that clients have dropped since the last call.
    pub(crate) fn take_hang_ups(&mut self) -> Vec<RequestId> {
        self.outboxes.extract_if(|_, outbox| outbox.strong_count() == 0).map(|(id, _)| id).collect()
    }

    /// Queues it, and never waits. One who has stopped reading is cut off in time, and so hangs up.
    pub(crate) fn send(&mut self, id: RequestId, delivery: Delivery) {
        let Some(outbox) = self.outboxes.get(&id).and_then(Weak::upgrade) else { return };
        let (head, data, ending) = match delivery {
            Delivery::Answer(answer) => {
                (Some(answer.head), answer.body, (!answer.stays_open).then_some(Ending::Close))
            }
            Delivery::Line(line) => (None, line, None),
            Delivery::Close => (None, Vec::new(), Some(Ending::Close)),
            Delivery::Reset => (None, Vec::new(), Some(Ending::Reset)),
        };
        let data = (!data.is_empty()).then(|| Piece::Data(self.backlog.hold(data)));
        for piece in [head.map(Piece::Head), data, ending.map(Piece::End)].into_iter().flatten() {
            outbox.post(piece, &self.ticket);
        }
        if ending.is_some() {
            self.outboxes.remove(&id);
        }
        self.backlog.trim(id);
    }

    /// Whether all that was sent has been written to a socket, or lost with its connection.
    #[cfg_attr(not(unix), expect(dead_code, reason = "only a process's run asks"))]
    pub(crate) fn is_flushed(&self) -> bool {
        Arc::strong_count(&self.ticket) == 1
    }
}

impl Drop for ClusterListener {
    fn drop(&mut self) {
        self.acceptor.abort();
    }
}

/// An apply may be written in YAML, which the model does not read.
fn applied_json(request: &ClusterRequest) -> Option<String> {
    let media_type = request.parts.headers.get(CONTENT_TYPE)?.to_str().ok()?;
    let text =
        str::from_utf8(&request.body).ok().filter(|_| media_type.starts_with(APPLY_PATCH))?;
    Some(yaml::documents(text).ok()?.first()?.to_string())
}
