//! Mistakes that users of kube make. Each module has one, its fix, and the tests that tell them
//! apart. `README.md` shows what watchcheck says about each.

pub mod first_error;
pub mod ghosts;
pub mod no_backoff;

#[cfg(test)]
mod shown;
