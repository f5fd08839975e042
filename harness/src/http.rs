//! The model on a real socket, for clients in any language.
//!
//! A [`Listener`] only carries requests and replies, and leaves every decision to its owner. A
//! [`ModelServer`] is a whole API server for ConfigMaps on top of one. [`serve_cluster`] serves any kind.

mod backlog;
mod cluster_listener;
mod cluster_server;
mod connection;
mod exchange;
mod http1;
mod http2;
mod kubeconfig;
mod link;
mod listener;
mod notice;
mod outbox;
mod outlet;
mod port;
mod router;
mod running;
mod seeded;
mod server;
mod socket;
mod tls;
mod tokens;
mod unserved;
mod websocket;

#[cfg(unix)]
pub(crate) use cluster_listener::ClusterListener;
pub use cluster_server::serve_cluster;
pub use listener::{Incoming, Listener, Security};
#[cfg(unix)]
pub(crate) use router::TurnedAway;
pub use running::RunningServer;
pub use seeded::ServerFault;
pub use server::ModelServer;
pub use unserved::Unserved;
