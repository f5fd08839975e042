//! `cargo xtask servers`: real kube-apiservers, and everything that is checked against them.

mod cluster;
mod install;
mod probe;
mod process;

use std::process::ExitCode;

use anyhow::Result;

use cluster::{Cluster, Flavor};
pub(crate) use install::kubectl;

/// With no subcommand, runs every check.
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
    /// Run `watchcheck server` against each server, which must raise no alarm
    Probe(probe::Probe),
}

impl Servers {
    pub(crate) fn run(self) -> Result<ExitCode> {
        process::catch_interrupts()?;
        let passed = match self.part {
            Some(Part::Install) => install::everything().map(|()| true)?,
            Some(Part::Up { server }) => keep_up(server).map(|()| true)?,
            Some(Part::Probe(probe)) => probe.run()?,
            None => probe::Probe::default().run()?,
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
