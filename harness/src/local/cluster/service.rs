//! A cluster as a `tower` service, so that the controller's own HTTP and JSON code is under test.

use std::collections::BTreeMap;
use std::future::poll_fn;
use std::io;
use std::pin::{Pin, pin};
use std::sync::Arc;
use std::task::{Context, Poll};

use bytes::{BufMut, Bytes};
use futures::StreamExt;
use futures::channel::mpsc::{UnboundedReceiver, UnboundedSender, unbounded};
use futures::future::BoxFuture;
use http::{Request, Response};
use http_body::{Body, Frame};
use watchcheck_model::RequestId;
use watchcheck_model::api::Head;
use watchcheck_model::cluster::Delivery;

/// The server's end of one request's connection.
pub(super) type Connection = UnboundedSender<Delivery>;

/// Tells whether the connection stays open. If not, it is removed.
pub(super) fn deliver(
    connections: &mut BTreeMap<RequestId, Connection>,
    id: RequestId,
    delivery: Delivery,
) -> bool {
    let goes_on = match &delivery {
        Delivery::Answer(answer) => answer.stays_open,
        Delivery::Line(_) => true,
        Delivery::Close | Delivery::Reset => false,
    };
    let is_heard = connections.get(&id).is_some_and(|it| it.unbounded_send(delivery).is_ok());
    if !is_heard || !goes_on {
        connections.remove(&id);
    }
    is_heard && goes_on
}

/// Whatever answers.
pub(super) trait Backend: Send + Sync {
    fn receive(&self, head: Head, body: &[u8], connection: Connection);
}

/// An API server in memory, for `kube::Client::new`.
#[derive(Clone)]
pub struct ClusterService(pub(super) Arc<dyn Backend>);

impl<B> tower_service::Service<Request<B>> for ClusterService
where
    B: Body + Send + 'static,
    B::Error: Into<Box<dyn std::error::Error + Send + Sync>>,
{
    type Response = Response<ClusterBody>;
    type Error = io::Error;
    type Future = BoxFuture<'static, io::Result<Self::Response>>;

    fn poll_ready(&mut self, _: &mut Context<'_>) -> Poll<io::Result<()>> {
        Poll::Ready(Ok(()))
    }

    fn call(&mut self, request: Request<B>) -> Self::Future {
        let service = self.clone();
        Box::pin(async move {
            let (parts, body) = request.into_parts();
            let (connection, mut rest) = unbounded();
            let body = read(body).await?;
            service.0.receive(Head::from_parts(&parts), &body, connection);
            let Some(Delivery::Answer(answer)) = rest.next().await else {
                return Err(io::ErrorKind::ConnectionReset.into());
            };
            let (first, rest) = (answer.body.into(), answer.stays_open.then_some((rest, service)));
            Ok(answer.head.map(|()| ClusterBody { first, rest }))
        })
    }
}

async fn read<B: Body>(body: B) -> io::Result<Vec<u8>>
where
    B::Error: Into<Box<dyn std::error::Error + Send + Sync>>,
{
    let (mut body, mut bytes) = (pin!(body), Vec::new());
    while let Some(frame) = poll_fn(|cx| body.as_mut().poll_frame(cx)).await {
        frame.map_err(io::Error::other)?.into_data().into_iter().for_each(|data| bytes.put(data));
    }
    Ok(bytes)
}

/// A response's body. That of a watch keeps the service in use.
pub struct ClusterBody {
    first: Bytes,
    rest: Option<(UnboundedReceiver<Delivery>, ClusterService)>,
}

impl Body for ClusterBody {
    type Data = Bytes;
    type Error = io::Error;

    fn poll_frame(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
    ) -> Poll<Option<io::Result<Frame<Bytes>>>> {
        if !self.first.is_empty() {
            return Poll::Ready(Some(Ok(Frame::data(std::mem::take(&mut self.first)))));
        }
        let Some((rest, _)) = &mut self.rest else { return Poll::Ready(None) };
        rest.poll_next_unpin(cx).map(|delivery| match delivery {
            Some(Delivery::Line(line)) => Some(Ok(Frame::data(line.into()))),
            _ => None,
        })
    }
}
