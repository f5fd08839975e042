//! Each kind of resource has the same JSON members on the model's wire as on a real server's.

use std::collections::BTreeSet;

use anyhow::Result;
use http::Method;
use serde_json::{Value, json};
use watchcheck_harness::Resource;
use watchcheck_model::api::Encoder;
use watchcheck_model::{CollectionId, Key, Reply, Request, Server, Store, VersionMatch};

use super::server;

/// What a real server adds and no client of the protocol reads.
const IGNORED: [&str; 2] = ["managedFields", "remainingItemCount"];

/// The paths of all members, and whether the items come before the list's own metadata.
fn shape(text: &str) -> (BTreeSet<String>, bool) {
    fn walk(value: &Value, path: &str, paths: &mut BTreeSet<String>) {
        match value {
            Value::Object(members) => (members.iter())
                .filter(|(name, _)| !IGNORED.contains(&name.as_str()))
                .for_each(|(name, value)| walk(value, &format!("{path}.{name}"), paths)),
            Value::Array(items) => items.iter().for_each(|item| walk(item, path, paths)),
            Value::Null if path == ".items" => drop(paths.insert("items are null".into())),
            Value::Null => {}
            Value::String(text) if path.ends_with("kind") || path.ends_with("apiVersion") => {
                paths.insert(format!("{path}={text}"));
            }
            _ => drop(paths.insert(path.into())),
        }
    }
    let mut paths = BTreeSet::new();
    walk(&serde_json::from_str(text).unwrap(), "", &mut paths);
    let items = text.find(r#""items":"#);
    (paths, items.is_some() && items < text.find(r#""metadata":"#))
}

/// An empty list, a list of one, and a streaming list's object and marker.
fn model_answers(resource: &Resource, key: &Key, metadata_only: bool) -> Vec<String> {
    let mut store = Store::new(1);
    let server = Server::new(&store, CollectionId::FIRST, &[]);
    let mut replies = vec![Reply::Page(server.list(&Request::default(), 1).unwrap())];
    let version = store.put(CollectionId::FIRST, key, "shape=yes".parse().unwrap());
    let server = Server::new(&store, CollectionId::FIRST, &[]);
    replies.push(Reply::Page(server.list(&Request::default(), version).unwrap()));
    let streaming = Request {
        watch: true,
        bookmarks: true,
        initial_events: Some(true),
        version_match: Some(VersionMatch::NotOlderThan),
        ..Request::default()
    };
    let mut watch = server.watch(&streaming, version).unwrap();
    replies.extend(std::iter::from_fn(|| watch.next(server)).map(Reply::Event));
    let encode = |reply| {
        let mut bytes = Vec::new();
        Encoder::new(resource)
            .metadata_only(metadata_only)
            .for_server(server)
            .write_body(reply, &mut bytes);
        String::from_utf8(bytes).unwrap()
    };
    replies.iter().map(encode).collect()
}

#[tokio::test]
#[ignore = "needs a server: run `cargo xtask servers confirm`"]
async fn each_resource_has_the_real_shape() -> Result<()> {
    let main = server("KUBECONFIG").await?;
    main.create_namespace("shapes").await?;
    let kinds = [
        ("", "ConfigMap", "/api/v1/namespaces/shapes/configmaps"),
        ("watchcheck.test", "Widget", "/apis/watchcheck.test/v1/namespaces/shapes/widgets"),
        (
            "rbac.authorization.k8s.io",
            "ClusterRole",
            "/apis/rbac.authorization.k8s.io/v1/clusterroles",
        ),
    ];
    for (group, kind, path) in kinds {
        let api_version = format!("{group}/v1").trim_start_matches('/').to_owned();
        let metadata = json!({"name": "shape", "labels": {"shape": "yes"}});
        let object = json!({"apiVersion": api_version, "kind": kind, "metadata": metadata});
        main.expect(Method::POST, path, &object).await?;
        let key = Key::new(if path.contains("namespaces") { "shapes" } else { "" }, "shape");
        let resource = Resource::new(group, "v1", kind, "unused");

        for metadata_only in [false, true] {
            let accept = |list: &str| match metadata_only {
                true => {
                    format!("application/json;as=PartialObjectMetadata{list};g=meta.k8s.io;v=v1")
                }
                false => "application/json".into(),
            };
            let mut real = Vec::new();
            for selector in ["shape%3Dno", "shape"] {
                real.push(
                    main.text(&format!("{path}?labelSelector={selector}"), &accept("List")).await?,
                );
            }
            let stream = format!(
                "{path}?labelSelector=shape&watch=true&timeoutSeconds=3&allowWatchBookmarks=true\
                 &sendInitialEvents=true&resourceVersionMatch=NotOlderThan"
            );
            real.extend(main.text(&stream, &accept("")).await?.lines().take(2).map(String::from));
            let shapes =
                |texts: &[String]| texts.iter().map(|text| shape(text)).collect::<Vec<_>>();
            let model = model_answers(&resource, &key, metadata_only);
            assert_eq!(shapes(&model), shapes(&real), "\n{}\n{}", model.concat(), real.join("\n"));
        }
    }
    Ok(())
}
