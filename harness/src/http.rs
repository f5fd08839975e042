//! The model on a real socket, for clients in any language.
//!
//! A [`Listener`] only carries requests and replies, and leaves every decision to its owner.

mod connection;
mod discovery;
mod listener;
mod negotiate;
mod route;

pub use listener::{Incoming, Listener};
