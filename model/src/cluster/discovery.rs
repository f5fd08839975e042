//! What clients read to learn what a cluster serves.

use std::sync::Arc;

use serde_json::{Value, json};

use super::kinds::version_of;
use super::{Cluster, Kind};
use crate::Status;
use crate::api::{
    AGGREGATED_DISCOVERY, Answer, Head, open_api, server_version, wants_aggregated_discovery,
};

const VERBS: [&str; 8] =
    ["create", "delete", "deletecollection", "get", "list", "patch", "update", "watch"];
const STATUS_VERBS: [&str; 3] = ["get", "patch", "update"];

impl Cluster {
    /// `None` unless the request is for discovery, the version or the server's health.
    pub fn discover(&self, head: Head) -> Option<Answer> {
        let path = head.uri.path().trim_matches('/');
        let parts: Vec<_> = path.split('/').collect();
        let document = match parts[..] {
            _ if !head.is_get() => return None,
            ["healthz" | "readyz" | "livez"] => {
                let answer = Answer::success(http::StatusCode::OK, b"ok".into());
                return Some(answer.with_type("text/plain; charset=utf-8"));
            }
            [root @ ("api" | "apis")] if wants_aggregated_discovery(head.headers) => {
                return Some(
                    Answer::json(&self.aggregated(root == "api")).with_type(AGGREGATED_DISCOVERY),
                );
            }
            ["version"] => Some(server_version()),
            ["api"] => Some(
                json!({"kind": "APIVersions", "versions": ["v1"], "serverAddressByClientCIDRs": []}),
            ),
            ["apis"] => {
                let groups = self.groups().into_iter().filter(|group| !group.is_empty());
                let groups: Vec<_> = groups.filter_map(|group| self.group(group)).collect();
                Some(json!({"kind": "APIGroupList", "apiVersion": "v1", "groups": groups}))
            }
            ["apis", group] => self.group(group),
            ["api", _] | ["apis", _, _] => self.resource_list(&parts[1..].join("/")),
            ["openapi", "v3"] => Some(self.open_api_index()),
            ["openapi", "v3", "api" | "apis", ..] => self.open_api(&parts[3..].join("/")),
            _ => return None,
        };
        Some(document.map_or_else(|| Answer::failure(Status::typical(404)), |it| Answer::json(&it)))
    }

    fn groups(&self) -> Vec<&str> {
        distinct(self.kinds.all().map(|kind| &*kind.group))
    }

    /// A group's versions, the preferred one first.
    fn api_versions(&self, group: &str) -> Vec<&str> {
        let kinds = self.kinds.all().filter(|kind| kind.group == group);
        let mut all = distinct(kinds.map(|kind| &*kind.api_version));
        all.sort_by_key(|it| std::cmp::Reverse(maturity(version_of(it))));
        all
    }

    fn kinds_in<'a>(&'a self, api_version: &'a str) -> impl Iterator<Item = &'a Arc<Kind>> {
        self.kinds.all().filter(move |kind| kind.api_version == api_version)
    }

    fn group(&self, name: &str) -> Option<Value> {
        let version = |it: &str| json!({"groupVersion": it, "version": version_of(it)});
        let versions: Vec<_> = self.api_versions(name).into_iter().map(version).collect();
        Some(json!({
            "kind": "APIGroup", "apiVersion": "v1", "name": name,
            "preferredVersion": versions.first()?, "versions": versions,
        }))
    }

    fn resource_list(&self, api_version: &str) -> Option<Value> {
        let mut resources = Vec::new();
        for kind in self.kinds_in(api_version) {
            let resource = |name: &str, singular: &str, verbs: &[&str]| {
                json!({
                    "name": name, "singularName": singular, "verbs": verbs,
                    "kind": kind.kind, "namespaced": kind.namespaced,
                })
            };
            let mut main = resource(&kind.plural, &kind.kind.to_lowercase(), &VERBS);
            main["shortNames"] = json!(kind.short_names);
            resources.push(main);
            let status = || resource(&format!("{}/status", kind.plural), "", &STATUS_VERBS);
            resources.extend(kind.has_status.then(status));
        }
        (!resources.is_empty()).then(|| {
            json!({
                "kind": "APIResourceList", "apiVersion": "v1",
                "groupVersion": api_version, "resources": resources,
            })
        })
    }

    fn open_api_index(&self) -> Value {
        let entry = |api_version: &str| {
            let path = path_of(api_version);
            (path.clone(), json!({"serverRelativeURL": format!("/openapi/v3/{path}")}))
        };
        json!({"paths": self.kinds.all().map(|kind| entry(&kind.api_version)).collect::<Value>()})
    }

    fn open_api(&self, api_version: &str) -> Option<Value> {
        let described = self.kinds_in(api_version).map(|kind| {
            let namespace = if kind.namespaced { "/namespaces/{namespace}" } else { "" };
            let path = format!("/{}{namespace}/{}/{{name}}", path_of(api_version), kind.plural);
            ([&*kind.group, kind.version(), &*kind.kind], path)
        });
        self.kinds_in(api_version).next().map(|_| open_api(described))
    }

    /// The core group, or all the others, with their resources.
    fn aggregated(&self, core: bool) -> Value {
        let resource = |kind: &Arc<Kind>| {
            let response =
                json!({"group": kind.group, "version": kind.version(), "kind": kind.kind});
            let status =
                json!({"subresource": "status", "responseKind": response, "verbs": STATUS_VERBS});
            json!({
                "resource": kind.plural, "responseKind": response, "verbs": VERBS,
                "scope": if kind.namespaced { "Namespaced" } else { "Cluster" },
                "singularResource": kind.kind.to_lowercase(), "shortNames": kind.short_names,
                "subresources": Vec::from_iter(kind.has_status.then_some(status)),
            })
        };
        let version = |api_version: &str| {
            let resources: Vec<_> = self.kinds_in(api_version).map(resource).collect();
            json!({"version": version_of(api_version), "resources": resources, "freshness": "Current"})
        };
        let group = |name: &str| {
            let versions: Vec<_> = self.api_versions(name).into_iter().map(version).collect();
            json!({"metadata": {"name": name}, "versions": versions})
        };
        let groups = self.groups().into_iter().filter(|name| name.is_empty() == core);
        json!({
            "kind": "APIGroupDiscoveryList", "apiVersion": "apidiscovery.k8s.io/v2", "metadata": {},
            "items": groups.map(group).collect::<Vec<_>>(),
        })
    }
}

fn path_of(api_version: &str) -> String {
    format!("{}/{api_version}", if api_version.contains('/') { "apis" } else { "api" })
}

/// Stable comes before beta and beta before alpha, and then the higher numbers.
fn maturity(version: &str) -> (bool, bool, Vec<u64>) {
    let numbers = version.split(char::is_alphabetic).filter_map(|part| part.parse().ok());
    let (beta, alpha) = (version.contains("beta"), version.contains("alpha"));
    (!beta && !alpha, beta, numbers.collect())
}

fn distinct<'a>(names: impl Iterator<Item = &'a str>) -> Vec<&'a str> {
    let mut seen = std::collections::BTreeSet::new();
    names.filter(|name| seen.insert(*name)).collect()
}
