//! Tells a test's author what keeps the test from meaning much.

use std::collections::BTreeMap;

use serde_json::Value;
use watchcheck_harness::{Runner, Watchdog};
use watchcheck_model::api::Resource;
use watchcheck_model::{Trace, judge};

use crate::test_case::TestCase;
use crate::{Error, Report, Search, Skipped, Verdict, printable};

/// Says which parts of the sample no object gets.
pub(super) fn tell_of_dropped_fields(test: &TestCase, sample: &Value) {
    let dropped = dropped_fields(sample);
    if !dropped.is_empty() {
        test.tell(&format!("no object has the sample's metadata {}", dropped.join(", ")));
    }
}

fn dropped_fields(sample: &Value) -> Vec<&str> {
    let set_by_server = ["uid", "resourceVersion", "generation", "creationTimestamp"];
    let given =
        sample["metadata"].as_object().into_iter().flatten().filter(|(_, value)| !value.is_null());
    let names = given.map(|(name, _)| name.as_str());
    names.filter(|name| !Resource::keeps_metadata(name) && !set_by_server.contains(name)).collect()
}

pub(super) fn tell_of_ignored_writes(test: &TestCase, report: &Report) {
    if let writes @ 1.. = report.ignored_writes {
        test.tell(&format!("{writes} of its writes changed nothing, and were not judged"));
    }
}

/// A pipeline that gets stuck on a call which is not modelled has met a limit of ours, and no bug.
pub(super) fn check_start(search: &Search, kind: &str) -> Result<(), Error> {
    let subject = search.subjects[0].clone();
    let start = move |watchdog: &Watchdog| {
        let run = Runner::new(watchdog, &subject).play_honestly();
        let calls = run.asides().early_calls.join(", ");
        let trace = run.finish();
        let lacks_io = judge(&trace).iter().any(|found| is_about_io(&found.actual));
        (trace.requests.is_empty() && !lacks_io).then_some(calls)
    };
    // A hang is for the search to report, and a missing I/O driver for `check_runtime`.
    match search.watchdog.guard(start, || {}) {
        Ok(Some(calls)) if !calls.is_empty() => Err(Error(format!(
            "the pipeline never asked for `{kind}`, the type that the test names. It got no further \
             than {}. Only that type is modelled: other collections are empty, other objects are not \
             found, and writes change nothing. Leave such start-up code out of the test",
            printable(&calls)
        ))),
        _ => Ok(()),
    }
}

/// tokio's panic for a missing I/O driver is a limit of the test, and no bug of the pipeline.
pub(super) fn check_runtime(report: &Report) -> Result<(), Error> {
    match report.findings.iter().any(|finding| is_about_io(&finding.actual)) {
        true => Err(Error(
            "the pipeline opens a socket or listens for signals, which virtual time does not allow; \
             leave out `shutdown_on_signal` and any server"
                .into(),
        )),
        false => Ok(()),
    }
}

fn is_about_io(message: &str) -> bool {
    message.contains("`enable_io`") || message.contains("signal driver")
}

pub(super) fn check_selection(trace: &Trace) -> Result<(), Error> {
    let written = || trace.history.changes().iter().map(|change| &change.object);
    if written().next().is_none() || written().any(|object| trace.scope.contains(object)) {
        return Ok(());
    }
    Err(Error(format!(
        "the pipeline selects none of the scenario's objects; give them its namespace and labels, and the sample the fields that it selects\n\n{trace}"
    )))
}

/// `kind` is the name of the resource's type.
pub(super) fn add_to(report: &mut Report, kind: &str) {
    let is_among =
        |rules: &BTreeMap<_, Vec<String>>, rule| rules.values().flatten().any(|name| name == rule);
    let applies = |rule| {
        is_among(&report.checked, rule)
            || is_among(&report.unexercised, rule)
            || report.skipped.iter().any(|skipped| skipped.rule == rule)
    };
    if !applies("converges") && !applies("consumers-learn") {
        let reason = "only requests were judged: give the probe a `cache` or a `consumer`".into();
        report.skipped.push(Skipped { rule: "converges".into(), reason });
    }
    // A cache with versions that meets a resync exercises both rules.
    if is_among(&report.checked, "atomic-resync") && is_among(&report.unexercised, "no-time-travel")
    {
        report.notes.push("the cache shows no versions, so a stale object cannot be found".into());
    }
    if report.verdict() == Verdict::Inconclusive {
        report.notes.push(match is_among(&report.unexercised, "legal-requests") {
            true => format!("the pipeline never asked for `{kind}`, the type that the test names"),
            false => "try more `.cases(..)`, or a `.sample(..)` that the pipeline selects".into(),
        });
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn no_part_of_a_sample_is_dropped_in_silence() {
        let metadata = serde_json::json!({"name": "x", "uid": "u", "deletionTimestamp": "2020", "selfLink": "/x"});
        let sample = serde_json::json!({"metadata": metadata, "spec": {}});
        assert_eq!(super::dropped_fields(&sample), ["selfLink"]);
    }
}
