//! The API server as a `tower` service, so that the subject's own HTTP and JSON code is under test.

use std::io;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll};

use bytes::Bytes;
use http::{Method, Request, Response};
use http_body::Frame;
use watchcheck_model::{Ending, RequestId, Status};

use super::link::{Link, Pipe, enter};
use crate::wire;

/// An API server that holds ConfigMaps and plays a scenario.
#[derive(Clone)]
pub struct ApiService(pub(super) Arc<Link>);

impl<B> tower_service::Service<Request<B>> for ApiService {
    type Response = Response<ResponseBody>;
    type Error = io::Error;
    type Future = ResponseFuture;

    fn poll_ready(&mut self, _: &mut Context<'_>) -> Poll<io::Result<()>> {
        Poll::Ready(Ok(()))
    }

    fn call(&mut self, request: Request<B>) -> ResponseFuture {
        let uri = request.uri();
        let mut decoded = wire::decode_request(uri.path(), uri.query().unwrap_or(""));
        if request.method() != Method::GET {
            decoded.malformed = Some(Status::new(405, "MethodNotAllowed", "only GET is served"));
        }
        let mut state = enter(&self.0);
        let id = state.act(|run, now| run.ask(now, decoded));
        if id.is_some() {
            state.pipes.push(Pipe::default());
        }
        ResponseFuture(id.map(|id| Connection { link: self.0.clone(), id }))
    }
}

/// The subject's end of a pipe. Dropping it hangs up.
struct Connection {
    link: Arc<Link>,
    id: RequestId,
}

impl Connection {
    fn poll<T>(&self, cx: &Context<'_>, read: impl FnOnce(&mut Pipe) -> Option<T>) -> Poll<T> {
        let mut state = self.link.lock();
        let pipe = &mut state.pipes[self.id];
        if let Some(item) = read(pipe) {
            return Poll::Ready(item);
        }
        let began_waiting = pipe.reader.replace(cx.waker().clone()).is_none();
        state.turn_due |= began_waiting;
        Poll::Pending
    }
}

impl Drop for Connection {
    fn drop(&mut self) {
        self.link.lock().drop_pipe(self.id);
    }
}

/// A response that the scenario has yet to give.
pub struct ResponseFuture(Option<Connection>);

impl Future for ResponseFuture {
    type Output = io::Result<Response<ResponseBody>>;

    fn poll(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Self::Output> {
        // A request made after the run is over is never answered.
        let Some(connection) = self.0.take() else { return Poll::Pending };
        match connection.poll(cx, |pipe| pipe.head.take()) {
            Poll::Ready(head) => Poll::Ready(Ok(head?.map(|()| ResponseBody(connection)))),
            Poll::Pending => {
                self.0 = Some(connection);
                Poll::Pending
            }
        }
    }
}

/// A response's body, which arrives as the scenario sends it.
pub struct ResponseBody(Connection);

impl http_body::Body for ResponseBody {
    type Data = Bytes;
    type Error = io::Error;

    fn poll_frame(
        self: Pin<&mut Self>,
        cx: &mut Context<'_>,
    ) -> Poll<Option<io::Result<Frame<Bytes>>>> {
        self.0.poll(cx, |pipe| {
            if let Some(chunk) = pipe.chunks.pop_front() {
                return Some(Some(Ok(Frame::data(chunk))));
            }
            // Like hyper's, a broken body fails once and then ends.
            Some(match std::mem::replace(pipe.ending.as_mut()?, Ending::Close) {
                Ending::Close => None,
                Ending::Reset => Some(Err(io::ErrorKind::ConnectionReset.into())),
                Ending::Eof => {
                    // hyper's wording, which kube matches on.
                    let message = "unexpected EOF during chunk size line";
                    Some(Err(io::Error::new(io::ErrorKind::UnexpectedEof, message)))
                }
            })
        })
    }
}
