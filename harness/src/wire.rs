//! The model's requests and replies as HTTP and JSON, in the shape of a real ConfigMap endpoint.

#[cfg_attr(not(feature = "net"), expect(dead_code, reason = "only a socket brings writes"))]
pub(crate) mod contents;
mod decode;
mod encode;
mod token;

pub use decode::decode_request;
pub use encode::{response_head, write_body};
#[cfg(feature = "net")]
pub(crate) use encode::{uid, write_body_with, write_lone_object};
