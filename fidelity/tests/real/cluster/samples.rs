//! What histories write: for each kind a valid object, and pieces to merge into it.

use std::sync::LazyLock;

use serde_json::{Value, json};

pub(super) struct Sample {
    pub(super) api_version: &'static str,
    pub(super) kind: &'static str,
    pub(super) plural: &'static str,
    pub(super) base: Value,
    pub(super) pieces: Vec<Value>,
    /// Empty if it has no `/status`.
    pub(super) statuses: Vec<Value>,
}

impl Sample {
    pub(super) fn collection(&self, namespace: &str) -> String {
        let root = if self.api_version == "v1" { "api" } else { "apis" };
        format!("/{root}/{}/namespaces/{namespace}/{}", self.api_version, self.plural)
    }
}

/// The first two own each other.
pub(super) static SAMPLES: LazyLock<Vec<Sample>> = LazyLock::new(|| {
    let sample = |[api_version, kind, plural]: [&'static str; 3],
                  base,
                  pieces: Value,
                  statuses: Value| {
        let list = |value: Value| value.as_array().cloned().unwrap_or_default();
        Sample { api_version, kind, plural, base, pieces: list(pieces), statuses: list(statuses) }
    };
    let workload = json!({"spec": {"selector": {"matchLabels": {"app": "a"}}, "template": template("Always")}});
    let in_template = |spec: Value| json!({"spec": {"template": {"spec": spec}}});
    let replicas = json!([{"replicas": 2}, {"replicas": 3, "observedGeneration": 1}]);
    let claim =
        json!({"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1024Mi"}}});
    vec![
        sample(
            ["v1", "ConfigMap", "configmaps"],
            json!({}),
            json!([
                {"data": {"a": "1"}}, {"data": {"a": "2", "b": "2"}}, {"data": {"b": null}}, {"data": {}},
                {"binaryData": {"c": "AA=="}}, {"data": {"c": 7}}, {"unknown": 1},
            ]),
            Value::Null,
        ),
        sample(
            ["watchcheck.test/v1", "Gadget", "gadgets"],
            json!({"spec": {"size": 1}}),
            gadget_pieces(),
            json!([
                {"phase": "Up"}, {"phase": "Down", "unknown": 1}, {"phase": null},
                {"conditions": [{"type": "A", "status": "True"}]},
                {"conditions": [{"type": "B", "status": "True"}, {"type": "A", "status": "False"}]},
            ]),
        ),
        sample(
            ["apps/v1", "Deployment", "deployments"],
            workload.clone(),
            json!([
                {"spec": {"replicas": 0}}, {"spec": {"replicas": 2}}, {"spec": {"replicas": null}},
                {"spec": {"strategy": {"type": "Recreate", "rollingUpdate": null}}},
                in_template(busy_pod()),
                in_template(json!({"containers": [{"name": "side", "image": "s"}, {"name": "main", "image": "m:2"}]})),
                in_template(json!({"containers": [{"name": "main", "image": "m:1", "env": [{"name": "B", "value": "b"}]}]})),
            ]),
            replicas.clone(),
        ),
        sample(
            ["apps/v1", "StatefulSet", "statefulsets"],
            workload.clone(),
            json!([
                {"spec": {"replicas": 2}}, {"spec": {"serviceName": "s"}}, in_template(busy_pod()),
                {"spec": {"volumeClaimTemplates": [{"metadata": {"name": "data"}, "spec": claim}]}},
            ]),
            replicas.clone(),
        ),
        sample(
            ["apps/v1", "ReplicaSet", "replicasets"],
            workload,
            json!([{"spec": {"replicas": 2}}]),
            replicas,
        ),
        sample(
            ["batch/v1", "Job", "jobs"],
            json!({"spec": {"template": template("Never")}}),
            json!([{"spec": {"parallelism": 2}}, {"spec": {"completions": 2}}, {"spec": {"backoffLimit": 1}}]),
            json!([{"active": 1}, {"active": 2}]),
        ),
        sample(
            ["batch/v1", "CronJob", "cronjobs"],
            json!({"spec": {"schedule": "0 * * * *", "jobTemplate": {"spec": {"template": template("Never")}}}}),
            json!([{"spec": {"suspend": true}}, {"spec": {"schedule": "1 * * * *"}}]),
            json!([{"lastScheduleTime": "2024-01-01T00:00:00Z"}]),
        ),
        sample(
            ["v1", "Pod", "pods"],
            json!({"spec": template("Always")["spec"]}),
            json!([{"spec": busy_pod()}, {"spec": {"containers": [{"name": "main", "image": "m:2"}]}}]),
            json!([{"phase": "Running"}, {"conditions": [{"type": "Ready", "status": "True"}]}]),
        ),
        sample(
            ["v1", "Service", "services"],
            json!({"spec": {"ports": [{"name": "a", "port": 80}]}}),
            json!([
                {"spec": {"selector": {"app": "a"}}}, {"spec": {"selector": {"tier": "b"}}},
                {"spec": {"ports": [{"name": "b", "port": 81, "targetPort": "web"}, {"name": "a", "port": 80}]}},
                {"spec": {"ports": [{"name": "a", "port": 80, "targetPort": "80"}]}},
                {"spec": {"clusterIP": "None", "selector": {"app": "a"}}},
            ]),
            json!([{"conditions": [condition()]}]),
        ),
        sample(
            ["v1", "Secret", "secrets"],
            json!({}),
            json!([
                {"stringData": {"a": "1"}}, {"data": {"a": "Mg==", "b": "Mg=="}}, {"type": "example.com/t"},
                {"immutable": true},
            ]),
            Value::Null,
        ),
        sample(
            ["v1", "PersistentVolumeClaim", "persistentvolumeclaims"],
            json!({"spec": claim}),
            json!([{}]),
            json!([{"phase": "Lost"}]),
        ),
        sample(
            ["v1", "ServiceAccount", "serviceaccounts"],
            json!({}),
            json!([{"imagePullSecrets": [{"name": "a"}]}]),
            Value::Null,
        ),
        sample(
            ["coordination.k8s.io/v1", "Lease", "leases"],
            json!({"spec": {"holderIdentity": "a"}}),
            json!([{"spec": {"holderIdentity": "b"}}, {"spec": {"renewTime": "2024-01-01T00:00:00.000000Z"}}]),
            Value::Null,
        ),
        sample(
            ["v1", "Event", "events"],
            json!({"involvedObject": {"namespace": "$NAMESPACE"}, "reason": "R"}),
            json!([{"count": 2}, {"message": "m"}]),
            Value::Null,
        ),
        sample(
            ["policy/v1", "PodDisruptionBudget", "poddisruptionbudgets"],
            json!({"spec": {"minAvailable": 1}}),
            json!([{"spec": {"minAvailable": "50%"}}, {"spec": {"minAvailable": "1"}}, {"spec": {"selector": {"matchLabels": {"app": "a"}}}}]),
            json!([{"expectedPods": 2}]),
        ),
        sample(
            ["networking.k8s.io/v1", "NetworkPolicy", "networkpolicies"],
            json!({"spec": {"podSelector": {}}}),
            json!([{"spec": {"egress": [{"ports": [{"port": 53}]}]}}]),
            Value::Null,
        ),
        sample(
            ["rbac.authorization.k8s.io/v1", "RoleBinding", "rolebindings"],
            json!({"roleRef": {"kind": "Role", "name": "r"}}),
            json!([{"roleRef": {"kind": "Role", "name": "s"}}, {"subjects": [{"kind": "User", "name": "u"}]}]),
            Value::Null,
        ),
    ]
});

