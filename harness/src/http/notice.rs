//! What connections tell the owner of a listener.

use std::sync::Weak;

use tokio::sync::oneshot;
use watchcheck_model::api::{Call, Outcome};
use watchcheck_model::{Request, RequestId};

use super::outbox::Outbox;

/// About a list or a watch.
pub(super) enum Notice {
    Request(RequestId, Box<Request>, Weak<Outbox>),
    Dropped(RequestId),
}

/// A get or a write of one object, and where its answer goes.
pub(super) struct PendingCall {
    pub(super) call: Call,
    pub(super) body: bytes::Bytes,
    pub(super) outcome: oneshot::Sender<Outcome>,
}

/// Any request to a whole cluster.
pub(super) struct ClusterRequest {
    pub(super) parts: http::request::Parts,
    pub(super) body: bytes::Bytes,
    pub(super) outbox: Weak<Outbox>,
}
