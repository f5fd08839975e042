//! Only what the encoder writes is a continue token.
#![no_main]

use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD;
use watchcheck_model::{Key, Token};

#[path = "../../model/src/api/token.rs"]
mod token;

libfuzzer_sys::fuzz_target!(|text: &str| {
    // A fuzzer would hardly get through base64 and the fixed parts by itself.
    let (version, key) = text.split_once(':').unwrap_or((text, ""));
    let json = format!(r#"{{"v":"meta.k8s.io/v1","rv":{version},"start":"{key}\u0000"}}"#);
    for text in [text, &BASE64_URL_SAFE_NO_PAD.encode(text), &BASE64_URL_SAFE_NO_PAD.encode(json)] {
        assert!(token::decode(text).is_none_or(|token| token::encode(&token) == text));
    }
});
