//! Reaches a real server as kubectl does: kubeconfig, context, TLS and credentials.

mod kubeconfig;
mod redirect;
mod token;

use std::collections::BTreeMap;
use std::error::Error;
use std::path::PathBuf;
use std::time::Duration;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use http::header::{ACCEPT_ENCODING, AUTHORIZATION};
use http::{HeaderValue, Request, Response, StatusCode, Uri};
use kube::client::{AuthError, Body};
use kube::config::AuthInfo;
use kube::{Client, Config};
use parking_lot::Mutex;
use secrecy::ExposeSecret;

use crate::redact::Redactor;
use redirect::Place;
use token::BearerToken;

/// As in Go's HTTP client.
const REDIRECTS_MAX: usize = 10;

/// How to reach a server.
#[derive(Clone, Debug)]
pub enum Target {
    /// As kubectl does.
    Kubeconfig {
        /// The file, or several to merge, joined as in `KUBECONFIG`.
        path: PathBuf,
        /// The context, if not the current one.
        context: Option<String>,
    },
    /// At a URL that needs no credentials.
    Url(String),
}

/// The body of an answer, as it was sent.
pub(crate) type RawBody = Body;

/// A client that follows redirects and renews its token, and otherwise interprets nothing.
pub(crate) struct Connection {
    client: Client,
    /// The server. Its path comes before that of each request.
    home: Place,
    token: Option<BearerToken>,
    asks_for_gzip: bool,
    /// The settings for any other origin, which hold no credentials.
    anonymous: Config,
    /// A client for each other origin that a redirect named.
    others: Mutex<BTreeMap<String, Client>>,
    /// The server's host and port.
    pub(crate) address: String,
    /// The kubeconfig's context.
    pub(crate) context: Option<String>,
    pub(crate) default_namespace: String,
    pub(crate) redactor: Redactor,
}

/// Why a request got no status line.
pub(crate) enum SendError {
    /// The request never reached the server.
    Unreachable(String),
    /// What came back is not HTTP.
    NotHttp,
    /// The connection ended.
    Broken(String),
}

impl Connection {
    pub(crate) async fn open(target: &Target, timeout: Duration) -> Result<Self, String> {
        let (mut config, context) = load(target).await?;
        let url = &config.cluster_url;
        let (mut home, address) = (Place::of(url).zip(url.authority().map(ToString::to_string)))
            .ok_or("the server's URL must start with http:// or https://")?;
        if address.contains('@') || url.query().is_some() {
            return Err("the server's URL must not hold credentials or a query; \
                        put credentials in a kubeconfig"
                .to_owned());
        }
        home.path.truncate(home.path.trim_end_matches('/').len());
        // A host that cannot be reached must show before the request counts as stalled.
        config.connect_timeout = Some(timeout / 2);
        config.default_retry = false;
        // The probe undoes gzip itself.
        let asks_for_gzip = !std::mem::replace(&mut config.disable_compression, true);
        let mut anonymous = config.clone();
        (anonymous.auth_info, anonymous.tls_server_name) = (AuthInfo::default(), None);

        let auth = config.auth_info.clone();
        let token = BearerToken::take_from(&mut config.auth_info).await?;
        let redactor = redactor(&auth, token.as_ref()).await;
        let default_namespace = config.default_namespace.clone();
        Ok(Self {
            client: client(config, &home.origin).await?,
            home,
            token,
            asks_for_gzip,
            anonymous,
            others: Mutex::default(),
            address,
            context,
            default_namespace,
            redactor,
        })
    }

    /// The server's URL.
    pub(crate) fn url(&self) -> String {
        format!("{}{}", self.home.origin, self.home.path)
    }

    /// The other origins that requests were redirected to.
    pub(crate) fn other_origins(&self) -> Vec<String> {
        self.others.lock().keys().map(|origin| self.redactor.clean(origin)).collect()
    }

    /// Whether requests are held up by the credential plugin, and not by the server.
    pub(crate) fn awaits_token(&self) -> bool {
        self.token.as_ref().is_some_and(BearerToken::is_renewing)
    }

    pub(crate) async fn send(
        &self,
        mut request: Request<Vec<u8>>,
    ) -> Result<Response<RawBody>, SendError> {
        let coding = if self.asks_for_gzip { "gzip" } else { "identity" };
        request.headers_mut().insert(ACCEPT_ENCODING, HeaderValue::from_static(coding));
        let path = format!("{}{}", self.home.path, request.uri());
        let mut place = Place { origin: self.home.origin.clone(), path };
        for _ in 0..=REDIRECTS_MAX {
            let path = place.path.parse::<Uri>();
            *request.uri_mut() = path.map_err(|error| SendError::Broken(error.to_string()))?;
            let answer = if place.origin == self.home.origin {
                self.send_home(&request).await?
            } else {
                self.send_elsewhere(&place.origin, &request).await?
            };
            match place.redirected(request.method(), &answer).map_err(SendError::Unreachable)? {
                Some(next) => place = next,
                None => return Ok(answer),
            }
        }
        Err(SendError::Unreachable(format!("it redirects more than {REDIRECTS_MAX} times")))
    }

