//! Contributor commands, run as `cargo xtask`.

mod builds;
mod clients;
mod controllers;
mod fixes;
mod install;
mod json;
mod judged;
mod kube;
mod maintainer;
mod mutants;
mod outside;
mod page;
mod servers;
mod track_record;
mod workspace;

use std::process::ExitCode;

use clap::Parser;

#[derive(Parser)]
#[command(bin_name = "cargo xtask", about = "Contributor commands")]
enum Task {
    /// Run a watchcheck command against another kube release, or a checkout
    Kube(kube::Kube),
    /// Check that the search finds the bugs that kube shipped, and not in the releases that fixed them
    TrackRecord(track_record::TrackRecord),
    /// Check our fixes for kube's bugs, each alone and all together
    Fixes(fixes::Fixes),
    /// Use the library from a crate outside this repository, through a git dependency
    Outside,
    /// Fix, half-fix and break a kube checkout, with the suite in its own workspace
    Maintainer,
    /// Install the binary from a path and from git, run it with the checkout gone, and package it
    Install,
    /// Mutate a copy of kube-runtime, and see what the rules and its own tests catch
    Mutants(mutants::Mutants),
    /// Build real clients in five languages, and run `watchcheck client` on them
    Clients(clients::Clients),
    /// Run `watchcheck controller` on Kubernetes' own controllers, and on operators in Go and Python
    Controllers(controllers::Controllers),
    /// Start real kube-apiservers, and check the prober and the model against them
    Servers(servers::Servers),
}

fn main() -> ExitCode {
    let outcome: anyhow::Result<ExitCode> = match Task::parse() {
        Task::Kube(kube) => kube.run(),
        Task::TrackRecord(record) => record.run(),
        Task::Fixes(fixes) => fixes.run(),
        Task::Outside => outside::run_all(),
        Task::Maintainer => maintainer::run_all(),
        Task::Install => install::run_all(),
        Task::Mutants(mutants) => mutants.run(),
        Task::Clients(clients) => clients.run(),
        Task::Controllers(controllers) => controllers.run(),
        Task::Servers(servers) => servers.run(),
    };
    outcome.unwrap_or_else(|error| {
        eprintln!("error: {error:#}");
        ExitCode::from(2)
    })
}
