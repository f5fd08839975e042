//! Compresses a whole response, as a real server does.

use std::io::Write;

use flate2::Compression;
use flate2::write::GzEncoder;
use http::header::CONTENT_ENCODING;
use http::{HeaderValue, Response};

/// A smaller one is sent as it is.
const GZIP_BYTES_MIN: usize = 128 * 1024;

pub(super) fn compress_if_large(head: &mut Response<()>, body: &mut Vec<u8>) {
    if body.len() >= GZIP_BYTES_MIN {
        let mut encoder = GzEncoder::new(Vec::new(), Compression::fast());
        let compressed = encoder.write_all(body).and_then(|()| encoder.finish());
        *body = compressed.expect("writing to memory does not fail");
        head.headers_mut().insert(CONTENT_ENCODING, HeaderValue::from_static("gzip"));
    }
}
