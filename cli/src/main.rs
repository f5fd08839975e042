//! The `watchcheck` binary, with the bundled kube release.

use std::process::ExitCode;

use watchcheck_cli::Build;

// A case is mostly small allocations, in kube and here.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> ExitCode {
    watchcheck_cli::main(Build::bundled())
}
