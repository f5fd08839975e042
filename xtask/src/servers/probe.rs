//! Runs the prober against servers that are right, where any new finding is a false alarm.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::Result;
use clap::ValueEnum;
use serde_json::{Value, json};

use super::cluster::{Cluster, Flavor};
use super::process::Process;
use crate::workspace;

#[derive(clap::Args)]
pub(super) struct Probe {
    /// How many times to run each probe
    #[arg(long, default_value_t = 1, value_parser = clap::value_parser!(u32).range(1..))]
    runs: u32,
    /// A server to probe [default: all]
    #[arg(long = "server", value_enum)]
    servers: Vec<Flavor>,
    /// The prober to run [default: build it]
    #[arg(long, value_name = "FILE")]
    watchcheck: Option<PathBuf>,
    /// Further arguments for `watchcheck server`
    #[arg(last = true)]
    arguments: Vec<String>,
}

impl Default for Probe {
    fn default() -> Self {
        Self { runs: 1, servers: Vec::new(), watchcheck: None, arguments: Vec::new() }
    }
}

struct Resource {
    argument: &'static str,
    api_version: &'static str,
    kind: &'static str,
}

const RESOURCES: [Resource; 2] = [
    Resource { argument: "configmaps", api_version: "v1", kind: "ConfigMap" },
    Resource {
        argument: "widgets.v1.watchcheck.test",
        api_version: "watchcheck.test/v1",
        kind: "Widget",
    },
];

/// One way to run the prober. Each has a namespace of its own.
struct Target<'a> {
    cluster: &'a Cluster,
    resource: &'a Resource,
    writes: bool,
}

impl Probe {
    pub(super) fn run(self) -> Result<bool> {
        let watchcheck = self.watchcheck.clone().map_or_else(build_watchcheck, Ok)?;
        let flavors =
            if self.servers.is_empty() { Flavor::value_variants() } else { &self.servers };
        let clusters = Cluster::start_each(flavors, &[])?;
        let mut targets = Vec::new();
        for cluster in &clusters {
            let own: Vec<_> = RESOURCES
                .iter()
                .flat_map(|resource| {
                    [false, true].map(|writes| Target { cluster, resource, writes })
                })
                .collect();
            let items: Vec<_> = own.iter().flat_map(Target::contents).collect();
            cluster
                .create(&json!({"apiVersion": "v1", "kind": "List", "items": items}).to_string())?;
            // Otherwise no version has expired yet, and `expired-is-410` is skipped.
            cluster.compact()?;
            targets.extend(own);
        }

        let mut failures = 0;
        for run in 1..=self.runs {
            // Probes mostly wait, so they all run at once.
            let start = |target: &Target| target.start(&watchcheck, &self.arguments);
            let probes = targets.iter().map(start).collect::<Result<Vec<_>>>()?;
            for (target, probe) in targets.iter().zip(probes) {
                failures += u32::from(!target.finish(probe, run)?);
            }
        }
        println!("{failures} of {} probes failed", self.runs as usize * targets.len());
        Ok(failures == 0)
    }
}

impl Target<'_> {
    fn namespace(&self) -> String {
        let mode = if self.writes { "write" } else { "read" };
        format!("{}-{mode}", self.resource.kind.to_lowercase())
    }

    fn file(&self, extension: &str) -> PathBuf {
        self.cluster.folder().join(self.namespace()).with_extension(extension)
    }

    /// The namespace, and enough objects in it for several pages.
    fn contents(&self) -> Vec<Value> {
        let namespace = self.namespace();
        let mut contents =
            vec![json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": namespace}})];
        contents.extend(["e", "b", "d", "a", "c"].map(|name| {
            json!({
                "apiVersion": self.resource.api_version,
                "kind": self.resource.kind,
                "metadata": {"namespace": namespace, "name": name, "labels": {"name": name}},
            })
        }));
        contents
    }

    fn start(&self, watchcheck: &Path, arguments: &[String]) -> Result<Process> {
        let subject = workspace::root().join("subjects/apiserver");
        let mut probe = Command::new(watchcheck);
        probe.args(["server", "--format", "json", "--kubeconfig"]).arg(self.cluster.kubeconfig());
        probe.args(["--resource", self.resource.argument, "--namespace", &self.namespace()]);
        probe.arg("--out").arg(self.file("out"));
        if self.writes {
            let template = format!("{}.yaml", self.resource.kind.to_lowercase());
            probe.arg("--write").arg(subject.join(template));
        }
        let known = subject.join(format!("known-{}.toml", self.cluster.flavor));
        if known.exists() {
            probe.arg("--known").arg(known);
        }
        probe.args(arguments).stdout(File::create(self.file("json"))?);
        Process::logged(&mut probe, &self.file("log"))
    }

    /// Waits for the probe, prints its outcome, and tells whether it passed.
    fn finish(&self, mut probe: Process, run: u32) -> Result<bool> {
        let status = probe.wait()?;
        let output = fs::read_to_string(self.file("json"))?;
        let report: Value = serde_json::from_str(&output).unwrap_or_default();
        let rules = |list: &str| {
            let entries = report[list].as_array().into_iter().flatten();
            entries.filter_map(|entry| entry["rule"].as_str()).collect::<Vec<_>>().join(", ")
        };
        println!(
            "run {run}  {:12}  {:15}  {}  {:4.1} s  findings: [{}]  skipped: [{}]",
            self.cluster.flavor,
            self.namespace(),
            report["verdict"].as_str().unwrap_or("no report"),
            report["seconds"].as_f64().unwrap_or_default(),
            rules("findings"),
            rules("skipped"),
        );
        // A *should* finding leaves the exit code at 0, and is a false alarm all the same.
        let findings = report["findings"].as_array();
        let quiet = findings.is_some_and(|all| all.iter().all(|finding| finding["known"] == true));
        let passed = status.success() && quiet;
        if !passed {
            println!("{status}\n{output}\n{}", probe.log_tail());
        }
        Ok(passed)
    }
}

fn build_watchcheck() -> Result<PathBuf> {
    super::build_executable(&["build", "--bin", "watchcheck"], "watchcheck")
}
