//! A report as JUnit XML: a suite for each subject, and a test case for each rule.

use super::Report;
use super::coverage::RuleOutcome;
use super::replays::Staleness;
use crate::Finding;
use crate::escape::{markup, markup_lines};

/// `failure`, `error` or `skipped`, with its message and details. A pass has none.
type Problem = Option<(&'static str, String, String)>;

struct Suite<'a> {
    name: &'a str,
    cases: Vec<(String, Problem)>,
}

impl Report {
    /// The report as JUnit XML, for CI systems.
    pub fn to_junit(&self) -> String {
        let rules = self.rules();
        let of_subject = |name| {
            let case = |rule: &&str| (rule.to_string(), problem(self.outcome(name, rule)));
            Suite { name, cases: rules.iter().map(case).collect() }
        };
        let mut suites: Vec<_> = self.subjects().into_iter().map(of_subject).collect();
        suites.push(self.run_suite());

        let mut xml = "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n".to_owned();
        let (command, seconds, counts) = (markup(&self.command), self.seconds, totals(&suites));
        xml +=
            &format!("<testsuites name=\"watchcheck {command}\" {counts} time=\"{seconds:.3}\">\n");
        for suite in &suites {
            let (name, alone) = (markup(suite.name), std::slice::from_ref(suite));
            // The schemas that Jenkins validates against allow `skipped` only here.
            let (counts, skipped) = (totals(alone), count(alone, "skipped"));
            xml += &format!("  <testsuite name=\"{name}\" {counts} skipped=\"{skipped}\">\n");
            xml.extend(suite.cases.iter().map(|(case, problem)| element(&name, case, problem)));
            xml += "  </testsuite>\n";
        }
        xml + "</testsuites>\n"
    }

    /// What is wrong with the run itself.
    fn run_suite(&self) -> Suite<'_> {
        let doubts = self.doubts();
        let doubt = (!doubts.is_empty())
            .then(|| ("error", format!("inconclusive: {}", doubts.join("; ")), doubts.join("\n")));
        let stale = self.stalenesses().into_iter().map(|Staleness { name, advice }| {
            (format!("stale: {name}"), Some(("error", advice, String::new())))
        });
        let cases = [("conclusive".into(), doubt)].into_iter().chain(stale).collect();
        Suite { name: "watchcheck run", cases }
    }
}

fn problem(outcome: RuleOutcome) -> Problem {
    let skipped = |message: String| Some(("skipped", message, String::new()));
    match outcome {
        RuleOutcome::Held => None,
        RuleOutcome::NotChecked(reason) => skipped(format!("not checked: {reason}")),
        RuleOutcome::Undecided => skipped("no finding, but the run is inconclusive".into()),
        RuleOutcome::Stale => skipped("a known finding no longer reproduces".into()),
        // Like an expected failure elsewhere, an accepted finding neither fails nor passes.
        RuleOutcome::Broken(found) => {
            let kind = if found[0].is_failure() { "failure" } else { "skipped" };
            let named = |finding: &&Finding| format!("{}: {}", finding.standing(), finding.cause);
            let details = found.iter().filter(|finding| !finding.known).map(|f| format!("{f}\n"));
            Some((kind, found.iter().map(named).collect::<Vec<_>>().join("; "), details.collect()))
        }
    }
}

fn totals(suites: &[Suite]) -> String {
    let tests: usize = suites.iter().map(|suite| suite.cases.len()).sum();
    let (failures, errors) = (count(suites, "failure"), count(suites, "error"));
    format!("tests=\"{tests}\" failures=\"{failures}\" errors=\"{errors}\"")
}

fn count(suites: &[Suite], kind: &str) -> usize {
    let cases = suites.iter().flat_map(|suite| &suite.cases);
    cases.filter(|(_, problem)| problem.as_ref().is_some_and(|problem| problem.0 == kind)).count()
}

fn element(suite: &str, name: &str, problem: &Problem) -> String {
    let start = format!("    <testcase classname=\"{suite}\" name=\"{}\"", markup(name));
    let Some((kind, message, details)) = problem else { return start + "/>\n" };
    let (message, details) = (markup(message), markup_lines(details));
    format!("{start}>\n      <{kind} message=\"{message}\">{details}</{kind}>\n    </testcase>\n")
}
