//! Cuts a watch's body into lines of bounded length, wherever its chunks end.

use std::mem;

#[derive(Debug, PartialEq, Eq)]
pub(super) struct TooLong;

pub(super) struct Lines {
    line: Vec<u8>,
    bytes_max: usize,
}

impl Lines {
    pub(super) fn new(bytes_max: usize) -> Self {
        Self { line: Vec::new(), bytes_max }
    }

    /// The lines that this chunk completes. Nothing after [`TooLong`] has a meaning.
    pub(super) fn split(&mut self, chunk: &[u8]) -> impl Iterator<Item = Result<Vec<u8>, TooLong>> {
        chunk.split_inclusive(|byte| *byte == b'\n').filter_map(|piece| {
            if self.line.len() + piece.len() > self.bytes_max {
                return Some(Err(TooLong));
            }
            self.line.extend_from_slice(piece);
            piece.ends_with(b"\n").then(|| Ok(mem::take(&mut self.line)))
        })
    }

    /// What has come of the next line, without white space around it.
    pub(super) fn unfinished(&self) -> &[u8] {
        self.line.trim_ascii()
    }
}
