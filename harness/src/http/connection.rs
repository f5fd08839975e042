//! Accepts connections, and serves each until it ends.

use std::sync::Arc;
use std::time::Duration;

use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::TokioIo;
use parking_lot::Mutex;
use tokio::net::{TcpListener, TcpStream};
use tokio::task::JoinSet;
use tokio::time::sleep;
use watchcheck_model::Ending;

use super::router::Router;
use super::socket::{Socket, SocketState};

/// Further connections wait in the kernel's queue.
const CONNECTIONS_MAX: usize = 900;
/// A reset can discard what the peer has not read yet, so the peer gets this long to read.
const PAUSE_BEFORE_RESET: Duration = Duration::from_millis(100);
/// Accepting fails when descriptors run out, and trying again at once would spin.
const PAUSE_AFTER_FAILED_ACCEPT: Duration = Duration::from_millis(50);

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

/// Errors are ignored here: each means that the peer left, or that we cut it off on purpose.
async fn serve(stream: TcpStream, router: Arc<Router>) {
    let _ = stream.set_nodelay(true);
    let socket_state = Arc::<Mutex<SocketState>>::default();
    let mut socket = Socket { stream, socket_state: socket_state.clone() };
    let service = service_fn(|request| router.respond(request, socket_state.clone()));
    let disconnect = socket_state.lock().disconnect.clone();
    let disconnected = tokio::select! {
        _ = http1::Builder::new().serve_connection(TokioIo::new(&mut socket), service) => false,
        () = disconnect.notified() => true,
    };
    if disconnected {
        let _ = socket.stream.set_zero_linger();
    }
    let cut = socket_state.lock().cut.take();
    if let Some((Ending::Reset, _ticket)) = cut {
        sleep(PAUSE_BEFORE_RESET).await;
        let _ = socket.stream.set_zero_linger();
    }
}
