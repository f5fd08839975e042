//! What clients read before they list or watch.

use serde_json::{Value, json};

use super::answer::{Answer, Outcome};
use super::call::method_not_allowed;
use super::head::Head;
use super::negotiate::{self, Choice, Form};

pub(crate) const AGGREGATED: &str =
    "application/json;g=apidiscovery.k8s.io;v=v2;as=APIGroupDiscoveryList";

/// `None` unless the path has a fixed document.
pub(super) fn answer(head: Head) -> Option<Outcome> {
    let path = head.uri.path().strip_suffix('/').unwrap_or(head.uri.path());
    let (plain, aggregated) = (document(path)?, aggregated(path));
    let is_offered = |Choice { protobuf, form }| {
        !protobuf
            && (form == Form::Whole || (form == Form::AggregatedDiscovery && aggregated.is_some()))
    };
    Some(negotiate::choose(head.headers, is_offered).and_then(|choice| match aggregated {
        _ if !head.is_get() => Err(method_not_allowed()),
        Some(list) if choice.form != Form::Whole => Ok(Answer::json(&list).with_type(AGGREGATED)),
        _ => Ok(Answer::json(&plain)),
    }))
}

/// All groups under a root with their resources, in one answer.
fn aggregated(path: &str) -> Option<Value> {
    let resource = |plain: &Value| {
        json!({
            "resource": plain["name"],
            "responseKind": {"group": "", "version": "", "kind": plain["kind"]},
            "scope": if plain["namespaced"] == true { "Namespaced" } else { "Cluster" },
            "singularResource": plain["singularName"],
            "verbs": plain["verbs"],
            "shortNames": plain["shortNames"],
        })
    };
    let groups = match path {
        "/api" => {
            let resources: Vec<_> =
                resources()["resources"].as_array()?.iter().map(resource).collect();
            let version = json!({"version": "v1", "resources": resources, "freshness": "Current"});
            json!([{"metadata": {}, "versions": [version]}])
        }
        "/apis" => json!([]),
        _ => return None,
    };
    Some(json!({
        "kind": "APIGroupDiscoveryList",
        "apiVersion": "apidiscovery.k8s.io/v2",
        "metadata": {},
        "items": groups,
    }))
}

fn document(path: &str) -> Option<Value> {
    Some(match path {
        "/version" => version(),
        "/api" => {
            json!({"kind": "APIVersions", "versions": ["v1"], "serverAddressByClientCIDRs": []})
        }
        "/apis" => json!({"kind": "APIGroupList", "apiVersion": "v1", "groups": []}),
        "/api/v1" => resources(),
        "/openapi/v3" => json!({"paths": {"api/v1": {"serverRelativeURL": "/openapi/v3/api/v1"}}}),
        "/openapi/v3/api/v1" => {
            let path = "/api/v1/namespaces/{namespace}/configmaps/{name}";
            open_api([(["", "v1", "ConfigMap"], path.into())])
        }
        other => namespace(other.strip_prefix("/api/v1/namespaces/")?)?,
    })
}

/// The release that the model is held against. Typed clients need every field.
pub(crate) fn version() -> Value {
    json!({
        "major": "1",
        "minor": "34",
        "gitVersion": "v1.34.0+watchcheck",
        "gitCommit": "",
        "gitTreeState": "",
        "buildDate": "1970-01-01T00:00:00Z",
        "goVersion": "",
        "compiler": "",
        "platform": "",
    })
}

/// kopf waits for ever unless namespaces are listed too.
fn resources() -> Value {
    json!({
        "kind": "APIResourceList",
        "groupVersion": "v1",
        "resources": [
            {
                "name": "configmaps",
                "singularName": "configmap",
                "shortNames": ["cm"],
                "kind": "ConfigMap",
                "namespaced": true,
                "verbs": ["create", "delete", "get", "list", "patch", "update", "watch"],
            },
            {
                "name": "namespaces",
                "singularName": "namespace",
                "shortNames": ["ns"],
                "kind": "Namespace",
                "namespaced": false,
                "verbs": ["get"],
            },
        ],
    })
}

/// Just what kubectl looks for: that the server validates fields, and which patch to send. Each kind is
/// a group, a version, a name and the path of one object.
pub(crate) fn open_api<'a>(kinds: impl IntoIterator<Item = ([&'a str; 3], String)>) -> Value {
    let mut document =
        json!({"openapi": "3.0.0", "info": {"title": "watchcheck", "version": "v1"}});
    for ([group, version, name], path) in kinds {
        let kind = json!({"group": group, "version": version, "kind": name});
        document["paths"][path]["patch"] = json!({
            "x-kubernetes-group-version-kind": kind,
            "parameters": [{"name": "fieldValidation", "in": "query", "schema": {"type": "string"}}],
            "requestBody": {"content": {"application/merge-patch+json": {}}},
            "responses": {"200": {"description": "OK"}},
        });
        document["components"]["schemas"][name] =
            json!({"type": "object", "x-kubernetes-group-version-kind": [kind]});
    }
    document
}

/// Every namespace exists. When an object is missing, kubectl asks whether its namespace is too.
fn namespace(name: &str) -> Option<Value> {
    (!name.contains('/')).then(|| {
        json!({
            "kind": "Namespace",
            "apiVersion": "v1",
            "metadata": {"name": name},
            "status": {"phase": "Active"},
        })
    })
}
