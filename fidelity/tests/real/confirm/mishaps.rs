//! A cluster after a restore, and one on an old etcd, answer as the model's do.

use std::time::Duration;

use anyhow::{Context, Result};
use futures::future::{try_join, try_join_all};
use http::Method;
use serde_json::{Value, json};
use watchcheck_fidelity::line;
use watchcheck_model::{CollectionId, Key, Labels, Quirk, Refusal, Server, Status, Store, api};

use super::server;
use crate::apiserver::{Remote, version_of};
use crate::reading;

const PATH: &str = "/api/v1/namespaces/mishaps/configmaps";
const STREAMING: &str = "watch=true&sendInitialEvents=true&resourceVersionMatch=NotOlderThan";
/// Long enough for the bookmark that comes before a timeout, and for the wait for a future version.
const WATCH_SECONDS: u32 = 6;

/// The versions in a message depend on the server's own writes.
fn without_digits(sent_as: &str, status: &Status) -> String {
    let message = status.message.replace(|it: char| it.is_ascii_digit(), "");
    line::failure(sent_as, &Status { message: message.into(), ..status.clone() })
}

/// How an answer begins: with a failure, with objects or bookmarks, or with nothing at all.
async fn real_opening(remote: &Remote, query: &str) -> Result<String> {
    let uri = format!("{PATH}?{query}&timeoutSeconds={WATCH_SECONDS}");
    let body =
        remote.send(Method::GET, &uri, &Value::Null).await?.into_body().collect_bytes().await?;
    let Some(first) = serde_json::Deserializer::from_slice(&body).into_iter::<Value>().next()
    else {
        return Ok("silence".into());
    };
    Ok(match first? {
        failure if failure["kind"] == "Status" => {
            without_digits("HTTP", &reading::status(&failure)?)
        }
        event if event["type"] == "ERROR" => {
            without_digits("ERROR", &reading::status(&event["object"])?)
        }
        _ => "service".into(),
    })
}

fn model_opening(server: Server, query: &str) -> String {
    let request = api::decode_request(PATH, query);
    let is_served = match request.watch {
        true => (server.watch(&request, server.version()))
            .map(|mut watch| watch.next(server).or_else(|| watch.bookmark(server)).is_some()),
        false => server.list(&request, server.version()).map(|_| true).map_err(Refusal::Http),
    };
    match is_served {
        Ok(true) => "service".into(),
        Ok(false) => "silence".into(),
        Err(Refusal::Http(status)) => without_digits("HTTP", &status),
        Err(Refusal::InStream(status)) => without_digits("ERROR", &status),
    }
}

/// Returns the openings, on which the two agree.
async fn agree(remote: &Remote, model: Server<'_>, queries: &[String]) -> Result<Vec<String>> {
    let real = queries.iter().map(|query| real_opening(remote, query));
    let real = try_join_all(real).await?;
    for (query, real) in queries.iter().zip(&real) {
        assert_eq!(*real, model_opening(model, query), "for ?{query}");
    }
    Ok(real)
}

async fn create_x(remote: &Remote) -> Result<u64> {
    remote.create_namespace("mishaps").await?;
    version_of(&remote.expect(Method::POST, PATH, &json!({"metadata": {"name": "x"}})).await?)
}

#[tokio::test]
#[ignore = "needs a server: run `cargo xtask servers confirm`"]
async fn a_restored_cluster_takes_lost_versions_for_future_ones() -> Result<()> {
    let (main, restored) = (server("KUBECONFIG").await?, server("RESTORED").await?);
    let first_lost = create_x(&main).await?;
    // The restored server's own writes must not catch up with these.
    let mut lost = first_lost;
    while lost < first_lost + 200 {
        let object = json!({"metadata": {"name": "x"}, "data": {"after": lost.to_string()}});
        lost = version_of(&main.expect(Method::PUT, &format!("{PATH}/x"), &object).await?)?;
    }
    let again = create_x(&restored).await.context("the backup should be older than x")?;
    assert!(again < lost);

    let (mut store, x) = (Store::new(again - 1), Key::new("mishaps", "x"));
    store.skip_versions(lost - again);
    store.put(CollectionId::FIRST, &x, Labels::default());
    store.restore(again - 1);
    store.put(CollectionId::FIRST, &x, Labels::default());
    let asks =
        ["resourceVersionMatch=NotOlderThan", STREAMING, "watch=true&allowWatchBookmarks=true"];
    let queries =
        [lost, again - 1, 2].map(|at| asks.map(|ask| format!("{ask}&resourceVersion={at}")));
    let model = Server::new(&store, CollectionId::FIRST, &[]);
    // A watch from a lost version must hear nothing even of this.
    let write = async {
        tokio::time::sleep(Duration::from_secs(1)).await;
        restored.expect(Method::POST, PATH, &json!({"metadata": {"name": "y"}})).await
    };
    let (openings, _) = try_join(agree(&restored, model, queries.as_flattened()), write).await?;
    println!("at a lost version: {:?}", &openings[..3]);
    assert!(openings[0].starts_with("HTTP 504") && openings[2] == "silence");
    Ok(())
}

#[tokio::test]
#[ignore = "needs a server: run `cargo xtask servers confirm`"]
async fn streaming_lists_on_an_old_etcd_fail_inside_the_stream() -> Result<()> {
    let remote = server("ON_OLD_ETCD").await?;
    let mut store = Store::new(create_x(&remote).await? - 1);
    store.put(CollectionId::FIRST, &Key::new("mishaps", "x"), Labels::default());
    let queries = [
        format!("{STREAMING}&allowWatchBookmarks=true"),
        format!("{STREAMING}&allowWatchBookmarks=true&resourceVersion=0"),
        format!("{STREAMING}&resourceVersion=0"),
        "watch=true&allowWatchBookmarks=true&resourceVersion=0".into(),
        "watch=true&allowWatchBookmarks=true".into(),
        "watch=true".into(),
        "limit=1".into(),
    ];
    let model = Server::new(&store, CollectionId::FIRST, &[Quirk::FailingStreamingLists]);
    let openings = agree(&remote, model, &queries).await?;
    assert_eq!(openings[0], "ERROR 500 InternalError");
    let events = remote.text(&format!("{PATH}?{}", queries[0]), "application/json").await?;
    let error: Value = serde_json::from_str(&events)?;
    assert!(reading::status(&error["object"])?.rules_out_streaming(), "{error}");
    Ok(())
}
