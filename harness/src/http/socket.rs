//! A connection's bytes, above any TLS. It tells its link of each flush.

use std::io;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, ready};

use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};

use super::link::Link;

pub(super) trait Stream: AsyncRead + AsyncWrite + Send + Unpin {}

impl<S: AsyncRead + AsyncWrite + Send + Unpin> Stream for S {}

pub(super) struct Socket<'a> {
    stream: Box<dyn Stream + 'a>,
    pub(super) link: Arc<Link>,
    /// Longer writes go out in pieces.
    pub(super) write_bytes_max: usize,
}

impl<'a> Socket<'a> {
    pub(super) fn new(stream: impl Stream + 'a, link: Arc<Link>) -> Self {
        Self { stream: Box::new(stream), link, write_bytes_max: usize::MAX }
    }
}

impl AsyncRead for Socket<'_> {
    fn poll_read(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        buffer: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_read(cx, buffer)
    }
}

impl AsyncWrite for Socket<'_> {
    fn poll_write(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        bytes: &[u8],
    ) -> Poll<io::Result<usize>> {
        if self.link.is_dead() {
            return Poll::Ready(Ok(bytes.len()));
        }
        let piece = &bytes[..bytes.len().min(self.write_bytes_max)];
        Pin::new(&mut self.stream).poll_write(cx, piece)
    }

    /// Each protocol's library calls this when its own buffer is empty.
    fn poll_flush(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        ready!(Pin::new(&mut self.stream).poll_flush(cx))?;
        self.link.note_flush();
        Poll::Ready(Ok(()))
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        if self.link.is_dead() {
            return Poll::Ready(Ok(()));
        }
        Pin::new(&mut self.stream).poll_shutdown(cx)
    }
}
