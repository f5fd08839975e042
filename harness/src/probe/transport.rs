//! Requests that are bounded in time and size.

use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use http::header::{ACCEPT, CONTENT_TYPE, RETRY_AFTER, USER_AGENT};
use http::{Method, Request, Response, StatusCode};
use serde_json::Value;
use tokio::time::{sleep, timeout};
use watchcheck_model::server_check::Rejection;

use super::body::Body;
use super::decode;
use super::halt::Halt;
use super::websocket::Handshake;
use crate::kube::connect::{Connection, RawBody, SendError};
use crate::redact::Redactor;

const BODY_BYTES_MAX: usize = 64 << 20;
const ERROR_BYTES_MAX: usize = 64 << 10;
const THROTTLED_TRIES_MAX: u32 = 4;

pub(super) struct Transport {
    pub(super) connection: Connection,
    pub(super) timeout: Duration,
    /// Whether watches are WebSockets.
    pub(super) websocket: bool,
    deadline: Instant,
    stop: Option<&'static AtomicBool>,
}

/// Why a request did not give a whole, successful answer.
pub(super) enum Failure {
    Refused(Rejection),
    Send(SendError),
    Stalled,
    /// With the part that was read.
    TooLarge(Vec<u8>),
    Unusable(&'static str),
}

impl Failure {
    pub(super) fn code(&self) -> Option<u16> {
        match self {
            Self::Refused(refusal) => Some(refusal.code),
            _ => None,
        }
    }
}

impl Transport {
    pub(super) fn new(
        connection: Connection,
        timeout: Duration,
        budget: Duration,
        stop: Option<&'static AtomicBool>,
    ) -> Self {
        Self { connection, timeout, websocket: false, deadline: Instant::now() + budget, stop }
    }

    pub(super) fn redactor(&self) -> &Redactor {
        &self.connection.redactor
    }

    pub(super) fn may_go_on(&self) -> Result<(), Halt> {
        if self.stop.is_some_and(|stop| stop.load(Ordering::Relaxed)) {
            Err(Halt::CutOff("interrupted".to_owned()))
        } else if Instant::now() > self.deadline {
            Err(Halt::CutOff("out of time: the server is slow; raise --timeout".to_owned()))
        } else {
            Ok(())
        }
    }

    /// Drops the work if the probe has to end. Not for writes, whose outcome has to be known.
    pub(super) async fn unless_halted<T>(&self, work: impl Future<Output = T>) -> Result<T, Halt> {
        let mut work = std::pin::pin!(work);
        loop {
            self.may_go_on()?;
            if let Ok(done) = timeout(Duration::from_millis(50), &mut work).await {
                return Ok(done);
            }
        }
    }

    /// Sends a watch and waits, without a bound, for a successful status line.
    pub(super) async fn watch(&self, url: &str) -> Result<Body, Failure> {
        let handshake = self.websocket.then(|| Handshake::new(self.connection.url()));
        self.open(Method::GET, url, None, handshake).await
    }

    async fn open(
        &self,
        method: Method,
        url: &str,
        body: Option<&Value>,
        handshake: Option<Handshake>,
    ) -> Result<Body, Failure> {
        let mut tries = 0;
        loop {
            tries += 1;
            let request = build(method.clone(), url, body, handshake.as_ref())
                .map_err(|error| Failure::Send(SendError::Broken(error.to_string())))?;
            let response = self.connection.send(request).await.map_err(Failure::Send)?;
            let status = response.status();
            if let Some(handshake) = handshake.as_ref().filter(|_| status.as_u16() < 300) {
                let messages = handshake.finish(response).await;
                return messages
                    .map(Body::of_messages)
                    .map_err(|why| Failure::Send(SendError::Broken(why)));
            }
            if status.is_success() {
                return Ok(Body::of(response));
            }
            if status == StatusCode::TOO_MANY_REQUESTS && tries < THROTTLED_TRIES_MAX {
                // Waiting must not use up the request's time, or throttling would be a stall.
                sleep(retry_after(&response).min(self.timeout / (2 * THROTTLED_TRIES_MAX))).await;
                continue;
            }
            let (Ok(bytes) | Err(Failure::TooLarge(bytes))) =
                read(Body::of(response), ERROR_BYTES_MAX).await
            else {
                return Err(Failure::Send(SendError::Broken(format!("within a {status} answer"))));
            };
            return Err(Failure::Refused(decode::refusal(
                status.as_u16(),
                &bytes,
                self.redactor(),
            )));
        }
    }

