//! Mistakes that users of kube make. Each module has one, its fix, and the tests that tell them
//! apart. `README.md` shows what watchcheck says about each.

pub mod blind_finalizer;
pub mod first_error;
pub mod ghosts;
pub mod no_backoff;
pub mod no_retry;
pub mod operator;
pub mod twins;

#[cfg(test)]
mod shown;
