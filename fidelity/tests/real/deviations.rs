//! Where kube-apiserver is wrong, and the model does not follow it.

use std::path::PathBuf;

use anyhow::{Context, Result};
use http::Method;
use serde_json::{Value, json};

use crate::apiserver::Remote;
use crate::required;

/// The names on all pages of a list.
async fn names(api: &Remote, uri: &str) -> Result<Vec<Value>> {
    let (mut names, mut token) = (Vec::new(), String::new());
    loop {
        let page =
            api.expect(Method::GET, &format!("{uri}&continue={token}"), &Value::Null).await?;
        let items = page["items"].as_array().context("a page without items")?;
        names.extend(items.iter().map(|item| item["metadata"]["name"].clone()));
        match page["metadata"]["continue"].as_str() {
            Some(next) => token = next.into(),
            None => return Ok(names),
        }
    }
}

/// The first page is read under the namespace's prefix and the next under the resource's, so the
/// token's key, a name, is taken for a namespace.
#[tokio::test]
#[ignore = "needs a server: run `cargo xtask servers fidelity`"]
async fn paging_under_a_namespace_field_selector_loses_or_repeats_objects() -> Result<()> {
    let api = Remote::apiserver(&required::<PathBuf>("KUBECONFIG")).await?;
    api.create_namespace("m").await?;
    for name in ["a", "x", "y"] {
        let object = json!({"metadata": {"name": name}});
        api.expect(Method::POST, "/api/v1/namespaces/m/configmaps", &object).await?;
    }
    let selected = "/api/v1/configmaps?fieldSelector=metadata.namespace%3Dm";
    assert_eq!(names(&api, "/api/v1/namespaces/m/configmaps?limit=2").await?, ["a", "x", "y"]);
    assert_eq!(names(&api, &format!("{selected}&limit=2")).await?, ["a", "x"]);
    assert_eq!(names(&api, &format!("{selected}&limit=1")).await?, ["a", "a", "x", "y"]);
    Ok(())
}
