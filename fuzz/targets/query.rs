//! The decoder's fast path reads a query as `form_urlencoded` does.
#![no_main]

use watchcheck_model::api::decode_request;

libfuzzer_sys::fuzz_target!(|url: &str| {
    let (path, query) = url.split_once('?').unwrap_or(("/api/v1/configmaps", url));
    let escape = |text: &str| text.bytes().map(|byte| format!("%{byte:02x}")).collect::<String>();
    let pairs = form_urlencoded::parse(query.as_bytes());
    let escaped: Vec<_> =
        pairs.map(|(name, value)| escape(&name) + "=" + &escape(&value)).collect();
    let request = decode_request(path, query);
    assert_eq!(decode_request(path, &escaped.join("&")), request);
    assert_eq!(decode_request(path, &format!("{query}&{query}")), request);
});
