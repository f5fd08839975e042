//! A load balancer on loopback that can misbehave. It makes up no answer: it only routes, holds
//! back and cuts what real servers send, or has them refuse a request.

use std::net::Ipv4Addr;
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::Result;
use futures::future::pending;
use http::Method;
use http_body_util::BodyExt;
use kube::{Client, Config};
use parking_lot::Mutex;
use serde_json::Value;
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};
use tokio::net::{TcpListener, TcpStream};

use crate::apiserver::{Events, Remote};

/// What happens to a request or its answer.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Fault {
    None,
    /// The answer arrives whole, after this long.
    Late(Duration),
    /// Nothing arrives, and the connection stays open.
    Stall,
    /// The headers arrive, and the connection stays open.
    StallAfterHeaders,
    /// The headers arrive, and then the proper end of the body.
    Close,
    /// So many events arrive in one piece, and then the proper end of the body.
    CloseAfter(usize),
    /// The headers arrive, and then the socket is closed.
    Break,
    /// The headers arrive, and then the socket is reset.
    Reset,
    /// The server is asked for this version, and not for the client's.
    AskFor(u64),
}

/// A request that passed through.
#[derive(Clone, Debug)]
pub(crate) struct Passed {
    pub(crate) watch: bool,
    asked: Instant,
    answered: Instant,
    /// The real server's status code.
    pub(crate) code: u16,
    pub(crate) retry_after: Option<Duration>,
}

type Route = dyn Fn(&str) -> (Remote, Fault) + Send + Sync;

pub(crate) struct Proxy {
    /// A stock kube client that talks to this proxy.
    pub(crate) client: Client,
    config: Config,
    log: Arc<Mutex<Vec<Passed>>>,
}

impl Proxy {
    /// `route` picks the server and the fault for each URI.
    pub(crate) async fn start(
        route: impl Fn(&str) -> (Remote, Fault) + Send + Sync + 'static,
    ) -> Result<Self> {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await?;
        let config = Config::new(format!("http://{}", listener.local_addr()?).parse()?);
        let proxy = Self { client: config.clone().try_into()?, config, log: Arc::default() };
        let (route, log): (Arc<Route>, _) = (Arc::new(route), Arc::clone(&proxy.log));
        tokio::spawn(async move {
            while let Ok((stream, _)) = listener.accept().await {
                let (route, log) = (Arc::clone(&route), Arc::clone(&log));
                tokio::spawn(async move { forward(stream, &*route, &log).await });
            }
        });
        Ok(proxy)
    }

    /// Takes the retry layer out of its client.
    pub(crate) fn without_retries(mut self) -> Result<Self> {
        self.config.default_retry = false;
        Ok(Self { client: self.config.clone().try_into()?, ..self })
    }

    pub(crate) fn requests(&self) -> Vec<Passed> {
        self.log.lock().clone()
    }
}

/// The time from each answer to the next request.
pub(crate) fn gaps(requests: &[Passed]) -> Vec<Duration> {
    requests.windows(2).map(|pair| pair[1].asked - pair[0].answered).collect()
}

fn chunk(data: &[u8]) -> Vec<u8> {
    [format!("{:x}\r\n", data.len()).as_bytes(), data, b"\r\n"].concat()
}

/// Serves one GET. The HTTP is written by hand, since a library would not cut it short.
async fn forward(stream: TcpStream, route: &Route, log: &Mutex<Vec<Passed>>) -> Result<()> {
    stream.set_nodelay(true)?;
    let (mut stream, mut head) = (BufReader::new(stream), String::new());
    while stream.read_line(&mut head).await? > "\r\n".len() {}
    let (uri, asked) = (head.split(' ').nth(1).unwrap_or_default(), Instant::now());
    let (server, fault) = route(uri);
    let sent = match fault {
        // Of a repeated parameter, the first counts.
        Fault::AskFor(version) => uri.replacen('?', &format!("?resourceVersion={version}&"), 1),
        _ => uri.into(),
    };
    let response = server.send(Method::GET, &sent, &Value::Null).await?;
    let (status, watch) = (response.status(), uri.contains("watch=true"));
    let seconds =
        response.headers().get("retry-after").and_then(|it| it.to_str().ok()?.parse().ok());
    let (code, retry_after) = (status.as_u16(), seconds.map(Duration::from_secs));
    log.lock().push(Passed { watch, asked, answered: Instant::now(), code, retry_after });
    match fault {
        Fault::Stall => return pending().await,
        Fault::Late(delay) => tokio::time::sleep(delay).await,
        _ => {}
    }

    let mut head =
        format!("HTTP/1.1 {status}\r\nconnection: close\r\ntransfer-encoding: chunked\r\n");
    for name in ["content-type", "retry-after"] {
        if let Some(value) = response.headers().get(name) {
            head += &format!("{name}: {}\r\n", value.to_str()?);
        }
    }
    stream.write_all(format!("{head}\r\n").as_bytes()).await?;
    match fault {
        Fault::Stall | Fault::StallAfterHeaders => return pending().await,
        Fault::Break => return Ok(()),
        Fault::Reset => {
            // A reset discards what the client has not read yet.
            tokio::time::sleep(Duration::from_millis(200)).await;
            return Ok(stream.get_ref().set_zero_linger()?);
        }
        Fault::Close => {}
        Fault::CloseAfter(count) => {
            let (mut events, mut lines) = (Events::new(response), String::new());
            for _ in 0..count {
                lines.extend(events.next().await?.map(|event| format!("{event}\n")));
            }
            stream.write_all(&chunk(lines.as_bytes())).await?;
        }
        Fault::None | Fault::Late(_) | Fault::AskFor(_) => {
            let mut body = response.into_body();
            while let Some(frame) = body.frame().await {
                let data = frame?.into_data().unwrap_or_default();
                if !data.is_empty() {
                    stream.write_all(&chunk(&data)).await?;
                }
            }
        }
    }
    Ok(stream.write_all(b"0\r\n\r\n").await?)
}
