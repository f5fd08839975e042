//! The connections from the server to the subject, one for each request.

use std::collections::VecDeque;
use std::io::{self, Write};
use std::task::Waker;

use bytes::Bytes;
use flate2::Compression;
use flate2::write::GzEncoder;
use http::header::CONTENT_ENCODING;
use http::{HeaderValue, Response};
use watchcheck_model::api::{Encoder, response_head};
use watchcheck_model::{Ending, Form, Reply, RequestId};

/// The checksum and length that end a gzip member.
const GZIP_TRAILER: usize = 8;

/// A watcher has one connection at a time, so only the newest few can be open. Looking at all of them
/// before each move would make a long run quadratic.
const RECENT_PIPES: usize = 8;

/// A run's pipes, by the id of their request.
pub(super) struct Pipes {
    all: Vec<Pipe>,
    chunk_bytes: usize,
    /// What has been encoded, and not yet cut into chunks.
    encoded: Vec<u8>,
}

#[derive(Default)]
pub(super) struct Pipe {
    pub(super) head: Option<io::Result<Response<()>>>,
    pub(super) chunks: VecDeque<Bytes>,
    pub(super) ending: Option<Ending>,
    /// Set while the subject waits for more.
    pub(super) reader: Option<Waker>,
    abandoned: bool,
    form: Form,
    began: bool,
    has_member: bool,
}

impl Pipes {
    pub(super) fn new(chunk_bytes: Option<u32>) -> Self {
        let chunk_bytes = chunk_bytes.map_or(usize::MAX, |bytes| bytes.max(1) as usize);
        Self { all: Vec::with_capacity(8), chunk_bytes, encoded: Vec::with_capacity(2048) }
    }

    /// Adds the pipe of the next request.
    pub(super) fn open(&mut self, form: Form) {
        self.all.push(Pipe { form, ..Pipe::default() });
    }

    pub(super) fn get(&mut self, id: RequestId) -> &mut Pipe {
        &mut self.all[id]
    }

    /// Frees a pipe whose other end the subject has dropped.
    pub(super) fn abandon(&mut self, id: RequestId) {
        self.all[id] = Pipe { abandoned: true, ..Pipe::default() };
    }

    /// Whether the subject has read all that it was sent on the connections that are still open.
    pub(super) fn are_all_read(&self) -> bool {
        let recent = self.all.iter().rev().take(RECENT_PIPES);
        let mut open = recent.filter(|pipe| !pipe.abandoned && pipe.ending.is_none());
        open.all(|pipe| pipe.reader.is_some())
    }

    pub(super) fn send<'a>(
        &mut self,
        replies: impl Iterator<Item = (RequestId, &'a Reply)>,
        encoder: Encoder,
    ) {
        let mut replies = replies.peekable();
        while let Some((id, reply)) = replies.next() {
            let pipe = &mut self.all[id];
            pipe.take(reply, encoder.metadata_only(pipe.form.metadata_only), &mut self.encoded);
            // Lines sent together are cut up together, so a chunk can hold several.
            if replies.peek().is_none_or(|(next, _)| *next != id) {
                pipe.push(&self.encoded, self.chunk_bytes);
                self.encoded.clear();
            }
        }
    }
}

impl Pipe {
    /// Takes a reply's head and ending, and appends its body to `out`.
    fn take(&mut self, reply: &Reply, encoder: Encoder, out: &mut Vec<u8>) {
        self.ending = reply.ending();
        if !self.began {
            self.begin(reply);
        }
        let start = out.len();
        encoder.write_body(reply, out);
        // Each event is a member of its own, as from Kubernetes 1.37.
        // No bytes at all would be a broken body, so one that ends well has a member at least.
        let ends_empty = self.ending == Some(Ending::Close) && !self.has_member;
        if self.form.gzip && (out.len() > start || ends_empty) {
            self.has_member = true;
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
        self.form.gzip &= matches!(reply, Reply::Page(_) | Reply::Headers | Reply::Silence);
        self.head = match (response_head(reply), reply) {
            (Some(mut head), _) => {
                if self.form.gzip {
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

    fn push(&mut self, bytes: &[u8], chunk_bytes: usize) {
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
