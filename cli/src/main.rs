//! The `watchcheck` binary, with the bundled kube release.

use std::process::ExitCode;

use watchcheck_cli::Build;

fn main() -> ExitCode {
    watchcheck_cli::main(Build::bundled())
}
