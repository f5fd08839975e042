//! A CustomResourceDefinition is established as soon as it is written.

use std::sync::Arc;

use serde_json::{Value, json};

use crate::cluster::document::items;
use crate::cluster::{Cluster, Kind, Manifest};

pub(super) fn is_definition(kind: &Kind) -> bool {
    kind.label == "CustomResourceDefinition"
}

impl Cluster {
    pub(super) fn establish(&mut self, kind: &Arc<Kind>, definition: &Value) {
        self.kinds.define(definition, &mut self.store);
        let condition = |name: &str, reason: &str, message: &str| {
            let time = definition.meta("creationTimestamp");
            json!({
                "type": name, "status": "True", "lastTransitionTime": time,
                "reason": reason, "message": message,
            })
        };
        let status = json!({
            "acceptedNames": definition["spec"]["names"],
            "conditions": [
                condition("NamesAccepted", "NoConflicts", "no conflicts found"),
                condition("Established", "InitialNamesAccepted", "the initial names have been accepted"),
            ],
        });
        self.merge_status(kind, definition, "kube-apiserver", status);
    }
}

/// Each version that has ever been the storage version.
pub(super) fn note_storage_version(definition: &mut Value) {
    let mut stored = items(&definition["status"]["storedVersions"]).to_vec();
    for version in items(&definition["spec"]["versions"]) {
        if version["storage"] == true && !stored.contains(&version["name"]) {
            stored.push(version["name"].clone());
        }
    }
    definition["status"]["storedVersions"] = stored.into();
}
