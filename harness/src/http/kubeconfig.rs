//! How a client finds a listener.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde_json::Value;

use super::tls::Tls;

/// "Every interface" is no address to connect to, so it becomes loopback.
pub(super) fn url(mut address: SocketAddr, tls: Option<&Tls>) -> String {
    match address.ip() {
        IpAddr::V4(Ipv4Addr::UNSPECIFIED) => address.set_ip(Ipv4Addr::LOCALHOST.into()),
        IpAddr::V6(Ipv6Addr::UNSPECIFIED) => address.set_ip(Ipv6Addr::LOCALHOST.into()),
        _ => {}
    }
    format!("{}://{address}", if tls.is_some() { "https" } else { "http" })
}

pub(super) fn text(address: SocketAddr, tls: Option<&Tls>) -> String {
    let (trust, token) = match tls {
        // Nothing checks the token, but kopf wants one. The JavaScript client refuses `http://`
        // unless it may skip TLS verification.
        None => ("insecure-skip-tls-verify: true".into(), "token: unchecked".into()),
        Some(Tls { authority, tokens, .. }) => (
            format!("certificate-authority-data: {}", BASE64_STANDARD.encode(authority)),
            // Given both, kube-rs would never read the file.
            match tokens.file() {
                Some(file) => format!("tokenFile: {}", Value::from(file.to_string_lossy())),
                None => format!("token: \"{}\"", tokens.current()),
            },
        ),
    };
    let url = url(address, tls);
    format!(
        r#"apiVersion: v1
kind: Config
current-context: watchcheck
clusters:
  - name: watchcheck
    cluster:
      server: "{url}"
      {trust}
users:
  - name: watchcheck
    user:
      {token}
contexts:
  - name: watchcheck
    context:
      cluster: watchcheck
      user: watchcheck
      namespace: default
"#
    )
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_url_names_an_address_that_a_client_can_reach() {
        let url = |address: &str| super::url(address.parse().unwrap(), None);
        assert_eq!(url("0.0.0.0:80"), "http://127.0.0.1:80");
        assert_eq!(url("[::]:80"), "http://[::1]:80");
        assert_eq!(url("127.0.0.2:80"), "http://127.0.0.2:80");
    }
}
