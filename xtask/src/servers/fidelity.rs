//! Runs the tests in `fidelity/tests/real`, which hold the model against real servers.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::Result;
use clap::ValueEnum;

use super::cluster::{Cluster, Flavor};
use super::process::Process;
use crate::workspace;

#[derive(clap::Parser)]
pub(super) struct Fidelity {
    /// How many histories to play on each server
    #[arg(long, default_value_t = 100, value_parser = clap::value_parser!(u32).range(1..))]
    cases: u32,
    /// The seed of the histories [default: random]
    #[arg(long)]
    seed: Option<u64>,
    /// A server to compare with [default: all]
    #[arg(long = "server", value_enum)]
    servers: Vec<Flavor>,
    /// Also play every combination of options, and save all answers for `cargo test` to replay
    #[arg(long)]
    record: bool,
    /// The test program to run [default: build it]
    #[arg(long, value_name = "FILE")]
    tests: Option<PathBuf>,
}

impl Fidelity {
    pub(super) fn run(self) -> Result<bool> {
        let tests = self.tests.clone().map_or_else(build_tests, Ok)?;
        let flavors =
            if self.servers.is_empty() { Flavor::value_variants() } else { &self.servers };
        // The histories say when to compact.
        let clusters = Cluster::start_each(flavors, &["--etcd-compaction-interval=0"])?;
        let seed = self.seed.unwrap_or_else(|| fastrand::u32(..).into());
        let start = |cluster: &Cluster| {
            let flavor = cluster.flavor;
            let mut test = test_command(&tests, cluster)?;
            test.args([
                "deviations::",
                "differential::",
                "encodings::",
                "wire::",
                "--test-threads=1",
            ])
            .env("WATCHCHECK_CASES", self.cases.to_string())
            .env("WATCHCHECK_SEED", seed.to_string())
            .env("WATCHCHECK_CACHED", flavor.cached().to_string())
            .env("WATCHCHECK_MINOR", flavor.minor());
            if self.record {
                let file = format!("fidelity/recordings/{flavor}.jsonl");
                test.env("WATCHCHECK_RECORD", workspace::root().join(file));
            }
            Process::spawn(&mut test)
        };
        let running = clusters.iter().map(start).collect::<Result<Vec<_>>>()?;
        let mut passed = true;
        for (cluster, test) in clusters.iter().zip(running) {
            passed &= finish(test, cluster)?;
        }
        Ok(passed)
    }
}

pub(super) fn build_tests() -> Result<PathBuf> {
    crate::workspace::executable(&["test", "--no-run", "--test", "real"], "real")
}

/// The test program, aimed at `cluster` and with its output kept for [`finish`].
pub(super) fn test_command(tests: &Path, cluster: &Cluster) -> Result<Command> {
    let output = File::create(cluster.folder().join("tests.log"))?;
    let mut test = Command::new(tests);
    test.args(["--ignored", "--nocapture"])
        .env("RUST_BACKTRACE", "0")
        .env("WATCHCHECK_KUBECONFIG", cluster.kubeconfig())
        .env("WATCHCHECK_ETCD", cluster.etcd.to_string())
        .stdout(output.try_clone()?)
        .stderr(output);
    Ok(test)
}

/// Waits for the tests, prints their output, and tells whether some ran and all passed.
pub(super) fn finish(mut test: Process, cluster: &Cluster) -> Result<bool> {
    let status = test.wait()?;
    let output = fs::read_to_string(cluster.folder().join("tests.log"))?;
    println!("kube-apiserver {}:{output}", cluster.flavor);
    Ok(status.success() && !output.contains("running 0 tests"))
}
