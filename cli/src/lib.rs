//! The watchcheck command line: arguments, progress and reports. It holds no protocol logic.
//!
//! It is a library so that `cargo xtask kube` can build the same commands against another kube.
//! The commands are stable, and this Rust API is not.
#![warn(missing_docs)]

mod check;
#[cfg(all(feature = "bundled", unix))]
mod client;
mod colour;
#[cfg(all(feature = "bundled", unix))]
mod controller;
mod diff;
mod explore;
#[cfg(unix)]
mod hang_up;
mod help;
#[cfg(all(feature = "bundled", unix))]
mod invocation;
mod judge;
mod merge;
mod misspelt;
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

use clap::{CommandFactory, Parser};

pub use subjects::Build;

/// Finds list/watch bugs in Kubernetes clients and servers.
#[derive(Parser)]
#[command(name = "watchcheck", bin_name = "watchcheck", version, after_help = help::MAIN)]
#[command(max_term_width = 100)]
enum Command {
    /// Run generated scenarios against the built-in subjects
    #[command(after_help = help::CHECK)]
    Check(check::Args),
    /// Try every interleaving within bounds
    #[command(after_help = help::EXPLORE)]
    Explore(explore::Args),
    /// Judge a client in any language, over HTTP
    #[cfg(all(feature = "bundled", unix))]
    #[command(after_help = help::CLIENT)]
    Client(client::Args),
    /// Put a controller in any language through lagging caches, rival writers and crashes
    #[cfg(all(feature = "bundled", unix))]
    #[command(after_help = help::CONTROLLER)]
    Controller(controller::Args),
    /// Run one scenario file and show its trace
    #[command(after_help = help::REPLAY)]
    Replay(replay::Args),
    /// Judge a saved trace again
    #[command(after_help = help::JUDGE)]
    Judge(judge::Args),
    /// Check a running server's lists and watches
    #[cfg(feature = "bundled")]
    #[command(after_help = help::SERVER)]
    Server(server::Args),
    /// Join the reports of a search's shards
    #[command(after_help = help::MERGE)]
    Merge(merge::Args),
    /// Compare two runs: what is fixed, still there and new
    #[command(after_help = help::DIFF)]
    Diff(diff::Args),
    /// Serve the model over HTTP, for kubectl or any other client
    #[cfg(feature = "bundled")]
    #[command(after_help = help::SERVE)]
    Serve(serve::Args),
    /// List the rules, or explain one
    #[command(after_help = help::RULES)]
    Rules(rules::Args),
    /// Print a script that completes these commands in a shell
    #[command(after_help = help::COMPLETIONS)]
    Completions {
        /// The shell
        shell: clap_complete::Shell,
    },
}

/// Runs the command that the process's arguments name.
pub fn main(build: Build) -> ExitCode {
    #[cfg(unix)]
    hang_up::stay_ignored();
    let command = match Command::try_parse() {
        Ok(command) => command,
        Err(error) => return usage(&error),
    };
    let outcome = match command {
        Command::Check(args) => check::run(args, &build),
        Command::Explore(args) => explore::run(args, &build),
        #[cfg(all(feature = "bundled", unix))]
        Command::Client(args) => client::run(args, &build),
        #[cfg(all(feature = "bundled", unix))]
        Command::Controller(args) => controller::run(args, &build),
        Command::Replay(args) => replay::run(args, &build),
        Command::Judge(args) => judge::run(args, &build),
        #[cfg(feature = "bundled")]
        Command::Server(args) => server::run(args),
        Command::Merge(args) => merge::run(args, &build),
        Command::Diff(args) => diff::run(args),
        #[cfg(feature = "bundled")]
        Command::Serve(args) => serve::run(args),
        Command::Rules(args) => rules::run(args),
        Command::Completions { shell } => completions(shell),
    };
    outcome.unwrap_or_else(|error| {
        output::tell(&format!("error: {error:#}"));
        ExitCode::from(output::BAD_INPUT)
    })
}

/// Prints help, the version, or what is wrong with the arguments.
fn usage(error: &clap::Error) -> ExitCode {
    // clap quotes a bad argument as it is.
    let odd = |word: &str| watchcheck::printable(word) != word;
    if error.use_stderr() && std::env::args_os().any(|word| odd(&word.to_string_lossy())) {
        output::tell(error.render().to_string().trim_end());
    } else {
        let _ = error.print();
    }
    ExitCode::from(if error.use_stderr() { output::BAD_INPUT } else { 0 })
}

fn completions(shell: clap_complete::Shell) -> anyhow::Result<ExitCode> {
    // Given stdout itself, clap_complete would panic on a closed pipe.
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Command::command(), "watchcheck", &mut script);
    output::print(&String::from_utf8(script)?)?;
    Ok(ExitCode::SUCCESS)
}
