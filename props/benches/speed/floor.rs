//! The floor: kube's watcher, backoff and store, fed a case's bytes from memory with no model, no
//! recording and no rules. All cases share one runtime.

use std::future::poll_fn;
use std::io;
use std::pin::{Pin, pin};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::task::{Context, Poll};

use bytes::Bytes;
use futures::future::{self, Either};
use futures::{Stream, StreamExt};
use http::{Request, Response, StatusCode};
use http_body::Frame;
use k8s_openapi::api::core::v1::ConfigMap;
use kube::runtime::{WatchStreamExt, reflector, watcher};
use kube::{Api, Client};
use watchcheck_harness::watcher_config;
use watchcheck_model::api;
use watchcheck_model::{Ending, Observation, Reply, Scenario, Trace, What};

/// All that the subject was sent in one case.
pub(crate) struct Script {
    namespace: Option<String>,
    config: watcher::Config,
    answers: Arc<[Answer]>,
    events: usize,
}

#[derive(Default)]
struct Answer {
    status: Option<StatusCode>,
    chunks: Vec<Bytes>,
    ending: Option<Ending>,
}

impl Script {
    pub(crate) fn of(scenario: &Scenario, trace: &Trace) -> Self {
        let mut answers: Vec<_> = trace.requests.iter().map(|_| Answer::default()).collect();
        let chunk_bytes = scenario.server.chunk_bytes.map_or(usize::MAX, |bytes| bytes as usize);
        let mut events = 0;
        for (_, what) in trace.happenings() {
            match what {
                What::Observed(Observation::Event(_) | Observation::Error { .. }) => events += 1,
                What::Reply(id, reply) => answers[*id].add(reply, chunk_bytes),
                _ => {}
            }
        }
        Self {
            namespace: scenario.client.namespace.as_deref().map(Into::into),
            config: watcher_config!(&trace.config),
            answers: answers.into(),
            events,
        }
    }

    pub(crate) fn requests(&self) -> usize {
        self.answers.len()
    }

    pub(crate) fn events(&self) -> usize {
        self.events
    }
}

impl Answer {
    fn add(&mut self, reply: &Reply, chunk_bytes: usize) {
        self.status = self.status.or(api::response_head(reply).map(|head| head.status()));
        let mut body = Vec::new();
        api::Encoder::config_maps().write_body(reply, &mut body);
        self.chunks.extend(body.chunks(chunk_bytes).map(Bytes::copy_from_slice));
        self.ending = reply.ending();
    }
}

/// Runs each case until the watcher has made its requests and passed on its events.
pub(crate) fn run(scripts: &[Script]) {
    let runtime =
        tokio::runtime::Builder::new_current_thread().enable_time().start_paused(true).build();
    runtime.unwrap().block_on(async {
        for script in scripts {
            let asked = Arc::new(AtomicUsize::new(0));
            let service = Canned { answers: script.answers.clone(), asked: asked.clone() };
            let client = Client::new(service, "default");
            let api: Api<ConfigMap> = match &script.namespace {
                Some(namespace) => Api::namespaced(client, namespace),
                None => Api::all(client),
            };
            let (_store, writer) = reflector::store();
            let mut stream =
                pin!(watcher(api, script.config.clone()).default_backoff().reflect(writer));
            for _ in 0..script.events {
                std::hint::black_box(stream.next().await);
            }
            poll_fn(|cx| {
                let _ = stream.as_mut().poll_next(cx);
                if asked.load(Relaxed) >= script.requests() {
                    Poll::Ready(())
                } else {
                    Poll::Pending
                }
            })
            .await;
        }
    });
}

struct Canned {
    answers: Arc<[Answer]>,
    asked: Arc<AtomicUsize>,
}

type Outcome = io::Result<Response<Body>>;

impl<B> tower_service::Service<Request<B>> for Canned {
    type Response = Response<Body>;
    type Error = io::Error;
    type Future = Either<future::Ready<Outcome>, future::Pending<Outcome>>;

    fn poll_ready(&mut self, _: &mut Context<'_>) -> Poll<io::Result<()>> {
        Poll::Ready(Ok(()))
    }

    fn call(&mut self, _: Request<B>) -> Self::Future {
        let index = self.asked.fetch_add(1, Relaxed);
        Either::Left(future::ready(match self.answers.get(index) {
            Some(Answer { status: Some(status), .. }) => {
                let mut response =
                    Response::new(Body { answers: self.answers.clone(), index, sent: 0 });
                *response.status_mut() = *status;
                Ok(response)
            }
            Some(Answer { ending: Some(_), .. }) => Err(io::ErrorKind::ConnectionRefused.into()),
            _ => return Either::Right(future::pending()),
        }))
    }
}

struct Body {
    answers: Arc<[Answer]>,
    index: usize,
    sent: usize,
}

impl http_body::Body for Body {
    type Data = Bytes;
    type Error = io::Error;

    fn poll_frame(
        self: Pin<&mut Self>,
        _: &mut Context<'_>,
    ) -> Poll<Option<io::Result<Frame<Bytes>>>> {
        let Self { answers, index, sent } = self.get_mut();
        let Answer { chunks, ending, .. } = &answers[*index];
        let Some(item) = chunks.get(*sent).map(Ok).or(ending.map(Err)) else {
            return Poll::Pending;
        };
        *sent += 1;
        Poll::Ready(match item {
            Ok(chunk) => Some(Ok(Frame::data(chunk.clone()))),
            Err(_) if *sent > chunks.len() + 1 => None,
            Err(Ending::Close) => None,
            Err(Ending::Eof) => Some(Err(io::ErrorKind::UnexpectedEof.into())),
            Err(Ending::Reset | Ending::Abort) => Some(Err(io::ErrorKind::ConnectionReset.into())),
        })
    }
}
