//! Splits a pipe into lines of bounded length.

use tokio::io::{AsyncBufReadExt, AsyncRead, AsyncReadExt, BufReader};

/// A longer line comes in pieces of this size.
const LINE_BYTES_MAX: usize = 64 << 10;

pub(super) struct Lines<R> {
    /// `None` once the pipe has ended.
    pipe: Option<BufReader<R>>,
    line: Vec<u8>,
    bytes_read: usize,
}

impl<R: AsyncRead + Unpin> Lines<R> {
    pub(super) fn new(pipe: Option<R>) -> Self {
        Self { pipe: pipe.map(BufReader::new), line: Vec::new(), bytes_read: 0 }
    }

    /// The next line, or `None` at the end. A cancelled call keeps what it has read.
    pub(super) async fn next(&mut self) -> Option<String> {
        let room = (LINE_BYTES_MAX - self.line.len()) as u64;
        let mut pipe = self.pipe.as_mut()?.take(room);
        let failed = pipe.read_until(b'\n', &mut self.line).await.is_err();
        if failed || self.line.is_empty() {
            self.abandon();
            return None;
        }
        self.bytes_read += self.line.len();
        let line = String::from_utf8_lossy(self.line.trim_ascii_end()).into_owned();
        self.line.clear();
        Some(line)
    }

    pub(super) fn abandon(&mut self) {
        self.pipe = None;
    }

    pub(super) fn is_over(&self) -> bool {
        self.pipe.is_none()
    }

    pub(super) fn bytes_read(&self) -> usize {
        self.bytes_read
    }
}
