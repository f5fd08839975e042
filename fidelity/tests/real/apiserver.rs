//! Raw HTTP to the real server, and to the etcd behind it.

use std::net::SocketAddr;
use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use http::{Method, Request, Response};
use http_body_util::BodyExt;
use kube::client::Body;
use kube::config::{KubeConfigOptions, Kubeconfig};
use kube::{Client, Config};
use serde_json::{Value, json};

/// How long to wait for something that is due. A loaded machine must not look like a fault.
pub(crate) const PATIENCE: Duration = Duration::from_secs(30);

#[derive(Clone)]
pub(crate) struct Remote(Client);

pub(crate) async fn read_config(kubeconfig: &Path) -> Result<Config> {
    let kubeconfig = Kubeconfig::read_from(kubeconfig)?;
    let mut config =
        Config::from_custom_kubeconfig(kubeconfig, &KubeConfigOptions::default()).await?;
    config.proxy_url = None;
    Ok(config)
}

impl Remote {
    pub(crate) async fn apiserver(kubeconfig: &Path) -> Result<Self> {
        Self::new(read_config(kubeconfig).await?)
    }

    pub(crate) fn etcd(address: SocketAddr) -> Result<Self> {
        Self::new(Config::new(format!("http://{address}").parse()?))
    }

    pub(crate) fn new(mut config: Config) -> Result<Self> {
        config.default_retry = false;
        Ok(Self(Client::try_from(config)?))
    }

    pub(crate) async fn send(
        &self,
        method: Method,
        uri: &str,
        body: &Value,
    ) -> Result<Response<Body>> {
        self.send_as(method, uri, "application/json", body).await
    }

    pub(crate) async fn send_as(
        &self,
        method: Method,
        uri: &str,
        media_type: &str,
        body: &Value,
    ) -> Result<Response<Body>> {
        let body =
            if body.is_null() { Body::empty() } else { body.to_string().into_bytes().into() };
        let request = Request::builder().method(method).uri(uri);
        let request = request.header("content-type", media_type).body(body)?;
        let response = tokio::time::timeout(PATIENCE, self.0.send(request)).await;
        Ok(response.with_context(|| format!("no answer to {uri}"))??)
    }

    pub(crate) async fn get_with(
        &self,
        uri: &str,
        headers: &[(&str, &str)],
    ) -> Result<Response<Body>> {
        let request =
            headers.iter().fold(Request::get(uri), |it, (name, value)| it.header(*name, *value));
        Ok(self.0.send(request.body(Body::empty())?).await?)
    }

    /// The text of a successful GET with this `Accept` header.
    pub(crate) async fn text(&self, uri: &str, accept: &str) -> Result<String> {
        let request = Request::get(uri).header("accept", accept).body(Vec::new())?;
        Ok(self.0.request_text(request).await?)
    }

    /// The status code and JSON body of an answer.
    pub(crate) async fn call(
        &self,
        method: Method,
        uri: &str,
        body: &Value,
    ) -> Result<(u16, Value)> {
        read_whole(self.send(method, uri, body).await?).await
    }

    /// The body of an answer that must be a success.
    pub(crate) async fn expect(&self, method: Method, uri: &str, body: &Value) -> Result<Value> {
        let (code, answer) = self.call(method, uri, body).await?;
        ensure!(code < 300, "{uri} was answered with {code}: {answer}");
        Ok(answer)
    }

    pub(crate) async fn create_namespace(&self, name: &str) -> Result<()> {
        let namespace = json!({"metadata": {"name": name}});
        let (code, answer) = self.call(Method::POST, "/api/v1/namespaces", &namespace).await?;
        ensure!(matches!(code, 201 | 409), "cannot create the namespace {name}: {answer}");
        Ok(())
    }

    /// On etcd: drops every version below `version`.
    pub(crate) async fn compact(&self, version: u64) -> Result<()> {
        self.expect(Method::POST, "/v3/kv/compaction", &json!({"revision": version}))
            .await
            .map(drop)
    }
}

pub(crate) async fn read_whole(response: Response<Body>) -> Result<(u16, Value)> {
    let code = response.status().as_u16();
    Ok((code, serde_json::from_slice(&response.into_body().collect_bytes().await?)?))
}

/// The `metadata.resourceVersion` of an object or a list.
pub(crate) fn version_of(value: &Value) -> Result<u64> {
    let text = value["metadata"]["resourceVersion"].as_str();
    Ok(text.with_context(|| format!("no version in {value}"))?.parse()?)
}

/// The body of a watch.
pub(crate) struct Events {
    body: Body,
    unread: Vec<u8>,
}

impl Events {
    pub(crate) fn new(response: Response<Body>) -> Self {
        Self { body: response.into_body(), unread: Vec::new() }
    }

    /// The next event, or `None` once the watch has closed.
    pub(crate) async fn next(&mut self) -> Result<Option<Value>> {
        loop {
            if let Some(end) = self.unread.iter().position(|&byte| byte == b'\n') {
                let line: Vec<_> = self.unread.drain(..=end).collect();
                return Ok(Some(serde_json::from_slice(&line)?));
            }
            let Some(frame) = self.body.frame().await else { return Ok(None) };
            self.unread.extend(frame?.into_data().unwrap_or_default());
        }
    }
}
