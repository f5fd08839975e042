//! The searches, the rules and the files, through the public API.

mod consumers;
mod derived;
mod field_selectors;
mod files;
mod fixing;
mod formats;
mod inheritance;
mod known;
mod kube;
mod library;
mod merging;
mod misbehaving;
mod objects;
mod rules;
mod shards;
mod suite;
mod wish_list;

use std::panic::{AssertUnwindSafe, catch_unwind};

use watchcheck::{KnownFindings, Report, ScenarioFile, Search, core_subjects};
use watchcheck_model::Scenario;

fn scenario(text: &str) -> Scenario {
    ScenarioFile::parse("test", &format!("format = 2\n{text}")).unwrap().scenario
}

fn kube_search() -> Search {
    let mut search = Search::new(core_subjects());
    search.known = KnownFindings::bundled();
    search
}

/// `rule cause` of each finding.
fn causes(report: &Report) -> Vec<String> {
    report.findings.iter().map(|finding| format!("{} {}", finding.rule, finding.cause)).collect()
}

fn panic_of(test: impl FnOnce()) -> String {
    *catch_unwind(AssertUnwindSafe(test)).unwrap_err().downcast::<String>().unwrap()
}
