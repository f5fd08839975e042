//! The model on a real socket, for clients in any language.
//!
//! A [`Listener`] only carries requests and replies, and leaves every decision to its owner. A
//! [`ModelServer`] is a whole API server for ConfigMaps on top of one.

mod connection;
mod discovery;
mod listener;
mod negotiate;
mod objects;
mod route;
mod seeded;
mod server;

pub use listener::{Incoming, Listener};
pub use seeded::ServerFault;
pub use server::{ModelServer, RunningServer};
