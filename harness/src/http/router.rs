//! Takes each HTTP request to whoever the model's API says must answer it.

use std::error::Error;
use std::fmt::Display;
use std::sync::Arc;
use std::sync::atomic::{AtomicU32, AtomicU64, Ordering::Relaxed};
use std::time::Duration;

use bytes::Bytes;
use http::Response;
use http::request::Parts;
use http_body::Body;
use http_body_util::{BodyExt, LengthLimitError, Limited};
use parking_lot::Mutex;
use tokio::sync::mpsc::UnboundedSender;
use tokio::sync::oneshot;
use watchcheck_model::api::{
    Answer, Api, BODY_BYTES_MAX, Call, Head, Outcome, Route, too_large, wants_websocket,
};
use watchcheck_model::{Carrier, Request, RequestId, Status};

use super::exchange::Exchange;
use super::link::Link;
use super::notice::{ClusterRequest, Notice, PendingCall};
use super::outbox::Outbox;
use super::tls::Tls;
use super::tokens::Shown;
use super::unserved::Unserved;
use super::websocket;

/// How long a real server waits for a request's body.
const BODY_TIME_MAX: Duration = Duration::from_secs(60);
/// hyper copies each chunk, so a larger one would be held once more for each stalled reader.
const CHUNK_BYTES_MAX: usize = 256 << 10;

/// What all connections of one listener share.
pub(super) struct Router {
    pub(super) requests_seen: AtomicU64,
    pub(super) turned_away: Mutex<TurnedAway>,
    pub(super) tls: Option<Tls>,
    pub(super) chunk_bytes: usize,
    destination: Destination,
    links: AtomicU32,
}

/// What the listener's owner plays.
pub(super) enum Destination {
    Collection(Collection),
    /// It answers every request itself.
    Cluster(UnboundedSender<ClusterRequest>),
}

/// It gets the lists, watches and calls of one resource, decoded.
pub(super) struct Collection {
    pub(super) api: Api,
    pub(super) notices: UnboundedSender<Notice>,
    pub(super) calls: UnboundedSender<PendingCall>,
    pub(super) next_id: Mutex<RequestId>,
}

/// The requests that were not served.
#[derive(Clone, Default)]
pub(crate) struct TurnedAway {
    pub(crate) ever: Unserved,
    /// Since the last list or watch.
    pub(crate) lately: Unserved,
}

/// What became of a request.
pub(super) enum Handled {
    Whole(Response<Vec<u8>>),
    Lane(Exchange),
    /// With the answer to its handshake, should the watch open.
    WebSocket(Exchange, Response<()>),
}

impl Router {
    pub(super) fn new(
        destination: Destination,
        tls: Option<Tls>,
        chunk_bytes: Option<u32>,
    ) -> Self {
        Self {
            requests_seen: 0.into(),
            turned_away: Mutex::default(),
            tls,
            chunk_bytes: chunk_bytes.map_or(CHUNK_BYTES_MAX, |bytes| bytes.max(1) as usize),
            destination,
            links: 0.into(),
        }
    }

    pub(super) fn new_link(&self) -> Arc<Link> {
        Arc::new(Link::new(self.links.fetch_add(1, Relaxed).wrapping_add(1)))
    }

    /// Notes something that is less than a request.
    pub(super) fn turn_away(&self, what: &str, why: impl Display) {
        self.note(&Unserved::garbled(what, &why.to_string()));
    }

    pub(super) async fn handle(
        &self,
        request: http::Request<impl Body<Error: Error + Send + Sync + 'static>>,
        link: &Arc<Link>,
        carrier: Carrier,
    ) -> Handled {
        self.requests_seen.fetch_add(1, Relaxed);
        let (parts, body) = request.into_parts();
        let head = Head::from_parts(&parts);
        let handled = match (self.authenticate(&parts), &self.destination) {
            (Err(refusal), _) => Err(refusal),
            (Ok(_), Destination::Cluster(owner)) => pass_on(owner, &parts, body, link).await,
            (Ok(token), Destination::Collection(collection)) => match collection.api.route(head) {
                // The lane answers an expired token itself, so that the trace shows it.
                Route::Lane(mut request) => {
                    (request.wire.tls, request.wire.token) = (self.tls.is_some(), token.from_file);
                    let handled = collection.hand_over(request, &parts, link, carrier);
                    handled.inspect(|_| self.turned_away.lock().lately = Unserved::default())
                }
                _ if token.has_expired => Ok(whole(Answer::failure(Status::typical(401)), head)),
                Route::Call(call) => collection.call(call, body).await.map(|it| whole(it, head)),
                Route::Fixed(outcome) => outcome.map(|answer| whole(answer, head)),
            },
        };
        handled.unwrap_or_else(|status| {
            self.note(&Unserved::one(&parts.method, &parts.uri, &status));
            whole(Answer::failure(status), head)
        })
    }

