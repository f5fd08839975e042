//! Accepts connections, and serves each in its protocol until it ends.

use std::io;
use std::sync::Arc;
use std::time::Duration;

use tokio::io::AsyncWriteExt;
use tokio::net::{TcpListener, TcpStream};
use tokio::task::JoinSet;
use tokio::time::{sleep, timeout};
use watchcheck_model::Ending;

use super::link::Link;
use super::router::Router;
use super::socket::Socket;
use super::{http1, http2, tls};

/// How long a real server waits for a connection to say what it speaks.
pub(super) const HANDSHAKE_TIME_MAX: Duration = Duration::from_secs(32);
/// Further connections wait in the kernel's queue.
const CONNECTIONS_MAX: usize = 900;
/// A reset can discard what the peer has not read yet, so the peer gets this long to read.
const PAUSE_BEFORE_RESET: Duration = Duration::from_millis(100);
/// How long a connection that we have closed waits for the peer to close it too.
const LINGER: Duration = Duration::from_secs(5);
/// Accepting fails when descriptors run out, and trying again at once would spin.
const PAUSE_AFTER_FAILED_ACCEPT: Duration = Duration::from_millis(50);
/// The first byte of a TLS handshake.
const TLS_RECORD: u8 = 0x16;
const NEEDS_TLS: &str = "HTTP/1.0 400 Bad Request\r\n\r\nThis port speaks HTTPS.\n";

/// Serves connections until it is dropped, which closes them all.
pub(super) async fn accept_all(socket: TcpListener, router: Arc<Router>) {
    let mut connections = JoinSet::new();
    loop {
        tokio::select! {
            accepted = socket.accept(), if connections.len() < CONNECTIONS_MAX => match accepted {
                Ok((stream, _)) => drop(connections.spawn(serve(stream, router.clone()))),
                Err(_) => sleep(PAUSE_AFTER_FAILED_ACCEPT).await,
            },
            Some(_) = connections.join_next() => {}
        }
    }
}

async fn serve(mut stream: TcpStream, router: Arc<Router>) {
    let _ = stream.set_nodelay(true);
    let link = router.new_link();
    let is_disconnected = tokio::select! {
        _ = speak(&mut stream, link.clone(), &router) => false,
        () = link.disconnect.notified() => true,
    };
    let cut = link.close();
    let is_reset = matches!(cut, Some((Ending::Reset | Ending::Abort, _)));
    if is_reset {
        sleep(PAUSE_BEFORE_RESET).await;
    }
    if is_reset || is_disconnected {
        let _ = stream.set_zero_linger();
    } else {
        // Closing a socket with unread bytes would reset it, and an HTTP/2 peer sends some at any time.
        let _ = stream.shutdown().await;
        drop(cut);
        let _ = timeout(LINGER, tokio::io::copy(&mut stream, &mut tokio::io::sink())).await;
    }
}

/// An error means that the peer left, or never spoke.
async fn speak(stream: &mut TcpStream, link: Arc<Link>, router: &Router) -> io::Result<()> {
    let mut first = [0];
    if timeout(HANDSHAKE_TIME_MAX, stream.peek(&mut first)).await?? == 0 {
        return Ok(());
    }
    match (&router.tls, first == [TLS_RECORD]) {
        (None, false) => http1::serve(Socket::new(stream, link), router).await,
        (None, true) => router.turn_away("a TLS handshake", "this port speaks TLS only with --tls"),
        (Some(_), false) => {
            router.turn_away("plain HTTP", "with --tls, this port speaks only TLS");
            stream.write_all(NEEDS_TLS.as_bytes()).await?;
        }
        (Some(tls), true) => {
            match timeout(HANDSHAKE_TIME_MAX, tls.acceptor.accept(stream)).await? {
                Ok(stream) if stream.get_ref().1.alpn_protocol() == Some(tls::HTTP2) => {
                    http2::serve(Socket::new(stream, link), router).await;
                }
                Ok(stream) => http1::serve(Socket::new(stream, link), router).await,
                Err(error) if error.kind() == io::ErrorKind::InvalidData => {
                    router.turn_away("a TLS handshake", error);
                }
                Err(error) => return Err(error),
            }
        }
    }
    Ok(())
}
