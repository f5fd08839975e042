//! One request's connection, from the server to the subject.

use std::collections::VecDeque;
use std::io::{self, Write};
use std::task::Waker;

use bytes::Bytes;
use flate2::Compression;
use flate2::write::GzEncoder;
use http::header::CONTENT_ENCODING;
use http::{HeaderValue, Response};
use watchcheck_model::{Ending, Reply};

use crate::wire::{self, Encoder};

/// The checksum and length that end a gzip member.
const GZIP_TRAILER: usize = 8;

#[derive(Default)]
pub(super) struct Pipe {
    pub(super) head: Option<io::Result<Response<()>>>,
    pub(super) chunks: VecDeque<Bytes>,
    pub(super) ending: Option<Ending>,
    /// Set while the subject waits for more.
    pub(super) reader: Option<Waker>,
    pub(super) dropped: bool,
    pub(super) metadata_only: bool,
    pub(super) gzip: bool,
    pub(super) began: bool,
}

impl Pipe {
    /// Takes a reply's head and ending, and appends its body to `out`.
    pub(super) fn take(&mut self, reply: &Reply, encoder: Encoder, out: &mut Vec<u8>) {
        self.ending = reply.ending();
        if !self.began {
            self.begin(reply);
        }
        let start = out.len();
        encoder.write_body(reply, out);
        // Each event is a member of its own, as from Kubernetes 1.37.
        if self.gzip && out.len() > start {
            let plain = out.split_off(start);
            let mut member = GzEncoder::new(&mut *out, Compression::none());
            let written = member.write_all(&plain).and_then(|()| member.finish().map(drop));
            written.expect("memory takes every write");
            if matches!(reply, Reply::Fragment(..)) {
                out.truncate(out.len() - GZIP_TRAILER);
            }
        }
    }

    fn begin(&mut self, reply: &Reply) {
        // A real server does not compress an answer as short as an error.
        self.gzip &= matches!(reply, Reply::Page(_) | Reply::Headers | Reply::Silence);
        self.head = match (wire::response_head(reply), reply) {
            (Some(mut head), _) => {
                if self.gzip {
                    head.headers_mut().insert(CONTENT_ENCODING, HeaderValue::from_static("gzip"));
                }
                Some(Ok(head))
            }
            (None, Reply::Refused) => Some(Err(io::ErrorKind::ConnectionRefused.into())),
            (None, Reply::End(_)) => Some(Err(io::ErrorKind::ConnectionReset.into())),
            (None, _) => None,
        };
        self.began = self.head.is_some();
    }

    pub(super) fn push(&mut self, bytes: &[u8], chunk_bytes: usize) {
        let mut bytes = Bytes::copy_from_slice(bytes);
        while bytes.len() > chunk_bytes {
            self.chunks.push_back(bytes.split_to(chunk_bytes));
        }
        if !bytes.is_empty() {
            self.chunks.push_back(bytes);
        }
        if (self.head.is_some() || self.ending.is_some() || !self.chunks.is_empty())
            && let Some(reader) = self.reader.take()
        {
            reader.wake();
        }
    }
}
