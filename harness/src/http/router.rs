//! Takes each HTTP request to whoever the model's API says must answer it.

use std::io;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use bytes::Bytes;
use http::Response;
use http_body_util::{BodyExt, Either, Full, LengthLimitError, Limited};
use hyper::body::Incoming;
use parking_lot::Mutex;
use tokio::sync::mpsc::UnboundedSender;
use tokio::sync::oneshot;
use watchcheck_model::api::{Answer, Api, BODY_BYTES_MAX, Call, Head, Outcome, Route, too_large};
use watchcheck_model::{Request, RequestId, Status};

use super::notice::{Notice, PendingCall};
use super::outbox::Outbox;
use super::socket::SocketState;
use super::streamed::Streamed;
use super::unserved::Unserved;

/// How long a real server waits for a request's body.
const BODY_TIME_MAX: Duration = Duration::from_secs(60);
/// hyper copies each chunk, so a larger one would be held once more for each stalled reader.
const CHUNK_BYTES_MAX: usize = 256 << 10;

type Body = Either<Full<Bytes>, Streamed>;

/// What all connections of one listener share.
pub(super) struct Router {
    pub(super) requests_seen: AtomicU64,
    pub(super) turned_away: Mutex<TurnedAway>,
    pub(super) api: Api,
    notices: UnboundedSender<Notice>,
    calls: UnboundedSender<PendingCall>,
    next_id: Mutex<RequestId>,
    chunk_bytes: usize,
}

/// The requests that were not served.
#[derive(Clone, Default)]
pub(crate) struct TurnedAway {
    pub(crate) ever: Unserved,
    /// Since the last list or watch.
    pub(crate) lately: Unserved,
}

impl Router {
    pub(super) fn new(
        api: Api,
        notices: UnboundedSender<Notice>,
        calls: UnboundedSender<PendingCall>,
        chunk_bytes: Option<u32>,
    ) -> Self {
        Self {
            requests_seen: 0.into(),
            turned_away: Mutex::default(),
            api,
            notices,
            calls,
            next_id: 0.into(),
            chunk_bytes: chunk_bytes.map_or(CHUNK_BYTES_MAX, |bytes| bytes.max(1) as usize),
        }
    }

    pub(super) async fn respond(
        &self,
        request: http::Request<Incoming>,
        socket_state: Arc<Mutex<SocketState>>,
    ) -> io::Result<Response<Body>> {
        self.requests_seen.fetch_add(1, Ordering::Relaxed);
        let (method, uri) = (request.method().clone(), request.uri().clone());
        let outcome = match self.api.route(Head::of(&request)) {
            Route::Lane(request) => {
                let mut body = self.hand_over(request, socket_state);
                return Ok(body.head().await?.map(|()| Either::Right(body)));
            }
            Route::Call(call) => self.call(call, request.into_body()).await,
            Route::Fixed(outcome) => outcome,
        };
        if let Err(status) = &outcome {
            let refused = Unserved::one(&method, &uri, status);
            let mut turned_away = self.turned_away.lock();
            turned_away.ever.add(&refused);
            turned_away.lately.add(&refused);
        }
        let Answer { head, body, .. } = outcome.unwrap_or_else(Answer::failure);
        Ok(head.map(|()| Either::Left(Full::from(body))))
    }

    async fn call(&self, call: Call, body: Incoming) -> Outcome {
        let body = read_body(body).await?;
        let (outcome, answered) = oneshot::channel();
        // If the server is stopping, the sender is dropped and so no answer comes.
        let _ = self.calls.send(PendingCall { call, body, outcome });
        answered.await.map_err(|_| Status::typical(503))?
    }

    fn hand_over(&self, request: Request, socket_state: Arc<Mutex<SocketState>>) -> Streamed {
        self.turned_away.lock().lately = Unserved::default();
        let outbox = Arc::new(Outbox::new(socket_state.lock().disconnect.clone()));
        // Held while sending, so that the ids arrive in order.
        let mut next_id = self.next_id.lock();
        let id = *next_id;
        *next_id += 1;
        // If the listener has gone, this connection is about to be closed.
        let _ = self.notices.send(Notice::Request(id, Box::new(request), Arc::downgrade(&outbox)));
        let (notices, chunk_bytes) = (self.notices.clone(), self.chunk_bytes);
        Streamed { id, notices, outbox, socket_state, chunk_bytes }
    }
}

async fn read_body(body: Incoming) -> Result<Bytes, Box<Status>> {
    match tokio::time::timeout(BODY_TIME_MAX, Limited::new(body, BODY_BYTES_MAX).collect()).await {
        Ok(Ok(collected)) => Ok(collected.to_bytes()),
        Ok(Err(error)) if error.is::<LengthLimitError>() => Err(too_large()),
        Ok(Err(error)) => Err(Status::bad_request(format!("the body is cut off: {error}"))),
        Err(_) => Err(Status::new(504, "Timeout", "the request's body did not arrive in time")),
    }
}
