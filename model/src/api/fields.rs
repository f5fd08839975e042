//! The fields by which each kind can be selected, and their values in its objects.
//!
//! The table is that of Kubernetes 1.37: the field label conversions in `pkg/apis`, and the
//! selectable fields in `pkg/registry`.

use crate::FieldSelector;
use serde_json::Value;

use super::resource::Resource;

/// Group, kind, and its fields beside `metadata.name` and `metadata.namespace`.
const BUILT_IN: [(&str, &str, &[&str]); 13] = [
    (
        "",
        "Pod",
        &[
            "spec.host",
            "spec.hostNetwork",
            "spec.nodeName",
            "spec.restartPolicy",
            "spec.schedulerName",
            "spec.serviceAccountName",
            "status.nominatedNodeName",
            "status.phase",
            "status.podIP",
            "status.podIPs",
        ],
    ),
    (
        "",
        "Event",
        &[
            "involvedObject.apiVersion",
            "involvedObject.fieldPath",
            "involvedObject.kind",
            "involvedObject.name",
            "involvedObject.namespace",
            "involvedObject.resourceVersion",
            "involvedObject.uid",
            "reason",
            "reportingComponent",
            "source",
            "type",
        ],
    ),
    (
        "events.k8s.io",
        "Event",
        &[
            "reason",
            "regarding.apiVersion",
            "regarding.fieldPath",
            "regarding.kind",
            "regarding.name",
            "regarding.namespace",
            "regarding.resourceVersion",
            "regarding.uid",
            "reportingController",
            "type",
        ],
    ),
    ("", "Namespace", &["status.phase"]),
    ("", "Node", &["spec.unschedulable"]),
    ("", "ReplicationController", &["status.replicas"]),
    ("", "Secret", &["type"]),
    ("", "Service", &["spec.clusterIP", "spec.type"]),
    ("batch", "Job", &["status.successful"]),
    ("certificates.k8s.io", "CertificateSigningRequest", &["spec.signerName"]),
    ("certificates.k8s.io", "ClusterTrustBundle", &["spec.signerName"]),
    (
        "certificates.k8s.io",
        "PodCertificateRequest",
        &["spec.nodeName", "spec.podName", "spec.signerName"],
    ),
    ("resource.k8s.io", "ResourceSlice", &["spec.driver", "spec.nodeName", "spec.pool.name"]),
];

impl Resource {
    /// The selector as it applies to this resource's objects, or why a server would refuse it.
    pub(crate) fn select(&self, selector: &FieldSelector) -> Result<FieldSelector, String> {
        // A kind that has no fields of its own takes the two of metadata, whatever its scope.
        let has_namespace = self.vocabulary.has_namespaces || self.has_only_metadata_fields();
        if !has_namespace && selector.names_namespace() {
            return Err(self.lacks("metadata.namespace"));
        }
        selector.held_against(|field| {
            let value = match self.custom {
                true => custom_value(&self.content, field),
                false => self.own_fields().contains(&field).then(|| value(&self.content, field)),
            };
            value.ok_or_else(|| self.lacks(field))
        })
    }

    fn own_fields(&self) -> &'static [&'static str] {
        let group = self.api_version.split_once('/').map_or("", |(group, _)| group);
        let row = BUILT_IN.iter().find(|row| row.0 == group && row.1 == self.kind);
        row.map_or(&[], |(.., fields)| fields)
    }

    fn has_only_metadata_fields(&self) -> bool {
        !self.custom && self.own_fields().is_empty()
    }

    fn lacks(&self, field: &str) -> String {
        match self.has_only_metadata_fields() {
            true => format!(
                "{field:?} is not a known field selector: only \"metadata.name\", \
                 \"metadata.namespace\""
            ),
            false => format!("field label not supported: {field}"),
        }
    }
}

/// What a server compares for a field of a built-in kind. Most are where their name says.
pub(crate) fn value(content: &Value, field: &str) -> String {
    let first = |paths: &[&str], absent: &str| {
        let mut texts = paths.iter().filter_map(|path| text_at(content, path));
        texts.find(|text| !text.is_empty()).unwrap_or_else(|| absent.into())
    };
    match field {
        "source" => first(&["source.component", "reportingComponent"], ""),
        "spec.host" => first(&["spec.nodeName"], ""),
        "spec.hostNetwork" | "spec.unschedulable" => first(&[field], "false"),
        "status.podIP" => first(&[field, "status.podIPs.0.ip"], ""),
        "status.replicas" => first(&[field], "0"),
        "status.successful" => first(&["status.succeeded"], "0"),
        _ => first(&[field], ""),
    }
}

