//! stateright's Explorer, for walking through the states in a browser.

use std::net::{Ipv4Addr, SocketAddr, TcpListener};
use std::sync::Arc;

use stateright::Model;

use super::bounds::Bounds;
use super::space::Space;
use super::starts;
use crate::search::Crew;
use crate::{Error, Search};

/// An Explorer that has a free port on loopback, and is ready to serve.
pub struct Explorer {
    space: Space,
    reserved: TcpListener,
    address: SocketAddr,
}

impl Search {
    /// Prepares to browse the states within `bounds`. Port 0 is any free one.
    pub fn explorer(&self, bounds: Bounds, port: u16) -> Result<Explorer, Error> {
        let failed = |error| Error(format!("cannot listen on 127.0.0.1:{port}: {error}"));
        let reserved = TcpListener::bind((Ipv4Addr::LOCALHOST, port)).map_err(failed)?;
        let address = reserved.local_addr().map_err(failed)?;
        let mut space =
            Space::new(&Crew::new(self), &Arc::default(), bounds, starts::all(self, bounds));
        space.walker.describes = true;
        space.close_ledger();
        Ok(Explorer { space, reserved, address })
    }
}

impl Explorer {
    /// Where to point a browser.
    pub fn address(&self) -> SocketAddr {
        self.address
    }

    /// Serves until the process ends.
    pub fn serve(self) {
        // stateright binds the port itself, and panics if it cannot.
        drop(self.reserved);
        self.space.checker().serve(self.address);
    }
}
