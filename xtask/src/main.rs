//! Contributor commands, run as `cargo xtask`.

mod workspace;

use std::process::ExitCode;

use clap::Parser;

#[derive(Parser)]
#[command(bin_name = "cargo xtask", about = "Contributor commands")]
enum Task {}

fn main() -> ExitCode {
    let outcome: anyhow::Result<ExitCode> = match Task::parse() {};
    outcome.unwrap_or_else(|error| {
        eprintln!("error: {error:#}");
        ExitCode::from(2)
    })
}
