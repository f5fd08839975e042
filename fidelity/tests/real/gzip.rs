//! Which watches are gzipped, and how, by `k8s.io/apiserver` v0.37 and by the model.

use std::io::Read;

use anyhow::Result;
use flate2::bufread::GzDecoder;
use kube::Config;
use watchcheck_harness::http::ModelServer;
use watchcheck_model::Scenario;

use crate::apiserver::{Remote, version_of};
use crate::required;

/// Ends the empty block that a flush writes.
const FLUSHED: [u8; 4] = [0, 0, 0xff, 0xff];

/// Whether this watch is gzipped. If so, its members are checked too.
async fn is_gzipped(api: &Remote, uri: &str) -> Result<bool> {
    let (head, body) = api.get_with(uri, &[("accept-encoding", "gzip")]).await?.into_parts();
    assert_eq!(head.status, 200, "{uri}");
    if !head.headers.contains_key("content-encoding") {
        return Ok(false);
    }
    let bytes = body.collect_bytes().await?;
    let (mut rest, mut markers) = (&bytes[..], 0);
    while !rest.is_empty() {
        let (mut member, mut events) = (GzDecoder::new(rest), String::new());
        member.read_to_string(&mut events)?;
        let (packed, after) = rest.split_at(rest.len() - member.into_inner().len());
        assert!(events.ends_with('\n'), "a member holds whole events");
        markers +=
            events.lines().last().iter().filter(|it| it.contains("initial-events-end")).count();
        // Behind the flush there are only an empty last block, and the trailer.
        let before_last_block = &packed[packed.len() - 17..packed.len() - 10];
        assert!(before_last_block.windows(4).any(|bytes| bytes == FLUSHED), "{packed:?}");
        rest = after;
    }
    assert_eq!(markers, 1, "the end marker ends a member");
    Ok(true)
}

#[tokio::test]
#[ignore = "needs a server: run `cargo xtask servers aggregated`"]
async fn the_same_watches_are_gzipped_in_the_same_way() -> Result<()> {
    let mut scenario = Scenario::default();
    scenario.server.filler_objects = 5;
    let model = ModelServer::new(&scenario).start()?;
    let mut outcomes = Vec::new();
    for url in [required::<String>("COLLECTION"), format!("{}/api/v1/configmaps", model.url())] {
        let url: http::Uri = url.parse()?;
        let mut config = Config::new(url.to_string().replace(url.path(), "").parse()?);
        (config.proxy_url, config.disable_compression) = (None, true);
        let api = Remote::new(config)?;
        let version = version_of(&serde_json::from_str(&api.text(url.path(), "*/*").await?)?)?;
        let mut uris = Vec::new();
        for from in [String::new(), "0".into(), version.to_string()] {
            for initial in ["", "sendInitialEvents=true", "sendInitialEvents=false"] {
                let matching =
                    if initial.is_empty() { "" } else { "&resourceVersionMatch=NotOlderThan" };
                uris.extend([false, true].map(|bookmarks| {
                    let options = format!("resourceVersion={from}&allowWatchBookmarks={bookmarks}");
                    format!(
                        "{}?watch=true&timeoutSeconds=2&{options}&{initial}{matching}",
                        url.path()
                    )
                }));
            }
        }
        let watches = uris.iter().map(|uri| is_gzipped(&api, uri));
        outcomes.push(futures::future::try_join_all(watches).await?);
    }
    assert_eq!(outcomes[0], outcomes[1]);
    assert_eq!(outcomes[0].iter().filter(|is_gzipped| **is_gzipped).count(), 5);
    Ok(())
}
