//! How the work is split changes nothing in the result.

use std::num::NonZeroUsize;

use watchcheck::{Bounds, Report, Search, Verdict, derived_subjects};

use crate::kube_search;

type Run = fn(&Search) -> Report;
const CHECK: Run = |search| search.check(1500, 7);
const EXPLORE: Run = |search| search.explore(Bounds::new(1, 0, 1));

fn timeless(mut report: Report) -> Report {
    report.seconds = 0.0;
    report
}

/// Through a file, as real shards are.
fn shard(run: Run, shard: &str) -> (String, Report) {
    let mut search = kube_search();
    search.shard = Some(shard.parse().unwrap());
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, run(&search).to_json()).unwrap();
    (shard.into(), Report::load(file.path()).unwrap())
}

#[test]
fn jobs_and_shards_give_the_same_report() {
    for run in [CHECK, EXPLORE] {
        let [one, five] = [1, 5].map(|jobs| {
            let mut search = kube_search();
            search.jobs = NonZeroUsize::new(jobs).unwrap();
            timeless(run(&search))
        });
        assert!(one.findings.len() > 5);
        assert_eq!(one, five);
        let shards = ["3/3", "1/3", "2/3"].map(|name| shard(run, name));
        assert!(shards.iter().all(|(_, report)| report.cases < one.cases));
        assert_eq!(timeless(Report::merge(shards.into(), None).unwrap()), one);
    }
}

#[test]
fn inherited_findings_are_merged_as_an_unsharded_run_has_them() {
    let run = |part: Option<&str>| {
        let mut search = kube_search();
        search.subjects = derived_subjects().split_off(4);
        search.shard = part.map(|part| part.parse().unwrap());
        timeless(search.check(1500, 7))
    };
    let shards = ["1/3", "2/3", "3/3"].map(|part| (part.into(), run(Some(part))));
    assert_eq!(Report::merge(shards.into(), None).unwrap(), run(None));
}

#[test]
fn a_merge_refuses_missing_repeated_and_mismatched_shards() {
    let few: Run = |search| search.check(10, 7);
    let refusal = |shards: Vec<_>| Report::merge(shards, None).unwrap_err().to_string();
    let first = shard(few, "1/2");
    let with = |other| refusal(vec![first.clone(), other]);
    assert!(refusal(vec![first.clone()]).starts_with("shard 2/2 is missing"));
    assert!(with(first.clone()).ends_with("are both shard 1/2"));
    assert!(with(shard(few, "2/3")).ends_with("shard count is 2 in one and 3 in the other"));
    assert!(
        with(shard(|s| s.check(10, 8), "2/2")).ends_with("seed is 7 in one and 8 in the other")
    );
    assert!(with(shard(EXPLORE, "2/2")).contains("command is \"check\" in one"));
    assert_eq!(with(("whole".into(), few(&kube_search()))), "whole was not run with --shard");
}

#[test]
fn a_shard_says_that_it_needs_a_merge_and_an_empty_one_is_no_pass() {
    let shard = |part: &str| {
        let mut search = kube_search();
        // The scenarios of the known findings would exercise more.
        (search.shard, search.known) = (Some(part.parse().unwrap()), Default::default());
        search.check(1, 1)
    };
    assert!(
        shard("1/2").to_string().ends_with("; one shard, and only `merge` can pass the search\n")
    );
    assert_eq!(
        ["1/2", "2/2", "1/1"].map(|part| shard(part).verdict()),
        [Verdict::Pass, Verdict::Inconclusive, Verdict::Inconclusive]
    );
    assert!(shard("1/2").to_junit().contains(
        "name=\"no-stall\">\n      <skipped message=\"not checked: it was not exercised"
    ));
}
