//! Continue tokens in the real server's encoding.

use crate::{Key, Token};
use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD;

const BEFORE_VERSION: &str = r#"{"v":"meta.k8s.io/v1","rv":"#;
const BEFORE_KEY: &str = r#","start":""#;
const AFTER_KEY: &str = r#"\u0000"}"#;
const LATEST: &str = "-1";

pub(crate) fn encode(token: &Token) -> String {
    let mut number = itoa::Buffer::new();
    let key = token.after.as_ref().map_or("", Key::as_str);
    let version =
        if token.version == Token::LATEST { LATEST } else { number.format(token.version) };
    let json = [BEFORE_VERSION, version, BEFORE_KEY, key, AFTER_KEY].concat();
    BASE64_URL_SAFE_NO_PAD.encode(json)
}

/// Tokens are opaque to clients, so only the exact form that [`encode`] writes is accepted.
pub(super) fn decode(text: &str) -> Option<Token> {
    let json = String::from_utf8(BASE64_URL_SAFE_NO_PAD.decode(text).ok()?).ok()?;
    let inner = json.strip_prefix(BEFORE_VERSION)?.strip_suffix(AFTER_KEY)?;
    let (version, key) = inner.split_once(BEFORE_KEY)?;
    let after = match key {
        "" => None,
        _ if key.contains('/') => Some(key.parse().ok()?),
        _ if key.contains(['"', '\\']) => return None,
        // The key of a cluster-scoped object.
        _ => Some(Key::new("", key)),
    };
    if version == LATEST {
        return Some(Token { version: Token::LATEST, after });
    }
    let is_padded = version != "0" && version.starts_with(['+', '0']);
    Some(Token { version: version.parse().ok().filter(|_| !is_padded)?, after })
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::{Config, RngSeed};
    use serde_json::{Value, json};

    use super::*;

    proptest! {
        #![proptest_config(Config {
            failure_persistence: None,
            rng_seed: RngSeed::Fixed(1),
            ..Config::with_cases(1000)
        })]

        #[test]
        fn a_token_is_the_real_servers_json_and_comes_back(
            version in 0..Token::LATEST,
            key in "([a-z0-9.-]{1,9}/[a-z0-9.-]{1,30})?",
        ) {
            let token = Token { version, after: key.parse().ok() };
            let bytes = BASE64_URL_SAFE_NO_PAD.decode(encode(&token)).unwrap();
            let expected = json!({"v": "meta.k8s.io/v1", "rv": version, "start": key + "\0"});
            prop_assert_eq!(serde_json::from_slice::<Value>(&bytes).unwrap(), expected);
            prop_assert_eq!(decode(&encode(&token)), Some(token));
        }

        #[test]
        fn no_other_spelling_is_accepted(version in "[+0 -]?[0-9]{0,2}", key in "[a/\"]{0,3}") {
            let json = [BEFORE_VERSION, &version, BEFORE_KEY, &key, AFTER_KEY].concat();
            let text = BASE64_URL_SAFE_NO_PAD.encode(json);
            prop_assert!(decode(&text).is_none_or(|token| encode(&token) == text));
        }
    }
}
