//! Shows that the unchanged search finds the bugs that kube really shipped, and not their fixes.
//! `subjects/kube/releases.toml` says what each release is expected to show.

mod record;

use std::fmt::Write;
use std::process::ExitCode;

use anyhow::{Context, Result, ensure};
use record::{Bug, Record};
use serde::Deserialize;

use crate::kube::{Built, build};
use crate::page;

const PAGE: &str = "docs/evidence/track-record.md";
const SEEDS: u64 = 20;
/// Each seed must find each reported bug within so many cases, spread over every subject.
const CASES_MAX: u64 = 3000;
const MEDIAN_MAX: u64 = 1000;
const SURVEY: &str = "check --cases 20000 --seed 0";
const EXPLORATION: &str = "explore --writes 0 --faults 1";

#[derive(clap::Args)]
pub(crate) struct TrackRecord {
    /// Run only these releases, and check only their part of the table
    #[arg(conflicts_with_all = ["all", "update"])]
    releases: Vec<String>,
    /// Run every release, not just those on either side of a reported bug's fix
    #[arg(long)]
    all: bool,
    /// Rewrite docs/evidence/track-record.md, instead of checking it
    #[arg(long)]
    update: bool,
}

#[derive(Deserialize)]
struct Finding {
    subject: String,
    rule: String,
    cause: String,
    known: bool,
    objects: u64,
    steps: u64,
    found_after: Option<u64>,
}

impl TrackRecord {
    pub(crate) fn run(self) -> Result<ExitCode> {
        let record = Record::load()?;
        let on_page = record.reported.iter().map(|bug| row_on_page(bug, record.fixed_in(bug)));
        let mut rows = on_page.collect::<Result<Vec<_>>>()?;
        let mut problems = Vec::new();
        for release in self.chosen(&record)? {
            let last_with = |bug: &Bug| bug.last == *release;
            let watchcheck = build(release)?;
            match survey(&record, release, &watchcheck) {
                Ok(()) => println!("kube {release} shows what is on record, and nothing else"),
                Err(error) => problems.push(format!("kube {release}: {error:#}")),
            }
            if record.reported.iter().any(last_with) {
                let searches = (1..=SEEDS).map(|seed| {
                    new_findings(&watchcheck, &format!("check --cases {CASES_MAX} --seed {seed}"))
                });
                let searches = searches.collect::<Result<Vec<_>>>()?;
                let bugs = record.reported.iter().zip(&mut rows);
                for (bug, row) in bugs.filter(|(bug, _)| last_with(bug)) {
                    let measured = measure(bug, record.fixed_in(bug), &searches)?;
                    if self.update || !bug.unsteady {
                        *row = measured;
                    }
                }
            }
        }
        page::sync(PAGE, "reported", &reported(&record, &rows), self.update)?;
        page::sync(PAGE, "others", &others(&record)?, self.update)?;
        ensure!(problems.is_empty(), "\n{}", problems.join("\n"));
        Ok(ExitCode::SUCCESS)
    }

    fn chosen<'a>(&'a self, record: &'a Record) -> Result<Vec<&'a String>> {
        for release in &self.releases {
            ensure!(record.releases.contains(release), "kube {release} is not in releases.toml");
        }
        if !self.releases.is_empty() {
            return Ok(self.releases.iter().collect());
        }
        let is_beside_fix = |release: &String| {
            record
                .reported
                .iter()
                .any(|bug| bug.last == *release || record.fixed_in(bug) == release)
        };
        Ok(record.releases.iter().filter(|release| self.all || is_beside_fix(release)).collect())
    }
}

