//! The defaults of built-in kinds. A real server has them in code, by Go type, and not in its schemas.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde_json::{Value, json};

use super::{Schema, quantity};
use crate::cluster::Manifest;
use crate::cluster::document::{fill, items, items_mut, members, set, text};

const RBAC: &str = "rbac.authorization.k8s.io";

impl Schema {
    /// `value` must be of this schema's types.
    pub(in crate::cluster) fn fill_go_defaults(&self, value: &mut Value) {
        let Some(go_type) = &self.go_type else { return self.fill_inside(value) };
        fill_one(go_type.rsplit('.').next().unwrap_or_default(), value);
        self.fill_inside(value);
    }

    fn fill_inside(&self, value: &mut Value) {
        match value {
            Value::Object(members) => {
                members
                    .iter_mut()
                    .for_each(|(name, it)| self.any_member(name).fill_go_defaults(it));
            }
            Value::Array(items) => {
                items.iter_mut().for_each(|it| self.items().fill_go_defaults(it))
            }
            _ => {}
        }
    }
}

fn fill_one(go_type: &str, value: &mut Value) {
    let defaults = match go_type {
        "Quantity" => {
            let given = value.as_str().map_or_else(|| value.to_string(), Into::into);
            return *value = quantity::canonical(&given).unwrap_or(given).into();
        }
        "Secret" => return move_string_data(value),
        "Pod" => return fill_pod(value),
        "ServiceSpec" => return fill_service(value),
        "Job" => return fill_job(value),
        "Namespace" => {
            value["metadata"]["labels"]["kubernetes.io/metadata.name"] = value.name().into();
            return;
        }
        "PodSpec" => {
            let account = [&value["serviceAccountName"], &value["serviceAccount"]].map(text);
            let account = account.into_iter().find(|name| !name.is_empty()).map(str::to_owned);
            set(value, "serviceAccount", account.clone());
            set(value, "serviceAccountName", account);
            json!({
                "restartPolicy": "Always", "terminationGracePeriodSeconds": 30,
                "dnsPolicy": "ClusterFirst", "securityContext": {},
                "schedulerName": "default-scheduler",
            })
        }
        "Container" => json!({
            "terminationMessagePath": "/dev/termination-log", "terminationMessagePolicy": "File",
            "imagePullPolicy": pull_policy(text(&value["image"])),
        }),
        "Probe" => json!({
            "timeoutSeconds": 1, "periodSeconds": 10, "successThreshold": 1, "failureThreshold": 3,
        }),
        "HTTPGetAction" => json!({"path": "/", "scheme": "HTTP"}),
        "ObjectFieldSelector" => json!({"apiVersion": "v1"}),
        "Volume" if members(value).all(|(name, _)| name == "name") => json!({"emptyDir": {}}),
        "ConfigMapVolumeSource"
        | "SecretVolumeSource"
        | "DownwardAPIVolumeSource"
        | "ProjectedVolumeSource" => json!({"defaultMode": 420}),
        "HostPathVolumeSource" => json!({"type": ""}),
        "ServiceAccountTokenProjection" => json!({"expirationSeconds": 3600}),
        "ServicePort" => json!({"targetPort": value["port"]}),
        "PersistentVolumeClaimSpec" => json!({"volumeMode": "Filesystem"}),
        "PersistentVolumeClaimStatus" => json!({"phase": "Pending"}),
        // Go writes an unset time as null, and the writer then owns that.
        "PodCondition" | "JobCondition" | "PersistentVolumeClaimCondition" => {
            json!({"lastProbeTime": null, "lastTransitionTime": null})
        }
        "DeploymentCondition" => json!({"lastUpdateTime": null, "lastTransitionTime": null}),
        "StatefulSetCondition" | "DaemonSetCondition" | "ReplicaSetCondition" => {
            json!({"lastTransitionTime": null})
        }
        "NamespaceStatus" => json!({"phase": "Active"}),
        "DeploymentSpec" => {
            json!({"replicas": 1, "revisionHistoryLimit": 10, "progressDeadlineSeconds": 600})
        }
        "DeploymentStrategy" | "DaemonSetUpdateStrategy"
            if value["type"].is_null() || value["type"] == "RollingUpdate" =>
        {
            json!({"type": "RollingUpdate", "rollingUpdate": {}})
        }
        "RollingUpdateDeployment" => json!({"maxUnavailable": "25%", "maxSurge": "25%"}),
        "RollingUpdateDaemonSet" => json!({"maxUnavailable": 1, "maxSurge": 0}),
        "DaemonSetSpec" => json!({"revisionHistoryLimit": 10}),
        "ReplicaSetSpec" => json!({"replicas": 1}),
        "StatefulSetSpec" => {
            for claim in items_mut(value.get_mut("volumeClaimTemplates")) {
                fill(claim, &json!({"apiVersion": "v1", "kind": "PersistentVolumeClaim"}));
            }
            json!({
                "replicas": 1, "podManagementPolicy": "OrderedReady", "revisionHistoryLimit": 10,
                "persistentVolumeClaimRetentionPolicy": {},
            })
        }
        "StatefulSetUpdateStrategy" if value["type"].is_null() => {
            json!({"type": "RollingUpdate", "rollingUpdate": {}})
        }
        "RollingUpdateStatefulSetStrategy" => json!({"partition": 0}),
        "StatefulSetPersistentVolumeClaimRetentionPolicy" => {
            json!({"whenDeleted": "Retain", "whenScaled": "Retain"})
        }
        "CronJobSpec" => json!({
            "concurrencyPolicy": "Allow", "suspend": false,
            "successfulJobsHistoryLimit": 3, "failedJobsHistoryLimit": 1,
        }),
        "NetworkPolicySpec" if value["egress"].is_null() => json!({"policyTypes": ["Ingress"]}),
        "NetworkPolicySpec" => json!({"policyTypes": ["Ingress", "Egress"]}),
        "NetworkPolicyPort" => json!({"protocol": "TCP"}),
        "RoleRef" => json!({"apiGroup": RBAC}),
        "Subject" if value["kind"] != "ServiceAccount" => json!({"apiGroup": RBAC}),
        "CustomResourceDefinitionSpec" => {
            let kind = text(&value["names"]["kind"]).to_owned();
            let names = json!({"singular": kind.to_lowercase(), "listKind": kind + "List"});
            fill(&mut value["names"], &names);
            json!({"conversion": {"strategy": "None"}})
        }
        _ => return,
    };
    fill(value, &defaults);
}

