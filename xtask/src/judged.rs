//! Runs `watchcheck` on real programs, and reads its reports.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::process::{Command, ExitCode};
use std::sync::Mutex;
use std::thread;

use anyhow::{Context, Result, ensure};
use serde_json::Value;

use crate::json::each;
use crate::workspace;

/// The report of one run.
pub(crate) struct Judged {
    pub(crate) subject: &'static str,
    pub(crate) report: Value,
}

impl Judged {
    /// Runs a command that prints a report, and once more if that tells nothing.
    pub(crate) fn by(command: &mut Command, subject: &'static str) -> Result<Self> {
        let mut report = report_of(command)?;
        if report["verdict"] == "inconclusive" {
            println!("  {subject} is run again: {}", report["inconclusive"]);
            report = report_of(command)?;
        }
        Ok(Self { subject, report })
    }

    /// Demands a pass, and says what it took.
    pub(crate) fn passed(self) -> Result<Self> {
        let Self { subject, report } = &self;
        let new: Vec<_> = (self.each_finding().filter(|finding| finding["known"] == false))
            .map(|finding| finding["reproduce"].as_str().unwrap_or_default())
            .collect();
        ensure!(
            report["verdict"] == "pass",
            "{subject}: {}\nnew findings: {new:#?}\nknown findings that are gone: {}\ndoubts: {}",
            report["verdict"],
            report["stale"],
            report["inconclusive"]
        );
        let (cases, known) = (&report["cases"], self.each_finding().count());
        let seconds = report["seconds"].as_f64().unwrap_or_default();
        println!("  {subject}: {cases} cases in {seconds:.0} s, {known} known findings");
        Ok(self)
    }

    pub(crate) fn each_finding(&self) -> impl Iterator<Item = &Value> {
        each(&self.report["findings"])
    }

    /// The rule and cause of each finding.
    pub(crate) fn findings(&self) -> BTreeSet<(&str, &str)> {
        self.each_finding().map(identity).collect()
    }

    /// The wires that its watches used.
    pub(crate) fn transport(&self) -> String {
        let wires = each(&self.report["transports"]["watch"]).filter_map(Value::as_str);
        wires.collect::<Vec<_>>().join("; ")
    }

    /// Whether the rule was checked, but no case gave it a chance to fail.
    pub(crate) fn unexercised(&self, rule: &str) -> bool {
        each(&self.report["unexercised"][self.subject]).any(|name| name == rule)
    }

    pub(crate) fn skipped(&self, rule: &str) -> bool {
        each(&self.report["skipped"]).any(|skipped| skipped["rule"] == rule)
    }
}

pub(crate) fn build_watchcheck() -> Result<PathBuf> {
    workspace::executable(&["build", "--bin", "watchcheck"], "watchcheck")
}

/// Runs a command for a person to watch, and ends as it does.
pub(crate) fn show(command: &mut Command) -> Result<ExitCode> {
    let code = command.status()?.code();
    Ok(ExitCode::from(code.and_then(|code| code.try_into().ok()).unwrap_or(2)))
}

pub(crate) fn identity(finding: &Value) -> (&str, &str) {
    let text = |field| finding[field].as_str().unwrap_or_default();
    (text("rule"), text("cause"))
}

/// The JSON that a command prints, whatever its exit code.
pub(crate) fn report_of(command: &mut Command) -> Result<Value> {
    let output = command.output()?;
    serde_json::from_slice(&output.stdout).with_context(|| {
        format!("{command:?} gave no report:\n{}", String::from_utf8_lossy(&output.stderr))
    })
}

/// Does a job for each item, `count` at once, and reports every failure.
pub(crate) fn at_once<T: Sync, U: Send>(
    count: usize,
    items: &[T],
    job: impl Fn(&T) -> Result<U> + Sync,
) -> Result<Vec<U>> {
    let queue = Mutex::new(items.iter().enumerate());
    let next = || queue.lock().ok()?.next();
    let work = || std::iter::from_fn(next).map(|(at, item)| (at, job(item))).collect::<Vec<_>>();
    let mut done: Vec<_> = thread::scope(|scope| {
        let workers: Vec<_> = (0..count).map(|_| scope.spawn(work)).collect();
        workers.into_iter().flat_map(|worker| worker.join().expect("no job panics")).collect()
    });
    done.sort_by_key(|(at, _)| *at);
    let errors = done.iter().filter_map(|(_, outcome)| outcome.as_ref().err());
    let errors: Vec<_> = errors.map(|error| format!("{error:#}")).collect();
    ensure!(errors.is_empty(), "{}", errors.join("\n"));
    done.into_iter().map(|(_, outcome)| outcome).collect()
}
