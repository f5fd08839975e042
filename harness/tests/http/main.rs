//! The model on a loopback socket, seen from a client.
#![cfg(feature = "net")]

mod client;
mod objects;
mod seeded;
mod served;
mod transport;
