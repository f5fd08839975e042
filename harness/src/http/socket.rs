//! A socket that tells the response on it when its bytes have been flushed.

use std::io;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, Waker, ready};

use parking_lot::Mutex;
use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};
use tokio::net::TcpStream;
use tokio::sync::Notify;
use watchcheck_model::Ending;

use super::outbox::Ticket;

/// What a socket shares with the response on it. hyper drops its write buffer when a body fails,
/// so a body gives out a piece only once the one before has been flushed.
#[derive(Default)]
pub(super) struct SocketState {
    pub(super) unflushed: Option<Ticket>,
    pub(super) waiting: Option<Waker>,
    pub(super) cut: Option<(Ending, Ticket)>,
    /// Resets the connection, whatever it is doing.
    pub(super) disconnect: Arc<Notify>,
}

pub(super) struct Socket {
    pub(super) stream: TcpStream,
    pub(super) socket_state: Arc<Mutex<SocketState>>,
}

impl AsyncRead for Socket {
    fn poll_read(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        buffer: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_read(cx, buffer)
    }
}

impl AsyncWrite for Socket {
    fn poll_write(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        bytes: &[u8],
    ) -> Poll<io::Result<usize>> {
        Pin::new(&mut self.stream).poll_write(cx, bytes)
    }

    /// hyper calls this when its own buffer is empty.
    fn poll_flush(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        ready!(Pin::new(&mut self.stream).poll_flush(cx))?;
        let mut socket_state = self.socket_state.lock();
        socket_state.unflushed = None;
        if let Some(body) = socket_state.waiting.take() {
            body.wake();
        }
        Poll::Ready(Ok(()))
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_shutdown(cx)
    }
}