fn template(restart: &str) -> Value {
    let spec = json!({"restartPolicy": restart, "containers": [{"name": "main", "image": "m:1"}]});
    json!({"metadata": {"labels": {"app": "a"}}, "spec": spec})
}

fn busy_pod() -> Value {
    json!({
        "containers": [{
            "name": "main", "image": "m:1", "ports": [{"containerPort": 80}],
            "env": [{"name": "A", "valueFrom": {"fieldRef": {"fieldPath": "metadata.name"}}}],
            "livenessProbe": {"httpGet": {"port": 80}},
            "resources": {"limits": {"cpu": "0.5", "memory": "1.5Gi"}},
        }],
        "volumes": [{"name": "settings", "configMap": {"name": "s"}}, {"name": "room", "emptyDir": {}}],
    })
}

fn condition() -> Value {
    let time = "2024-01-01T00:00:00Z";
    json!({"type": "A", "status": "True", "reason": "R", "message": "m", "lastTransitionTime": time})
}

fn gadget_pieces() -> Value {
    let specs = [
        json!({"size": 2}),
        json!({"size": -1}),
        json!({"mode": "fast"}),
        json!({"mode": null, "note": null}),
        json!({"mode": "unheard-of"}),
        json!({"note": "n", "unknown": 1}),
        json!({"words": ["a", "b"]}),
        json!({"words": []}),
        json!({"words": null, "limits": {"low": null}}),
        json!({"tags": ["a", "b"]}),
        json!({"tags": ["c", "a"]}),
        json!({"ports": [{"port": 1}, {"port": 2, "name": "b"}]}),
        json!({"ports": [{"port": 3}, {"port": 2, "name": "c"}, {"port": 1, "protocol": "UDP"}]}),
        json!({"limits": {}}),
        json!({"limits": {"high": 5}}),
        json!({"env": {"a": "1"}}),
        json!({"env": {"a": "2", "b": "2"}}),
        json!({"selector": {"a": "1"}}),
        json!({"selector": {"b": "2"}}),
        json!({"free": {"deep": {"a": 1}, "list": [1]}}),
        json!({"free": {"deep": {"b": 2}}}),
    ];
    specs.into_iter().map(|spec| json!({"spec": spec})).collect()
}

