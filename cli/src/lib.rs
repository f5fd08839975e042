//! The watchcheck command line: arguments, progress and reports. It holds no protocol logic.
//!
//! It is a library so that `cargo xtask kube` can build the same commands against another kube.
#![warn(missing_docs)]

mod check;
#[cfg(all(feature = "bundled", unix))]
mod client;
mod explore;
mod merge;
mod output;
mod progress;
mod replay;
mod rules;
mod search;
#[cfg(feature = "bundled")]
mod serve;
#[cfg(feature = "bundled")]
mod server;
mod subjects;

use std::process::ExitCode;

use clap::Parser;

pub use subjects::Build;

const EXIT_CODES: &str = "\
Exit codes:
  0  every rule that was checked held, known findings aside
  1  a new finding
  2  bad usage or input, or the run could not start
  3  inconclusive: cut off, or something was never exercised";

/// Finds list/watch bugs in Kubernetes clients and servers.
#[derive(Parser)]
#[command(name = "watchcheck", bin_name = "watchcheck", version, after_help = EXIT_CODES)]
enum Command {
    /// Run generated scenarios against the built-in subjects
    Check(check::Args),
    /// Try every interleaving within bounds
    Explore(explore::Args),
    /// Judge a client in any language, over HTTP
    #[cfg(all(feature = "bundled", unix))]
    Client(client::Args),
    /// Run one scenario file and show its trace
    Replay(replay::Args),
    /// Check a running server's lists and watches
    #[cfg(feature = "bundled")]
    Server(server::Args),
    /// Join the reports of a search's shards
    Merge(merge::Args),
    /// Serve the model over HTTP, for kubectl or any other client
    #[cfg(feature = "bundled")]
    Serve(serve::Args),
    /// List the rules, or explain one
    Rules(rules::Args),
}

/// Runs the command that the process's arguments name.
pub fn main(build: Build) -> ExitCode {
    let outcome = match Command::parse() {
        Command::Check(args) => check::run(args, &build),
        Command::Explore(args) => explore::run(args, &build),
        #[cfg(all(feature = "bundled", unix))]
        Command::Client(args) => client::run(args, &build),
        Command::Replay(args) => replay::run(args, &build),
        #[cfg(feature = "bundled")]
        Command::Server(args) => server::run(args),
        Command::Merge(args) => merge::run(args, &build),
        #[cfg(feature = "bundled")]
        Command::Serve(args) => serve::run(args),
        Command::Rules(args) => rules::run(args),
    };
    outcome.unwrap_or_else(|error| {
        eprintln!("error: {error:#}");
        ExitCode::from(output::BAD_INPUT)
    })
}
