//! An async client that gets in with a server's kubeconfig, and speaks the protocol that a test picks.

use std::io;
use std::sync::Arc;

use bytes::Bytes;
use h2::RecvStream;
use h2::client::SendRequest;
use http::{Request, Response};
use kube::client::ConfigExt;
use kube::config::{KubeConfigOptions, Kubeconfig};
use secrecy::ExposeSecret;
use tokio::net::TcpStream;
use tokio::task::JoinHandle;
use tokio_rustls::TlsConnector;
use tokio_rustls::client::TlsStream;
use watchcheck_harness::http::{ModelServer, RunningServer};
use watchcheck_model::{InitialObject, Key, Labels, Scenario, Step};

/// The server has a/x at version 2.
pub(crate) fn scenario(steps: &[Step]) -> Scenario {
    let objects = vec![InitialObject { object: Key::new("a", "x"), labels: Labels::default() }];
    Scenario { objects, steps: steps.to_vec(), ..Scenario::default() }
}

pub(crate) fn update() -> Step {
    Step::Update { object: Key::new("a", "x") }
}

pub(crate) struct Peer {
    pub(crate) server: RunningServer,
    config: kube::Config,
}

pub(crate) struct Http2 {
    sender: SendRequest<Bytes>,
    pub(crate) pings: h2::PingPong,
    /// Ends with the connection.
    pub(crate) task: JoinHandle<Result<(), h2::Error>>,
}

impl Peer {
    pub(crate) async fn of(scenario: &Scenario) -> Self {
        let server = ModelServer::new(scenario).tls().start().unwrap();
        let kubeconfig = Kubeconfig::from_yaml(server.kubeconfig()).unwrap();
        let options = KubeConfigOptions::default();
        let config = kube::Config::from_custom_kubeconfig(kubeconfig, &options).await.unwrap();
        assert!(!config.accept_invalid_certs);
        Self { server, config }
    }

    /// As it is now.
    pub(crate) fn token(&self) -> String {
        match &self.config.auth_info.token_file {
            Some(file) => std::fs::read_to_string(file).unwrap(),
            None => self.config.auth_info.token.as_ref().unwrap().expose_secret().into(),
        }
    }

    pub(crate) async fn tcp(&self) -> TcpStream {
        TcpStream::connect(self.server.url().trim_start_matches("https://")).await.unwrap()
    }

    pub(crate) async fn tls(&self, protocols: &[&str]) -> TlsStream<TcpStream> {
        self.tls_to(self.tcp().await, protocols).await.unwrap()
    }

    pub(crate) async fn tls_to(
        &self,
        stream: TcpStream,
        protocols: &[&str],
    ) -> io::Result<TlsStream<TcpStream>> {
        let mut config = self.config.rustls_client_config().unwrap();
        config.alpn_protocols = protocols.iter().map(|name| name.as_bytes().into()).collect();
        TlsConnector::from(Arc::new(config)).connect("127.0.0.1".try_into().unwrap(), stream).await
    }

    pub(crate) async fn http2(&self) -> Http2 {
        let stream = self.tls(&["h2", "http/1.1"]).await;
        let (sender, mut connection) = h2::client::handshake(stream).await.unwrap();
        Http2 { sender, pings: connection.ping_pong().unwrap(), task: tokio::spawn(connection) }
    }
}

impl Http2 {
    /// `path` follows that of namespace a's ConfigMaps.
    pub(crate) async fn send(
        &self,
        token: &str,
        path: &str,
        headers: &[(&str, &str)],
        posted: Option<String>,
    ) -> Result<Response<RecvStream>, h2::Error> {
        let request = Request::builder()
            .method(if posted.is_some() { "POST" } else { "GET" })
            .uri(format!("https://127.0.0.1{}{path}", crate::client::COLLECTION))
            .header("authorization", format!("Bearer {token}"));
        let request = headers.iter().fold(request, |it, (name, value)| it.header(*name, *value));
        let mut sender = self.sender.clone().ready().await?;
        let (response, mut body) =
            sender.send_request(request.body(()).unwrap(), posted.is_none())?;
        posted.into_iter().try_for_each(|text| body.send_data(text.into(), true))?;
        response.await
    }

    pub(crate) async fn get(
        &self,
        token: &str,
        path: &str,
    ) -> Result<Response<RecvStream>, h2::Error> {
        self.send(token, path, &[], None).await
    }
}

/// The chunks of a body, and how it ended.
pub(crate) async fn read(response: Response<RecvStream>) -> (Vec<Bytes>, Option<h2::Error>) {
    let (mut body, mut chunks) = (response.into_body(), Vec::new());
    loop {
        match body.data().await {
            Some(Ok(chunk)) => {
                let _ = body.flow_control().release_capacity(chunk.len());
                chunks.push(chunk);
            }
            ending => return (chunks, ending.and_then(Result::err)),
        }
    }
}

pub(crate) fn text(chunks: &[Bytes]) -> String {
    String::from_utf8_lossy(&chunks.concat()).into()
}
