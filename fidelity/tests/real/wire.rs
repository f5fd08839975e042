//! What the lines of a recording leave out: the bytes of an object's text, and a bookmark's body.

use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, Result};
use http::Method;
use serde_json::{Value, json};
use watchcheck_harness::Resource;
use watchcheck_model::api::Encoder;
use watchcheck_model::{
    CollectionId, Key, Labels, Marker, Quirk, Reply, Request, Server, Store, WatchEvent,
};

use crate::apiserver::{Remote, version_of};
use crate::required;

/// What etcd stores under one key, less some room for the rest of the object.
const LARGE: u32 = 1536 * 1024 - 2000;

fn encode(encoder: Encoder, reply: &Reply) -> Result<String> {
    let mut bytes = Vec::new();
    encoder.write_body(reply, &mut bytes);
    Ok(String::from_utf8(bytes)?)
}

/// The `data` member of the model's ConfigMap with so many bytes of text, as it is sent.
fn filled_data(bytes: u32) -> Result<String> {
    let (mut store, key) = (Store::new(1), Key::new("a", "x"));
    store.put(CollectionId::FIRST, &key, Labels::default());
    store.rewrite(CollectionId::FIRST, &key, |object| object.details.filling = bytes);
    let server = Server::new(&store, CollectionId::FIRST, &[]);
    let page = server.list(&Request::default(), server.version()).expect("it is a plain list");
    let list = encode(Encoder::config_maps(), &Reply::Page(page))?;
    let data = list.split_once(r#""data":"#).and_then(|(_, rest)| rest.trim().strip_suffix("}]}"));
    Ok(data.context("the object has no data")?.into())
}

#[tokio::test]
#[ignore = "needs a server: run `cargo xtask servers fidelity`"]
async fn text_is_escaped_as_the_model_escapes_it_up_to_the_largest_object() -> Result<()> {
    let api = Remote::apiserver(&required::<PathBuf>("KUBECONFIG")).await?;
    api.create_namespace("text").await?;
    for (api_version, kind, path, bytes) in [
        ("v1", "ConfigMap", "/api/v1/namespaces/text/configmaps", 1000),
        ("watchcheck.test/v1", "Widget", "/apis/watchcheck.test/v1/namespaces/text/widgets", LARGE),
    ] {
        let data = filled_data(bytes)?;
        let mut object =
            json!({"apiVersion": api_version, "kind": kind, "metadata": {"name": "x"}});
        object["data"] = serde_json::from_str(&data)?;
        api.expect(Method::POST, path, &object).await?;
        for query in ["", "?watch=true&timeoutSeconds=3"] {
            let real = api.text(&format!("{path}{query}"), "application/json").await?;
            assert!(real.contains(&data), "{path}{query} sent {real:.2000}");
        }
        api.expect(Method::DELETE, &format!("{path}/x"), &Value::Null).await?;
    }
    Ok(())
}

/// Whether `whole` has every member that `part` has, with the same value.
fn includes(whole: &Value, part: &Value) -> bool {
    let has = |(name, part): (&String, _)| whole.get(name).is_some_and(|own| includes(own, part));
    part.as_object().map_or(whole == part, |members| members.iter().all(has))
}

#[tokio::test]
#[ignore = "needs a server: run `cargo xtask servers fidelity`"]
async fn a_bookmark_has_the_zero_values_of_its_kind() -> Result<()> {
    // Only the watch cache sends bookmarks, and it sends one shortly before a timeout.
    if !required::<bool>("CACHED") {
        return Ok(());
    }
    let api = Remote::apiserver(&required::<PathBuf>("KUBECONFIG")).await?;
    let path = "/api/v1/namespaces/default/podtemplates";
    let sample = json!({"template": {"spec": {"containers": [{"name": "c", "image": "i"}]}}});
    let mut object = sample.clone();
    object["metadata"]["name"] = "bookmarked".into();
    let uri = format!("{path}?watch=true&allowWatchBookmarks=true&timeoutSeconds=8");
    let watch = api.send(Method::GET, &format!("{uri}&resourceVersion=0"), &Value::Null).await?;
    // A bookmark is sent only once the cache is past the state that the watch began with.
    tokio::time::sleep(Duration::from_secs(1)).await;
    api.expect(Method::POST, path, &object).await?;
    api.expect(Method::DELETE, &format!("{path}/bookmarked"), &Value::Null).await?;
    let events = String::from_utf8(watch.into_body().collect_bytes().await?.into())?;
    let real = events.lines().rfind(|line| line.contains("BOOKMARK")).context("no bookmark")?;
    let real: Value = serde_json::from_str(real)?;

    let resource = Resource::new("", "v1", "PodTemplate", "podtemplates");
    let resource = resource.like(&sample, |_| Ok(())).map_err(anyhow::Error::msg)?;
    let store = Store::new(1);
    let server = Server::new(&store, CollectionId::FIRST, &[Quirk::VerboseBookmarks]);
    let version = version_of(&real["object"])?;
    let bookmark = Reply::Event(WatchEvent::Bookmark { version, marker: Marker::Absent });
    let model = encode(Encoder::new(&resource).for_server(server), &bookmark)?;
    let mut model: Value = serde_json::from_str(&model)?;
    assert_eq!(model["object"]["template"], json!({"spec": {"containers": null}}));
    // 1.34 leaves out a timestamp that is not set.
    if required::<u32>("MINOR") >= 34 {
        model["object"]["metadata"].as_object_mut().map(|it| it.remove("creationTimestamp"));
    }
    assert!(includes(&real, &model), "\n{real}\n{model}");
    Ok(())
}
