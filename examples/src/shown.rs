//! Keeps the findings in `README.md` true. `UPDATE_DOCS=1 cargo test` rewrites them.

use std::sync::{Mutex, PoisonError};
use std::{env, fs};

use k8s_openapi::api::core::v1::ConfigMap;
use watchcheck::{Pipeline, Report};

/// Asserts that a search fails with this cause, and that the page's `section` shows that finding.
pub(crate) fn assert_shown(section: &str, pipeline: &Pipeline<ConfigMap>, cause: &str) {
    assert_report_shown(section, &pipeline.search().unwrap().check(3000, 1), cause);
}

/// The same for a search that has been made.
pub(crate) fn assert_report_shown(section: &str, report: &Report, cause: &str) {
    static PAGE: Mutex<&str> = Mutex::new("README.md");
    let finding = report.findings.iter().find(|f| f.cause == cause && f.is_failure());
    let shown = format!("```text\n{}```\n", finding.unwrap_or_else(|| panic!("{report}")));

    let path = PAGE.lock().unwrap_or_else(PoisonError::into_inner);
    let page = fs::read_to_string(*path).unwrap();
    let start = format!("<!-- generated: {section} -->\n");
    let (before, rest) = page.split_once(&start).unwrap();
    let (old, after) = rest.split_at(rest.find("<!-- end -->").unwrap());
    match env::var_os("UPDATE_DOCS") {
        Some(_) => fs::write(*path, [before, &start, &shown, after].concat()).unwrap(),
        None => assert_eq!(old, shown, "the page is out of date; run the tests with UPDATE_DOCS=1"),
    }
}
