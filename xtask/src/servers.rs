//! `cargo xtask servers`: real kube-apiservers, and everything that is checked against them.

mod aggregated;
mod cluster;
mod confirm;
mod fidelity;
mod install;
mod job;
mod probe;
mod process;
mod rivven;
mod served;
mod table;
mod writes;

use std::process::ExitCode;

use anyhow::Result;
use clap::Parser;

use cluster::{Cluster, Flavor};
pub(crate) use install::{NEWEST, OLDER, controller_manager, kubectl};

/// With no subcommand, runs every check but `speed`, `rivven`, `job` and `table`, with one aggregated server.
#[derive(clap::Args)]
pub(crate) struct Servers {
    #[command(subcommand)]
    part: Option<Part>,
}

#[derive(clap::Subcommand)]
enum Part {
    /// Download kube-apiserver and kubectl, and build etcd
    Install,
    /// Keep one server up until Ctrl-C
    Up {
        #[arg(long, value_enum, default_value = "1.34")]
        server: Flavor,
    },
    /// Run the real kubectl against `watchcheck serve`
    Kubectl,
    /// Run `watchcheck server` against each server, which must raise no alarm
    Probe(probe::Probe),
    /// Run `watchcheck server` against aggregated servers, and name each seeded fault
    Aggregated(aggregated::Aggregated),
    /// Play generated histories on the model and on each server, which must agree
    Fidelity(fidelity::Fidelity),
    /// The same for writes to many kinds, beside the real garbage collector
    Writes(writes::Writes),
    /// Time an operator's disturbed runs in the model cluster and on a real server
    Speed,
    /// Test rivven-operator in the model cluster, and confirm its findings on a real server
    Rivven,
    /// Show the Job controller's surplus Pod on a real server
    Job,
    /// Show kube's known findings with the real watcher against a real server
    Confirm(confirm::Confirm),
    /// Probe real servers and fakes, for the table of servers against rules
    Table(table::Table),
}

impl Servers {
    pub(crate) fn run(self) -> Result<ExitCode> {
        process::catch_interrupts()?;
        let passed = match self.part {
            Some(Part::Install) => install::everything().map(|()| true)?,
            Some(Part::Up { server }) => keep_up(server).map(|()| true)?,
            Some(Part::Kubectl) => served::run()?,
            Some(Part::Probe(probe)) => probe.run()?,
            Some(Part::Aggregated(aggregated)) => aggregated.run()?,
            Some(Part::Fidelity(fidelity)) => fidelity.run()?,
            Some(Part::Writes(writes)) => writes.run()?,
            Some(Part::Speed) => writes::compare_speed()?,
            Some(Part::Rivven) => rivven::run()?,
            Some(Part::Job) => job::run_all()?,
            Some(Part::Confirm(confirm)) => confirm.run()?,
            Some(Part::Table(table)) => table.run().map(|()| true)?,
            None => {
                probe::Probe::default().run()?
                    & served::run()?
                    & aggregated::Aggregated::parse_from(["aggregated", "--library=v0.37"]).run()?
                    & fidelity::Fidelity::parse_from(["fidelity"]).run()?
                    & writes::Writes::parse_from(["writes", "--seed=1"]).run()?
                    & confirm::Confirm::parse_from(["confirm"]).run()?
            }
        };
        Ok(ExitCode::from(u8::from(!passed)))
    }
}

fn keep_up(flavor: Flavor) -> Result<()> {
    let mut cluster = Cluster::start(flavor, &[])?;
    println!("export KUBECONFIG={}", cluster.kubeconfig().display());
    eprintln!("kubectl is {}. Ctrl-C stops the server.", kubectl()?.display());
    while process::pause().is_ok() {
        cluster.ensure_running()?;
    }
    Ok(())
}