    async fn send_home(&self, request: &Request<Vec<u8>>) -> Result<Response<RawBody>, SendError> {
        let Some(token) = &self.token else {
            return self.send_once(&self.client, request.clone()).await;
        };
        let send_with = async |header: &HeaderValue| {
            let mut request = request.clone();
            request.headers_mut().insert(AUTHORIZATION, header.clone());
            self.send_once(&self.client, request).await
        };
        let header = token.header().await;
        let answer = send_with(&header).await?;
        if answer.status() != StatusCode::UNAUTHORIZED {
            return Ok(answer);
        }
        let renewed = token.renew(&header).await.map_err(SendError::Unreachable)?;
        self.redactor.hide(bare_token(&renewed));
        if renewed == header { Ok(answer) } else { send_with(&renewed).await }
    }

    async fn send_elsewhere(
        &self,
        origin: &str,
        request: &Request<Vec<u8>>,
    ) -> Result<Response<RawBody>, SendError> {
        let unreachable = |cause: &str| {
            let origin = self.redactor.clean(origin);
            SendError::Unreachable(format!("it redirects to {origin}: {cause}"))
        };
        let known = self.others.lock().get(origin).cloned();
        let other = match known {
            Some(other) => other,
            None => client(self.anonymous.clone(), origin).await.map_err(|e| unreachable(&e))?,
        };
        self.others.lock().insert(origin.to_owned(), other.clone());
        match self.send_once(&other, request.clone()).await {
            Ok(answer) if answer.status() == StatusCode::UNAUTHORIZED => {
                Err(unreachable("401 Unauthorized, as credentials go to no other host"))
            }
            Err(SendError::Unreachable(cause)) => Err(unreachable(&cause)),
            outcome => outcome,
        }
    }

    async fn send_once(
        &self,
        client: &Client,
        request: Request<Vec<u8>>,
    ) -> Result<Response<RawBody>, SendError> {
        client.send(request.map(Body::from)).await.map_err(|error| {
            let text = self.redactor.clean(&explain(&error));
            let connecting = |cause: &(dyn Error + 'static)| {
                let error = cause.downcast_ref::<hyper_util::client::legacy::Error>();
                error.is_some_and(|error| error.is_connect()) || cause.is::<AuthError>()
            };
            let unparsable = |cause: &(dyn Error + 'static)| {
                cause.downcast_ref::<hyper::Error>().is_some_and(hyper::Error::is_parse)
            };
            if causes(&error).any(connecting) {
                SendError::Unreachable(text)
            } else if causes(&error).any(unparsable) {
                SendError::NotHttp
            } else {
                SendError::Broken(text)
            }
        })
    }
}

async fn load(target: &Target) -> Result<(Config, Option<String>), String> {
    match target {
        Target::Url(url) => {
            let url: Uri = url.parse().map_err(|error| format!("--url is no URL: {error}"))?;
            Ok((Config::new(url), None))
        }
        Target::Kubeconfig { path, context } => {
            let (config, context) = kubeconfig::load(path, context.as_deref()).await?;
            Ok((config, Some(context)))
        }
    }
}

/// On a thread of its own, because an `auth-provider` may run a command, and kube panics if that
/// prints more than a token.
async fn client(mut config: Config, origin: &str) -> Result<Client, String> {
    let failed = |cause: &str| format!("cannot set up the connection: {cause}");
    config.cluster_url = origin.parse().map_err(|_| failed("its URL is not valid"))?;
    let build = move || Client::try_from(config).map_err(|error| explain(&error));
    let built = tokio::task::spawn_blocking(build).await;
    built
        .unwrap_or_else(|_| Err("the credentials do not fit in a header".into()))
        .map_err(|e| failed(&e))
}

fn bare_token(header: &HeaderValue) -> &str {
    header.to_str().unwrap_or_default().trim_start_matches("Bearer ")
}

async fn redactor(auth: &AuthInfo, token: Option<&BearerToken>) -> Redactor {
    let inline = [&auth.token, &auth.password].into_iter().flatten();
    let mut secrets: Vec<String> = inline.map(|secret| secret.expose_secret().to_owned()).collect();
    if let (Some(user), Some(password)) = (&auth.username, &auth.password) {
        secrets.push(STANDARD.encode(format!("{user}:{}", password.expose_secret())));
    }
    if let Some(token) = token {
        secrets.push(bare_token(&token.header().await).to_owned());
    }
    Redactor::new(secrets, auth.auth_provider.is_some())
}

fn causes(error: &kube::Error) -> impl Iterator<Item = &(dyn Error + 'static)> {
    std::iter::successors(Some(error as &(dyn Error + 'static)), |error| (*error).source())
}

/// The root cause, without what an `auth-provider`'s command printed or a proxy's URL holds.
fn explain(error: &kube::Error) -> String {
    match causes(error).find_map(|cause| cause.downcast_ref::<AuthError>()) {
        Some(AuthError::AuthExecRun { cmd, out }) => {
            return format!("the auth-provider's command {cmd} failed with {}", out.status);
        }
        Some(other) => return other.to_string(),
        None => {}
    }
    match error {
        kube::Error::ProxyProtocolDisabled { .. }
        | kube::Error::ProxyProtocolUnsupported { .. } => {
            "only http and https proxies are supported".to_owned()
        }
        _ => causes(error).last().map(ToString::to_string).unwrap_or_default(),
    }
}
