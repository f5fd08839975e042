//! A `Status` as JSON.

use crate::api::token;
use crate::{BodyFormat, Status};
use serde::Serialize;

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct StatusJson<'a> {
    kind: &'a str,
    api_version: &'a str,
    metadata: MetadataJson,
    status: &'a str,
    #[serde(skip_serializing_if = "str::is_empty")]
    message: &'a str,
    #[serde(skip_serializing_if = "str::is_empty")]
    reason: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    details: Option<DetailsJson<'a>>,
    code: u16,
}

#[derive(Serialize)]
struct MetadataJson {
    #[serde(rename = "continue", skip_serializing_if = "Option::is_none")]
    token: Option<String>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct DetailsJson<'a> {
    #[serde(skip_serializing_if = "Option::is_none")]
    group: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    kind: Option<&'a str>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    causes: Vec<CauseJson<'a>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    retry_after_seconds: Option<u32>,
}

#[derive(Serialize)]
struct CauseJson<'a> {
    reason: &'a str,
    message: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    field: Option<&'a str>,
}

/// Messages can quote a client's own words, so these go through a real serializer.
pub(super) fn write_status(status: &Status, format: BodyFormat, out: &mut Vec<u8>) {
    let causes = status.causes.iter().map(|cause| CauseJson {
        reason: &cause.reason,
        message: &cause.message,
        field: cause.field.as_deref(),
    });
    // Only the validation of list options gives causes with a 422.
    let bad_options = status.code == 422 && !status.causes.is_empty();
    let details = DetailsJson {
        group: bad_options.then_some("meta.k8s.io"),
        kind: bad_options.then_some("ListOptions"),
        causes: causes.collect(),
        retry_after_seconds: status.retry_after,
    };
    let json = StatusJson {
        kind: "Status",
        api_version: "v1",
        metadata: MetadataJson { token: status.token.as_ref().map(token::encode) },
        status: "Failure",
        message: &status.message,
        reason: &status.reason,
        details: (!status.causes.is_empty() || status.retry_after.is_some()).then_some(details),
        code: status.code,
    };
    let written = match format {
        BodyFormat::MultiLine => serde_json::to_writer_pretty(out, &json),
        _ => serde_json::to_writer(out, &json),
    };
    written.expect("plain structs always serialize into memory");
}
