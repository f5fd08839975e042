//! Reports of progress in place of a kubelet and the workload controllers. They start no Pods.

use std::sync::Arc;

use serde_json::{Value, json};

use super::MANAGER;
use crate::Key;
use crate::cluster::deletes::GRACE;
use crate::cluster::document::{fill, items, text};
use crate::cluster::{Call, Cluster, Document, Kind, Manifest, Verb};

/// More claims than this for one StatefulSet would only be slow.
const CLAIMED_REPLICAS_MAX: u64 = 100;

pub(super) fn run_pods(cluster: &mut Cluster) {
    for (kind, pod) in each(cluster, "Pod") {
        if pod["metadata"][GRACE].as_u64() > Some(0) {
            let options = json!({"gracePeriodSeconds": 0});
            _ = cluster.perform(&Call::new(Verb::Delete, &kind, &pod.key(), "kubelet", options));
        }
        let (phase, is_ready) = match text(&pod["status"]["phase"]) {
            _ if pod.is_terminating() => continue,
            "Pending" => ("Running", true),
            "Running" if pod["spec"]["restartPolicy"] != "Always" => ("Succeeded", false),
            _ => continue,
        };
        let time = pod.meta("creationTimestamp");
        let state = match is_ready {
            true => json!({"running": {"startedAt": time}}),
            false => {
                json!({"terminated": {"exitCode": 0, "reason": "Completed", "finishedAt": time}})
            }
        };
        let container = |it: &Value| json!({"name": it["name"], "image": it["image"], "ready": is_ready, "state": state});
        let conditions = ["ContainersReady", "Ready"].map(|name| condition(&pod, name, is_ready));
        let status = json!({
            "phase": phase, "startTime": time, "podIP": "10.244.0.2",
            "conditions": conditions,
            "containerStatuses": items(&pod["spec"]["containers"]).iter().map(container).collect::<Value>(),
        });
        cluster.merge_status(&kind, &pod, "kubelet", status);
    }
}

pub(super) fn roll_out_deployments(cluster: &mut Cluster) {
    for (kind, deployment) in each(cluster, "Deployment").filter(|(_, it)| is_behind(it)) {
        let mut status = all_ready(&deployment);
        let mut progressing = condition(&deployment, "Progressing", true);
        progressing["reason"] = "NewReplicaSetAvailable".into();
        status["conditions"] = json!([condition(&deployment, "Available", true), progressing]);
        cluster.merge_status(&kind, &deployment, MANAGER, status);
    }
}

pub(super) fn roll_out_stateful_sets(cluster: &mut Cluster) {
    for (kind, set) in each(cluster, "StatefulSet").filter(|(_, it)| is_behind(it)) {
        let claimed =
            |part: &str| set[part]["replicas"].as_u64().unwrap_or(0).min(CLAIMED_REPLICAS_MAX);
        let templates = items(&set["spec"]["volumeClaimTemplates"]);
        let is_blocked =
            |ordinal| templates.iter().any(|it| is_claim_leaving(cluster, &set, it, ordinal));
        if (claimed("status")..claimed("spec")).any(is_blocked) {
            continue;
        }
        for template in templates {
            (0..claimed("spec")).for_each(|it| claim(cluster, &set, template, it));
        }
        let mut status = all_ready(&set);
        status["currentReplicas"] = status["readyReplicas"].clone();
        status["currentRevision"] = format!("{}-revision", set.name()).into();
        status["updateRevision"] = status["currentRevision"].clone();
        cluster.merge_status(&kind, &set, MANAGER, status);
    }
}

pub(super) fn run_jobs(cluster: &mut Cluster) {
    for (kind, job) in each(cluster, "Job") {
        let (status, time) = (&job["status"], job.meta("creationTimestamp"));
        let is_over = !items(&status["conditions"]).is_empty();
        let next = match status["startTime"] {
            _ if is_over || job.is_terminating() || job["spec"]["suspend"] == true => continue,
            Value::Null => json!({"active": 1, "startTime": time}),
            _ => json!({
                "active": null, "succeeded": job["spec"]["completions"].as_u64().unwrap_or(1),
                "completionTime": time, "conditions": [condition(&job, "Complete", true)],
            }),
        };
        cluster.merge_status(&kind, &job, MANAGER, next);
    }
}

fn each(cluster: &Cluster, label: &str) -> impl Iterator<Item = (Arc<Kind>, Document)> + use<> {
    let kind = cluster.kind_labelled(label).expect("it is built in").clone();
    let objects: Vec<_> = cluster.objects_of(&kind).cloned().collect();
    objects.into_iter().map(move |object| (kind.clone(), object))
}

fn is_behind(object: &Value) -> bool {
    !object.is_terminating()
        && object["status"]["observedGeneration"] != object["metadata"]["generation"]
}

/// A count of zero is left out, as Go leaves it out.
fn all_ready(object: &Value) -> Value {
    let count = object["spec"]["replicas"].as_u64().filter(|count| *count > 0);
    json!({
        "observedGeneration": object["metadata"]["generation"], "replicas": count,
        "readyReplicas": count, "availableReplicas": count, "updatedReplicas": count,
    })
}

fn condition(object: &Value, name: &str, holds: bool) -> Value {
    let (status, time) = (if holds { "True" } else { "False" }, object.meta("creationTimestamp"));
    json!({"type": name, "status": status, "lastTransitionTime": time})
}

fn claim_place(cluster: &Cluster, set: &Value, template: &Value, ordinal: u64) -> (Arc<Kind>, Key) {
    let kind = cluster.kind_labelled("PersistentVolumeClaim").expect("it is built in").clone();
    let name = format!("{}-{}-{ordinal}", template.name(), set.name());
    (kind, Key::new(set.meta("namespace"), &name))
}

/// The real controller starts no Pod on a terminating claim either. It does start one on a namesake's, and
/// then races the collector. Losing that race is no fault of a subject's, so the stand-in waits.
fn is_claim_leaving(cluster: &Cluster, set: &Value, template: &Value, ordinal: u64) -> bool {
    let (kind, key) = claim_place(cluster, set, template, ordinal);
    let is_namesake = |owner: &Value| {
        owner["kind"] == "StatefulSet" && owner["name"] == set.name() && owner["uid"] != set.uid()
    };
    (cluster.get(&kind, &key))
        .is_some_and(|claim| claim.is_terminating() || claim.owners().iter().any(is_namesake))
}

fn claim(cluster: &mut Cluster, set: &Value, template: &Value, ordinal: u64) {
    let (kind, key) = claim_place(cluster, set, template, ordinal);
    let mut claim = template.clone();
    claim["metadata"]["name"] = key.name().into();
    fill(&mut claim["metadata"]["labels"], &set["spec"]["selector"]["matchLabels"]);
    if set["spec"]["persistentVolumeClaimRetentionPolicy"]["whenDeleted"] == "Delete" {
        let owner = json!({"apiVersion": "apps/v1", "kind": "StatefulSet", "name": set.name(), "uid": set.uid()});
        claim["metadata"]["ownerReferences"] = json!([owner]);
    }
    // One that is there already stays as it is.
    _ = cluster.perform(&Call::new(Verb::Create, &kind, &key, MANAGER, claim));
}
