//! A response that is given whole, outside any lane.

use http::header::{CONTENT_TYPE, RETRY_AFTER};
use http::{HeaderValue, Response, StatusCode};
use serde_json::Value;

use super::head::Head;
use super::json::Encoder;
use super::negotiate::{self, Form};
use super::protobuf;
use crate::{BodyFormat, Reply, Status};

/// An answer, or the refusal in its place.
pub type Outcome = Result<Answer, Box<Status>>;

/// A whole response.
#[derive(Debug)]
pub struct Answer {
    /// The status line and headers.
    pub head: Response<()>,
    /// The body.
    pub body: Vec<u8>,
    /// Whether it is a watch, which stays open after its body.
    pub stays_open: bool,
}

impl Answer {
    /// A refusal, as JSON.
    pub fn failure(status: Box<Status>) -> Self {
        Self::of(&[Reply::Failure(status, BodyFormat::Json)], Encoder::config_maps())
    }

    /// The head of a watch.
    pub fn open_watch() -> Self {
        Self::of(&[Reply::Headers], Encoder::config_maps())
    }

    /// The same as protobuf, if the request prefers that and its kind has one.
    #[must_use]
    pub fn encoded_for(mut self, request: Head) -> Self {
        let choice = negotiate::choose(request.headers, |it| it.form != Form::AggregatedDiscovery);
        if choice.is_ok_and(|choice| choice.protobuf)
            && let Ok(json) = serde_json::from_slice(&self.body)
            && let Some(body) = protobuf::from_json(&json)
        {
            self.body = body;
            self = self.with_type(protobuf::MEDIA_TYPE);
        }
        self
    }

    pub(crate) fn with_type(mut self, media_type: &'static str) -> Self {
        self.head.headers_mut().insert(CONTENT_TYPE, HeaderValue::from_static(media_type));
        self
    }

    /// These replies, of which the first begins a response.
    pub(super) fn of(replies: &[Reply], encoder: Encoder) -> Self {
        let mut body = Vec::new();
        replies.iter().for_each(|reply| encoder.write_body(reply, &mut body));
        let head = response_head(&replies[0]).expect("the first reply begins a response");
        Self { head, body, stays_open: replies[0] == Reply::Headers }
    }

    pub(crate) fn json(document: &Value) -> Self {
        Self::success(StatusCode::OK, format!("{document}\n").into())
    }

    pub(crate) fn success(code: StatusCode, body: Vec<u8>) -> Self {
        let mut head = response_head(&Reply::Headers).expect("headers begin a response");
        *head.status_mut() = code;
        Self { head, body, stays_open: false }
    }
}

/// The status line and headers, for a reply that begins a response.
pub fn response_head(reply: &Reply) -> Option<Response<()>> {
    let mut head = Response::new(());
    let mut content_type = const { HeaderValue::from_static("application/json") };
    match reply {
        Reply::Page(_) | Reply::Headers => {}
        Reply::Failure(status, format) => {
            *head.status_mut() =
                StatusCode::from_u16(status.code).unwrap_or(StatusCode::INTERNAL_SERVER_ERROR);
            if let Some(seconds) = status.retry_after {
                head.headers_mut().insert(RETRY_AFTER, seconds.into());
            }
            if *format == BodyFormat::Plain {
                content_type = const { HeaderValue::from_static("text/plain; charset=utf-8") };
            }
        }
        _ => return None,
    }
    head.headers_mut().insert(CONTENT_TYPE, content_type);
    Some(head)
}
