//! The model's table of built-in kinds is what a real server publishes.

use std::collections::BTreeMap;
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use http::Method;
use serde_json::{Value, json};

use crate::apiserver::Remote;
use crate::required;

const FILE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../model/src/cluster/kinds/built_in.json");
const KEYWORDS: [&str; 7] = [
    "type",
    "default",
    "x-kubernetes-list-type",
    "x-kubernetes-list-map-keys",
    "x-kubernetes-map-type",
    "x-kubernetes-patch-merge-key",
    "x-kubernetes-patch-strategy",
];

fn each(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

/// A schema with only its structure. The types that it names are added to `types`.
fn reduce(schema: &Value, published: &Value, types: &mut BTreeMap<String, Value>) -> Value {
    let kept =
        KEYWORDS.iter().filter_map(|word| Some((word.to_string(), schema.get(word)?.clone())));
    let mut reduced: serde_json::Map<_, _> = kept.collect();
    if let Some(reference) = schema["$ref"].as_str().or(schema["allOf"][0]["$ref"].as_str()) {
        let name = reference.rsplit('/').next().unwrap_or_default();
        // This one is recursive, and a definition's schema is read by other code.
        if name.ends_with(".JSONSchemaProps") {
            return json!({"x-kubernetes-preserve-unknown-fields": true});
        }
        let parts: Vec<_> = name.split('.').collect();
        let short = parts[parts.len() - 3..].join(".");
        if !types.contains_key(&short) {
            let named = reduce(&published[name], published, types);
            types.insert(short.clone(), named);
        }
        reduced.insert("$ref".into(), short.into());
    }
    if let Some(fields) = schema["properties"].as_object() {
        let fields = fields.iter().map(|(name, it)| (name.clone(), reduce(it, published, types)));
        reduced.insert("properties".into(), Value::Object(fields.collect()));
        reduced.remove("type");
    }
    for word in ["items", "additionalProperties"].into_iter().filter(|it| schema.get(it).is_some())
    {
        reduced.insert(word.into(), reduce(&schema[word], published, types));
        reduced.remove("type");
    }
    reduced.into()
}

#[tokio::test]
#[ignore = "needs a server: run `cargo xtask servers writes`"]
async fn the_table_of_built_in_kinds_is_the_real_servers() -> Result<()> {
    let api = Remote::apiserver(&required::<PathBuf>("KUBECONFIG")).await?;
    let get = async |path: String| api.expect(Method::GET, &path, &Value::Null).await;
    let groups = get("/apis".into()).await?;
    let groups = each(&groups["groups"]).filter(|group| group["name"] != "watchcheck.test");
    let versions = groups.filter_map(|group| group["preferredVersion"]["groupVersion"].as_str());
    let (mut kinds, mut types) = (Vec::new(), BTreeMap::new());
    for api_version in std::iter::once("v1").chain(versions) {
        let (group, version) = api_version.split_once('/').unwrap_or(("", api_version));
        let path = format!("{}/{api_version}", if group.is_empty() { "api" } else { "apis" });
        let resources = get(format!("/{path}")).await?["resources"].take();
        let published = get(format!("/openapi/v3/{path}")).await?["components"]["schemas"].take();
        for resource in each(&resources).filter(|it| each(&it["verbs"]).any(|verb| verb == "watch"))
        {
            let mut row = json!({"group": group, "version": version, "kind": resource["kind"]});
            let is_its = |schema: &Value| {
                each(&schema["x-kubernetes-group-version-kind"]).any(|it| *it == row)
            };
            let mut schemas = published.as_object().into_iter().flatten();
            let (name, _) =
                schemas.find(|(_, schema)| is_its(schema)).context("it has no schema")?;
            let status = format!("{}/status", resource["name"].as_str().unwrap_or_default());
            row["plural"] = resource["name"].clone();
            row["shortNames"] = each(&resource["shortNames"]).cloned().collect();
            row["namespaced"] = resource["namespaced"].clone();
            row["hasStatus"] = each(&resources).any(|it| it["name"] == status).into();
            row["schema"] = reduce(&json!({"$ref": name}), &published, &mut types)["$ref"].take();
            kinds.push(row.to_string());
        }
    }
    let types: Vec<_> = types.iter().map(|(name, schema)| format!("\"{name}\":{schema}")).collect();
    let table = format!(
        "{{\"kinds\":[\n{}\n],\"types\":{{\n{}\n}}}}\n",
        kinds.join(",\n"),
        types.join(",\n")
    );
    if required("RECORD") {
        std::fs::write(FILE, &table)?;
    }
    let [stored, real] =
        [std::fs::read_to_string(FILE)?, table].map(|it| serde_json::from_str::<Value>(&it).ok());
    ensure!(stored == real, "it is not: run `cargo xtask servers writes --record`");
    Ok(())
}
