//! The connections from the server to the subject, one for each request.

use std::collections::VecDeque;
use std::io;
use std::task::Waker;

use bytes::Bytes;
use http::Response;
use watchcheck_model::api::{Encoder, Writer};
use watchcheck_model::{Ending, Reply, RequestId};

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
    writer: Writer,
    began: bool,
}

impl Pipes {
    pub(super) fn new(chunk_bytes: Option<u32>) -> Self {
        let chunk_bytes = chunk_bytes.map_or(usize::MAX, |bytes| bytes.max(1) as usize);
        Self { all: Vec::with_capacity(8), chunk_bytes, encoded: Vec::with_capacity(2048) }
    }

    /// Adds the pipe of the next request.
    pub(super) fn open(&mut self, writer: Writer) {
        self.all.push(Pipe { writer, ..Pipe::default() });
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
            pipe.take(reply, encoder, &mut self.encoded);
            // Lines sent together are cut up together, so a chunk can hold several.
            if replies.peek().is_none_or(|(next, _)| *next != id)
                || pipe.writer.flushes_after(reply)
            {
                pipe.writer.flush(&mut self.encoded);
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
        let head = self.writer.write(reply, encoder, out);
        if !self.began {
            self.head = match reply {
                Reply::Refused => Some(Err(io::ErrorKind::ConnectionRefused.into())),
                Reply::End(_) => Some(Err(io::ErrorKind::ConnectionReset.into())),
                _ => head.map(Ok),
            };
            self.began = self.head.is_some();
        }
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
