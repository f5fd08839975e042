//! The headers that say which form of an answer a client wants.

use http::header::{ACCEPT, ACCEPT_ENCODING, CONNECTION, ORIGIN, UPGRADE};
use http::{HeaderMap, HeaderName};

use super::protobuf;
use crate::Status;

/// One of the answers that a client will take.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Choice {
    pub(super) protobuf: bool,
    pub(super) form: Form,
}

/// What the `as` parameter of a media type asks for.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) enum Form {
    #[default]
    Whole,
    /// The metadata of one object, or of each event's.
    Metadata,
    MetadataList,
    AggregatedDiscovery,
}

/// The client's first choice among those that are offered.
pub(super) fn choose(
    headers: &HeaderMap,
    is_offered: impl Fn(Choice) -> bool,
) -> Result<Choice, Box<Status>> {
    let mut ranges: Vec<_> = items(headers, ACCEPT).collect();
    if ranges.is_empty() {
        return Ok(Choice::default());
    }
    let wildcards = |range: &str| range.matches('*').count();
    ranges.sort_by(|a, b| weight(b).total_cmp(&weight(a)).then(wildcards(a).cmp(&wildcards(b))));
    let mut choices = ranges.into_iter().filter(|range| weight(range) > 0.0).filter_map(choice);
    choices.find(|choice| is_offered(*choice)).ok_or_else(|| {
        let is_binary = is_offered(Choice { protobuf: true, form: Form::Whole });
        let more = if is_binary { format!(", {}", protobuf::MEDIA_TYPE) } else { String::new() };
        let message =
            format!("only the following media types are accepted: application/json{more}");
        Status::new(406, "NotAcceptable", message)
    })
}

/// `None` for what is never served, such as a table or CBOR.
fn choice(range: &str) -> Option<Choice> {
    let protobuf = match name(range).to_ascii_lowercase().as_str() {
        "application/json" | "application/*" | "*/*" => false,
        protobuf::MEDIA_TYPE => true,
        _ => return None,
    };
    let form = match ["as", "g", "v"].map(|name| parameter(range, name).unwrap_or_default()) {
        ["", ..] => Form::Whole,
        ["PartialObjectMetadata", "meta.k8s.io", "v1"] => Form::Metadata,
        ["PartialObjectMetadataList", "meta.k8s.io", "v1"] => Form::MetadataList,
        ["APIGroupDiscoveryList", "apidiscovery.k8s.io", "v2"] => Form::AggregatedDiscovery,
        _ => return None,
    };
    Some(Choice { protobuf, form })
}

/// In process only JSON is served, and this is on the search's hot path.
pub(crate) fn wants_metadata_only(headers: &HeaderMap) -> bool {
    items(headers, ACCEPT).any(|range| range.contains("as=PartialObjectMetadata"))
}

pub(crate) fn wants_aggregated_discovery(headers: &HeaderMap) -> bool {
    choose(headers, |it| !it.protobuf).is_ok_and(|it| it.form == Form::AggregatedDiscovery)
}

pub(super) fn accepts_gzip(headers: &HeaderMap) -> bool {
    items(headers, ACCEPT_ENCODING)
        .any(|coding| name(coding).eq_ignore_ascii_case("gzip") && weight(coding) > 0.0)
}

/// Other upgrades, such as the `h2c` that Java's client offers, are declined by ignoring them.
pub fn wants_websocket(headers: &HeaderMap) -> Result<bool, Box<Status>> {
    let has = |header, word| items(headers, header).any(|item| item.eq_ignore_ascii_case(word));
    let is_wanted = has(UPGRADE, "websocket") && has(CONNECTION, "upgrade");
    if is_wanted && !headers.contains_key(ORIGIN) {
        let message = "a WebSocket handshake needs an Origin header, as on a real server";
        return Err(Status::new(403, "Forbidden", message));
    }
    Ok(is_wanted)
}

fn items(headers: &HeaderMap, name: HeaderName) -> impl Iterator<Item = &str> {
    let values = headers.get_all(name).into_iter().filter_map(|value| value.to_str().ok());
    values.flat_map(|value| value.split(',')).map(str::trim).filter(|item| !item.is_empty())
}

fn name(item: &str) -> &str {
    item.split(';').next().unwrap_or(item).trim()
}

fn parameter<'a>(item: &'a str, wanted: &str) -> Option<&'a str> {
    let mut pairs = item.split(';').skip(1).filter_map(|pair| pair.split_once('='));
    pairs.find(|(name, _)| name.trim() == wanted).map(|(_, value)| value.trim())
}

fn weight(item: &str) -> f32 {
    parameter(item, "q").and_then(|weight| weight.parse().ok()).unwrap_or(1.0)
}
