//! The reviewed traces of the bundled scenarios, and the tests of the docs. All of it is in `tests/`.
