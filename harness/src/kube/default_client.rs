//! The subject `default-client`. It stands apart because it needs tower and tower-http, in the
//! releases that kube uses.

use k8s_openapi::api::core::v1::ConfigMap;
use kube::Client;
use tower_http::decompression::Decompression;
use watchcheck_model::Strategy;

use super::retry::{RETRIES, with_default_retry};
use super::subjects::{api, watch};
use crate::{Session, Subject};

pub(super) fn subject() -> Subject {
    let subject = Subject::new("default-client", Strategy::Unknown, run);
    if RETRIES { subject.retrying() } else { subject }
}

/// kube builds these layers only on top of a socket, so they are stacked here in its order.
async fn run(session: Session) {
    let service = Decompression::new(with_default_retry(session.service.clone()));
    let client = Client::new(service.no_br().no_deflate().no_zstd(), "default");
    watch(api::<ConfigMap>(client, &session.config), (), session).await;
}
