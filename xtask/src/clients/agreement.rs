//! kube-rs must show the same findings over HTTP as in process, where the same rules apply.

use std::collections::BTreeSet;
use std::fs;

use anyhow::{Result, ensure};

use super::runner::Runner;
use crate::json::each;
use crate::judged::{Judged, identity, report_of};
use crate::workspace::run;

/// Each client, and the built-in subject that runs the same watcher.
const TWINS: [(&str, &str); 2] =
    [("kube-rs", "list-watch"), ("kube-rs-streaming", "streaming-list")];

pub(super) fn check(runner: &Runner, reports: &[Judged]) -> Result<()> {
    let cases = tempfile::tempdir()?;
    let mut list = runner.watchcheck();
    list.args(["client", "--list", "--out"]).arg(cases.path());
    run(list.stdout(std::process::Stdio::null()))?;

    for (client, subject) in TWINS {
        let Some(judged) = reports.iter().find(|judged| judged.subject == client) else { continue };
        let mut replays = Vec::new();
        for file in fs::read_dir(cases.path())? {
            let case = file?.path();
            if case.extension().is_none_or(|extension| extension != "toml") {
                continue;
            }
            let mut replay = runner.watchcheck();
            replay.arg("replay").arg(case).args(["--subject", subject, "--format", "json"]);
            replays.push(report_of(&mut replay)?);
        }
        let inside = replays.iter().flat_map(|report| each(&report["findings"])).map(identity);
        let shared = |(rule, cause): &(&str, &str)| !judged.skipped(rule) && both_sides_see(cause);
        let inside: BTreeSet<_> = inside.filter(shared).collect();
        let outside: BTreeSet<_> = judged.findings().into_iter().filter(shared).collect();
        ensure!(inside == outside, "{client} shows {outside:#?}, but {subject} shows {inside:#?}");
        println!("{client} over HTTP and {subject} in process agree on {} findings", inside.len());
    }
    Ok(())
}

fn both_sides_see(cause: &str) -> bool {
    let inside_only = cause.starts_with("no-growth") || cause == "no-jitter";
    // In process, a watcher that cannot stream need only say so, which `errors-surface` judges.
    let outside_only = matches!(cause, "server-sent-no-end-marker" | "no-fallback-to-plain-list");
    // Over HTTP it has a default `Client`, whose retry layer waits as it is asked.
    let needs_bare_client = cause.starts_with("retry-after-ignored");
    !inside_only && !outside_only && !needs_bare_client
}
