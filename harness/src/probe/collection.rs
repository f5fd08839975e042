//! Finds the collection that the user named, and spells its URLs.

use std::fmt;
use std::str::FromStr;

use http::Method;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use watchcheck_model::server_check::{
    ListedPage, PICKED_LABEL, Query, RUN_LABEL, Rejection, Selection,
};

use super::decode::Decoder;
use super::halt::Halt;
use super::template::Template;
use super::transport::{Failure, Transport};
use crate::kube::connect::SendError;

/// A resource as kubectl spells it: `PLURAL`, `PLURAL.GROUP` or `PLURAL.VERSION.GROUP`.
/// The core group is empty, as in `configmaps.v1`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ResourceName {
    plural: String,
    version: Option<String>,
    group: String,
}

impl FromStr for ResourceName {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let text = text.strip_suffix('.').unwrap_or(text).to_ascii_lowercase();
        if !text.split('.').all(is_dns_label) {
            return Err("expected PLURAL[.VERSION.GROUP], such as deployments.v1.apps".to_owned());
        }
        let (plural, rest) = text.split_once('.').unwrap_or((&text, ""));
        let (first, others) = rest.split_once('.').unwrap_or((rest, ""));
        let is_version = first
            .strip_prefix('v')
            .is_some_and(|number| number.starts_with(|c: char| c.is_ascii_digit()));
        let (version, group) = if is_version { (Some(first), others) } else { (None, rest) };
        Ok(Self { plural: plural.into(), version: version.map(Into::into), group: group.into() })
    }
}

impl fmt::Display for ResourceName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let parts = [&self.plural, self.version.as_deref().unwrap_or_default(), &self.group];
        let parts: Vec<&str> = parts.into_iter().filter(|part| !part.is_empty()).collect();
        f.write_str(&parts.join("."))
    }
}

fn is_dns_label(text: &str) -> bool {
    let legal = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit() || c == '-';
    !text.is_empty() && text.chars().all(legal)
}

/// What the user has said about the collection.
pub(super) struct Sought<'a> {
    pub(super) resource: &'a ResourceName,
    pub(super) namespace: Option<&'a str>,
    pub(super) template: Option<&'a Template>,
}

/// Where a probe's requests go.
pub(super) struct Collection {
    /// `/api/v1` or `/apis/GROUP/VERSION`.
    prefix: String,
    plural: String,
    /// Empty for all namespaces, and for a cluster-scoped resource.
    pub(super) namespace: String,
    /// The name of this run, which no other run has.
    pub(super) run: String,
}

impl Collection {
    pub(super) async fn find(transport: &Transport, sought: Sought<'_>) -> Result<Self, Halt> {
        let ResourceName { plural, version, group } = sought.resource;
        let written_in = sought.template.map(|template| {
            template.namespace().unwrap_or(&transport.connection.default_namespace)
        });
        let namespace = sought.namespace.or(written_in);
        if let Some(name) = namespace.filter(|name| !is_dns_label(name)) {
            return Err(Halt::Error(format!("{name:?} is not the name of a namespace")));
        }
        let prefix = match version {
            Some(version) if group.is_empty() => format!("/api/{version}"),
            Some(version) => format!("/apis/{group}/{version}"),
            None => discover(transport, sought.resource).await?,
        };
        let mut collection = Self {
            prefix,
            plural: plural.clone(),
            namespace: namespace.unwrap_or_default().to_owned(),
            run: std::iter::repeat_with(|| fastrand::digit(36)).take(10).collect(),
        };
        if namespace.is_none() {
            return Ok(collection);
        }
        match collection.first_page(transport, &collection.namespace).await? {
            // The paths that exist tell the scope, so it needs no discovery.
            Err(Some(404)) => {
                let everywhere = collection.first_page(transport, "").await?;
                if everywhere.is_ok_and(|page| page.items.iter().all(|i| i.namespace.is_empty())) {
                    collection.namespace.clear();
                }
            }
            // A write would tell by failing, but a list in a misspelt namespace is merely empty.
            Ok(page) if page.items.is_empty() && sought.template.is_none() => {
                collection.demand_namespace(transport).await?;
            }
            _ => {}
        }
        Ok(collection)
    }

    /// The start of the collection in a namespace, or the status code that came instead.
    async fn first_page(
        &self,
        transport: &Transport,
        namespace: &str,
    ) -> Result<Result<ListedPage, Option<u16>>, Halt> {
        let url = format!("{}?limit=1", self.path(namespace));
        let fetched = transport.unless_halted(transport.fetch(Method::GET, &url, None)).await?;
        let decoder = Decoder { run: &self.run, redactor: transport.redactor() };
        Ok(fetched.map_err(|f| f.code()).and_then(|bytes| decoder.page(&bytes).map_err(|_| None)))
    }

    /// Fails only on a plain no. Many servers have no namespace objects, or do not show them.
    async fn demand_namespace(&self, transport: &Transport) -> Result<(), Halt> {
        let name = &self.namespace;
        let url = format!("/api/v1/namespaces/{name}");
        match transport.unless_halted(transport.fetch(Method::GET, &url, None)).await? {
            Err(Failure::Refused(Rejection { code: 404, message, .. }))
                if message == format!("namespaces {name:?} not found") =>
            {
                Err(Halt::Error(format!("the server has no namespace {name:?}")))
            }
            _ => Ok(()),
        }
    }

