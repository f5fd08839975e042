//! Protobuf, metadata alone, aggregated discovery and WebSockets, asked of a real server and of the model.

use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Context, Result};
use futures::StreamExt;
use http::Method;
use kube::Config;
use kube::client::ConfigExt;
use kube::config::{KubeConfigOptions, Kubeconfig};
use secrecy::ExposeSecret;
use serde_json::{Value, json};
use tokio::net::TcpStream;
use tokio_rustls::TlsConnector;
use tokio_rustls::client::TlsStream;
use tokio_tungstenite::client_async;
use tokio_tungstenite::tungstenite::client::IntoClientRequest;
use tokio_tungstenite::tungstenite::{Error, Message};
use watchcheck_harness::http::{ModelServer, RunningServer};
use watchcheck_model::Scenario;
use watchcheck_model::api::{protobuf_event_from_json, protobuf_from_json};

use crate::apiserver::{Remote, read_config, version_of};
use crate::required;

const JSON: &str = "application/json";
const PROTOBUF: &str = "application/vnd.kubernetes.protobuf";
const OBJECT: &str = ";as=PartialObjectMetadata;g=meta.k8s.io;v=v1";
const LIST: &str = ";as=PartialObjectMetadataList;g=meta.k8s.io;v=v1";
const AGGREGATED: &str = "application/json;g=apidiscovery.k8s.io;v=v2;as=APIGroupDiscoveryList";

/// A server with two ConfigMaps in a namespace of the test's own.
struct Side {
    config: Config,
    api: Remote,
    path: String,
}

impl Side {
    async fn real(namespace: &str) -> Result<Self> {
        let config = read_config(&required::<PathBuf>("KUBECONFIG")).await?;
        Remote::new(config.clone())?.create_namespace(namespace).await?;
        Self::filled(config, namespace).await
    }

    async fn model(namespace: &str) -> Result<(Self, RunningServer)> {
        let server = ModelServer::new(&Scenario::default()).tls().start()?;
        let kubeconfig = Kubeconfig::from_yaml(server.kubeconfig())?;
        let mut config =
            Config::from_custom_kubeconfig(kubeconfig, &KubeConfigOptions::default()).await?;
        config.proxy_url = None;
        Ok((Self::filled(config, namespace).await?, server))
    }

    async fn filled(config: Config, namespace: &str) -> Result<Self> {
        let (api, path) =
            (Remote::new(config.clone())?, format!("/api/v1/namespaces/{namespace}/configmaps"));
        for name in ["x", "y"] {
            let metadata =
                json!({"name": name, "labels": {"app": "web"}, "annotations": {"a": "é\n"}});
            let mut object = json!({"metadata": metadata, "data": {"k": "→", "l": "v"}, "binaryData": {"b": "AP8="}});
            api.expect(Method::POST, &path, &object).await?;
            // This clears the managed fields, which the model does not have.
            object["metadata"]["managedFields"] = json!([{}]);
            api.expect(Method::PUT, &format!("{path}/{name}"), &object).await?;
        }
        Ok(Self { config, api, path })
    }

    async fn get(&self, rest: &str, accept: &str) -> Result<(String, Vec<u8>)> {
        let uri =
            if rest.starts_with("/api") { rest.into() } else { format!("{}{rest}", self.path) };
        let (head, body) = self.api.get_with(&uri, &[("accept", accept)]).await?.into_parts();
        let told = format!("{} {}", head.status, head.headers["content-type"].to_str()?);
        Ok((told, body.collect_bytes().await?.into()))
    }

    async fn tls(&self, protocols: &[&str]) -> Result<TlsStream<TcpStream>> {
        let mut tls = self.config.rustls_client_config()?;
        tls.alpn_protocols = protocols.iter().map(|name| name.as_bytes().into()).collect();
        let address = self.config.cluster_url.authority().context("no address")?.as_str();
        let stream = TcpStream::connect(address).await?;
        Ok(TlsConnector::from(Arc::new(tls)).connect("127.0.0.1".try_into()?, stream).await?)
    }

