//! `cargo xtask clients`: real clients in five languages, judged by `watchcheck client`.

mod agreement;
mod field_bugs;
mod install;
mod lint;
mod programs;
mod runner;
mod table;

use std::process::ExitCode;

use anyhow::{Result, ensure};

use programs::{CURRENT, IN_CI, PAST};
use runner::{CLIENTS_AT_ONCE, Runner};

use crate::judged::{Judged, at_once};

/// With no subcommand, runs `lint`, and `check` of one client for each transport.
#[derive(clap::Args)]
pub(crate) struct Clients {
    #[command(subcommand)]
    part: Option<Part>,
}

#[derive(clap::Subcommand)]
enum Part {
    /// Install and build every client
    Install,
    /// Run each language's formatter, linter and type checker
    Lint,
    /// Run watchcheck on one client; the arguments default to `client`
    Run {
        client: String,
        /// For example `client --case plain`, or `replay FILE`
        #[arg(trailing_var_arg = true, allow_hyphen_values = true)]
        arguments: Vec<String>,
    },
    /// Run the current clients, which must show their known findings and no other
    Check(Check),
    /// Show reported bugs in the releases that had them, and not in those that do not
    FieldBugs,
}

#[derive(clap::Args)]
struct Check {
    /// Only these clients; the table in docs/evidence/clients.md is then left alone
    clients: Vec<String>,
    /// Repeat, and require the same findings each time
    #[arg(long, default_value_t = 1, value_parser = clap::value_parser!(u32).range(1..))]
    runs: u32,
    /// Rewrite the table in docs/evidence/clients.md, instead of failing if it is out of date
    #[arg(long, conflicts_with = "clients")]
    update: bool,
}

impl Clients {
    pub(crate) fn run(self) -> Result<ExitCode> {
        match self.part {
            Some(Part::Install) => {
                let runner = Runner::build()?;
                for client in CURRENT.iter().chain(PAST) {
                    println!("{}: {}", client.name, (client.command)(&runner)?.join(" "));
                }
            }
            Some(Part::Lint) => lint::all()?,
            Some(Part::Run { client, arguments }) => {
                return Runner::build()?.show(programs::named(&client)?, &arguments);
            }
            Some(Part::Check(check)) => check.run(&Runner::build()?)?,
            Some(Part::FieldBugs) => field_bugs::check(&Runner::build()?)?,
            None => {
                lint::all()?;
                let runner = Runner::build()?;
                Check { clients: IN_CI.map(String::from).into(), runs: 1, update: false }
                    .run(&runner)?;
            }
        }
        Ok(ExitCode::SUCCESS)
    }
}

impl Check {
    fn run(&self, runner: &Runner) -> Result<()> {
        let clients: Vec<_> = match self.clients.is_empty() {
            true => CURRENT.iter().collect(),
            false => {
                self.clients.iter().map(|name| programs::named(name)).collect::<Result<_>>()?
            }
        };
        let clients = clients.into_iter().map(|client| runner.prepare(client));
        let clients = clients.collect::<Result<Vec<_>>>()?;
        let mut first: Option<Vec<Judged>> = None;
        for run in 1..=self.runs {
            println!("run {run} of {}", self.runs);
            let reports = at_once(CLIENTS_AT_ONCE, &clients, |client| runner.check(client))?;
            for (before, now) in first.iter().flatten().zip(&reports) {
                ensure!(
                    before.findings() == now.findings(),
                    "{} changed its findings",
                    now.subject
                );
            }
            first.get_or_insert(reports);
        }
        let reports = first.unwrap_or_default();
        agreement::check(runner, &reports)?;
        if self.clients.is_empty() {
            table::sync(&reports, self.update)?;
        }
        Ok(())
    }
}
