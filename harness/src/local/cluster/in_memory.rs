//! A cluster with no faults, which answers at once on any runtime.

use std::sync::Arc;
use std::time::Instant;

use parking_lot::Mutex;
use watchcheck_model::api::{Answer, Head};
use watchcheck_model::cluster::{Actors, Cluster, ClusterEvent, ClusterWatch, Verb, is_unmodelled};
use watchcheck_model::controller::Delivery;
use watchcheck_model::{Refusal, Status};

use super::service::{Backend, ClusterService, Connection};

/// A cluster whose actors finish their work within each write.
#[derive(Clone)]
pub struct InMemory(Arc<Mutex<State>>);

struct State {
    cluster: Cluster,
    actors: Actors,
    started: Instant,
    watches: Vec<(ClusterWatch, Connection)>,
    unmodelled: Vec<String>,
}

impl InMemory {
    /// Its clock starts now.
    pub fn new(cluster: Cluster) -> Self {
        let (actors, watches, unmodelled) = Default::default();
        Self(Arc::new(Mutex::new(State {
            cluster,
            actors,
            started: Instant::now(),
            watches,
            unmodelled,
        })))
    }

    /// A way in for a client.
    pub fn service(&self) -> ClusterService {
        ClusterService(self.0.clone())
    }

    /// Reads or changes it directly.
    pub fn with<T>(&self, act: impl FnOnce(&mut Cluster, &mut Actors) -> T) -> T {
        self.0.lock().change(|state| act(&mut state.cluster, &mut state.actors))
    }

    /// The requests that it could not answer faithfully.
    pub fn unmodelled(&self) -> Vec<String> {
        self.0.lock().unmodelled.clone()
    }
}

impl Backend for Mutex<State> {
    fn receive(&self, head: Head, body: &[u8], connection: Connection) {
        self.lock().change(|state| {
            if let Err(refusal) = state.answer(head, body, &connection) {
                state
                    .unmodelled
                    .extend(is_unmodelled(&refusal).then(|| refusal.message.to_string()));
                _ = connection.unbounded_send(Delivery::Answer(Answer::failure(refusal).into()));
            }
        });
    }
}

impl State {
    fn change<T>(&mut self, act: impl FnOnce(&mut Self) -> T) -> T {
        self.cluster.set_time(self.started.elapsed().as_secs() * 1000);
        let version = self.cluster.version();
        let result = act(self);
        if self.cluster.version() > version {
            self.actors.finish(&mut self.cluster);
        }
        self.watches.retain_mut(|(watch, connection)| {
            let mut events = std::iter::from_fn(|| watch.next(&self.cluster));
            events.all(|event| connection.unbounded_send(Delivery::Line(event.line())).is_ok())
        });
        result
    }

    fn answer(
        &mut self,
        head: Head,
        body: &[u8],
        connection: &Connection,
    ) -> Result<(), Box<Status>> {
        let send = |answer: Answer| _ = connection.unbounded_send(Delivery::Answer(answer.into()));
        if let Some(answer) = self.cluster.discover(head) {
            send(answer);
            return Ok(());
        }
        let call = self.cluster.decode(head, body)?;
        let Verb::Watch(request) = &call.verb else {
            return self.cluster.perform(&call).map(|success| send(success.answer()));
        };
        match self.cluster.watch(&call, request, self.cluster.version()) {
            Err(Refusal::Http(refusal)) => return Err(refusal),
            Err(Refusal::InStream(error)) => {
                send(Answer { body: ClusterEvent::Error(error).line(), ..Answer::open_watch() })
            }
            Ok(watch) => {
                send(Answer::open_watch());
                self.watches.push((watch, connection.clone()));
            }
        }
        Ok(())
    }
}
