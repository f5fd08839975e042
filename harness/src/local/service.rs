//! The API server as a `tower` service, so that the subject's own HTTP and JSON code is under test.

use std::io;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, ready};

use bytes::Bytes;
use http::{Request, Response};
use http_body::Frame;
use watchcheck_model::api::{Answer, Head};
use watchcheck_model::{Ending, Receipt, RequestId};

use super::link::{Link, enter};
use super::pipe::Pipe;

/// An API server that plays a scenario.
#[derive(Clone)]
pub struct ApiService {
    pub(super) link: Arc<Link>,
    /// Counts those who could still talk to it.
    pub(super) users: Arc<()>,
}

impl<B> tower_service::Service<Request<B>> for ApiService {
    type Response = Response<ResponseBody>;
    type Error = io::Error;
    type Future = ResponseFuture;

    fn poll_ready(&mut self, _: &mut Context<'_>) -> Poll<io::Result<()>> {
        Poll::Ready(Ok(()))
    }

    fn call(&mut self, request: Request<B>) -> ResponseFuture {
        let receipt = enter(&self.link).receive(Head::of(&request));
        ResponseFuture(receipt.map(|receipt| match receipt {
            Receipt::Queued { id, .. } => Origin::Lane(Connection { service: self.clone(), id }),
            Receipt::Answered(answer) => Origin::Aside(answer),
        }))
    }
}

/// Where a response comes from.
enum Origin {
    Lane(Connection),
    Aside(Box<Answer>),
}

/// The subject's end of a pipe. Dropping it hangs up.
struct Connection {
    service: ApiService,
    id: RequestId,
}

impl Connection {
    fn poll<T>(&self, cx: &Context<'_>, read: impl FnOnce(&mut Pipe) -> Option<T>) -> Poll<T> {
        let mut state = self.service.link.lock();
        let pipe = state.pipes.get(self.id);
        if let Some(item) = read(pipe) {
            return Poll::Ready(item);
        }
        let was_waiting = pipe.reader.replace(cx.waker().clone()).is_some();
        if !was_waiting {
            state.turn.ask();
        }
        Poll::Pending
    }
}

impl Drop for Connection {
    fn drop(&mut self) {
        self.service.link.lock().hang_up(self.id);
    }
}

/// A response that the scenario has yet to give.
pub struct ResponseFuture(Option<Origin>);

impl Future for ResponseFuture {
    type Output = io::Result<Response<ResponseBody>>;

    fn poll(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Self::Output> {
        // A request made after the run is over is never answered.
        let head = match &mut self.0 {
            Some(Origin::Lane(connection)) => ready!(connection.poll(cx, |pipe| pipe.head.take())),
            Some(Origin::Aside(answer)) => Ok(std::mem::take(&mut answer.head)),
            None => return Poll::Pending,
        };
        let Some(origin) = self.0.take() else { return Poll::Pending };
        Poll::Ready(head.map(|head| head.map(|()| ResponseBody(origin))))
    }
}

/// A response's body, which arrives as the scenario sends it.
pub struct ResponseBody(Origin);

impl http_body::Body for ResponseBody {
    type Data = Bytes;
    type Error = io::Error;

    fn poll_frame(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
    ) -> Poll<Option<io::Result<Frame<Bytes>>>> {
        let connection = match &mut self.0 {
            Origin::Lane(connection) => connection,
            Origin::Aside(answer) if !answer.body.is_empty() => {
                return Poll::Ready(Some(Ok(Frame::data(std::mem::take(&mut answer.body).into()))));
            }
            Origin::Aside(answer) if answer.stays_open => return Poll::Pending,
            Origin::Aside(_) => return Poll::Ready(None),
        };
        connection.poll(cx, |pipe| {
            if let Some(chunk) = pipe.chunks.pop_front() {
                return Some(Some(Ok(Frame::data(chunk))));
            }
            // Like hyper's, a broken body fails once and then ends.
            Some(match std::mem::replace(pipe.ending.as_mut()?, Ending::Close) {
                Ending::Close => None,
                Ending::Reset | Ending::Abort => Some(Err(io::ErrorKind::ConnectionReset.into())),
                Ending::Eof => {
                    // hyper's wording, which kube matches on.
                    let message = "unexpected EOF during chunk size line";
                    Some(Err(io::Error::new(io::ErrorKind::UnexpectedEof, message)))
                }
            })
        })
    }
}
