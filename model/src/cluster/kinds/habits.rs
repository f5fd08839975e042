//! How kinds differ in what a write does, beyond their schemas.

use Habit::*;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(in crate::cluster) enum Habit {
    /// It has a `metadata.generation`.
    Generations,
    /// An update must name the version that it replaces.
    NeedsVersion,
    /// An update of what does not exist creates it.
    CreatedByUpdate,
    /// A delete is answered with the object, and not with a `Status`.
    ReturnsDeleted,
    /// A delete that names no propagation orphans its dependents.
    OrphansByDefault,
    /// The garbage collector leaves it alone.
    Uncollected,
    /// Its name has no dots, and at most 63 characters.
    ShortName,
    /// Its name may be anything that fits in a path.
    FreeName,
    /// Its finalizers need no domain.
    FreeFinalizers,
    /// See [`Kind::is_bookkeeping`](super::Kind::is_bookkeeping).
    Bookkeeping,
    /// It has not been held against a real server, which may add to it.
    UnknownDefaults,
}

#[derive(Clone, Copy, Debug)]
pub(in crate::cluster) struct Habits {
    habits: &'static [Habit],
    /// The fields that no update may change, as JSON pointers.
    pub(in crate::cluster) immutable: &'static [&'static str],
}

impl Habits {
    pub(super) const CUSTOM: Self =
        Self { habits: &[Generations, NeedsVersion, FreeFinalizers], immutable: &[] };

    pub(super) fn of_built_in(label: &str) -> Self {
        let (habits, immutable): (&[_], &[_]) = match label {
            "ConfigMap" => (&[], &[]),
            "ControllerRevision" => (&[], &["/data"]),
            "CronJob" | "NetworkPolicy" | "Ingress" => (&[Generations], &[]),
            "CustomResourceDefinition" => {
                (&[Generations, NeedsVersion, FreeFinalizers], &["/spec/scope"])
            }
            "DaemonSet" | "Deployment" | "ReplicaSet" => (&[Generations], &["/spec/selector"]),
            "Event" | "Event.events.k8s.io" => {
                (&[Bookkeeping, CreatedByUpdate, FreeName, Uncollected], &[])
            }
            "Job" => (
                &[Generations, OrphansByDefault],
                &["/spec/selector", "/spec/template", "/spec/completions", "/spec/completionMode"],
            ),
            "Lease" => (&[Bookkeeping, CreatedByUpdate, NeedsVersion, FreeFinalizers], &[]),
            "Namespace" => (&[ShortName, ReturnsDeleted], &[]),
            "PersistentVolumeClaim" => {
                (&[ReturnsDeleted], &["/spec/accessModes", "/spec/selector", "/spec/volumeMode"])
            }
            "Pod" => (&[Generations, ReturnsDeleted], &["/spec/volumes", "/spec/restartPolicy"]),
            "PodDisruptionBudget" => (&[Generations, NeedsVersion, FreeFinalizers], &[]),
            "Role" | "ClusterRole" => (&[CreatedByUpdate, FreeName], &[]),
            "RoleBinding" | "ClusterRoleBinding" => (&[CreatedByUpdate, FreeName], &["/roleRef"]),
            "Secret" => (&[], &["/type"]),
            "Service" => (&[CreatedByUpdate, ReturnsDeleted, ShortName], &[]),
            "ServiceAccount" => (&[ReturnsDeleted], &[]),
            "StatefulSet" => (
                &[Generations, ShortName],
                &[
                    "/spec/selector",
                    "/spec/serviceName",
                    "/spec/volumeClaimTemplates",
                    "/spec/podManagementPolicy",
                ],
            ),
            _ => (&[UnknownDefaults], &[]),
        };
        Self { habits, immutable }
    }

    pub(in crate::cluster) fn has(self, habit: Habit) -> bool {
        self.habits.contains(&habit)
    }
}
