//! Continue tokens in the real server's encoding.

use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD;
use watchcheck_model::{Key, Token};

const BEFORE_VERSION: &str = r#"{"v":"meta.k8s.io/v1","rv":"#;
const BEFORE_KEY: &str = r#","start":""#;
const AFTER_KEY: &str = r#"\u0000"}"#;

pub(super) fn encode(token: &Token) -> String {
    let mut number = itoa::Buffer::new();
    let key = token.after.as_ref().map_or("", Key::as_str);
    let json = [BEFORE_VERSION, number.format(token.version), BEFORE_KEY, key, AFTER_KEY].concat();
    BASE64_URL_SAFE_NO_PAD.encode(json)
}

/// Tokens are opaque to clients, so only the exact form that [`encode`] writes is accepted.
pub(super) fn decode(text: &str) -> Option<Token> {
    let json = String::from_utf8(BASE64_URL_SAFE_NO_PAD.decode(text).ok()?).ok()?;
    let inner = json.strip_prefix(BEFORE_VERSION)?.strip_suffix(AFTER_KEY)?;
    let (version, key) = inner.split_once(BEFORE_KEY)?;
    let after = if key.is_empty() { None } else { Some(key.parse().ok()?) };
    Some(Token { version: version.parse().ok()?, after })
}