fn pull_policy(image: &str) -> &'static str {
    let last = image.rsplit('/').next().unwrap_or_default();
    let is_latest = last.ends_with(":latest") || !last.contains([':', '@']);
    if is_latest && !image.is_empty() { "Always" } else { "IfNotPresent" }
}

fn move_string_data(secret: &mut Value) {
    let plain = secret["stringData"].clone();
    for (name, value) in members(&plain) {
        secret["data"][name] = BASE64_STANDARD.encode(text(value)).into();
    }
    set(secret, "stringData", Value::Null);
    fill(secret, &json!({"type": "Opaque"}));
}

/// What only a Pod gets, and no template of one.
fn fill_pod(pod: &mut Value) {
    fill(&mut pod["spec"], &json!({"enableServiceLinks": true}));
    for list in ["containers", "initContainers"] {
        for container in items_mut(pod["spec"].get_mut(list)) {
            if let Some(limits) = container["resources"].get("limits").cloned() {
                fill(&mut container["resources"]["requests"], &limits);
            }
        }
    }
}

fn fill_service(spec: &mut Value) {
    fill(spec, &json!({"type": "ClusterIP", "sessionAffinity": "None"}));
    let kind = text(&spec["type"]).to_owned();
    if kind != "ExternalName" {
        fill(spec, &json!({"internalTrafficPolicy": "Cluster"}));
    }
    if kind == "NodePort" || kind == "LoadBalancer" || !items(&spec["externalIPs"]).is_empty() {
        fill(spec, &json!({"externalTrafficPolicy": "Cluster"}));
    }
    if kind == "LoadBalancer" {
        fill(spec, &json!({"allocateLoadBalancerNodePorts": true}));
    }
    if spec["sessionAffinity"] == "ClientIP" {
        fill(spec, &json!({"sessionAffinityConfig": {"clientIP": {"timeoutSeconds": 10800}}}));
    }
}

/// What only a Job gets, and no template of one.
fn fill_job(job: &mut Value) {
    let labels = job["spec"]["template"]["metadata"]["labels"].clone();
    if job.labels().next().is_none() {
        set(&mut job["metadata"], "labels", labels);
    }
    let spec = &mut job["spec"];
    if spec["parallelism"].is_null() {
        fill(spec, &json!({"completions": 1}));
    }
    let replaces =
        if spec["podFailurePolicy"].is_null() { "TerminatingOrFailed" } else { "Failed" };
    let defaults = json!({
        "parallelism": 1, "backoffLimit": 6, "manualSelector": false,
        "completionMode": "NonIndexed", "suspend": false, "podReplacementPolicy": replaces,
    });
    fill(spec, &defaults);
}
