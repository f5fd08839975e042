//! The list/watch protocol as pure data and step functions.
