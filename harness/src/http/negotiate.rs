//! `Accept` and `Accept-Encoding`.

use std::io::Write;

use flate2::Compression;
use flate2::write::GzEncoder;
use http::header::{ACCEPT, ACCEPT_ENCODING, CONTENT_ENCODING};
use http::{HeaderMap, HeaderName, HeaderValue, Response};

/// A real server compresses a whole response from this size on.
const GZIP_BYTES_MIN: usize = 128 * 1024;

/// Whether plain JSON is among the client's choices, however far down. A choice with `as=` asks
/// for a table or for metadata alone, which are not served.
pub(super) fn accepts_json(headers: &HeaderMap) -> bool {
    let is_json = |choice: &str| {
        let mut parts = choice.split(';').map(str::trim);
        let kind = parts.next().unwrap_or("").to_ascii_lowercase();
        matches!(&*kind, "application/json" | "application/*" | "*/*")
            && parts.all(|part| !part.starts_with("as=") && !is_refusal(part))
    };
    choices(headers, ACCEPT).next().is_none() || choices(headers, ACCEPT).any(is_json)
}

pub(super) fn accepts_gzip(headers: &HeaderMap) -> bool {
    choices(headers, ACCEPT_ENCODING).any(|choice| {
        let mut parts = choice.split(';').map(str::trim);
        parts.next().is_some_and(|coding| coding.eq_ignore_ascii_case("gzip"))
            && !parts.any(is_refusal)
    })
}

pub(super) fn compress_if_large(head: &mut Response<()>, body: &mut Vec<u8>) {
    if body.len() >= GZIP_BYTES_MIN {
        let mut encoder = GzEncoder::new(Vec::new(), Compression::fast());
        let compressed = encoder.write_all(body).and_then(|()| encoder.finish());
        *body = compressed.expect("writing to memory does not fail");
        head.headers_mut().insert(CONTENT_ENCODING, HeaderValue::from_static("gzip"));
    }
}

fn choices(headers: &HeaderMap, name: HeaderName) -> impl Iterator<Item = &str> {
    let values = headers.get_all(name).into_iter().filter_map(|value| value.to_str().ok());
    values.flat_map(|value| value.split(',')).filter(|choice| !choice.trim().is_empty())
}

fn is_refusal(parameter: &str) -> bool {
    parameter.strip_prefix("q=").is_some_and(|weight| weight.parse() == Ok(0.0_f32))
}
