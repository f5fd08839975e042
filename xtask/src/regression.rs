//! Shows that the unchanged searches find a bug that kube really shipped, and not its fix:
//! <https://github.com/kube-rs/kube/issues/1524>.

use std::process::{ExitCode, Stdio};

use anyhow::{Context, Result, ensure};
use serde_json::Value;

use crate::kube::{Built, build};

const BROKEN: &str = "0.92.0";
const FIXED: &str = "0.92.1";
const RULE: &str = "complete-at-ready";
const CAUSE: &str = "announced-before-last-page";
const SEEDS: u64 = 20;
const CASES: &str = "2000";

pub(crate) fn run() -> Result<ExitCode> {
    let (broken, fixed) = (build(BROKEN)?, build(FIXED)?);
    let checks = (1..=SEEDS).map(|seed| format!("check --cases {CASES} --seed {seed}"));
    for command in checks.chain(["explore --writes 0 --faults 1".into()]) {
        let finding = first_page_bug(&broken, &command)?
            .with_context(|| format!("`{command}` missed the first-page bug in kube {BROKEN}"))?;
        let size = |name: &str| finding[name].as_u64().with_context(|| format!("no `{name}`"));
        let (objects, steps) = (size("objects")?, size("steps")?);
        ensure!(objects <= 2 && steps <= 3, "`{command}` left {objects} objects and {steps} steps");
        ensure!(
            first_page_bug(&fixed, &command)?.is_none(),
            "`{command}` reports the first-page bug in kube {FIXED}, which fixed it"
        );
        println!("{command}: found in {BROKEN} ({objects} objects, {steps} steps), not in {FIXED}");
    }
    Ok(ExitCode::SUCCESS)
}

fn first_page_bug(watchcheck: &Built, command: &str) -> Result<Option<Value>> {
    let out = tempfile::tempdir()?;
    let output = (watchcheck.command().args(command.split(' ')))
        .args(["--format", "json", "--out"])
        .arg(out.path())
        .stderr(Stdio::inherit())
        .output()?;
    let report: Value = serde_json::from_slice(&output.stdout)
        .with_context(|| format!("`{command}` ended with {} and no report", output.status))?;
    let paged = report["situations"]["list-watch"]["second-page"].as_u64() > Some(0);
    let findings = report["findings"].as_array().context("the report has no findings")?;
    let found =
        findings.iter().find(|finding| finding["rule"] == RULE && finding["cause"] == CAUSE);
    // Not finding it counts only if lists were really paged.
    ensure!(found.is_some() || paged, "`{command}` never got as far as a second page");
    Ok(found.cloned())
}
