//! The retry layer of a default client.
//!
//! kube's own policy decides whether to retry and how long to wait. Its jitter cannot be seeded,
//! so a delay that lies within its range is drawn again from a generator that can.

use std::time::Duration;

use http::header::RETRY_AFTER;
use http::{Request, Response};
use kube::client::Body;
use kube::client::retry::RetryPolicy;
use tokio::time::{Instant, Sleep, sleep};
use tower::retry::{Policy, Retry};
use tower::util::MapErr;
use tower::{BoxError, ServiceExt};

use crate::ApiService;

pub(super) const RETRIES: bool = true;

/// Each delay is from one to three times a base, which starts here and doubles.
const FIRST_BASE: Duration = Duration::from_millis(5);

type Boxing = fn(std::io::Error) -> BoxError;

pub(super) fn with_default_retry(service: ApiService) -> Retry<Seeded, MapErr<ApiService, Boxing>> {
    let policy = Seeded { real: RetryPolicy::server_retry(), base: FIRST_BASE };
    Retry::new(policy, ServiceExt::<Request<Body>>::map_err(service, BoxError::from as Boxing))
}

#[derive(Clone)]
pub(super) struct Seeded {
    real: RetryPolicy,
    base: Duration,
}

impl<B> Policy<Request<Body>, Response<B>, BoxError> for Seeded {
    type Future = Sleep;

    fn retry(
        &mut self,
        request: &mut Request<Body>,
        result: &mut Result<Response<B>, BoxError>,
    ) -> Option<Sleep> {
        let delay = self.real.retry(request, result)?.deadline() - Instant::now();
        let header = result.as_ref().ok().and_then(|response| response.headers().get(RETRY_AFTER));
        let seconds = header.and_then(|value| value.to_str().ok()?.parse().ok());
        let at_least = Duration::from_secs(seconds.unwrap_or(0));
        let base = self.base;
        self.base = base.saturating_mul(2);
        let drawn = |factor: f64| base.mul_f64(factor).max(at_least);
        let is_jitter = (drawn(1.0)..=drawn(3.0)).contains(&delay);
        Some(sleep(if is_jitter { drawn(1.0 + 2.0 * fastrand::f64()) } else { delay }))
    }

    fn clone_request(&mut self, request: &Request<Body>) -> Option<Request<Body>> {
        Policy::<_, Response<B>, _>::clone_request(&mut self.real, request)
    }
}
