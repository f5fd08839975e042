//! `watchcheck serve`, run as a user runs it.
#![cfg(feature = "bundled")]

mod command;
mod kubectl;
mod running;
