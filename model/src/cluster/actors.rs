//! Those in a cluster who write without being asked.

mod collector;
mod namespaces;
mod stand_ins;

pub(super) use collector::Waiters;

use super::Cluster;

const MANAGER: &str = "kube-controller-manager";

/// A part of Kubernetes that a model cluster plays, unless the subject does that work itself.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub enum Actor {
    /// Deletes what has lost its owners, and carries out foreground and orphan deletion.
    GarbageCollector,
    /// Empties a deleted namespace, and then lets it go.
    Namespaces,
    /// Makes a Pod run, and succeed unless it always restarts.
    Pods,
    /// Reports all of a Deployment's replicas as ready.
    Deployments,
    /// The same for a StatefulSet, whose claims it also creates.
    StatefulSets,
    /// Makes a Job run, and then complete.
    Jobs,
}

impl Actor {
    /// Its word in traces.
    pub fn name(self) -> &'static str {
        match self {
            Self::GarbageCollector => "collector",
            Self::Namespaces => "namespaces",
            Self::Pods | Self::Deployments | Self::StatefulSets | Self::Jobs => "stand-in",
        }
    }

    /// Takes each object one step further.
    pub(crate) fn act(self, cluster: &mut Cluster) {
        match self {
            Self::GarbageCollector => collector::collect(cluster),
            Self::Namespaces => namespaces::empty(cluster),
            Self::Pods => stand_ins::run_pods(cluster),
            Self::Deployments => stand_ins::roll_out_deployments(cluster),
            Self::StatefulSets => stand_ins::roll_out_stateful_sets(cluster),
            Self::Jobs => stand_ins::run_jobs(cluster),
        }
    }
}

/// The actors that are switched on. By default that is all of them.
#[derive(Clone, Debug)]
pub struct Actors(Vec<Actor>);

impl Default for Actors {
    fn default() -> Self {
        use Actor::*;
        Self(vec![GarbageCollector, Namespaces, Pods, Deployments, StatefulSets, Jobs])
    }
}

impl Actors {
    /// Leaves this one's work undone.
    pub fn switch_off(&mut self, actor: Actor) {
        self.0.retain(|other| *other != actor);
    }

    /// Has them act until none has anything left to do.
    pub fn finish(&self, cluster: &mut Cluster) {
        let mut version = None;
        while version.replace(cluster.version()) != Some(cluster.version()) {
            self.iter().for_each(|actor| actor.act(cluster));
        }
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = Actor> + use<> {
        self.0.clone().into_iter()
    }
}
