//! The model cluster by itself, for ordinary tests.

use serde::Serialize;
use watchcheck_harness::{ClusterService, InMemory, origin_now};
use watchcheck_model::cluster::{Actor, Cluster, ClusterEditor, ClusterState};

/// An API server in memory, with no faults. It needs no socket, and works on any tokio runtime.
///
/// It is the cluster of [`controller!`](crate::controller!), with its conflicts, finalizers, patches and
/// server-side apply. Its garbage collector and stand-ins finish their work within each write.
///
/// ```
/// # use k8s_openapi::api::core::v1::ConfigMap;
/// # tokio::runtime::Builder::new_current_thread().build().unwrap().block_on(async {
/// let cluster = watchcheck::ModelCluster::new();
/// let client = kube::Client::new(cluster.service(), "default");
///
/// let mut map = ConfigMap::default();
/// map.metadata.name = Some("settings".into());
/// let maps = kube::Api::default_namespaced(client);
/// maps.create(&Default::default(), &map).await.unwrap();
/// assert!(maps.create(&Default::default(), &map).await.is_err());
/// # });
/// ```
///
/// # Panics
/// When it is dropped, if it has had a request that it could not answer faithfully. The client got a
/// 501 for that, and may have hidden it.
pub struct ModelCluster(InMemory);

impl ModelCluster {
    /// One with the built-in kinds, and the namespace `default`.
    pub fn new() -> Self {
        Self(InMemory::new(Cluster::new(origin_now())))
    }

    /// Adds an object, such as a CustomResourceDefinition or a Namespace.
    ///
    /// # Panics
    /// If the cluster refuses it.
    #[must_use]
    #[track_caller]
    pub fn given(self, object: impl Serialize) -> Self {
        self.edit(|cluster| cluster.put(&object));
        self
    }

    /// Leaves an actor's work undone from now on.
    #[must_use]
    pub fn without(self, actor: Actor) -> Self {
        self.0.with(|_, actors| actors.switch_off(actor));
        self
    }

    /// What to make a client of: `kube::Client::new(cluster.service(), "default")`.
    pub fn service(&self) -> ClusterService {
        self.0.service()
    }

    /// Reads it with no client.
    pub fn read<T>(&self, read: impl FnOnce(ClusterState) -> T) -> T {
        self.0.with(|cluster, _| read(ClusterState::of(cluster)))
    }

    /// Changes it with no client.
    pub fn edit<T>(&self, edit: impl FnOnce(&mut ClusterEditor) -> T) -> T {
        self.0.with(|cluster, _| edit(&mut ClusterEditor::of(cluster)))
    }
}

impl Default for ModelCluster {
    fn default() -> Self {
        Self::new()
    }
}

impl Drop for ModelCluster {
    fn drop(&mut self) {
        let unmodelled = self.0.unmodelled();
        assert!(unmodelled.is_empty() || std::thread::panicking(), "{}", unmodelled.join("; "));
    }
}
