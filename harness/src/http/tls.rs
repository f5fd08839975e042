//! A server's certificate, from an authority that is made for it and then forgotten.

use std::error::Error;
use std::io;
use std::net::IpAddr;
use std::sync::Arc;

use rcgen::{
    BasicConstraints, CertificateParams, CertifiedIssuer, DnType, ExtendedKeyUsagePurpose, IsCa,
    KeyPair, KeyUsagePurpose,
};
use rustls::ServerConfig;
use rustls::crypto::CryptoProvider;
use rustls::pki_types::PrivatePkcs8KeyDer;
use tokio_rustls::TlsAcceptor;

use super::tokens::Tokens;

/// Its name in ALPN.
pub(super) const HTTP2: &[u8] = b"h2";

/// All that a server needs to speak TLS, and to know its clients.
pub(super) struct Tls {
    pub(super) acceptor: TlsAcceptor,
    /// The authority's certificate, as PEM.
    pub(super) authority: String,
    pub(super) tokens: Tokens,
}

impl Tls {
    /// The certificate is for loopback, and for `address`.
    pub(super) fn new(address: IpAddr, tokens: Tokens) -> io::Result<Self> {
        let (config, authority) = certify(address).map_err(io::Error::other)?;
        Ok(Self { acceptor: Arc::new(config).into(), authority, tokens })
    }
}

/// It is named, because rustls panics if it has to choose in a build that has two.
#[allow(
    deprecated,
    reason = "ring has no post-quantum key exchange, which a test server can do without"
)]
pub(super) fn provider() -> CryptoProvider {
    rustls::crypto::ring::default_provider()
}

/// Python from 3.13 on insists on the key usages and the key identifier.
fn certify(address: IpAddr) -> Result<(ServerConfig, String), Box<dyn Error + Send + Sync>> {
    let mut authority = CertificateParams::default();
    authority.distinguished_name.push(DnType::CommonName, "watchcheck authority");
    authority.is_ca = IsCa::Ca(BasicConstraints::Constrained(0));
    authority.key_usages = vec![KeyUsagePurpose::KeyCertSign];
    let authority = CertifiedIssuer::self_signed(authority, KeyPair::generate()?)?;

    let names = ["localhost", "127.0.0.1", "::1", &address.to_string()].map(String::from);
    let mut server = CertificateParams::new(names)?;
    server.distinguished_name.push(DnType::CommonName, "watchcheck");
    server.extended_key_usages = vec![ExtendedKeyUsagePurpose::ServerAuth];
    server.use_authority_key_identifier_extension = true;
    let key = KeyPair::generate()?;
    let certificate = server.signed_by(&key, &authority)?;

    let mut config = ServerConfig::builder_with_provider(provider().into())
        .with_safe_default_protocol_versions()?
        .with_no_client_auth()
        .with_single_cert(
            vec![certificate.into()],
            PrivatePkcs8KeyDer::from(key.serialize_der()).into(),
        )?;
    config.alpn_protocols = vec![HTTP2.into(), b"http/1.1".into()];
    Ok((config, authority.pem()))
}
