//! The table of servers against rules in `docs/evidence/servers.md`.

use std::fs::{self, File};
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result, ensure};
use serde_json::Value;

use super::cluster::{Cluster, Flavor};
use super::process::Process;
use super::{aggregated, install};
use crate::json::each;
use crate::judged::build_watchcheck;
use crate::{builds, page, workspace};

#[derive(clap::Args)]
pub(super) struct Table {
    /// Only these servers, whose reports are printed in place of the table
    #[arg(value_parser = SERVERS.map(|(name, _)| name))]
    servers: Vec<String>,
    /// Rewrite the table, instead of failing if it is out of date
    #[arg(long, conflicts_with = "servers")]
    update: bool,
}

#[derive(Clone, Copy)]
enum Server {
    OnEtcd,
    OnKine,
    Aggregated(&'static str),
    Kmock,
    Fabric8 { websocket: bool },
}

const SERVERS: [(&str, Server); 8] = [
    ("etcd", Server::OnEtcd),
    ("kine", Server::OnKine),
    ("v0.35", Server::Aggregated("v0.35")),
    ("v0.36", Server::Aggregated("v0.36")),
    ("v0.37", Server::Aggregated("v0.37")),
    ("kmock", Server::Kmock),
    ("fabric8-http", Server::Fabric8 { websocket: false }),
    ("fabric8", Server::Fabric8 { websocket: true }),
];

impl Table {
    pub(super) fn run(self) -> Result<()> {
        let watchcheck = build_watchcheck()?;
        let mut reports = Vec::new();
        for (name, server) in SERVERS {
            if self.servers.is_empty() || self.servers.iter().any(|wanted| wanted == name) {
                let out = workspace::cache(&format!("servers/{name}"))?;
                reports.push(server.probe(&watchcheck, &out).context(name)?);
                println!("{name}: {}", out.join("report.html").display());
            }
        }
        if !self.servers.is_empty() {
            return Ok(());
        }
        page::sync(
            "docs/evidence/servers.md",
            "servers",
            &table(&watchcheck, &reports)?,
            self.update,
        )
    }
}

impl Server {
    /// Starts it afresh, and probes it with writes.
    fn probe(self, watchcheck: &Path, out: &Path) -> Result<Value> {
        let (folder, subjects) = (tempfile::tempdir()?, workspace::root().join("subjects"));
        let mut probe = Command::new(watchcheck);
        probe
            .args(["server", "--namespace=default", "--seed=1", "--format=json", "--out"])
            .arg(out);
        let (resource, template) = match self {
            Self::Aggregated(_) => ("widgets", "aggregated/widget.yaml"),
            _ => ("configmaps.v1", "apiserver/configmap.yaml"),
        };
        probe.args(["--resource", resource, "--write"]).arg(subjects.join(template));
        probe.stdout(File::create(folder.path().join("report"))?);
        let mut on_its_own = |server: &mut Command| {
            let (_server, url) = Process::serving(server, folder.path())?;
            probe.args(matches!(self, Self::Fabric8 { websocket: true }).then_some("--websocket"));
            Process::spawn(probe.args(["--url", &url]))?.wait()
        };
        match self {
            Self::Aggregated(library) => {
                on_its_own(&mut Command::new(aggregated::build(library)?))?
            }
            Self::Kmock => {
                let python = builds::python("fakes/kmock")?;
                on_its_own(Command::new(python).arg(subjects.join("fakes/kmock/server.py")))?
            }
            Self::Fabric8 { .. } => {
                let jar = builds::maven("fakes/fabric8", "Server")?.join("server.jar");
                on_its_own(Command::new("java").arg("-jar").arg(jar))?
            }
            Self::OnEtcd | Self::OnKine => {
                // The watch cache would hide the store, and hold every version of so young a server.
                let cluster = match self {
                    Self::OnEtcd => {
                        Cluster::start_on(&install::etcd()?, Flavor::NewestUncached, &[])?
                    }
                    _ => Cluster::start_on_kine(Flavor::NewestUncached)?,
                };
                if matches!(self, Self::OnEtcd) {
                    cluster.compact()?;
                }
                Process::spawn(probe.arg("--kubeconfig").arg(cluster.kubeconfig()))?.wait()?
            }
        };
        let report: Value =
            serde_json::from_str(&fs::read_to_string(folder.path().join("report"))?)?;
        let doubts = each(&report["inconclusive"]).filter(|doubt| *doubt != NO_WATCH);
        ensure!(doubts.count() == 0, "the probe is inconclusive: {}", report["inconclusive"]);
        Ok(report)
    }
}

/// That is a result for the table, and no mishap.
const NO_WATCH: &str = "the server took on no watch";

fn table(watchcheck: &Path, reports: &[Value]) -> Result<String> {
    let listed = Command::new(watchcheck).args(["rules", "--format=json"]).output()?;
    let rules: Value = serde_json::from_slice(&listed.stdout)?;
    let names = SERVERS.map(|(name, _)| name).join(" | ");
    let mut text = format!("| Rule | {names} |\n|{}\n", "---|".repeat(SERVERS.len() + 1));
    for rule in each(&rules["rules"])
        .filter(|rule| rule["side"] == "server")
        .filter_map(|rule| rule["name"].as_str())
    {
        let cells: Vec<_> = reports.iter().map(|report| cell(report, rule)).collect();
        text += &format!("| {rule} | {} |\n", cells.join(" | "));
    }
    Ok(text)
}

fn cell(report: &Value, rule: &str) -> String {
    let findings = each(&report["findings"]).filter(|finding| finding["rule"] == rule);
    let cause = |finding: &Value| match (finding["cause"].as_str(), finding["level"] == "must") {
        (cause, true) => format!("**{}**", cause.unwrap_or_default()),
        (cause, false) => cause.unwrap_or_default().into(),
    };
    let mut causes: Vec<_> = findings.map(cause).collect();
    causes.sort();
    match each(&report["skipped"]).any(|skipped| skipped["rule"] == rule) {
        true => "not checked".into(),
        false if causes.is_empty() => "ok".into(),
        false => causes.join(", "),
    }
}
