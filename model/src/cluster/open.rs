//! A cluster with no faults and no end, which answers anyone at once.

use super::{Actors, Cluster, ClusterEvent, ClusterWatch, Delivery, Verb, is_unmodelled};
use crate::api::{Answer, Head};
use crate::{Line, Millis, Refusal, RequestId, Status};

/// Like a run, it is a state machine with time as an argument. Its actors finish within each write.
#[derive(Debug)]
pub struct OpenCluster {
    cluster: Cluster,
    actors: Actors,
    now: Millis,
    next_id: RequestId,
    watches: Vec<OpenWatch>,
    output: ClusterOutput,
}

/// What has come of its calls since they were last asked for.
#[derive(Debug, Default)]
pub struct ClusterOutput {
    /// What to pass on, in order.
    pub deliveries: Vec<(RequestId, Delivery)>,
    /// One for each request, discovery aside.
    pub lines: Vec<Line>,
    /// What it was asked, and could not answer faithfully.
    pub unmodelled: Vec<String>,
}

#[derive(Debug)]
struct OpenWatch {
    id: RequestId,
    watch: ClusterWatch,
    closes_at: Millis,
}

impl OpenCluster {
    /// With every actor switched on.
    pub fn new(cluster: Cluster) -> Self {
        let (actors, watches, output) = Default::default();
        Self { cluster, actors, now: 0, next_id: 0, watches, output }
    }

    /// Answers a request. The ids count from 0.
    pub fn receive(&mut self, now: Millis, head: Head, body: &[u8]) -> RequestId {
        let id = self.next_id;
        self.next_id += 1;
        self.change(now, |open| match open.cluster.discover(head) {
            Some(answer) => open.send(id, answer),
            None => open.call(id, head, body),
        });
        id
    }

    /// Reads or changes it with no request.
    pub fn with<T>(&mut self, now: Millis, act: impl FnOnce(&mut Cluster, &mut Actors) -> T) -> T {
        self.change(now, |open| act(&mut open.cluster, &mut open.actors))
    }

    /// Has the actors take up what was there from the start.
    pub fn settle(&mut self) {
        self.actors.finish(&mut self.cluster);
    }

    /// Sends a bookmark to each watch that allows one.
    pub fn send_bookmarks(&mut self) {
        for OpenWatch { id, watch, .. } in &self.watches {
            let bookmark = watch.bookmark(&self.cluster);
            self.output.deliveries.extend(bookmark.map(|it| (*id, Delivery::Line(it.line()))));
        }
    }

    /// Ends the watches whose time is up, and tells when the next one's is.
    pub fn close_watches(&mut self, now: Millis) -> Option<Millis> {
        for OpenWatch { id, watch, .. } in self.watches.extract_if(.., |it| it.closes_at <= now) {
            let last = watch.bookmark(&self.cluster).map(|it| Delivery::Line(it.line()));
            self.output
                .deliveries
                .extend(last.into_iter().chain([Delivery::Close]).map(|it| (id, it)));
        }
        self.watches.iter().map(|open| open.closes_at).min()
    }

    /// Tells it that a client has dropped a request.
    pub fn hang_up(&mut self, id: RequestId) {
        self.watches.retain(|open| open.id != id);
    }

    /// Takes what has come of the calls so far.
    pub fn take_output(&mut self) -> ClusterOutput {
        std::mem::take(&mut self.output)
    }

    fn change<T>(&mut self, now: Millis, act: impl FnOnce(&mut Self) -> T) -> T {
        self.now = now;
        self.cluster.set_time(now);
        let version = self.cluster.version();
        let result = act(self);
        if self.cluster.version() > version {
            self.settle();
        }
        for OpenWatch { id, watch, .. } in &mut self.watches {
            let events = std::iter::from_fn(|| watch.next(&self.cluster));
            self.output.deliveries.extend(events.map(|event| (*id, Delivery::Line(event.line()))));
        }
        result
    }

    fn call(&mut self, id: RequestId, head: Head, body: &[u8]) {
        let call = self.cluster.decode(head, body);
        let (action, target) = match &call {
            Ok(call) => (call.verb.name().into(), call.target()),
            Err(_) => (head.method.as_str().to_lowercase(), head.uri.path().into()),
        };
        let answer = call.and_then(|call| match &call.verb {
            Verb::Watch(request) => {
                match self.cluster.watch(&call, request, self.cluster.version()) {
                    Ok(watch) => {
                        let closes_at = ClusterWatch::closing_time(request, self.now);
                        self.watches.push(OpenWatch { id, watch, closes_at });
                        Ok(Answer::open_watch())
                    }
                    Err(Refusal::InStream(error)) => Ok(failed_watch(error)),
                    Err(Refusal::Http(refusal)) => Err(refusal),
                }
            }
            _ => self.cluster.perform(&call).map(|success| success.answer()),
        });
        let detail = match &answer {
            Ok(_) => target,
            Err(refusal) => format!("{target}: {} {}", refusal.code, refusal.message),
        };
        self.output.lines.push(Line { entry: 0, at: self.now, actor: "client", action, detail });
        let unmodelled = answer.as_ref().err().filter(|refusal| is_unmodelled(refusal));
        self.output.unmodelled.extend(unmodelled.map(|refusal| refusal.message.to_string()));
        self.send(id, answer.unwrap_or_else(Answer::failure));
    }

    fn send(&mut self, id: RequestId, answer: Answer) {
        self.output.deliveries.push((id, Delivery::Answer(answer.into())));
    }
}

fn failed_watch(error: Box<Status>) -> Answer {
    Answer { body: ClusterEvent::Error(error).line(), stays_open: false, ..Answer::open_watch() }
}
