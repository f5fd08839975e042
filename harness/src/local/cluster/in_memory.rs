//! A cluster with no faults, which answers at once on any runtime.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Instant;

use parking_lot::Mutex;
use watchcheck_model::RequestId;
use watchcheck_model::api::Head;
use watchcheck_model::cluster::{Actors, Cluster, OpenCluster};

use super::service::{Backend, ClusterService, Connection, deliver};
use crate::millis;

/// A cluster whose actors finish their work within each write.
#[derive(Clone)]
pub struct InMemory(Arc<Mutex<State>>);

struct State {
    cluster: OpenCluster,
    started: Instant,
    connections: BTreeMap<RequestId, Connection>,
    unmodelled: Vec<String>,
}

impl InMemory {
    /// Its clock starts now.
    pub fn new(cluster: Cluster) -> Self {
        let (cluster, (connections, unmodelled)) = (OpenCluster::new(cluster), Default::default());
        Self(Arc::new(Mutex::new(State {
            cluster,
            started: Instant::now(),
            connections,
            unmodelled,
        })))
    }

    /// A way in for a client.
    pub fn service(&self) -> ClusterService {
        ClusterService(self.0.clone())
    }

    /// Reads or changes it directly.
    pub fn with<T>(&self, act: impl FnOnce(&mut Cluster, &mut Actors) -> T) -> T {
        let state = &mut *self.0.lock();
        let result = state.cluster.with(millis(state.started.elapsed()), act);
        state.pass_on();
        result
    }

    /// The requests that it could not answer faithfully.
    pub fn unmodelled(&self) -> Vec<String> {
        self.0.lock().unmodelled.clone()
    }
}

impl Backend for Mutex<State> {
    fn receive(&self, head: Head, body: &[u8], connection: Connection) {
        let state = &mut *self.lock();
        let id = state.cluster.receive(millis(state.started.elapsed()), head, body);
        state.connections.insert(id, connection);
        state.pass_on();
    }
}

impl State {
    fn pass_on(&mut self) {
        let output = self.cluster.take_output();
        self.unmodelled.extend(output.unmodelled);
        for (id, delivery) in output.deliveries {
            if !deliver(&mut self.connections, id, delivery) {
                self.cluster.hang_up(id);
            }
        }
    }
}
