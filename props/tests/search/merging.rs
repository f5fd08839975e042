//! An exploration finds what a subject remembers but does not show, or says that it could not.

use futures::StreamExt;
use k8s_openapi::api::core::v1::ConfigMap;
use kube::runtime::WatchStreamExt;
use kube::runtime::watcher::{Error, Event, watcher};
use watchcheck::{Bounds, Key, Profile, Promise, Report, Search, Subject, Verdict, pipeline};
use watchcheck_model::{SeededFault, Strategy};

use crate::causes;

/// The cache after that delete is the cache after an empty list, and the settle phase's bookmark
/// overwrites the version that differs.
#[test]
fn a_resume_version_that_a_delete_does_not_move_is_found() {
    let subject = Subject::seeded(Strategy::ListWatch, SeededFault::DeleteKeepsVersion);
    let found = causes(&Search::new(vec![subject]).explore(Bounds::new(1, 1, 1)));
    assert!(found.contains(&"no-replay old-change-delivered".into()), "{found:?}");
}

/// Explores a consumer that is deaf to what `misses` picks, once it has met a 403. A request that got
/// another status leads to a state that looks just the same.
fn deaf_after_403(misses: fn(&Event<ConfigMap>) -> bool) -> Report {
    let pipeline = pipeline!(ConfigMap, move |api, config, probe| async move {
        let (consumer, mut forbidden) = (probe.consumer("consumer", Promise::Objects), false);
        let mut events = watcher(api, config).default_backoff().boxed();
        while let Some(event) = events.next().await {
            match event {
                Ok(event) if forbidden && misses(&event) => {}
                Ok(Event::InitApply(map) | Event::Apply(map)) => consumer.learns(probe.seen(&map)),
                Err(Error::InitialListFailed(kube::Error::Api(status))) => {
                    forbidden |= status.code == 403
                }
                _ => {}
            }
        }
    });
    pipeline.profile(Profile::Apiserver).search().unwrap().explore(Bounds::new(1, 1, 1))
}

#[test]
fn what_a_fault_leaves_behind_for_a_later_change_is_found() {
    let report = deaf_after_403(|event| matches!(event, Event::Apply(_)));
    assert!(causes(&report).contains(&"consumers-learn last-change-missed".into()), "{report}");
    assert_eq!(report.inconclusive, [""; 0]);
    let sound = deaf_after_403(|_| false);
    assert_eq!(sound.verdict(), Verdict::Pass, "{sound}");
}

/// What it does after a 403 depends on the error before that, and no trial answers with 403.
#[test]
fn a_wrong_merge_that_an_audit_finds_makes_the_run_inconclusive() {
    let pipeline = pipeline!(ConfigMap, |api, config, probe| async move {
        let (consumer, mut last_error) =
            (probe.consumer("consumer", Promise::Objects), String::new());
        let mut events = watcher(api, config).default_backoff().boxed();
        while let Some(event) = events.next().await {
            match event {
                Ok(Event::InitApply(map) | Event::Apply(map)) => consumer.learns(probe.seen(&map)),
                Err(error) => {
                    let earlier = std::mem::replace(&mut last_error, error.to_string());
                    if last_error.contains("403") && !earlier.is_empty() {
                        consumer.learns_absence(Key::new("a", &format!("after-{}", earlier.len())));
                    }
                }
                Ok(_) => {}
            }
        }
    });
    // Audits are a sample. With three faults, it takes no luck to draw one of the wrong merges.
    let report =
        pipeline.profile(Profile::Apiserver).search().unwrap().explore(Bounds::new(0, 0, 3));
    assert_eq!(report.verdict(), Verdict::Inconclusive, "{report}");
    assert!(report.inconclusive[0].contains("were merged, but differ after ["), "{report}");
    assert!(!report.exploration.unwrap().complete);
}