/// Pieces of any kind's `metadata`.
pub(super) fn metadata_pieces() -> Vec<Value> {
    vec![
        json!({"labels": {"a": "1"}}),
        json!({"labels": {"a": "2", "b": "2"}}),
        json!({"labels": {"b": null}}),
        json!({"labels": {"not a name": "1"}}),
        json!({"annotations": {"example.com/n": "1"}}),
        json!({"annotations": {}}),
        json!({"finalizers": ["example.com/a"]}),
        json!({"finalizers": ["example.com/b", "example.com/a"]}),
        json!({"finalizers": ["example.com/b"]}),
        json!({"finalizers": []}),
        json!({"finalizers": null}),
    ]
}

pub(super) fn json_patches() -> Vec<Value> {
    let (list, first) = ("/metadata/finalizers", "/metadata/finalizers/0");
    vec![
        json!([{"op": "test", "path": list, "value": null}, {"op": "add", "path": list, "value": ["example.com/a"]}]),
        json!([{"op": "test", "path": first, "value": "example.com/a"}, {"op": "remove", "path": first}]),
        json!([{"op": "add", "path": "/metadata/finalizers/-", "value": "example.com/c"}]),
        json!([{"op": "copy", "from": first, "path": "/metadata/finalizers/-"}]),
        json!([{"op": "remove", "path": list}]),
        json!([{"op": "replace", "path": "/metadata/labels", "value": {"c": "3"}}]),
        json!([{"op": "add", "path": "/metadata/labels/d", "value": "4"}]),
        json!([{"op": "copy", "from": "/metadata/labels", "path": "/metadata/annotations"}]),
        json!([{"op": "test", "path": "/metadata/labels/a", "value": null}]),
        json!([]),
    ]
}
