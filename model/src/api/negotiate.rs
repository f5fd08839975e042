//! The headers that say which form of an answer a client wants.

use http::header::{ACCEPT, ACCEPT_ENCODING, UPGRADE};
use http::{HeaderMap, HeaderName};

use crate::Status;

/// Refuses a client that will not take plain JSON over plain HTTP.
pub(super) fn check_plain_json(headers: &HeaderMap) -> Result<(), Box<Status>> {
    // Other upgrades, such as the `h2c` that Java's client offers, are declined by ignoring them.
    let upgrade = headers.get(UPGRADE);
    if upgrade.is_some_and(|protocol| protocol.as_bytes().eq_ignore_ascii_case(b"websocket")) {
        // The code that makes fabric8 fall back to plain HTTP.
        return Err(Status::new(503, "ServiceUnavailable", "WebSockets are not served"));
    }
    if !accepts_json(headers) {
        let message = "only the following media types are accepted: application/json";
        return Err(Status::new(406, "NotAcceptable", message));
    }
    Ok(())
}

pub(super) fn wants_metadata_only(headers: &HeaderMap) -> bool {
    choices(headers, ACCEPT).any(|choice| choice.contains("as=PartialObjectMetadata"))
}

/// Whether plain JSON is among the client's choices, however far down. A choice with `as=` asks
/// for a table or for metadata alone, which are not served.
fn accepts_json(headers: &HeaderMap) -> bool {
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

fn choices(headers: &HeaderMap, name: HeaderName) -> impl Iterator<Item = &str> {
    let values = headers.get_all(name).into_iter().filter_map(|value| value.to_str().ok());
    values.flat_map(|value| value.split(',')).filter(|choice| !choice.trim().is_empty())
}

fn is_refusal(parameter: &str) -> bool {
    parameter.strip_prefix("q=").is_some_and(|weight| weight.parse() == Ok(0.0_f32))
}
