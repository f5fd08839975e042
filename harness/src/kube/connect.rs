//! Reaches a real server as kubectl does: kubeconfig, context, TLS and credentials.

use std::error::Error;
use std::path::{MAIN_SEPARATOR, Path};
use std::time::Duration;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use http::{Request, Response, Uri};
use kube::client::{AuthError, Body};
use kube::config::{KubeConfigOptions, Kubeconfig, KubeconfigError};
use kube::{Client, Config};
use secrecy::ExposeSecret;

use crate::probe::{Redactor, Target};
use crate::read_text;

const KUBECONFIG_MEBIBYTES_MAX: u64 = 16;

/// The body of an answer.
pub(crate) type AnswerBody = Body;

/// A client that sends each request once, and interprets nothing.
pub(crate) struct Connection {
    client: Client,
    /// The server's host and port.
    pub(crate) address: String,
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
        let mut config = load(target).await?;
        let url = &config.cluster_url;
        let authority =
            url.authority().filter(|_| matches!(url.scheme_str(), Some("http" | "https")));
        let address = authority.ok_or("the server's URL must start with http:// or https://")?;
        if address.as_str().contains('@') || url.query().is_some() {
            return Err("the server's URL must not hold credentials or a query; \
                        put credentials in a kubeconfig"
                .to_owned());
        }
        let address = address.to_string();
        // kube panics on a token that does not fit in a header.
        let token = config.auth_info.token.as_ref().map_or("", ExposeSecret::expose_secret);
        if !token.bytes().all(|byte| matches!(byte, b' '..=b'~')) {
            return Err("the kubeconfig's token has a line break or another character that is \
                        not printable ASCII"
                .to_owned());
        }
        // A host that cannot be reached must show before the request counts as stalled.
        config.connect_timeout = Some(timeout / 2);
        config.default_retry = false;
        let (default_namespace, redactor) = (config.default_namespace.clone(), redactor(&config));
        let client = Client::try_from(config)
            .map_err(|error| format!("cannot set up the connection: {}", explain(&error)))?;
        Ok(Self { client, address, default_namespace, redactor })
    }

    pub(crate) async fn send(
        &self,
        request: Request<Vec<u8>>,
    ) -> Result<Response<AnswerBody>, SendError> {
        self.client.send(request.map(Body::from)).await.map_err(|error| {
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

async fn load(target: &Target) -> Result<Config, String> {
    match target {
        Target::Url(url) => {
            let url: Uri = url.parse().map_err(|error| format!("--url is no URL: {error}"))?;
            Ok(Config::new(url))
        }
        Target::Kubeconfig { path, context } => {
            let failed = |error: KubeconfigError| {
                let cause = match error {
                    // The parser's own message quotes the lines around, which may hold a token.
                    KubeconfigError::Parse(error) => match error.location() {
                        Some(place) => {
                            format!("it is not a valid kubeconfig (line {})", place.line())
                        }
                        None => "it is not a valid kubeconfig".to_owned(),
                    },
                    KubeconfigError::LoadContext(name) => format!("it has no context {name:?}"),
                    KubeconfigError::ReadConfig(error, _) => error.to_string(),
                    other => other.to_string(),
                };
                format!("cannot use the kubeconfig {}: {cause}", path.display())
            };
            let options = KubeConfigOptions { context: context.clone(), ..Default::default() };
            let file = read_kubeconfig(path).map_err(failed)?;
            Config::from_custom_kubeconfig(file, &options).await.map_err(failed)
        }
    }
}

/// kube's own reader has no limit on size, and panics on UTF-16 that is cut short.
fn read_kubeconfig(path: &Path) -> Result<Kubeconfig, KubeconfigError> {
    let text = read_text(path, KUBECONFIG_MEBIBYTES_MAX)
        .map_err(|error| KubeconfigError::ReadConfig(error, path.into()))?;
    let mut file = Kubeconfig::from_yaml(&text)?;
    // As with kubectl, the files that it names are relative to it.
    let resolve = |name: &mut String| *name = path.with_file_name(&*name).display().to_string();
    let clusters = file.clusters.iter_mut().filter_map(|named| named.cluster.as_mut());
    clusters.filter_map(|cluster| cluster.certificate_authority.as_mut()).for_each(resolve);
    for user in file.auth_infos.iter_mut().filter_map(|named| named.auth_info.as_mut()) {
        let command = user.exec.as_mut().and_then(|exec| exec.command.as_mut());
        let files = [&mut user.client_certificate, &mut user.client_key, &mut user.token_file];
        let plugin = command.filter(|command| command.contains(MAIN_SEPARATOR));
        files.into_iter().flatten().chain(plugin).for_each(resolve);
    }
    Ok(file)
}

fn redactor(config: &Config) -> Redactor {
    let auth = &config.auth_info;
    let inline = [&auth.token, &auth.password].into_iter().flatten();
    let mut secrets: Vec<String> = inline.map(|secret| secret.expose_secret().to_owned()).collect();
    if let (Some(user), Some(password)) = (&auth.username, &auth.password) {
        secrets.push(STANDARD.encode(format!("{user}:{}", password.expose_secret())));
    }
    let from_file = auth.token_file.as_ref().and_then(|path| std::fs::read_to_string(path).ok());
    secrets.extend(from_file.map(|token| token.trim().to_owned()));
    Redactor::new(secrets, auth.exec.is_some() || auth.auth_provider.is_some())
}

fn causes(error: &kube::Error) -> impl Iterator<Item = &(dyn Error + 'static)> {
    std::iter::successors(Some(error as &(dyn Error + 'static)), |error| (*error).source())
}

/// The root cause, without what a credential plugin printed or a proxy's URL holds.
fn explain(error: &kube::Error) -> String {
    match causes(error).find_map(|cause| cause.downcast_ref::<AuthError>()) {
        Some(AuthError::AuthExecRun { out, .. }) => {
            return format!("the credential plugin failed with {}", out.status);
        }
        Some(AuthError::AuthExecParse(_)) => {
            return "the credential plugin printed no ExecCredential".to_owned();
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
