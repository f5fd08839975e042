//! What every run of one test has in common.

use std::sync::Arc;

use super::Masks;
use crate::Millis;
use crate::cluster::{Actors, Cluster, ClusterEditor, ClusterState, Origin, Propagation, Sample};

/// A user's own check. An error says what is wrong.
pub type Check = Arc<dyn Fn(ClusterState) -> Result<(), String> + Send + Sync>;
/// What a user has react to the cluster. An error ends the test.
pub type Environment = Arc<dyn Fn(&mut ClusterEditor) -> Result<(), String> + Send + Sync>;

/// The cluster, the workload and the user's own checks.
#[derive(Clone, Default)]
pub struct Setup {
    /// What is there before the controller starts.
    pub given: Vec<Sample>,
    /// Step 1 is the first of these. Step 0 is the controller's start.
    pub workload: Vec<WorkloadStep>,
    /// How the workload deletes.
    pub propagation: Propagation,
    /// Who else acts.
    pub actors: Actors,
    /// Each runs when the stand-ins do.
    pub environment: Vec<Environment>,
    /// What must hold at rest.
    pub goals: Vec<Goal>,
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
    Apply(Vec<Sample>),
    /// Deletes these.
    Delete(Vec<Sample>),
}

impl WorkloadStep {
    /// What it is about.
    pub fn samples(&self) -> &[Sample] {
        let (Self::Apply(samples) | Self::Delete(samples)) = self;
        samples
    }
}

/// A user's check of the cluster at rest.
#[derive(Clone)]
pub struct Goal {
    /// The cause of its finding.
    pub name: String,
    /// The step after which it must hold. Without one, that is every step.
    pub step: Option<usize>,
    /// Whether it does.
    pub check: Check,
}

/// How long things take.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Pace {
    /// A cluster is at rest once nothing has changed for this long.
    pub patience: Millis,
    /// How long a disturbance lasts.
    pub lag: Millis,
    /// How long a controller that has ended by itself stays down.
    pub restart: Millis,
}

impl Default for Pace {
    /// Twice the usual requeue of five minutes, less than the 5 s after which careful controllers
    /// stop waiting for their own writes, and a kubelet's delay.
    fn default() -> Self {
        Self { patience: 660_000, lag: 3000, restart: 10_000 }
    }
}

impl Setup {
    /// Unless the workload deletes something itself, adds a step that deletes all it has applied, and
    /// one that applies the last edit of each again.
    pub fn finish_workload(&mut self) {
        let mut latest = Vec::<Sample>::new();
        for step in &self.workload {
            let WorkloadStep::Apply(objects) = step else { return };
            for object in objects {
                match latest.iter_mut().find(|other| other.is_namesake_of(object)) {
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
    /// If it refuses one of those objects, or would refuse one that a file has for the workload.
    pub fn cluster(&self) -> Result<Cluster, String> {
        let mut cluster = Cluster::new(self.origin);
        cluster.give(&self.given)?;
        self.workload
            .iter()
            .flat_map(WorkloadStep::samples)
            .try_for_each(|it| cluster.proofread(it))?;
        Ok(cluster)
    }
}
