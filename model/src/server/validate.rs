//! Which combinations of options a server refuses.

use super::{Status, StatusCause};
use crate::{Request, VersionMatch, VersionParam};

const MATCH: &str = "resourceVersionMatch";
const INITIAL_EVENTS: &str = "sendInitialEvents";

/// Checks a request's options as a real server does before it looks at any data.
/// `streaming_lists` is the server's WatchList feature gate.
pub fn validate(request: &Request, streaming_lists: bool) -> Result<(), Box<Status>> {
    if let Some(status) = &request.malformed {
        return Err(status.clone());
    }
    let causes =
        if request.watch { watch_causes(request, streaming_lists) } else { list_causes(request) };
    if !causes.is_empty() {
        return Err(Status::invalid_options(causes));
    }
    if let Some(status) = &request.unusable {
        return Err(status.clone());
    }
    if !request.watch && request.token.is_some() && matches!(request.version, VersionParam::At(_)) {
        let message = "specifying resource version is not allowed when using continue";
        return Err(Status::bad_request(message));
    }
    Ok(())
}

fn list_causes(request: &Request) -> Vec<StatusCause> {
    let mut causes = Vec::new();
    if let Some(version_match) = &request.version_match {
        if request.version == VersionParam::Unset {
            let text = "resourceVersionMatch is forbidden unless resourceVersion is provided";
            causes.push(forbidden(MATCH, text));
        }
        causes.extend(match_with_token(request));
        if let VersionMatch::Unknown(word) = version_match {
            causes.push(unsupported(word, r#""Exact", "NotOlderThan", """#));
        }
        if *version_match == VersionMatch::Exact && request.version == VersionParam::Any {
            let text = r#"resourceVersionMatch "exact" is forbidden for resourceVersion "0""#;
            causes.push(forbidden(MATCH, text));
        }
    }
    if request.initial_events.is_some() {
        causes.push(forbidden(INITIAL_EVENTS, "sendInitialEvents is forbidden for list"));
    }
    causes
}

fn watch_causes(request: &Request, streaming_lists: bool) -> Vec<StatusCause> {
    let mut causes = Vec::new();
    if request.initial_events.is_some() {
        if request.version_match != Some(VersionMatch::NotOlderThan) {
            let text = "sendInitialEvents requires setting resourceVersionMatch to NotOlderThan";
            causes.push(forbidden(MATCH, text));
        }
        if !streaming_lists {
            let text = "sendInitialEvents is forbidden for watch unless the WatchList feature \
                        gate is enabled";
            causes.push(forbidden(INITIAL_EVENTS, text));
        }
    }
    if let Some(version_match) = &request.version_match {
        if request.initial_events.is_none() {
            let text =
                "resourceVersionMatch is forbidden for watch unless sendInitialEvents is provided";
            causes.push(forbidden(MATCH, text));
        }
        if *version_match != VersionMatch::NotOlderThan {
            causes.push(unsupported(version_match.as_str(), r#""NotOlderThan""#));
        }
        causes.extend(match_with_token(request));
    } else if streaming_lists
        && request.initial_events.is_none()
        && request.resumes_from().is_none()
    {
        // The server has made this a streaming list, and so has set the match itself.
        causes.extend(match_with_token(request));
    }
    causes
}

fn match_with_token(request: &Request) -> Option<StatusCause> {
    let text = "resourceVersionMatch is forbidden when continue is provided";
    request.token.is_some().then(|| forbidden(MATCH, text))
}

fn forbidden(field: &str, text: &str) -> StatusCause {
    StatusCause {
        reason: "FieldValueForbidden".into(),
        message: format!("Forbidden: {text}").into(),
        field: Some(field.into()),
    }
}

fn unsupported(word: &str, supported: &str) -> StatusCause {
    StatusCause {
        reason: "FieldValueNotSupported".into(),
        message: format!("Unsupported value: {word:?}: supported values: {supported}").into(),
        field: Some(MATCH.into()),
    }
}
