//! The model's types, from a real server's JSON.

use anyhow::{Context, Result};
use serde_json::Value;
use watchcheck_model::{Details, Key, Object, Status, StatusCause, Token, Version};

use crate::apiserver::version_of;

/// `created` stands for its UID.
pub(crate) fn object(value: &Value, created: Version) -> Result<Object> {
    let metadata = &value["metadata"];
    let labels = metadata["labels"].as_object().into_iter().flatten();
    let labels: Vec<_> = labels.map(|(name, value)| format!("{name}={}", text(value))).collect();
    Ok(Object {
        key: Key::new(text(&metadata["namespace"]), text(&metadata["name"])),
        created,
        version: version_of(value)?,
        labels: labels.join(",").parse().map_err(anyhow::Error::msg)?,
        undecodable: false,
        details: details(value),
    })
}

pub(crate) fn details(object: &Value) -> Details {
    let count = |value: &Value| text(value).parse().unwrap_or_default();
    Details {
        annotations: count(&object["metadata"]["annotations"]["note"]),
        statuses: count(&object["status"]["count"]),
        finalizer: object["metadata"]["finalizers"].is_array(),
        terminating: object["metadata"]["deletionTimestamp"].is_string(),
        moved: object["spec"]["shade"] == "light",
        ..Details::default()
    }
}

/// Its token, if it has one, lacks the place.
pub(crate) fn status(value: &Value) -> Result<Status> {
    let causes = value["details"]["causes"].as_array().into_iter().flatten();
    let cause = |cause: &Value| StatusCause {
        reason: text(&cause["reason"]).into(),
        message: text(&cause["message"]).into(),
        field: cause["field"].as_str().map(Into::into),
    };
    let token = Token { version: Token::LATEST, after: None };
    Ok(Status {
        code: value["code"].as_u64().context("a status without a code")?.try_into()?,
        reason: text(&value["reason"]).into(),
        message: text(&value["message"]).into(),
        causes: causes.map(cause).collect(),
        retry_after: value["details"]["retryAfterSeconds"]
            .as_u64()
            .map(u32::try_from)
            .transpose()?,
        token: value["metadata"]["continue"].is_string().then_some(token),
    })
}

pub(crate) fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}
