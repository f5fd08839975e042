//! Searches for list/watch bugs.
