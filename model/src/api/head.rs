//! The part of a request that decides who answers it.

use http::{HeaderMap, Method, Uri};

/// A request without its body.
#[derive(Clone, Copy, Debug)]
pub struct Head<'a> {
    pub(crate) method: &'a Method,
    pub(crate) uri: &'a Uri,
    pub(crate) headers: &'a HeaderMap,
}

impl<'a> Head<'a> {
    /// Borrows it from a request with any body.
    pub fn of<B>(request: &'a http::Request<B>) -> Self {
        Self { method: request.method(), uri: request.uri(), headers: request.headers() }
    }

    /// The same, from a request that has been taken apart.
    pub fn from_parts(parts: &'a http::request::Parts) -> Self {
        Self { method: &parts.method, uri: &parts.uri, headers: &parts.headers }
    }

    pub(crate) fn is_get(self) -> bool {
        self.method == Method::GET
    }

    pub(crate) fn query(self) -> &'a str {
        self.uri.query().unwrap_or("")
    }
}