    pub(super) fn path(&self, namespace: &str) -> String {
        let Self { prefix, plural, .. } = self;
        if namespace.is_empty() {
            return format!("{prefix}/{plural}");
        }
        let namespace: String = form_urlencoded::byte_serialize(namespace.as_bytes()).collect();
        format!("{prefix}/namespaces/{namespace}/{plural}")
    }

    /// The name of one of this run's objects.
    pub(super) fn own_name(&self, number: usize) -> String {
        format!("watchcheck-{}-{number}", self.run)
    }

    pub(super) fn url(&self, query: &Query, watch: bool) -> String {
        let (namespace, selector) = match &query.selection {
            Selection::All => (&self.namespace, None),
            Selection::Own => (&self.namespace, Some(("labelSelector", RUN_LABEL, &self.run))),
            Selection::Picked => {
                (&self.namespace, Some(("labelSelector", PICKED_LABEL, &self.run)))
            }
            Selection::Named { namespace, name } => {
                (namespace, Some(("fieldSelector", "metadata.name", name)))
            }
        };
        let options = [
            watch.then(|| ("watch", "true".to_owned())),
            selector.map(|(option, key, value)| (option, format!("{key}={value}"))),
            query.version.clone().map(|version| ("resourceVersion", version)),
            query.version_match.as_ref().map(|m| ("resourceVersionMatch", m.as_str().to_owned())),
            query.initial_events.map(|on| ("sendInitialEvents", on.to_string())),
            query.bookmarks.then(|| ("allowWatchBookmarks", "true".to_owned())),
            query.limit.map(|limit| ("limit", limit.to_string())),
            query.token.clone().map(|token| ("continue", token)),
        ];
        let mut encoder = form_urlencoded::Serializer::new(String::new());
        match encoder.extend_pairs(options.into_iter().flatten()).finish() {
            options if options.is_empty() => self.path(namespace),
            options => format!("{}?{options}", self.path(namespace)),
        }
    }
}

#[derive(Deserialize)]
struct Groups {
    groups: Vec<Group>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Group {
    name: String,
    #[serde(default)]
    versions: Vec<GroupVersion>,
    preferred_version: Option<GroupVersion>,
}

#[derive(Deserialize, PartialEq)]
struct GroupVersion {
    version: String,
}

#[derive(Deserialize)]
struct Resources {
    resources: Vec<Named>,
}

#[derive(Deserialize)]
struct Named {
    name: String,
}

/// The prefix under which the server lists a resource, preferring what kubectl would.
async fn discover(transport: &Transport, resource: &ResourceName) -> Result<String, Halt> {
    let serves = async |prefix: &str| {
        let listed = document::<Resources>(transport, prefix).await?;
        Ok(listed.map(|listed| listed.resources.iter().any(|r| r.name == resource.plural)))
    };
    let core = "/api/v1".to_owned();
    let mut core_unknown = false;
    if resource.group.is_empty() {
        match serves(&core).await? {
            Ok(true) => return Ok(core),
            Ok(false) => {}
            Err(Some(404)) => core_unknown = true,
            // The first list will tell what is wrong.
            Err(_) => return Ok(core),
        }
    }
    let groups = document::<Groups>(transport, "/apis").await?;
    let discoverable = groups.is_ok();
    for group in groups.map(|all| all.groups).unwrap_or_default() {
        if !resource.group.is_empty() && group.name != resource.group {
            continue;
        }
        let others = group.versions.iter().filter(|v| Some(*v) != group.preferred_version.as_ref());
        for version in group.preferred_version.iter().chain(others) {
            let prefix = format!("/apis/{}/{}", group.name, version.version);
            let plain = group.name.split('.').all(is_dns_label) && is_dns_label(&version.version);
            if plain && serves(&prefix).await? == Ok(true) {
                return Ok(prefix);
            }
        }
    }
    if core_unknown {
        return Ok(core);
    }
    Err(Halt::Error(if discoverable || resource.group.is_empty() {
        format!("unknown resource: the server's discovery does not list {resource}")
    } else {
        format!("the server has no discovery, so spell {resource} as PLURAL.VERSION.GROUP")
    }))
}

/// A discovery document, or the status code that came instead.
async fn document<T: DeserializeOwned>(
    transport: &Transport,
    url: &str,
) -> Result<Result<T, Option<u16>>, Halt> {
    match transport.unless_halted(transport.fetch(Method::GET, url, None)).await? {
        Ok(bytes) => Ok(serde_json::from_slice(&bytes).map_err(|_| None)),
        Err(failure)
            if failure.code() == Some(401)
                || matches!(failure, Failure::Send(SendError::Unreachable(_))) =>
        {
            Err(Halt::Error(transport.explain(&failure)))
        }
        Err(failure) => Ok(Err(failure.code())),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_each_spelling_of_a_resource() {
        for (text, version, group) in [
            ("things", None, ""),
            ("things.v1", Some("v1"), ""),
            ("things.v1.", Some("v1"), ""),
            ("things.velero.io", None, "velero.io"),
            ("things.v1beta2.a.b", Some("v1beta2"), "a.b"),
        ] {
            let resource: ResourceName = text.parse().unwrap();
            assert_eq!(resource.plural, "things");
            assert_eq!((resource.version.as_deref(), resource.group.as_str()), (version, group));
        }
        for text in ["", "a/b", "a..b", "../a", "a?watch=1"] {
            assert!(text.parse::<ResourceName>().is_err(), "{text}");
        }
    }
}
