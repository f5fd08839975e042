//! `controller!` against controllers that are correct, that have a seeded fault, or that misbehave.

mod designs;
mod field_bugs;
mod in_memory;
mod kit;
mod misbehaving;
mod planted;
mod usage;

// A long search spends a quarter of its time in the system's allocator.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;
