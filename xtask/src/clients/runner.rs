//! Runs the `watchcheck` binary on a client, and reads its report.

use std::path::PathBuf;
use std::process::{Command, ExitCode};

use anyhow::Result;

use super::install::source;
use super::programs::Client;
use crate::judged::{self, Judged, build_watchcheck};
use crate::workspace::{self, cache};

/// Clients mostly wait, so their runs overlap well even on two cores.
pub(super) const CLIENTS_AT_ONCE: usize = 4;

/// The binaries of this workspace that the checks need.
pub(super) struct Runner {
    watchcheck: PathBuf,
    pub(super) kube_client: PathBuf,
}

/// A client that has been built.
pub(super) struct Prepared {
    pub(super) name: &'static str,
    pub(super) command: Vec<String>,
    pub(super) tls: bool,
}

impl Runner {
    pub(super) fn build() -> Result<Self> {
        let kube_client =
            workspace::executable(&["build", "--example", "kube_client"], "kube_client")?;
        Ok(Self { watchcheck: build_watchcheck()?, kube_client })
    }

    pub(super) fn prepare(&self, client: &Client) -> Result<Prepared> {
        Ok(Prepared {
            name: client.name,
            command: (client.command)(self)?,
            tls: client.speaks_tls(),
        })
    }

    pub(super) fn watchcheck(&self) -> Command {
        Command::new(&self.watchcheck)
    }

    /// Runs a client for a person to watch, with no known findings.
    pub(super) fn show(&self, client: &Client, arguments: &[String]) -> Result<ExitCode> {
        let Prepared { name, command, tls } = self.prepare(client)?;
        judged::show(
            self.watchcheck()
                .args(arguments.is_empty().then_some("client"))
                .args(arguments)
                .args(tls.then_some("--tls"))
                .args(["--subject", name, "--"])
                .args(command),
        )
    }

    /// The default run, which must pass with the known findings.
    pub(super) fn check(&self, client: &Prepared) -> Result<Judged> {
        let known = source("known.toml").display().to_string();
        self.judge(client, &["--strict", "--known", &known])?.passed()
    }

    /// Runs `watchcheck client`, and once more if that tells nothing.
    pub(super) fn judge(&self, client: &Prepared, options: &[&str]) -> Result<Judged> {
        let out = cache(&format!("clients/reports/{}", client.name))?;
        let mut command = self.watchcheck();
        command.args(["client", "--subject", client.name]).args(options).arg("--out").arg(out);
        command.args(client.tls.then_some("--tls"));
        command.args(["--format", "json", "--"]).args(&client.command);
        Judged::by(&mut command, client.name)
    }
}