/// A release must show each of its bugs, no bug that it has fixed, and nothing unexplained.
fn survey(record: &Record, release: &str, watchcheck: &Built) -> Result<()> {
    let found = new_findings(watchcheck, SURVEY)?;
    let explored = record.bugs().any(|bug| bug.explored);
    let explored = if explored { new_findings(watchcheck, EXPLORATION)? } else { Vec::new() };
    for bug in record.bugs() {
        let expected = bug.is_in(release);
        let verb = if expected { "missed" } else { "reports" };
        let shows = |all: &[Finding]| all.iter().any(|finding| bug.is_named_by(finding));
        ensure!(shows(&found) == expected, "the search {verb} `{}`", bug.finding);
        let agrees = !bug.explored || shows(&explored) == expected;
        ensure!(agrees, "the exploration {verb} `{}`", bug.finding);
    }
    let is_explained =
        |finding: &&Finding| record.bugs().any(|bug| bug.is_in(release) && bug.explains(finding));
    let unexplained = found.iter().filter(|finding| !is_explained(finding));
    let names: Vec<_> =
        unexplained.map(|f| format!("{} {} {}", f.subject, f.rule, f.cause)).collect();
    ensure!(names.is_empty(), "these findings are not on record:\n{}", names.join("\n"));
    Ok(())
}

fn measure(bug: &Bug, fixed: &str, searches: &[Vec<Finding>]) -> Result<String> {
    let found = searches.iter().zip(1..).map(|(findings, seed)| {
        let named = findings.iter().filter(|finding| bug.is_named_by(finding));
        let finding = named.min_by_key(|finding| finding.found_after);
        finding.with_context(|| format!("seed {seed} missed `{}` in {}", bug.finding, bug.last))
    });
    let found = found.collect::<Result<Vec<_>>>()?;
    let mut cases: Vec<_> = found.iter().filter_map(|finding| finding.found_after).collect();
    cases.sort_unstable();
    let middle = cases.len() / 2;
    let (median, most) = ((cases[middle - 1] + cases[middle]).div_ceil(2), cases[cases.len() - 1]);
    let largest = |size: fn(&Finding) -> u64| found.iter().map(|f| size(f)).max().unwrap_or(0);
    let (objects, steps) = (largest(|finding| finding.objects), largest(|finding| finding.steps));
    ensure!(median < MEDIAN_MAX, "`{}` takes a median of {median} cases", bug.finding);
    Ok(format!("{} {objects}, {steps} | {median} | {most} |\n", row_start(bug, fixed)?))
}

fn row_start(bug: &Bug, fixed: &str) -> Result<String> {
    Ok(format!("| {} | {} | {fixed} | {} |", bug.what, bug.last, bug.cells()?))
}

/// The row that the page has. It stands if the release is not run, or if its figures differ from
/// run to run.
fn row_on_page(bug: &Bug, fixed: &str) -> Result<String> {
    let (start, page) = (row_start(bug, fixed)?, page::read(PAGE)?);
    Ok(page.split_inclusive('\n').find(|line| line.starts_with(&start)).unwrap_or("").into())
}

/// The sentence that the README repeats, and the table.
fn reported(record: &Record, rows: &[String]) -> String {
    format!(
        "<!-- headline -->\nThe default search finds all {} list/watch bugs that we know kube to have \
         fixed since {}, and {} more in old releases.\n\n\
         | Bug | Broken | Fixed | Subject | Rule and cause | Objects, steps | Median cases | Most cases \
         |\n|---|---|---|---|---|--:|--:|--:|\n{}",
        record.reported.len(),
        record.releases[0],
        record.other.len(),
        rows.concat()
    )
}

fn others(record: &Record) -> Result<String> {
    let mut table = "| Bug | Releases | Subject | Rule and cause |\n|---|---|---|---|\n".to_owned();
    for bug in &record.other {
        let first = bug.first.as_ref().unwrap_or(&record.releases[0]);
        writeln!(table, "| {} | {first} to {} | {} |", bug.what, bug.last, bug.cells()?)?;
    }
    Ok(table)
}

/// The findings that kube 5.3.0 does not have, and that are not inherited.
fn new_findings(watchcheck: &Built, arguments: &str) -> Result<Vec<Finding>> {
    let mut findings = Vec::<Finding>::deserialize(&watchcheck.report(arguments)?["findings"])?;
    findings.retain(|finding| !finding.known);
    Ok(findings)
}
