//! The model on a loopback socket, seen from a client.
#![cfg(feature = "net")]

mod transport;
