//! A whole cluster in this process: under a controller that is on trial, or by itself.

mod driver;
mod in_memory;
mod service;

pub use driver::{ControllerHang, ControllerSubject};
pub use in_memory::InMemory;
pub use service::{ClusterBody, ClusterService};
