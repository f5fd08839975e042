//! The errors that a server answers with, in the real server's words.

use smol_str::SmolStr;

use crate::{Token, Version};

const TOO_LARGE: &str = "ResourceVersionTooLarge";
const NO_PROGRESS_REQUESTS: &str = "a watch stream was requested by the client but the required \
                                    storage feature RequestWatchProgress is disabled";

/// A failure `Status`.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Status {
    /// The HTTP status code.
    pub code: u16,
    /// The machine-readable reason, such as `Expired`.
    pub reason: SmolStr,
    /// The text for people.
    pub message: SmolStr,
    /// `details.causes`.
    pub causes: Vec<StatusCause>,
    /// `details.retryAfterSeconds`, and the `Retry-After` header.
    pub retry_after: Option<u32>,
    /// `metadata.continue`: how to read the rest of an expired list, from another state.
    pub token: Option<Token>,
}

/// One of a status's `details.causes`.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct StatusCause {
    /// Such as `FieldValueForbidden`.
    pub reason: SmolStr,
    /// The text for people.
    pub message: SmolStr,
    /// The parameter at fault.
    pub field: Option<SmolStr>,
}

impl Status {
    /// A status with no details.
    pub fn new(code: u16, reason: &'static str, message: impl Into<SmolStr>) -> Box<Self> {
        let (reason, message) = (SmolStr::new_static(reason), message.into());
        Box::new(Self { code, reason, message, causes: Vec::new(), retry_after: None, token: None })
    }

    /// 400, for a parameter that cannot be decoded.
    pub fn bad_request(message: impl Into<SmolStr>) -> Box<Self> {
        Self::new(400, "BadRequest", message)
    }

    /// The usual status for a code, as a scenario's fault sends it.
    pub fn typical(code: u16) -> Box<Self> {
        let (reason, message) = match code {
            401 => ("Unauthorized", "Unauthorized"),
            403 => ("Forbidden", "configmaps is forbidden"),
            404 => ("NotFound", "the server could not find the requested resource"),
            410 => ("Expired", "too old resource version"),
            429 => ("TooManyRequests", "storage is (re)initializing"),
            503 => ("ServiceUnavailable", "the server is currently unable to handle the request"),
            504 => ("Timeout", "Timeout: request did not complete in time"),
            500.. => ("InternalError", "Internal error occurred"),
            _ => ("BadRequest", "the server rejected the request"),
        };
        let mut status = Self::new(code, reason, SmolStr::new_static(message));
        status.retry_after = (code == 429).then_some(1);
        status
    }

    /// Whether it says that the server has not got as far as the version that was asked for.
    pub fn is_too_large(&self) -> bool {
        self.causes.iter().any(|cause| cause.reason == TOO_LARGE)
    }

    /// Its reason, or its cause's where that says more.
    pub(crate) fn telling_reason(&self) -> &str {
        if self.is_too_large() { TOO_LARGE } else { &self.reason }
    }

    /// Whether it tells a streaming list that this server serves none.
    pub fn rules_out_streaming(&self) -> bool {
        self.code == 422 || self.message == NO_PROGRESS_REQUESTS
    }

    pub(super) fn no_progress_requests() -> Box<Self> {
        Self::new(500, "InternalError", SmolStr::new_static(NO_PROGRESS_REQUESTS))
    }

    pub(super) fn list_expired() -> Box<Self> {
        Self::expired("The resourceVersion for the provided list is too old.")
    }

    pub(super) fn watch_expired(asked: Version, oldest: Version, cached: bool) -> Box<Self> {
        if cached {
            Self::new(410, "Expired", format!("too old resource version: {asked} ({oldest})"))
        } else {
            Self::expired("The resourceVersion for the provided watch is too old.")
        }
    }

    /// The real message goes on to explain the token that comes with it.
    pub(super) fn token_expired(expired: &Token) -> Box<Self> {
        let mut status = Self::expired(
            "The provided continue parameter is too old to display a consistent list result.",
        );
        status.token = Some(Token { version: Token::LATEST, after: expired.after.clone() });
        status
    }

    fn expired(message: &'static str) -> Box<Self> {
        Self::new(410, "Expired", SmolStr::new_static(message))
    }

    pub(super) fn version_too_large(
        asked: Version,
        held: Version,
        retry_after: Option<u32>,
    ) -> Box<Self> {
        let message = format!("Timeout: Too large resource version: {asked}, current: {held}");
        let mut status = Self::new(504, "Timeout", message);
        status.retry_after = retry_after;
        status.causes.push(StatusCause {
            reason: TOO_LARGE.into(),
            message: "Too large resource version".into(),
            field: None,
        });
        status
    }

    pub(super) fn invalid_options(causes: Vec<StatusCause>) -> Box<Self> {
        let texts: Vec<_> = causes
            .iter()
            .map(|cause| format!("{}: {}", cause.field.as_deref().unwrap_or(""), cause.message))
            .collect();
        let list =
            if let [one] = &texts[..] { one.clone() } else { format!("[{}]", texts.join(", ")) };
        let message = format!("ListOptions.meta.k8s.io \"\" is invalid: {list}");
        let mut status = Self::new(422, "Invalid", message);
        status.causes = causes;
        status
    }
}