    /// Sends a request and reads the whole answer.
    pub(super) async fn fetch(
        &self,
        method: Method,
        url: &str,
        body: Option<&Value>,
    ) -> Result<Vec<u8>, Failure> {
        let exchange =
            async { read(self.open(method, url, body, None).await?, BODY_BYTES_MAX).await };
        match timeout(self.timeout, exchange).await {
            Ok(outcome) => outcome,
            Err(_) if self.connection.awaits_token() => Err(Failure::Send(SendError::Unreachable(
                "the credential plugin gave no new token within --timeout".to_owned(),
            ))),
            Err(_) => Err(Failure::Stalled),
        }
    }

    pub(super) fn explain(&self, failure: &Failure) -> String {
        let address = &self.connection.address;
        match failure {
            Failure::Refused(refusal) => explain_refusal(refusal),
            Failure::Send(SendError::Unreachable(cause)) if cause.contains("certificate") => {
                format!("the TLS certificate of {address} was not accepted: {cause}")
            }
            Failure::Send(SendError::Unreachable(cause)) => {
                format!("cannot connect to {address}: {cause}")
            }
            Failure::Send(SendError::Broken(cause)) => {
                format!("the connection to {address} broke: {cause}")
            }
            Failure::Send(SendError::NotHttp) => format!("{address} does not speak HTTP"),
            Failure::Stalled => format!("{address} gave no answer within {:?}", self.timeout),
            Failure::Unusable(reason) => (*reason).to_owned(),
            Failure::TooLarge(_) => {
                format!("the answer is over {} MiB; try --namespace", BODY_BYTES_MAX >> 20)
            }
        }
    }
}

pub(super) fn explain_refusal(refusal: &Rejection) -> String {
    let Rejection { code, message, .. } = refusal;
    match code {
        401 => format!("401 Unauthorized: the server did not accept the credentials ({message})"),
        403 => format!("403 Forbidden: {message}"),
        _ => format!("the server answered {code}: {message}"),
    }
}

fn build(
    method: Method,
    url: &str,
    body: Option<&Value>,
    handshake: Option<&Handshake>,
) -> http::Result<Request<Vec<u8>>> {
    let media_type =
        if method == Method::PATCH { "application/merge-patch+json" } else { "application/json" };
    let request = Request::builder()
        .method(method)
        .uri(url)
        .header(ACCEPT, "application/json")
        .header(USER_AGENT, concat!("watchcheck/", env!("CARGO_PKG_VERSION")));
    let request = handshake.into_iter().fold(request, |request, it| it.begin(request));
    match body {
        Some(body) => request.header(CONTENT_TYPE, media_type).body(body.to_string().into()),
        None => request.body(Vec::new()),
    }
}

fn retry_after(response: &Response<RawBody>) -> Duration {
    let header = response.headers().get(RETRY_AFTER).and_then(|value| value.to_str().ok());
    Duration::from_secs(header.and_then(|seconds| seconds.parse().ok()).unwrap_or(1))
}

async fn read(mut body: Body, bytes_max: usize) -> Result<Vec<u8>, Failure> {
    let mut bytes = Vec::new();
    while let Some(chunk) = body.next_chunk().await {
        let chunk = chunk.map_err(|cause| Failure::Send(SendError::Broken(cause)))?;
        if bytes.len() + chunk.len() > bytes_max {
            bytes.extend_from_slice(&chunk[..bytes_max - bytes.len()]);
            return Err(Failure::TooLarge(bytes));
        }
        bytes.extend_from_slice(&chunk);
    }
    Ok(bytes)
}