    /// The kinds of message that a WebSocket gets, or the status that comes in its place.
    async fn websocket(
        &self,
        query: &str,
        headers: &[(&'static str, &str)],
    ) -> Result<Vec<String>> {
        let url = format!("wss://127.0.0.1{}?watch=true&timeoutSeconds=1{query}", self.path);
        let mut request = url.into_client_request()?;
        let token = self.config.auth_info.token.as_ref().context("no token")?.expose_secret();
        let bearer = format!("Bearer {token}");
        for (name, value) in headers.iter().chain(&[("authorization", &*bearer)]) {
            request.headers_mut().insert(*name, value.parse()?);
        }
        let socket = match client_async(request, self.tls(&["http/1.1"]).await?).await {
            Err(Error::Http(answer)) => return Ok(vec![answer.status().to_string()]),
            opened => opened?.0,
        };
        let tell = |message| match message {
            Message::Text(event) => {
                format!("text {:.17}…{:?}", event.as_str(), event.chars().last())
            }
            Message::Binary(event) => format!("binary {}", event[..7].escape_ascii()),
            other => format!("{other:?}"),
        };
        Ok(socket.filter_map(async |message| message.ok()).map(tell).collect().await)
    }
}

#[tokio::test]
#[ignore = "needs a server: run `cargo xtask servers fidelity`"]
async fn real_json_translates_to_the_real_protobuf_byte_for_byte() -> Result<()> {
    let real = Side::real("protobuf").await?;
    let version = version_of(&real.api.expect(Method::GET, &real.path, &Value::Null).await?)?;
    let exact = format!("?resourceVersion={version}&resourceVersionMatch=Exact");
    let page = format!("{exact}&limit=1");
    for (rest, form) in [
        (&*exact, ""),
        (&exact, LIST),
        (&page, ""),
        ("/x", ""),
        ("/x", OBJECT),
        ("/missing", ""),
        ("?resourceVersionMatch=Exact", ""),
    ] {
        let json = serde_json::from_slice(&real.get(rest, &format!("{JSON}{form}")).await?.1)?;
        let (_, bytes) = real.get(rest, &format!("{PROTOBUF}{form}")).await?;
        let ours = protobuf_from_json(&json).context("not translated")?;
        assert_eq!(
            ours.escape_ascii().to_string(),
            bytes.escape_ascii().to_string(),
            "{rest} {form}"
        );
    }
    for form in ["", OBJECT] {
        let watch = "?watch=true&timeoutSeconds=2&fieldSelector=metadata.name%3Dx";
        let json = serde_json::from_slice(&real.get(watch, &format!("{JSON}{form}")).await?.1)?;
        let (_, frame) = real.get(watch, &format!("{PROTOBUF}{form}")).await?;
        let event = protobuf_event_from_json(&json).context("not translated")?;
        assert_eq!([&(event.len() as u32).to_be_bytes()[..], &event].concat(), frame, "{form}");
    }
    Ok(())
}

#[tokio::test]
#[ignore = "needs a server: run `cargo xtask servers fidelity`"]
async fn both_choose_the_same_protocol_and_form() -> Result<()> {
    let (real, (model, _server)) = (Side::real("choices").await?, Side::model("choices").await?);
    for side in [&real, &model] {
        let stream = side.tls(&["http/1.1", "h2"]).await?;
        assert_eq!(stream.get_ref().1.alpn_protocol(), Some(&b"h2"[..]));
    }
    let watch = "?watch=true&timeoutSeconds=1";
    for (rest, accept) in [
        ("", format!("{PROTOBUF},{JSON}")),
        ("", format!("{PROTOBUF};q=0.5,{JSON}")),
        ("", format!("*/*,{PROTOBUF}")),
        ("", format!("{PROTOBUF}{LIST},{JSON}")),
        ("", format!("{JSON}{LIST}")),
        ("", format!("{JSON}{OBJECT}")),
        ("", "application/unknown".into()),
        ("/x", format!("{JSON}{OBJECT}")),
        ("/missing", PROTOBUF.into()),
        ("?resourceVersionMatch=Exact", PROTOBUF.into()),
        (watch, PROTOBUF.into()),
        (watch, format!("{JSON}{OBJECT}")),
        ("/api", format!("{AGGREGATED},{JSON}")),
        ("/apis", AGGREGATED.into()),
    ] {
        let mut answers = Vec::new();
        for side in [&real, &model] {
            let (head, body) = side.get(rest, &accept).await?;
            let kinds = [
                "Status",
                "ConfigMapList",
                "PartialObjectMetadataList",
                "PartialObjectMetadata",
                "APIGroupDiscoveryList",
            ];
            let start = match serde_json::from_slice::<Value>(&body) {
                Ok(document) => document["kind"].to_string(),
                Err(_) => String::from_utf8_lossy(&body[..body.len().min(80)]).into(),
            };
            answers.push((head, kinds.into_iter().find(|kind| start.contains(kind))));
        }
        assert_eq!(answers[0], answers[1], "{rest} {accept}");
    }
    Ok(())
}

#[tokio::test]
#[ignore = "needs a server: run `cargo xtask servers fidelity`"]
async fn aggregated_discovery_says_the_same_of_config_maps() -> Result<()> {
    let (real, (model, _server)) = (Side::real("found").await?, Side::model("found").await?);
    let mut entries = Vec::new();
    for side in [&real, &model] {
        let list: Value = serde_json::from_slice(&side.get("/api", AGGREGATED).await?.1)?;
        let version = &list["items"][0]["versions"][0];
        let mut resources = version["resources"].as_array().into_iter().flatten();
        let mut entry =
            resources.find(|it| it["resource"] == "configmaps").context("none")?.clone();
        entry["verbs"]
            .as_array_mut()
            .context("no verbs")?
            .retain(|verb| verb != "deletecollection");
        entries.push(json!([list["apiVersion"], version["version"], version["freshness"], entry]));
    }
    assert_eq!(entries[0], entries[1]);
    Ok(())
}

#[tokio::test]
#[ignore = "needs a server: run `cargo xtask servers fidelity`"]
async fn websockets_open_send_and_close_alike() -> Result<()> {
    let (real, (model, _server)) = (Side::real("sockets").await?, Side::model("sockets").await?);
    let origin = ("origin", "https://127.0.0.1");
    for (query, headers, count) in [
        ("", &[origin][..], 3),
        ("", &[origin, ("accept", PROTOBUF)], 3),
        ("", &[origin, ("sec-websocket-protocol", "any")], 3),
        ("", &[origin, ("sec-websocket-protocol", "one, other")], 1),
        ("", &[origin, ("sec-websocket-version", "7")], 1),
        ("&resourceVersionMatch=Exact", &[origin], 1),
        ("", &[], 1),
    ] {
        let messages = real.websocket(query, headers).await?;
        assert_eq!(messages, model.websocket(query, headers).await?, "{query} {headers:?}");
        assert_eq!(messages.len(), count, "{messages:?}");
    }
    Ok(())
}
