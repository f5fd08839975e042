//! The model on a loopback socket, seen from a client.
#![cfg(feature = "net")]

mod client;
mod encodings;
mod objects;
mod peer;
mod seeded;
mod served;
mod tls;
mod transport;
mod websocket;
