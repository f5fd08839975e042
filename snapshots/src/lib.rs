//! Named scenarios and their reviewed traces. All of it is in `tests/`.
