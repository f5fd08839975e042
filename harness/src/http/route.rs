//! Decides who answers an HTTP request.

use std::io;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use bytes::Bytes;
use http::header::UPGRADE;
use http::{Method, Request, Response, StatusCode};
use http_body_util::{Either, Full};
use hyper::body::Incoming;
use parking_lot::Mutex;
use tokio::sync::mpsc::{UnboundedSender, unbounded_channel};
use tokio::sync::oneshot;
use watchcheck_model::{BodyFormat, Reply, RequestId, Status};

use super::connection::{Progress, Streamed};
use super::listener::{Notice, Outlet};
use super::objects::{self, Call};
use super::{discovery, negotiate};
use crate::wire;

type Body = Either<Full<Bytes>, Streamed>;

/// What all connections of one listener share.
pub(super) struct Router {
    pub(super) requests_seen: AtomicU64,
    notices: UnboundedSender<Notice>,
    calls: Option<UnboundedSender<Call>>,
    next_id: Mutex<RequestId>,
    chunk_bytes: usize,
}

impl Router {
    pub(super) fn new(
        notices: UnboundedSender<Notice>,
        calls: Option<UnboundedSender<Call>>,
        chunk_bytes: Option<u32>,
    ) -> Self {
        let chunk_bytes = chunk_bytes.map_or(usize::MAX, |bytes| bytes.max(1) as usize);
        Self { requests_seen: 0.into(), notices, calls, next_id: 0.into(), chunk_bytes }
    }

    pub(super) async fn respond(
        &self,
        request: Request<Incoming>,
        progress: Arc<Mutex<Progress>>,
    ) -> io::Result<Response<Body>> {
        self.requests_seen.fetch_add(1, Ordering::Relaxed);
        let path = request.uri().path();
        let (get, target) = (request.method() == Method::GET, Target::of(path));
        let answer = match (discovery::document(path), target) {
            (None, None) => Err(Status::typical(404)),
            _ if wants_websocket(&request) => {
                // The code that makes fabric8 fall back to plain HTTP.
                Err(Status::new(503, "ServiceUnavailable", "WebSockets are not served"))
            }
            _ if !negotiate::accepts_json(request.headers()) => {
                let message = "only the following media types are accepted: application/json";
                Err(Status::new(406, "NotAcceptable", message))
            }
            (Some(document), _) if get => {
                Ok(success(StatusCode::OK, format!("{document}\n").into()))
            }
            (_, Some(Target { name: None, .. })) if get => {
                let mut body = self.hand_over(&request, progress);
                return Ok(body.head().await?.map(|()| Either::Right(body)));
            }
            (_, Some(Target { namespace: Some(namespace), name })) => {
                self.call(namespace, name, request).await
            }
            _ => Err(objects::method_not_allowed()),
        };
        Ok(answer.unwrap_or_else(failure).map(|bytes| Either::Left(Full::from(bytes))))
    }

    async fn call(
        &self,
        namespace: String,
        name: Option<String>,
        request: Request<Incoming>,
    ) -> Result<Response<Vec<u8>>, Box<Status>> {
        let calls = self.calls.as_ref().ok_or_else(objects::method_not_allowed)?;
        let operation = objects::read(namespace, name, request).await?;
        let (sender, answer) = oneshot::channel();
        // If the server is stopping, the sender is dropped and so no answer comes.
        let _ = calls.send((operation, sender));
        let (code, body) = answer.await.map_err(|_| Status::typical(503))??;
        Ok(success(code, body))
    }

    fn hand_over(&self, request: &Request<Incoming>, progress: Arc<Mutex<Progress>>) -> Streamed {
        let decoded =
            wire::decode_request(request.uri().path(), request.uri().query().unwrap_or(""));
        let (sender, parcels) = unbounded_channel();
        let outlet =
            Outlet { parcels: sender, accepts_gzip: negotiate::accepts_gzip(request.headers()) };
        // Held while sending, so that the ids arrive in order.
        let mut next_id = self.next_id.lock();
        let id = *next_id;
        *next_id += 1;
        // If the listener has gone, the body finds its channel closed.
        let _ = self.notices.send(Notice::Request(id, Box::new(decoded), outlet));
        let (notices, chunk_bytes) = (self.notices.clone(), self.chunk_bytes);
        Streamed { id, notices, parcels, progress, chunk_bytes, rest: None }
    }
}

/// The ConfigMaps that a path names.
struct Target {
    namespace: Option<String>,
    name: Option<String>,
}

impl Target {
    fn of(path: &str) -> Option<Self> {
        let path = path.strip_suffix('/').unwrap_or(path).strip_prefix("/api/v1/")?;
        let (namespace, name) = match path.splitn(5, '/').collect::<Vec<_>>()[..] {
            ["configmaps"] => (None, None),
            ["namespaces", namespace, "configmaps"] => (Some(namespace), None),
            ["namespaces", namespace, "configmaps", name] => (Some(namespace), Some(name)),
            _ => return None,
        };
        Some(Self { namespace: namespace.map(Into::into), name: name.map(Into::into) })
    }
}

/// Other upgrades, such as the `h2c` that Java's client offers, are declined by ignoring them.
fn wants_websocket(request: &Request<Incoming>) -> bool {
    let upgrade = request.headers().get(UPGRADE);
    upgrade.is_some_and(|protocol| protocol.as_bytes().eq_ignore_ascii_case(b"websocket"))
}

fn success(code: StatusCode, body: Vec<u8>) -> Response<Vec<u8>> {
    let mut head = wire::response_head(&Reply::Headers).expect("headers begin a response");
    *head.status_mut() = code;
    head.map(|()| body)
}

fn failure(status: Box<Status>) -> Response<Vec<u8>> {
    let (reply, mut body) = (Reply::Failure(status, BodyFormat::Json), Vec::new());
    wire::write_body(&reply, &mut body);
    wire::response_head(&reply).expect("a failure begins a response").map(|()| body)
}