/// The CRD is not at hand, so any field counts that its `selectableFields` could name.
fn custom_value(content: &Value, field: &str) -> Option<String> {
    let is_path = field.split('.').all(|part| !part.is_empty() && !part.contains([' ', '[']));
    text_at(content, field).filter(|_| is_path && !field.starts_with("metadata."))
}

/// Empty if nothing is there, and `None` for an object or an array.
fn text_at(content: &Value, path: &str) -> Option<String> {
    let found = path.split('.').try_fold(content, |value, part| match value {
        Value::Array(items) => items.get(part.parse::<usize>().ok()?),
        _ => value.get(part),
    });
    match found.unwrap_or(&Value::Null) {
        Value::Null => Some(String::new()),
        Value::String(text) => Some(text.clone()),
        Value::Array(_) | Value::Object(_) => None,
        plain => Some(plain.to_string()),
    }
}

#[cfg(test)]
mod tests {
    use crate::Key;
    use serde_json::json;

    use super::*;

    /// Whether the objects are selected, or `None` for a refusal.
    fn selects(resource: &Resource, sample: &Value, text: &str) -> Option<bool> {
        let resource = resource.clone().like(sample, |_| Ok(())).unwrap();
        Some(resource.select(&text.parse().unwrap()).ok()?.matches(&Key::new("a", "x")))
    }

    #[test]
    fn a_built_in_kind_has_its_own_fields_with_a_servers_values() {
        let sample = json!({
            "spec": {"nodeName": "n1"},
            "status": {"podIPs": [{"ip": "10.0.0.1"}], "succeeded": 2},
            "reportingComponent": "kubelet",
        });
        for (group, kind, text, expected) in [
            ("", "Pod", "spec.nodeName=n1,spec.host=n1", Some(true)),
            ("", "Pod", "spec.nodeName=", Some(false)),
            ("", "Pod", "spec.hostNetwork=false,status.phase!=Failed", Some(true)),
            ("", "Pod", "status.podIP=10.0.0.1,status.podIPs=", Some(true)),
            ("", "Pod", "spec.nodeName=n2,spec.priority=1", None),
            ("", "Event", "source=kubelet", Some(true)),
            ("events.k8s.io", "Event", "source=kubelet", None),
            ("batch", "Job", "status.successful=2", Some(true)),
            ("", "ReplicationController", "status.replicas=0", Some(true)),
            ("", "ConfigMap", "spec.nodeName=n1", None),
            ("networking.k8s.io", "Ingress", "spec.nodeName=n1", None),
            ("gateway.networking.k8s.io", "Gateway", "spec.nodeName=n1", Some(true)),
        ] {
            let resource = Resource::new(group, "v1", kind, "things");
            assert_eq!(selects(&resource, &sample, text), expected, "{kind} {text}");
        }
    }

    #[test]
    fn a_custom_kind_has_any_field_that_a_definition_could_name() {
        let widgets = Resource::new("example.com", "v1", "Widget", "widgets");
        let sample = json!({"spec": {"size": 3, "on": true, "parts": []}});
        for (text, expected) in [
            ("spec.size=3,spec.on=true,spec.colour=", Some(true)),
            ("spec.size=4", Some(false)),
            ("spec.parts=", None),
            ("metadata.uid=1", None),
            (".spec.size=3", None),
            ("spec.size = 3", None),
        ] {
            assert_eq!(selects(&widgets, &sample, text), expected, "{text}");
        }
    }

    #[test]
    fn most_kinds_without_namespaces_refuse_that_field() {
        for (group, kind, expected) in [
            ("", "Node", None),
            ("example.com", "Widget", None),
            ("rbac.authorization.k8s.io", "ClusterRole", Some(true)),
        ] {
            let resource = Resource::new(group, "v1", kind, "things").cluster_scoped();
            assert_eq!(selects(&resource, &json!({}), "metadata.namespace!=b"), expected, "{kind}");
        }
    }
}
