//! Holds the merged search against one that merges nothing and skips no order.

use std::collections::BTreeMap;

use stateright::{Checker, Model};
use watchcheck_model::{Profile, Scenario, SeededFault, Strategy};

use super::{Bounds, Crew, Space, starts};
use crate::inherit::Blamed;
use crate::{Search, Subject};

#[derive(Debug, Default, PartialEq)]
struct Seen {
    /// Each rule, cause and blame, with the mildest profile and the fewest steps that show it.
    findings: BTreeMap<String, (u8, usize)>,
    summaries: BTreeMap<u64, Scenario>,
}

fn explore(search: &Search, bounds: Bounds) -> (Seen, u64) {
    let (mut seen, mut runs) = (Seen::default(), 0);
    for start in starts::all(search, bounds) {
        let space = Space::new(&Crew::new(search), &Default::default(), bounds, vec![start]);
        let mut ledger = space.checker().spawn_bfs().join().model().close_ledger();
        assert!(!ledger.cut_off && !ledger.too_deep);
        assert_eq!(ledger.audits.conclude(&mut ledger.tally), None, "{:?}", search.subjects);
        for candidate in ledger.tally.candidates {
            let Blamed { violation, inherited, .. } = &candidate.blamed;
            let name = format!("{} {} {inherited:?}", violation.rule.name, violation.cause);
            let rank = (candidate.rank.harshness, candidate.rank.steps);
            seen.findings.entry(name).and_modify(|best| *best = rank.min(*best)).or_insert(rank);
        }
        seen.summaries.extend(ledger.summaries);
        runs += ledger.runs;
    }
    (seen, runs)
}

fn assert_merging_loses_nothing(subject: Subject, profile: Profile, bounds: Bounds) -> Seen {
    let mut search = Search::new(vec![subject]);
    search.profiles = vec![profile];
    let (merged, merged_runs) = explore(&search, bounds);
    let (unmerged, unmerged_runs) = explore(&search, Bounds { merge: false, ..bounds });
    let subject = &search.subjects[0];
    assert_eq!(merged.findings, unmerged.findings, "{subject:?}");
    let lost = unmerged.summaries.iter().filter(|(look, _)| !merged.summaries.contains_key(look));
    let lost: Vec<_> = lost.map(|(_, path)| format!("{path:?}")).collect();
    assert!(
        lost.is_empty(),
        "only the unmerged search of {subject:?} reaches:\n{}",
        lost.join("\n")
    );
    println!(
        "{subject:?}: {} findings in {merged_runs} and {unmerged_runs} runs",
        merged.findings.len()
    );
    merged
}

#[cfg(feature = "kube")]
#[test]
fn merging_loses_no_page_split() {
    for subject in crate::core_subjects() {
        assert_merging_loses_nothing(subject, Profile::Contract, Bounds::new(2, 1, 0));
    }
}

#[cfg(feature = "kube")]
#[test]
#[ignore = "too slow for every run; .ci/run runs it"]
fn merging_loses_nothing_of_the_real_watcher() {
    for subject in crate::core_subjects() {
        let seen = assert_merging_loses_nothing(subject, Profile::Broken, Bounds::new(1, 1, 1));
        assert!(seen.findings.len() >= 5);
    }
}

#[test]
#[ignore = "too slow for every run; .ci/run runs it"]
fn merging_loses_nothing_of_any_seeded_fault() {
    for fault in SeededFault::ALL {
        let (strategy, profile, bounds) = match fault {
            SeededFault::FirstPageOnly => {
                (Strategy::ListWatch, Profile::Contract, Bounds::new(2, 1, 0))
            }
            SeededFault::TrustsAnyMarker | SeededFault::TrustsAllButFalse => {
                (Strategy::StreamingList, Profile::Broken, Bounds::new(1, 0, 1))
            }
            SeededFault::FollowsInconsistentToken => {
                (Strategy::ListWatch, Profile::Apiserver, Bounds::new(2, 0, 1))
            }
            SeededFault::ReadsExpiryByReason => {
                (Strategy::ListWatch, Profile::Contract, Bounds::new(0, 0, 2))
            }
            SeededFault::FallsBackToAnyVersion => {
                (Strategy::StreamingList, Profile::Apiserver, Bounds::new(1, 0, 2))
            }
            SeededFault::KeepsHighestVersion => {
                (Strategy::StreamingList, Profile::Apiserver, Bounds::new(1, 2, 1))
            }
            _ => (Strategy::StreamingList, Profile::Apiserver, Bounds::new(1, 1, 1)),
        };
        let seen = assert_merging_loses_nothing(Subject::seeded(strategy, fault), profile, bounds);
        assert!(!seen.findings.is_empty(), "{fault:?} was not found");
    }
}

/// Whether emptying the cache takes it back in time depends on the version of the list before.
#[test]
#[ignore = "too slow for every run; .ci/run runs it"]
fn merging_loses_nothing_that_only_a_rule_remembers() {
    let seeded = Subject::seeded(Strategy::ListWatch, SeededFault::ClearsCacheOnResync);
    assert_merging_loses_nothing(seeded, Profile::Apiserver, Bounds::new(1, 1, 1));
}

/// A pause during a reconcile looks like one after it, until the next change is delivered. And this
/// reconciler asks the server, so it sees writes that no reply has shown yet.
#[cfg(feature = "kube")]
#[test]
#[ignore = "too slow for every run; .ci/run runs it"]
fn merging_loses_nothing_of_a_reconciler() {
    let controller =
        crate::derived_subjects().into_iter().find(|it| it.name() == "controller-owns");
    assert_merging_loses_nothing(controller.unwrap(), Profile::Apiserver, Bounds::new(1, 1, 1));
}

/// Two faults are where a wrong merge would show: the first leaves something behind in the subject
/// that only the second brings out.
#[cfg(feature = "kube")]
#[test]
#[ignore = "too slow for every run; .ci/run runs it"]
fn merging_loses_nothing_across_two_faults() {
    for subject in crate::core_subjects() {
        assert_merging_loses_nothing(subject, Profile::Apiserver, Bounds::new(1, 0, 2));
    }
    // The reference client runs ten times as fast, so it can afford a write.
    let seeded = Subject::seeded(Strategy::StreamingList, SeededFault::ReadsStale);
    assert_merging_loses_nothing(seeded, Profile::Apiserver, Bounds::new(1, 1, 2));
}

#[cfg(feature = "kube")]
#[test]
#[ignore = "too slow for every commit; the nightly workflow runs it"]
fn merging_is_exact_for_every_built_in_subject() {
    for subject in
        [crate::core_subjects(), crate::derived_subjects(), crate::reference_subjects()].concat()
    {
        assert_merging_loses_nothing(subject, Profile::Broken, Bounds::new(1, 1, 1));
    }
}

#[cfg(feature = "kube")]
#[test]
#[ignore = "too slow for every commit; the nightly workflow runs it"]
fn merging_is_exact_for_a_sample_with_two_objects() {
    let [_, streaming] = crate::core_subjects().try_into().unwrap();
    let faults = [SeededFault::DeleteKeepsVersion, SeededFault::ClearsCacheOnResync];
    let seeded = faults.map(|fault| Subject::seeded(Strategy::ListWatch, fault));
    for subject in seeded.into_iter().chain([streaming]) {
        assert_merging_loses_nothing(subject, Profile::Broken, Bounds::new(2, 1, 1));
    }
}
