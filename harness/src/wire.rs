//! The model's requests and replies as HTTP and JSON, in the shape of a real ConfigMap endpoint.

mod decode;
mod encode;
mod token;

pub use decode::decode_request;
pub use encode::{response_head, write_body};
