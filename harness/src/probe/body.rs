//! Reads the body of an answer, which may be gzipped.
//!
//! From Kubernetes 1.37 on, a streaming list has one gzip member for each flush. kube's own
//! decompression stops after the first.

use std::io::Write;
use std::mem;

use bytes::Bytes;
use flate2::write::MultiGzDecoder;
use http::Response;
use http::header::CONTENT_ENCODING;
use http_body_util::BodyExt;

use super::websocket::Messages;
use crate::kube::connect::RawBody;

/// This much gzip is at most about 1 MiB of text, so the readers' limits on size still hold.
const GZIP_BYTES_AT_ONCE: usize = 1024;

pub(super) struct Body {
    raw: Source,
    gzip: Option<Gzip>,
}

enum Source {
    Http(RawBody),
    WebSocket(Box<Messages>),
}

struct Gzip {
    decoder: MultiGzDecoder<Vec<u8>>,
    undecoded: Bytes,
    begun: bool,
}

impl Body {
    pub(super) fn of(answer: Response<RawBody>) -> Self {
        let coding = answer.headers().get(CONTENT_ENCODING);
        let gzipped = coding.is_some_and(|name| name.as_bytes().eq_ignore_ascii_case(b"gzip"));
        let gzip = gzipped.then(|| Gzip {
            decoder: MultiGzDecoder::new(Vec::new()),
            undecoded: Bytes::new(),
            begun: false,
        });
        Self { raw: Source::Http(answer.into_body()), gzip }
    }

    pub(super) fn of_messages(messages: Messages) -> Self {
        Self { raw: Source::WebSocket(messages.into()), gzip: None }
    }

    /// The next bytes, or how the body broke. Nothing is lost if the future is dropped.
    pub(super) async fn next_chunk(&mut self) -> Option<Result<Bytes, String>> {
        let Some(gzip) = &mut self.gzip else { return next_raw(&mut self.raw).await };
        let text = loop {
            if !gzip.undecoded.is_empty() {
                // One chunk may inflate for seconds, and other watches and timers must go on.
                tokio::task::coop::consume_budget().await;
                break gzip.decode_some();
            }
            match next_raw(&mut self.raw).await {
                Some(Ok(chunk)) => gzip.undecoded = chunk,
                None if gzip.begun => break gzip.finish(),
                end => return end,
            }
        };
        Some(text.map_err(|error| format!("bad gzip: {error}")))
    }
}

impl Gzip {
    fn decode_some(&mut self) -> std::io::Result<Bytes> {
        self.begun = true;
        let piece = self.undecoded.split_to(self.undecoded.len().min(GZIP_BYTES_AT_ONCE));
        self.decoder.write_all(&piece)?;
        self.decoder.flush()?;
        Ok(mem::take(self.decoder.get_mut()).into())
    }

    /// Fails if the last member was cut short.
    fn finish(&mut self) -> std::io::Result<Bytes> {
        self.begun = false;
        self.decoder.try_finish()?;
        Ok(mem::take(self.decoder.get_mut()).into())
    }
}

async fn next_raw(source: &mut Source) -> Option<Result<Bytes, String>> {
    let frame = match source {
        Source::Http(body) => body.frame().await?,
        Source::WebSocket(messages) => return messages.next_line().await,
    };
    Some(frame.map(|frame| frame.into_data().unwrap_or_default()).map_err(|error| {
        let error: &dyn std::error::Error = &error;
        let causes = std::iter::successors(Some(error), |error| (*error).source());
        causes.last().map(ToString::to_string).unwrap_or_default()
    }))
}

#[cfg(test)]
mod tests {
    use flate2::write::GzEncoder;
    use futures::FutureExt;

    use super::*;

    fn member(text: &[u8]) -> Vec<u8> {
        let mut encoder = GzEncoder::new(Vec::new(), flate2::Compression::fast());
        encoder.write_all(text).unwrap();
        encoder.finish().unwrap()
    }

    fn gzipped(bytes: &[u8]) -> Body {
        let answer = Response::builder().header(CONTENT_ENCODING, "gzip");
        Body::of(answer.body(bytes.to_vec().into()).unwrap())
    }

    fn chunks(bytes: &[u8]) -> Result<Vec<Bytes>, String> {
        let mut body = gzipped(bytes);
        std::iter::from_fn(|| body.next_chunk().now_or_never().unwrap()).collect()
    }

    #[test]
    fn a_member_is_given_at_once_wherever_the_chunks_end() {
        let (first, second) = (member(b"first\n"), member(b"second\n"));
        for size in 1..=first.len() {
            let mut gzip = gzipped(b"").gzip.unwrap();
            for (bytes, text) in [(&first, &b"first\n"[..]), (&second, b"second\n")] {
                let decode = |chunk| {
                    gzip.undecoded = Bytes::copy_from_slice(chunk);
                    gzip.decode_some().unwrap()
                };
                assert_eq!(bytes.chunks(size).map(decode).collect::<Vec<_>>().concat(), text);
            }
        }
    }

    #[test]
    fn a_body_may_end_only_between_members() {
        let both = [member(b"a"), member(b"b")].concat();
        assert_eq!(chunks(&both).unwrap().concat(), b"ab");
        assert_eq!(chunks(b"").unwrap().concat(), b"");
        assert!(chunks(&both[..both.len() - 1]).unwrap_err().starts_with("bad gzip"));
        assert!(chunks(b"this is not gzip at all").is_err());
    }

    #[test]
    fn a_body_that_inflates_a_thousandfold_comes_in_bounded_chunks() {
        let sizes: Vec<_> =
            chunks(&member(&vec![0; 4 << 20])).unwrap().iter().map(Bytes::len).collect();
        assert_eq!(sizes.iter().sum::<usize>(), 4 << 20);
        assert!(sizes.iter().all(|size| *size < 2 << 20), "{sizes:?}");
    }
}
