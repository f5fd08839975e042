//! The namespace controller.

use serde_json::{Value, json};

use super::collector::objects;
use crate::cluster::deletes::is_released;
use crate::cluster::{Cluster, Manifest, Propagation};

pub(super) fn empty(cluster: &mut Cluster) {
    let is_held =
        |it: &Value| it.is_terminating() && it["spec"]["finalizers"] == json!(["kubernetes"]);
    for (kind, namespace) in objects(cluster, |it| it["kind"] == "Namespace" && is_held(it)) {
        let content = objects(cluster, |object| object.meta("namespace") == namespace.name());
        for (kind, object) in content.iter().filter(|(_, object)| !object.is_terminating()) {
            _ = cluster.delete_now(kind, &object.key(), Propagation::Background);
        }
        if content.is_empty() {
            let mut emptied = Value::clone(&namespace);
            emptied["spec"] = json!({});
            match is_released(&emptied) {
                true => cluster.remove(&kind, emptied.key()),
                false => _ = cluster.commit(&kind, emptied),
            }
        }
    }
}
