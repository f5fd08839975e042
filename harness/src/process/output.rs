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

#[cfg(test)]
mod tests {
    use futures::FutureExt;
    use proptest::collection::vec;
    use proptest::prelude::*;
    use proptest::test_runner::{Config, RngSeed};
    use tokio::io::{AsyncWriteExt, duplex};

    use super::*;

    /// Reads after each piece until the pipe is empty, so that each last read is cancelled.
    fn read_in_pieces(bytes: &[u8], size: usize) -> Vec<String> {
        let (mut writer, reader) = duplex(size);
        let (mut lines, mut read) = (Lines::new(Some(reader)), Vec::new());
        let mut drain = || read.extend(std::iter::from_fn(|| lines.next().now_or_never()?));
        for piece in bytes.chunks(size) {
            writer.write_all(piece).now_or_never().unwrap().unwrap();
            drain();
        }
        drop(writer);
        drain();
        assert!(lines.is_over() && lines.bytes_read() == bytes.len());
        read
    }

    #[test]
    fn a_long_line_comes_in_bounded_pieces() {
        let lines = read_in_pieces(&[b'x'; 2 * LINE_BYTES_MAX + 1], 1000);
        assert!(lines.iter().map(String::len).eq([LINE_BYTES_MAX, LINE_BYTES_MAX, 1]));
    }

    proptest! {
        #![proptest_config(Config {
            failure_persistence: None,
            rng_seed: RngSeed::Fixed(1),
            ..Config::with_cases(500)
        })]

        #[test]
        fn the_way_that_output_arrives_does_not_matter(
            bytes in vec(proptest::sample::select(&b"a \r\n\xC3\xA9"[..]), 0..30),
            size in 1..8_usize,
        ) {
            let text = String::from_utf8_lossy(&bytes);
            let expected: Vec<_> = text.lines().map(str::trim_ascii_end).collect();
            prop_assert_eq!(read_in_pieces(&bytes, size), expected);
        }
    }
}