    fn authenticate(&self, request: &Parts) -> Result<Shown, Box<Status>> {
        match &self.tls {
            Some(tls) if request.uri.path().trim_end_matches('/') != "/version" => {
                tls.tokens.shown(&request.headers).ok_or_else(|| {
                    Status::new(
                        401,
                        "Unauthorized",
                        "the request lacks the kubeconfig's bearer token",
                    )
                })
            }
            _ => Ok(Shown::default()),
        }
    }

    fn note(&self, refused: &Unserved) {
        let mut turned_away = self.turned_away.lock();
        turned_away.ever.add(refused);
        turned_away.lately.add(refused);
    }
}

impl Collection {
    async fn call(
        &self,
        call: Call,
        body: impl Body<Error: Error + Send + Sync + 'static>,
    ) -> Outcome {
        let body = read_body(body).await?;
        let (outcome, answered) = oneshot::channel();
        // If the server is stopping, the sender is dropped and so no answer comes.
        let _ = self.calls.send(PendingCall { call, body, outcome });
        answered.await.map_err(|_| Status::typical(503))?
    }

    fn hand_over(
        &self,
        mut request: Request,
        parts: &Parts,
        link: &Arc<Link>,
        carrier: Carrier,
    ) -> Result<Handled, Box<Status>> {
        let is_upgrade = request.wire.carrier == Carrier::WebSocket;
        let acceptance = is_upgrade.then(|| websocket::accept(parts)).transpose()?;
        if !is_upgrade {
            request.wire.carrier = carrier;
        }
        let (outbox, is_binary) = (Arc::new(Outbox::new(link.clone())), request.wire.protobuf);
        // Held while sending, so that the ids arrive in order.
        let mut next_id = self.next_id.lock();
        let id = *next_id;
        *next_id += 1;
        // If the listener has gone, this connection is about to be closed.
        let _ = self.notices.send(Notice::Request(id, Box::new(request), Arc::downgrade(&outbox)));
        Ok(Handled::new(
            Exchange { on_drop: Some((self.notices.clone(), id)), outbox, is_binary },
            acceptance,
        ))
    }
}

impl Handled {
    fn new(exchange: Exchange, acceptance: Option<Response<()>>) -> Self {
        match acceptance {
            Some(acceptance) => Self::WebSocket(exchange, acceptance),
            None => Self::Lane(exchange),
        }
    }
}

async fn pass_on(
    owner: &UnboundedSender<ClusterRequest>,
    parts: &Parts,
    body: impl Body<Error: Error + Send + Sync + 'static>,
    link: &Arc<Link>,
) -> Result<Handled, Box<Status>> {
    let acceptance =
        wants_websocket(&parts.headers)?.then(|| websocket::accept(parts)).transpose()?;
    let (body, outbox) = (read_body(body).await?, Arc::new(Outbox::new(link.clone())));
    // If the listener has gone, this connection is about to be closed.
    let _ =
        owner.send(ClusterRequest { parts: parts.clone(), body, outbox: Arc::downgrade(&outbox) });
    Ok(Handled::new(Exchange { on_drop: None, outbox, is_binary: false }, acceptance))
}

fn whole(answer: Answer, request: Head) -> Handled {
    let Answer { head, body, .. } = answer.encoded_for(request);
    Handled::Whole(head.map(|()| body))
}

async fn read_body(
    body: impl Body<Error: Error + Send + Sync + 'static>,
) -> Result<Bytes, Box<Status>> {
    match tokio::time::timeout(BODY_TIME_MAX, Limited::new(body, BODY_BYTES_MAX).collect()).await {
        Ok(Ok(collected)) => Ok(collected.to_bytes()),
        Ok(Err(error)) if error.is::<LengthLimitError>() => Err(too_large()),
        Ok(Err(error)) => Err(Status::bad_request(format!("the body is cut off: {error}"))),
        Err(_) => Err(Status::new(504, "Timeout", "the request's body did not arrive in time")),
    }
}
