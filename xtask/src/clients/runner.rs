//! Runs the `watchcheck` binary on a client, and reads its report.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::process::{Command, ExitCode, Stdio};
use std::sync::Mutex;
use std::thread;

use anyhow::{Context, Result, ensure};
use serde_json::Value;

use super::install::source;
use super::programs::Client;
use crate::json::each;
use crate::workspace::{self, cache};

/// Clients mostly wait, so their runs overlap well even on two cores.
const CLIENTS_AT_ONCE: usize = 4;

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

/// The report of one run.
pub(super) struct Judged {
    pub(super) client: &'static str,
    pub(super) report: Value,
}

impl Runner {
    pub(super) fn build() -> Result<Self> {
        let output = workspace::cargo()
            .current_dir(workspace::root())
            .args(["build", "--quiet", "--bin", "watchcheck", "--example", "kube_client"])
            .arg("--message-format=json-render-diagnostics")
            .stderr(Stdio::inherit())
            .output()?;
        ensure!(output.status.success(), "cannot build watchcheck");
        let executable = |name: &str| {
            let messages = serde_json::Deserializer::from_slice(&output.stdout).into_iter();
            let mut built = messages.flatten().filter(|m: &Value| m["target"]["name"] == name);
            let path = built.find_map(|message| message["executable"].as_str().map(PathBuf::from));
            path.with_context(|| format!("cargo did not build {name}"))
        };
        Ok(Self { watchcheck: executable("watchcheck")?, kube_client: executable("kube_client")? })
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
        let status = (self.watchcheck())
            .args(arguments.is_empty().then_some("client"))
            .args(arguments)
            .args(tls.then_some("--tls"))
            .args(["--subject", name, "--"])
            .args(command)
            .status()?;
        Ok(ExitCode::from(status.code().and_then(|code| code.try_into().ok()).unwrap_or(2)))
    }

    /// The default run, which must pass with the known findings.
    pub(super) fn check(&self, client: &Prepared) -> Result<Judged> {
        let known = source("known.toml").display().to_string();
        let judged = self.judge(client, &["--strict", "--known", &known])?;
        let Judged { client: name, report } = &judged;
        let new: Vec<_> = (judged.each_finding().filter(|finding| finding["known"] == false))
            .map(|finding| finding["reproduce"].as_str().unwrap_or_default())
            .collect();
        ensure!(
            report["verdict"] == "pass",
            "{name}: {}\nnew findings: {new:#?}\nknown findings that are gone: {}\ndoubts: {}",
            report["verdict"],
            report["stale"],
            report["inconclusive"]
        );
        let (cases, known) = (&report["cases"], judged.each_finding().count());
        let seconds = report["seconds"].as_f64().unwrap_or_default();
        println!("  {name}: {cases} cases in {seconds:.0} s, {known} known findings");
        Ok(judged)
    }

    /// Runs `watchcheck client`, and once more if that tells nothing.
    pub(super) fn judge(&self, client: &Prepared, options: &[&str]) -> Result<Judged> {
        let out = cache(&format!("clients/reports/{}", client.name))?;
        let mut command = self.watchcheck();
        command.args(["client", "--subject", client.name]).args(options).arg("--out").arg(out);
        command.args(client.tls.then_some("--tls"));
        command.args(["--format", "json", "--"]).args(&client.command);
        let mut report = report_of(&mut command)?;
        if report["verdict"] == "inconclusive" {
            println!("  {} is run again: {}", client.name, report["inconclusive"]);
            report = report_of(&mut command)?;
        }
        Ok(Judged { client: client.name, report })
    }
}

impl Judged {
    pub(super) fn each_finding(&self) -> impl Iterator<Item = &Value> {
        each(&self.report["findings"])
    }

    /// The rule and cause of each finding.
    pub(super) fn findings(&self) -> BTreeSet<(&str, &str)> {
        self.each_finding().map(identity).collect()
    }

    /// The wires that its watches used.
    pub(super) fn transport(&self) -> String {
        let wires = each(&self.report["transports"]["watch"]).filter_map(Value::as_str);
        wires.collect::<Vec<_>>().join("; ")
    }

    /// Whether the rule was checked, but no case gave it a chance to fail.
    pub(super) fn unexercised(&self, rule: &str) -> bool {
        each(&self.report["unexercised"][self.client]).any(|name| name == rule)
    }

    pub(super) fn skipped(&self, rule: &str) -> bool {
        each(&self.report["skipped"]).any(|skipped| skipped["rule"] == rule)
    }
}

pub(super) fn identity(finding: &Value) -> (&str, &str) {
    let text = |field| finding[field].as_str().unwrap_or_default();
    (text("rule"), text("cause"))
}

/// The JSON that a command prints, whatever its exit code.
pub(super) fn report_of(command: &mut Command) -> Result<Value> {
    let output = command.output()?;
    serde_json::from_slice(&output.stdout).with_context(|| {
        format!("{command:?} gave no report:\n{}", String::from_utf8_lossy(&output.stderr))
    })
}

/// Does a job for each item, a few at once, and reports every failure.
pub(super) fn at_once<T: Sync, U: Send>(
    items: &[T],
    job: impl Fn(&T) -> Result<U> + Sync,
) -> Result<Vec<U>> {
    let queue = Mutex::new(items.iter().enumerate());
    let next = || queue.lock().ok()?.next();
    let work = || std::iter::from_fn(next).map(|(at, item)| (at, job(item))).collect::<Vec<_>>();
    let mut done: Vec<_> = thread::scope(|scope| {
        let workers: Vec<_> = (0..CLIENTS_AT_ONCE).map(|_| scope.spawn(work)).collect();
        workers.into_iter().flat_map(|worker| worker.join().expect("no job panics")).collect()
    });
    done.sort_by_key(|(at, _)| *at);
    let errors = done.iter().filter_map(|(_, outcome)| outcome.as_ref().err());
    let errors: Vec<_> = errors.map(|error| format!("{error:#}")).collect();
    ensure!(errors.is_empty(), "{}", errors.join("\n"));
    done.into_iter().map(|(_, outcome)| outcome).collect()
}
