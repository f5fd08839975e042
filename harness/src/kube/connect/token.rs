//! Bearer tokens from a file or a credential plugin.
//!
//! kube would get them itself, but it keeps a file's line break, panics on a plugin's, and runs a
//! plugin three times in a way that nothing can interrupt.

use std::path::Path;
use std::process::Stdio;
use std::sync::atomic::{AtomicBool, Ordering};

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use http::HeaderValue;
use kube::config::{AuthInfo, ExecConfig, ExecInteractiveMode};
use secrecy::ExposeSecret;
use serde::Deserialize;
use serde_json::json;
use tokio::io::AsyncReadExt;
use tokio::process::Command;
use tokio::sync::Mutex;

use crate::read_text;

const MEBIBYTES_MAX: u64 = 1;

/// A token that is fetched again when the server stops accepting it.
pub(super) struct BearerToken {
    source: Source,
    header: Mutex<HeaderValue>,
    renewing: AtomicBool,
}

enum Source {
    File(String),
    Plugin(Box<ExecConfig>),
}

/// The `status` of an `ExecCredential`.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Credential {
    token: String,
    client_certificate_data: String,
    client_key_data: String,
}

impl BearerToken {
    /// Takes the token file or the plugin out of `auth`, if that is what it logs in with. A
    /// plugin's client certificate is put there instead.
    pub(super) async fn take_from(auth: &mut AuthInfo) -> Result<Option<Self>, String> {
        auth.token.take_if(|token| token.expose_secret().is_empty());
        let provided = auth.auth_provider.iter().flat_map(|provider| {
            ["id-token", "access-token"].into_iter().filter_map(|key| provider.config.get(key))
        });
        let inline = auth.token.iter().map(ExposeSecret::expose_secret);
        for token in inline.chain(provided.map(String::as_str)) {
            bearer(token).map_err(|problem| format!("the kubeconfig's token {problem}"))?;
        }
        let has_password = auth.username.is_some() && auth.password.is_some();
        if auth.auth_provider.is_some() || has_password || auth.token.is_some() {
            return Ok(None);
        }
        let source = match (auth.token_file.take(), auth.exec.take()) {
            (Some(path), _) => Source::File(path),
            (None, Some(plugin)) => Source::Plugin(Box::new(plugin)),
            (None, None) => return Ok(None),
        };
        let credential = source.fetch().await?;
        if !credential.client_certificate_data.is_empty() {
            auth.client_certificate_data =
                Some(STANDARD.encode(&credential.client_certificate_data));
            auth.client_key_data = Some(STANDARD.encode(&credential.client_key_data).into());
            if credential.token.is_empty() {
                return Ok(None);
            }
        }
        let header = Mutex::new(source.header(&credential)?);
        Ok(Some(Self { source, header, renewing: AtomicBool::new(false) }))
    }

    pub(super) async fn header(&self) -> HeaderValue {
        self.header.lock().await.clone()
    }

    /// The token that follows a rejected one. It is the same if there is no other.
    pub(super) async fn renew(&self, rejected: &HeaderValue) -> Result<HeaderValue, String> {
        let mut header = self.header.lock().await;
        if *header == *rejected {
            self.renewing.store(true, Ordering::Relaxed);
            let credential = self.source.fetch().await;
            self.renewing.store(false, Ordering::Relaxed);
            *header = self.source.header(&credential?)?;
        }
        Ok(header.clone())
    }

    /// Whether the latest renewal has not finished, or was given up.
    pub(super) fn is_renewing(&self) -> bool {
        self.renewing.load(Ordering::Relaxed)
    }
}

impl Source {
    fn name(&self) -> String {
        match self {
            Self::File(path) => format!("the token file {path}"),
            // Its arguments may hold a secret.
            Self::Plugin(plugin) => {
                format!("the credential plugin {}", plugin.command.as_deref().unwrap_or_default())
            }
        }
    }

