//! The model on a real socket, for clients in any language.
//!
//! A [`Listener`] only carries requests and replies, and leaves every decision to its owner. A
//! [`ModelServer`] is a whole API server for ConfigMaps on top of one.

mod backlog;
mod connection;
mod gzip;
mod listener;
mod notice;
mod outbox;
mod port;
mod router;
mod seeded;
mod server;
mod socket;
mod streamed;
mod unserved;

pub use listener::{Incoming, Listener};
#[cfg(unix)]
pub(crate) use router::TurnedAway;
pub use seeded::ServerFault;
pub use server::{ModelServer, RunningServer};
pub use unserved::Unserved;
