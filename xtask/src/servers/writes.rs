//! Runs the tests in `fidelity/tests/real` that hold the model cluster against a real one.

use std::fs;

use anyhow::Result;

use super::cluster::{Cluster, Flavor};
use super::fidelity::{build_tests, finish, test_command};
use super::install;
use super::process::Process;
use crate::workspace;

const FLAGS: [&str; 2] = [
    // The model has no admission, and these change Pods and claims.
    "--disable-admission-plugins=DefaultTolerationSeconds,Priority,StorageObjectInUseProtection",
    "--service-cluster-ip-range=10.0.0.0/16",
];

#[derive(clap::Parser)]
pub(super) struct Writes {
    /// How many histories to play
    #[arg(long, default_value_t = 100, value_parser = clap::value_parser!(u32).range(1..))]
    cases: u32,
    /// The seed of the histories [default: random]
    #[arg(long)]
    seed: Option<u64>,
    /// Rewrite the model's table of built-in kinds from the server
    #[arg(long)]
    record: bool,
}

impl Writes {
    pub(super) fn run(self) -> Result<bool> {
        let tests = build_tests()?;
        let cluster = with_collector(&[])?;
        let seed = self.seed.unwrap_or_else(|| fastrand::u32(..).into());
        let mut test = test_command(&tests, &cluster)?;
        test.arg("cluster::").env("WATCHCHECK_CASES", self.cases.to_string());
        test.env("WATCHCHECK_SEED", seed.to_string())
            .env("WATCHCHECK_RECORD", self.record.to_string());
        finish(Process::spawn(&mut test)?, &cluster)
    }
}

pub(super) fn compare_speed() -> Result<bool> {
    let (tests, cluster) = (build_tests()?, with_collector(&[])?);
    finish(Process::spawn(test_command(&tests, &cluster)?.arg("speed::"))?, &cluster)
}

/// A server with the `Gadget` resource, the controllers that the model plays as they are, and `others`.
pub(super) fn with_collector(others: &[&str]) -> Result<Cluster> {
    let mut cluster = Cluster::start_on(&install::etcd()?, Flavor::Newest, &FLAGS)?;
    // The collector looks for new kinds only twice a minute.
    cluster.create(&fs::read_to_string(
        workspace::root().join("subjects/apiserver/gadget-crd.json"),
    )?)?;
    let played = ["garbage-collector-controller", "namespace-controller"];
    cluster.start_controllers(&[&played, others].concat())?;
    Ok(cluster)
}
