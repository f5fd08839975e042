//! The fields that a server sets by itself in some built-in kinds, and that nobody owns.

use serde_json::{Value, json};

use super::definitions::note_storage_version;
use crate::cluster::document::{fill, items, items_mut, members, set, text};
use crate::cluster::{Call, Cluster, Manifest};

const FIRST_NODE_PORT: u64 = 30_000;
const NODE_PORTS: u64 = 2768;

impl Cluster {
    /// `old` is `None` for a create.
    pub(super) fn set_own_fields(&mut self, call: &Call, old: Option<&Value>, new: &mut Value) {
        match (&*call.kind.label, old) {
            ("Service", _) => self.allocate(old.unwrap_or(&Value::Null), new),
            ("CustomResourceDefinition", _) => note_storage_version(new),
            ("Namespace", None) => new["spec"]["finalizers"] = json!(["kubernetes"]),
            ("Namespace", Some(old)) => new["spec"] = old["spec"].clone(),
            ("Pod", None) => {
                new["status"] = json!({"phase": "Pending", "qosClass": qos_class(new)})
            }
            ("Pod", Some(old)) => {
                fill(&mut new["status"], &json!({"qosClass": old["status"]["qosClass"]}))
            }
            ("Job", None) if new["spec"]["manualSelector"] != true => {
                select_own_pods(&call.body, new)
            }
            _ => {}
        }
    }

    /// A Service keeps its address and ports through a write that leaves them out.
    fn allocate(&mut self, old: &Value, service: &mut Value) {
        let (key, old, spec) = (service.key(), &old["spec"], &mut service["spec"]);
        if spec["type"] == "ExternalName" {
            let fields = ["clusterIP", "clusterIPs", "ipFamilies", "ipFamilyPolicy"];
            return fields.iter().for_each(|field| set(spec, field, Value::Null));
        }
        let given = [&*spec, old].map(|it| text(&it["clusterIP"]));
        let address = given.into_iter().find(|it| !it.is_empty()).map(str::to_owned);
        let address = address.unwrap_or_else(|| {
            let [.., high, low] = (self.draw(("address", &key)) >> 16).to_be_bytes();
            format!("10.96.{high}.{low}")
        });
        let defaults = json!({
            "clusterIP": address, "clusterIPs": [address],
            "ipFamilies": ["IPv4"], "ipFamilyPolicy": "SingleStack",
        });
        fill(spec, &defaults);
        let has_node_ports =
            spec["type"] == "NodePort" || spec["allocateLoadBalancerNodePorts"] == true;
        for port in items_mut(spec.get_mut("ports")).iter_mut().filter(|_| has_node_ports) {
            let earlier = items(&old["ports"]).iter().find(|it| it["name"] == port["name"]);
            let number = port["nodePort"].as_u64().or_else(|| earlier?["nodePort"].as_u64());
            let fresh = || FIRST_NODE_PORT + (self.draw(("port", &key)) >> 16) % NODE_PORTS;
            port["nodePort"] = number.unwrap_or_else(fresh).into();
        }
    }
}

fn select_own_pods(sent: &Value, job: &mut Value) {
    let (name, uid) = (job.name().to_owned(), job.uid().to_owned());
    // A Job with no labels shares its template's map, unless a server copies it to try names.
    let is_named = !sent.name().is_empty() || sent.meta("generateName").is_empty();
    let shares_labels = is_named && sent.labels().next().is_none() && job.labels().next().is_some();
    let labels = &mut job["spec"]["template"]["metadata"]["labels"];
    let own = json!({
        "batch.kubernetes.io/controller-uid": uid, "controller-uid": uid,
        "batch.kubernetes.io/job-name": name, "job-name": name,
    });
    fill(labels, &own);
    if shares_labels {
        job["metadata"]["labels"] = labels.clone();
    }
    job["spec"]["selector"]["matchLabels"]["batch.kubernetes.io/controller-uid"] = uid.into();
}

/// Undoes that in a copy of a Job, which a real server would refuse.
pub(crate) fn drop_generated_selector(object: &mut Value) {
    if object["kind"] == "Job" && object["spec"]["manualSelector"] == false {
        set(&mut object["spec"], "selector", Value::Null);
        let labels =
            object.pointer_mut("/spec/template/metadata/labels").and_then(Value::as_object_mut);
        labels.into_iter().for_each(|labels| {
            labels
                .retain(|name, _| !name.ends_with("controller-uid") && !name.ends_with("job-name"))
        });
    }
}

fn qos_class(pod: &Value) -> &'static str {
    let containers =
        ["containers", "initContainers"].map(|list| items(&pod["spec"][list])).concat();
    let resources = || containers.iter().map(|container| &container["resources"]);
    let is_pinned = |it: &Value| {
        ["cpu", "memory"]
            .iter()
            .all(|name| it["limits"].get(name).is_some_and(|limit| *limit == it["requests"][name]))
    };
    if resources().all(|it| members(&it["requests"]).next().is_none()) {
        "BestEffort"
    } else if resources().all(is_pinned) {
        "Guaranteed"
    } else {
        "Burstable"
    }
}
