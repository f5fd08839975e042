//! The client rules on traces that are made by hand.

mod causes;
mod chances;
mod exemptions;
mod outside;
mod puppet;
mod wire;
