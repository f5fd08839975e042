//! A port that stays ours while nothing listens on it, so that connections to it are really refused.

use std::io;
use std::net::SocketAddr;

use tokio::net::{TcpListener, TcpSocket};

/// As in the standard library.
const BACKLOG: u32 = 128;

pub(super) struct Port {
    /// Is bound, and never listens. Without it, another process could be handed the port.
    _claim: TcpSocket,
    pub(super) address: SocketAddr,
}

impl Port {
    pub(super) fn claim(address: SocketAddr) -> io::Result<Self> {
        let claim = socket_for(address)?;
        claim.bind(address)?;
        // Only now, or the bind would succeed beside another server of ours.
        #[cfg(unix)]
        claim.set_reuseport(true)?;
        Ok(Self { address: claim.local_addr()?, _claim: claim })
    }

    pub(super) fn listen(&self) -> io::Result<TcpListener> {
        let socket = socket_for(self.address)?;
        #[cfg(unix)]
        socket.set_reuseport(true)?;
        socket.bind(self.address)?;
        socket.listen(BACKLOG)
    }
}

fn socket_for(address: SocketAddr) -> io::Result<TcpSocket> {
    let socket = if address.is_ipv4() { TcpSocket::new_v4()? } else { TcpSocket::new_v6()? };
    socket.set_reuseaddr(true)?;
    Ok(socket)
}
