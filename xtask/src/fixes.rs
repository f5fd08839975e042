//! Holds our fixes for kube's bugs against the rules, each alone and all together. It shows that the
//! findings are what we say, and that a kube without them would pass.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, Result, ensure};
use serde::Deserialize;

use crate::kube::{Built, Checkout, Fix, build};
use crate::workspace::{cache, run};

const SEARCH: &str = "check --seed 1 --cases 20000";
/// kube documents this one, so it has no fix.
const DOCUMENTED: u64 = 11;

#[derive(clap::Args)]
pub(crate) struct Fixes {
    /// Check nothing, but write the fixed kube into this new folder, for `cargo xtask kube`
    #[arg(long, value_name = "DIR")]
    write: Option<PathBuf>,
    /// Only the fix for this bug; may be repeated [default: all]
    #[arg(long, value_name = "NUMBER")]
    bug: Vec<u64>,
}

/// A part of what `watchcheck diff` prints.
#[derive(Deserialize)]
struct Diff {
    verdict: String,
    changes: Vec<Change>,
}

#[derive(Deserialize)]
struct Change {
    bug: Option<u64>,
    status: String,
}

impl Fixes {
    pub(crate) fn run(self) -> Result<ExitCode> {
        let mut fixes = Fix::all()?;
        for number in &self.bug {
            ensure!(fixes.iter().any(|fix| fix.bug == *number), "there is no fix for bug {number}");
        }
        fixes.retain(|fix| self.bug.is_empty() || self.bug.contains(&fix.bug));
        match self.write {
            Some(folder) => {
                ensure!(!folder.exists(), "{} exists; name a new folder", folder.display());
                Checkout::new(folder.clone())?.write(&fixes)?;
                fs::write(folder.join("known.toml"), known_findings(&fixes))?;
            }
            None => {
                let checkout = Checkout::new(cache("fixed-kube")?)?;
                check_each(&checkout, &fixes)?;
                if self.bug.is_empty() {
                    check_together(&checkout, &fixes)?;
                }
            }
        }
        Ok(ExitCode::SUCCESS)
    }
}

fn built_with(checkout: &Checkout, fixes: &[Fix]) -> Result<Built> {
    checkout.write(fixes)?;
    build(checkout.folder.to_str().context("the cache's path is not UTF-8")?)
}

fn check_each(checkout: &Checkout, fixes: &[Fix]) -> Result<()> {
    let runs = tempfile::tempdir()?;
    let [before, after] = ["before", "after"].map(|name| runs.path().join(name));
    let search = |watchcheck: &Built, out: &Path| {
        watchcheck.command().args(SEARCH.split(' ')).arg("--out").arg(out).output()
    };
    search(&built_with(checkout, &[])?, &before)?;
    let mut wrong = Vec::new();
    for fix in fixes {
        let watchcheck = built_with(checkout, std::slice::from_ref(fix))?;
        search(&watchcheck, &after)?;
        let compare = |format| {
            let mut command = watchcheck.command();
            command.args(["diff", "--format", format]).args([&before, &after]).output()
        };
        let diff: Diff = serde_json::from_slice(&compare("json")?.stdout)?;
        if diff.is_just_what_is_claimed_by(fix) {
            println!("the fix for bug {} removes it, and adds no finding", fix.bug);
        } else {
            println!("{}", String::from_utf8_lossy(&compare("text")?.stdout));
            wrong.push(fix.bug);
        }
    }
    ensure!(wrong.is_empty(), "the fixes for bugs {wrong:?} do not do just what they claim");
    Ok(())
}

impl Diff {
    fn is_just_what_is_claimed_by(&self, fix: &Fix) -> bool {
        let is_as_claimed = |Change { bug, status }: &Change| match bug {
            Some(bug) if *bug == fix.bug => status == "fixed",
            Some(bug) if fix.also.contains(bug) => status.ends_with("fixed"),
            _ => status == "still-there",
        };
        let has_bug = self.changes.iter().any(|change| change.bug == Some(fix.bug));
        self.verdict == "pass" && has_bug && self.changes.iter().all(is_as_claimed)
    }
}

fn check_together(checkout: &Checkout, fixes: &[Fix]) -> Result<()> {
    let (watchcheck, folder) = (built_with(checkout, fixes)?, tempfile::tempdir()?);
    let [known, out] = ["known.toml", "out"].map(|name| folder.path().join(name));
    fs::write(&known, known_findings(fixes))?;
    for search in ["check --seed 1", "explore"] {
        let mut command = watchcheck.command();
        run(command.args(search.split(' ')).arg("--known").arg(&known).arg("--out").arg(&out))?;
        let report: serde_json::Value =
            serde_json::from_slice(&fs::read(out.join("report.json"))?)?;
        let findings = report["findings"].as_array().context("the report has no findings")?;
        // An inherited finding would not have failed the run.
        let left = findings.iter().find(|finding| finding["bug"] != DOCUMENTED);
        ensure!(left.is_none(), "with every fix, `{search}` still finds {left:#?}");
    }
    println!("with every fix, only documented behaviour is left");
    Ok(())
}

/// A file under which these bugs fail a run.
fn known_findings(fixes: &[Fix]) -> String {
    let numbers: Vec<_> = fixes.iter().map(|fix| fix.bug).collect();
    format!("format = 2\nbuilt-in = true\nfixed = {numbers:?}\n")
}
