//! Runs the prober against servers that are right, where any new finding is a false alarm.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};
use clap::ValueEnum;
use serde_json::{Value, json};

use super::cluster::{Cluster, Flavor};
use super::process::Process;
use crate::judged::build_watchcheck;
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

const CONFIG_MAPS: Resource =
    Resource { argument: "configmaps", api_version: "v1", kind: "ConfigMap" };
const WIDGETS: Resource = Resource {
    argument: "widgets.v1.watchcheck.test",
    api_version: "watchcheck.test/v1",
    kind: "Widget",
};
const CLUSTER_ROLES: Resource = Resource {
    argument: "clusterroles.rbac.authorization.k8s.io",
    api_version: "rbac.authorization.k8s.io/v1",
    kind: "ClusterRole",
};

/// Each namespace, with how many objects of each kind it holds.
const NAMESPACES: [(&str, usize); 4] = [("quiet", 5), ("busy", 5), ("large", 40), ("empty", 0)];

/// The resource, the namespace and whether to write. Probes that share a namespace are each
/// other's strangers.
const PROBES: [(&Resource, &str, bool); 8] = [
    (&CONFIG_MAPS, "quiet", false),
    (&CONFIG_MAPS, "busy", false),
    (&CONFIG_MAPS, "busy", true),
    (&CONFIG_MAPS, "large", true),
    (&WIDGETS, "busy", false),
    (&WIDGETS, "busy", true),
    (&WIDGETS, "empty", true),
    (&CLUSTER_ROLES, "ignored", true),
];

/// One way to run the prober.
struct Target<'a> {
    cluster: &'a Cluster,
    resource: &'a Resource,
    namespace: &'a str,
    writes: bool,
}

impl Probe {
    pub(super) fn run(self) -> Result<bool> {
        let watchcheck = self.watchcheck.clone().map_or_else(build_watchcheck, Ok)?;
        let flavors =
            if self.servers.is_empty() { Flavor::value_variants() } else { &self.servers };
        let (mut probes, mut failures, mut explained) = (0, 0, true);
        // One server at a time, so that a small machine does not make it seem stalled.
        for &flavor in flavors {
            let cluster = &Cluster::start(flavor, &[])?;
            cluster.create(&contents().to_string())?;
            // Otherwise no version has expired yet, and `expired-is-410` is skipped.
            cluster.compact()?;
            let targets = PROBES.map(|(resource, namespace, writes)| Target {
                cluster,
                resource,
                namespace,
                writes,
            });
            for run in 1..=self.runs {
                // Probes mostly wait, so they all run at once.
                let start = |target: &Target| target.start(&watchcheck, &self.arguments);
                let running = targets.iter().map(start).collect::<Result<Vec<_>>>()?;
                for (target, probe) in targets.iter().zip(running) {
                    probes += 1;
                    failures += u32::from(!target.finish(probe, run)?);
                }
            }
            explained &= explains_refusals(&watchcheck, cluster)?;
        }
        println!("{failures} of {probes} probes failed");
        Ok(failures == 0 && explained)
    }
}

fn contents() -> Value {
    let mut items = Vec::new();
    for (namespace, count) in NAMESPACES {
        items.push(
            json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": namespace}}),
        );
        for Resource { api_version, kind, .. } in [CONFIG_MAPS, WIDGETS] {
            items.extend((0..count).rev().map(|number| {
                let metadata = json!({"namespace": namespace, "name": format!("object-{number}")});
                json!({"apiVersion": api_version, "kind": kind, "metadata": metadata})
            }));
        }
    }
    json!({"apiVersion": "v1", "kind": "List", "items": items})
}

/// Spoils the cluster's kubeconfig in one way after another. Each has to be named, with exit 2.
fn explains_refusals(watchcheck: &Path, cluster: &Cluster) -> Result<bool> {
    let good: Value = serde_json::from_str(&fs::read_to_string(cluster.kubeconfig())?)?;
    let (user, server) = ("/users/0/user", "/clusters/0/cluster");
    let token = good["users"][0]["user"]["token"].as_str().context("no token")?;
    let url = &good["clusters"][0]["cluster"]["server"];
    let mut explained = true;
    for (part, content, resource, cause) in [
        (user, json!({"token": "not-the-token"}), "configmaps", "401 Unauthorized"),
        (user, json!({"token": token, "as": "nobody"}), "configmaps", "403 Forbidden"),
        (user, json!({"token": token}), "gadgets", "unknown resource"),
        (user, json!({"token": token}), "gadgets.v1.watchcheck.test", "unknown resource"),
        (server, json!({"server": url}), "configmaps", "certificate"),
    ] {
        let mut spoiled = good.clone();
        *spoiled.pointer_mut(part).context("not the expected kubeconfig")? = content;
        let path = cluster.folder().join("spoiled");
        fs::write(&path, spoiled.to_string())?;
        let mut probe = Command::new(watchcheck);
        probe.args(["server", "--resource", resource, "--kubeconfig"]).arg(path);
        let output = probe.arg("--out").arg(cluster.folder()).output()?;
        let said = String::from_utf8_lossy(&output.stderr);
        if output.status.code() != Some(2) || !said.contains(cause) || said.contains(token) {
            println!("expected exit 2 and {cause:?}, got {}: {said}", output.status);
            explained = false;
        }
    }
    Ok(explained)
}

impl Target<'_> {
    fn name(&self) -> String {
        let mode = if self.writes { "write" } else { "read" };
        format!("{}-{}-{mode}", self.resource.kind.to_lowercase(), self.namespace)
    }

    fn file(&self, extension: &str) -> PathBuf {
        self.cluster.folder().join(self.name()).with_extension(extension)
    }

    fn start(&self, watchcheck: &Path, arguments: &[String]) -> Result<Process> {
        let subject = workspace::root().join("subjects/apiserver");
        let mut probe = Command::new(watchcheck);
        probe.args(["server", "--format", "json", "--kubeconfig"]).arg(self.cluster.kubeconfig());
        probe.args(["--resource", self.resource.argument, "--namespace", self.namespace]);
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
            "run {run}  {:12}  {:25}  {}  {:4.1} s  findings: [{}]  skipped: [{}]",
            self.cluster.flavor,
            self.name(),
            report["verdict"].as_str().unwrap_or("no report"),
            report["seconds"].as_f64().unwrap_or_default(),
            rules("findings"),
            rules("skipped"),
        );
        // A *should* finding leaves the exit code at 0, and is a false alarm all the same.
        let findings = report["findings"].as_array();
        let quiet = findings.is_some_and(|all| all.iter().all(|finding| finding["known"] == true));
        // With writes, a pass that left rules out would be hollow. 1.30 has no streaming lists,
        // and a watch cache may hold every version since the server started.
        let may_skip = |rule: &str| match rule {
            "initial-events-end" => self.cluster.flavor.minor() == "30",
            "expired-is-410" => self.cluster.flavor.cached(),
            "namespaces-apply" => self.resource.kind == CLUSTER_ROLES.kind,
            _ => false,
        };
        let skipped = rules("skipped");
        let thorough = !self.writes || skipped.split_terminator(", ").all(may_skip);
        let passed = status.success() && quiet && thorough;
        if !passed {
            println!("{status}\n{output}\n{}", probe.log_tail());
        }
        Ok(passed)
    }
}
