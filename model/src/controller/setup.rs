//! What every run of one test has in common.

use std::sync::Arc;

use serde_json::Value;

use super::Masks;
use crate::Millis;
use crate::cluster::{Actors, Cluster, ClusterEditor, ClusterState, Manifest, Origin, Propagation};

/// A user's own check. An error says what is wrong.
pub type Check = Arc<dyn Fn(ClusterState) -> Result<(), String> + Send + Sync>;
/// What a user has react to the cluster. An error ends the test.
pub type Environment = Arc<dyn Fn(&mut ClusterEditor) -> Result<(), String> + Send + Sync>;

/// The cluster, the workload and the user's own checks.
#[derive(Clone, Default)]
pub struct Setup {
    /// What is there before the controller starts.
    pub given: Vec<Value>,
    /// Step 1 is the first of these. Step 0 is the controller's start.
    pub workload: Vec<WorkloadStep>,
    /// How the workload deletes.
    pub propagation: Propagation,
    /// Who else acts.
    pub actors: Actors,
    /// Each runs when the stand-ins do.
    pub environment: Vec<Environment>,
    /// By name, what must hold at each rest.
    pub goals: Vec<(String, Check)>,
    /// By name, what must hold after each write.
    pub invariants: Vec<(String, Check)>,
    /// The fields that the user says do not matter.
    pub masks: Masks,
    /// Those that differ between undisturbed runs.
    pub varying: Masks,
    /// How long things take.
    pub pace: Pace,
    /// Where arbitrary values come from.
    pub origin: Origin,
}

/// What users do at one moment.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum WorkloadStep {
    /// Creates or edits these, once none of them is terminating.
    Apply(Vec<Value>),
    /// Deletes these.
    Delete(Vec<Value>),
}

/// The two times that a test can set.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Pace {
    /// A cluster is at rest once nothing has changed for this long.
    pub patience: Millis,
    /// How long a disturbance lasts.
    pub lag: Millis,
}

impl Default for Pace {
    /// Twice the usual requeue of five minutes, and less than the 5 s after which careful controllers
    /// stop waiting for their own writes.
    fn default() -> Self {
        Self { patience: 660_000, lag: 3000 }
    }
}

impl Setup {
    /// Unless the workload deletes something itself, adds a step that deletes all it has applied, and
    /// one that applies the last edit of each again.
    pub fn finish_workload(&mut self) {
        let mut latest = Vec::<Value>::new();
        for step in &self.workload {
            let WorkloadStep::Apply(objects) = step else { return };
            for object in objects {
                match latest.iter_mut().find(|other| is_same_object(other, object)) {
                    Some(earlier) => *earlier = object.clone(),
                    None => latest.push(object.clone()),
                }
            }
        }
        if !latest.is_empty() {
            self.workload.push(WorkloadStep::Delete(latest.iter().rev().cloned().collect()));
            self.workload.push(WorkloadStep::Apply(latest));
        }
    }

    /// A cluster that holds what is given.
    ///
    /// # Errors
    /// If it refuses one of those objects.
    pub fn cluster(&self) -> Result<Cluster, String> {
        let mut cluster = Cluster::new(self.origin);
        // Whatever the order in which they were given, the others need these.
        let mut given: Vec<_> = self.given.iter().collect();
        given.sort_by_key(|it| {
            it["kind"] != "CustomResourceDefinition" && it["kind"] != "Namespace"
        });
        given.into_iter().try_for_each(|object| cluster.put(object, "given"))?;
        Ok(cluster)
    }
}

fn is_same_object(a: &Value, b: &Value) -> bool {
    let namespace = |it: &Value| {
        Some(it.meta("namespace")).filter(|it| *it != "default").unwrap_or("").to_owned()
    };
    (&a["kind"], a.name(), namespace(a)) == (&b["kind"], b.name(), namespace(b))
}
