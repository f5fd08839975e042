//! The bearer tokens of a server that speaks TLS.

use std::io::{self, Write};
use std::path::PathBuf;

use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD;
use http::HeaderMap;
use http::header::AUTHORIZATION;
use parking_lot::Mutex;
use tempfile::{NamedTempFile, TempDir};

pub(super) struct Tokens {
    /// Oldest first. All but the last have expired.
    issued: Mutex<Vec<String>>,
    /// Holds the file with the last, if the client is to read it from one.
    folder: Option<TempDir>,
}

impl Tokens {
    /// One token, for the kubeconfig itself.
    pub(super) fn lasting() -> io::Result<Self> {
        Ok(Self { issued: vec![draw()?].into(), folder: None })
    }

    pub(super) fn in_file() -> io::Result<Self> {
        let folder = tempfile::Builder::new().prefix("watchcheck-").tempdir()?;
        let tokens = Self { issued: Mutex::default(), folder: Some(folder) };
        tokens.expire(0).map(|()| tokens)
    }

    pub(super) fn file(&self) -> Option<PathBuf> {
        self.folder.as_ref().map(|folder| folder.path().join("token"))
    }

    pub(super) fn current(&self) -> String {
        self.issued.lock().last().cloned().unwrap_or_default()
    }

    /// Issues new ones until so many have expired.
    pub(super) fn expire(&self, count: u32) -> io::Result<()> {
        let (Some(folder), mut issued) = (&self.folder, self.issued.lock()) else { return Ok(()) };
        while issued.len() <= count as usize {
            // As the kubelet does it, so that no reader finds half a token.
            let (token, mut draft) = (draw()?, NamedTempFile::new_in(folder)?);
            draft.write_all(token.as_bytes())?;
            draft.persist(self.file().unwrap_or_default())?;
            issued.push(token);
        }
        Ok(())
    }

    /// `None` unless the request has a token of ours.
    pub(super) fn shown(&self, headers: &HeaderMap) -> Option<Shown> {
        let (scheme, shown) = headers.get(AUTHORIZATION)?.to_str().ok()?.split_once(' ')?;
        let issued = self.issued.lock();
        let place = issued.iter().position(|token| token == shown.trim())?;
        scheme.eq_ignore_ascii_case("bearer").then(|| Shown {
            from_file: self.folder.as_ref().map(|_| place as u32),
            has_expired: place + 1 < issued.len(),
        })
    }
}

/// The token of one request.
#[derive(Clone, Copy, Default)]
pub(super) struct Shown {
    /// Its place among those that the file has held.
    pub(super) from_file: Option<u32>,
    pub(super) has_expired: bool,
}

fn draw() -> io::Result<String> {
    let mut bytes = [0; 24];
    let drawn = super::tls::provider().secure_random.fill(&mut bytes);
    drawn.map_err(|_| io::Error::other("the system has no random numbers"))?;
    Ok(BASE64_URL_SAFE_NO_PAD.encode(bytes))
}