    async fn fetch(&self) -> Result<Credential, String> {
        let credential = match self {
            Self::File(path) => read_text(Path::new(path), MEBIBYTES_MAX)
                .map(|token| Credential { token, ..Credential::default() })
                .map_err(|error| format!("cannot be read: {error}")),
            Self::Plugin(plugin) => run(plugin).await,
        };
        credential.map_err(|problem| format!("{} {problem}", self.name()))
    }

    fn header(&self, credential: &Credential) -> Result<HeaderValue, String> {
        match credential.token.trim() {
            "" => Err(format!("{} gave no token", self.name())),
            token => {
                bearer(token).map_err(|why| format!("{} gave a token that {why}", self.name()))
            }
        }
    }
}

fn bearer(token: &str) -> Result<HeaderValue, &'static str> {
    let header = HeaderValue::try_from(format!("Bearer {token}")).ok().filter(|_| token.is_ascii());
    let mut header =
        header.ok_or("has a line break or another character that is not printable ASCII")?;
    header.set_sensitive(true);
    Ok(header)
}

/// As with kubectl, the plugin's stderr is ours, for its prompts and its errors.
async fn run(plugin: &ExecConfig) -> Result<Credential, String> {
    #[derive(Deserialize)]
    struct ExecCredential {
        status: Credential,
    }
    let interactive = plugin.interactive_mode != Some(ExecInteractiveMode::Never);
    let mut spec = json!({"interactive": interactive});
    if let Some(cluster) = &plugin.cluster {
        spec["cluster"] = json!(cluster);
    }
    let info = json!({"apiVersion": plugin.api_version, "kind": "ExecCredential", "spec": spec});
    let variables = plugin.env.iter().flatten().filter_map(|v| v.get("name").zip(v.get("value")));
    let mut child = Command::new(plugin.command.as_deref().ok_or("has no command")?)
        .args(plugin.args.iter().flatten())
        .envs(variables)
        .env("KUBERNETES_EXEC_INFO", info.to_string())
        .stdin(if interactive { Stdio::inherit() } else { Stdio::null() })
        .stdout(Stdio::piped())
        .kill_on_drop(true)
        .spawn()
        .map_err(|error| match &plugin.install_hint {
            Some(hint) => format!("cannot be started: {error}\n{hint}"),
            None => format!("cannot be started: {error}"),
        })?;

    let unreadable = |error| format!("cannot be read: {error}");
    let mut stdout = child.stdout.take().expect("it is piped").take(MEBIBYTES_MAX << 20);
    let mut printed = Vec::new();
    stdout.read_to_end(&mut printed).await.map_err(unreadable)?;
    if stdout.limit() == 0 {
        return Err(format!("printed more than the limit of {MEBIBYTES_MAX} MiB"));
    }
    let status = child.wait().await.map_err(unreadable)?;
    if !status.success() {
        return Err(format!("failed with {status}"));
    }
    // client-go takes YAML too. The parser's message would quote the token.
    let parsed = serde_saphyr::from_slice::<ExecCredential>(&printed);
    parsed.map(|parsed| parsed.status).map_err(|_| "printed no ExecCredential".to_owned())
}

#[cfg(all(test, unix))]
mod tests {
    use super::*;

    #[tokio::test]
    async fn a_plugins_client_certificate_takes_its_place() {
        let printed = json!({"status": {"clientCertificateData": "cert", "clientKeyData": "key"}});
        let user = json!({"exec": {"command": "echo", "args": [printed.to_string()]}});
        let mut auth: AuthInfo = serde_json::from_value(user).unwrap();
        assert!(BearerToken::take_from(&mut auth).await.unwrap().is_none() && auth.exec.is_none());
        assert_eq!(auth.client_certificate_data, Some(STANDARD.encode("cert")));
        assert_eq!(auth.client_key_data.unwrap().expose_secret(), STANDARD.encode("key"));
    }
}
