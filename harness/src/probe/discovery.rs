//! Asks a server what it serves, and what it is.

use http::Method;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::halt::Halt;
use super::resource_name::{ResourceName, is_dns_label};
use super::transport::{Failure, Transport};
use crate::kube::connect::SendError;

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
pub(super) async fn discover(
    transport: &Transport,
    resource: &ResourceName,
) -> Result<String, Halt> {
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

/// Whether the server says that it is Kubernetes 1.35 or later, and that no extension server is
/// behind this prefix. Its versions then have to be rising numbers.
pub(super) async fn promises_order(transport: &Transport, prefix: &str) -> Result<bool, Halt> {
    let release = document::<Value>(transport, "/version").await?.unwrap_or_default();
    // Some vendors add a plus.
    let minor = release["minor"].as_str().and_then(|m| m.trim_end_matches('+').parse::<u32>().ok());
    if release["major"] != "1" || minor < Some(35) {
        return Ok(false);
    }
    let group_version = prefix.strip_prefix("/apis/").and_then(|rest| rest.split_once('/'));
    // Groups without a dot are Kubernetes' own.
    let Some((group, version)) = group_version.filter(|(group, _)| group.contains('.')) else {
        return Ok(true);
    };
    let url = format!("/apis/apiregistration.k8s.io/v1/apiservices/{version}.{group}");
    let registration = document::<Value>(transport, &url).await?.unwrap_or_default();
    Ok(registration["kind"] == "APIService" && registration["spec"]["service"].is_null())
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
