//! Contributor commands, run as `cargo xtask`.

mod servers;
mod workspace;

use std::process::ExitCode;

use clap::Parser;

#[derive(Parser)]
#[command(bin_name = "cargo xtask", about = "Contributor commands")]
enum Task {
    /// Start real kube-apiservers, and check the prober and the model against them
    Servers(servers::Servers),
}

fn main() -> ExitCode {
    let outcome: anyhow::Result<ExitCode> = match Task::parse() {
        Task::Servers(servers) => servers.run(),
    };
    outcome.unwrap_or_else(|error| {
        eprintln!("error: {error:#}");
        ExitCode::from(2)
    })
}
