//! A bug that is fixed, half fixed and brought back, as searches and `diff` tell of it.

use std::fs;
use std::path::Path;

use futures::StreamExt;
use k8s_openapi::api::core::v1::ConfigMap;
use kube::runtime::WatchStreamExt;
use kube::runtime::watcher::{Error, Event, watcher};
use kube::{Api, Client, Resource};
use serde_json::Value;
use tempfile::TempDir;
use watchcheck::{
    Diff, KnownFindings, Report, Search, Seen, Session, Strategy, Subject, Verdict, for_macro,
};

#[derive(Clone, Copy, PartialEq)]
enum Build {
    Stock,
    /// Bug 5 is fixed only where there is no label selector, as in its recorded scenario.
    HalfFixed,
    Fixed,
    /// Fixed, with a seeded fault.
    DropsDeletes,
}

/// kube's watcher under the names of the built-in subjects. Starting it afresh stands in for a fix.
async fn watch(session: Session, build: Build) {
    let Session { service, config, recorder, .. } = session;
    let client = Client::new(service, "default");
    let api = match &config.namespace {
        Some(namespace) => Api::<ConfigMap>::namespaced(client, namespace),
        None => Api::all(client),
    };
    let is_fixed = build != Build::Stock && (build != Build::HalfFixed || config.labels.is_empty());
    let settings = for_macro::watcher_config!(&config);
    let start = move || watcher(api.clone(), settings.clone()).boxed();
    let events = futures::stream::unfold((start(), start), move |(mut events, start)| async move {
        let event = events.next().await?;
        let is_gone = matches!(&event, Err(Error::WatchStartFailed(kube::Error::Api(status))) if status.code == 410);
        Some((event, (if is_gone && is_fixed { start() } else { events }, start)))
    });
    let events = events.filter(|event| {
        std::future::ready(build != Build::DropsDeletes || !matches!(event, Ok(Event::Delete(_))))
    });
    let (store, writer) = kube::runtime::reflector::store();
    let waiter = store.clone();
    recorder.ready(move || futures::FutureExt::now_or_never(waiter.wait_until_ready()).is_some());
    recorder.cache(move |all| all.extend(store.state().iter().map(|map| seen(map))));
    let mut events = events.default_backoff().reflect(writer).boxed();
    while let Some(event) = events.next().await {
        match event {
            Ok(Event::Init) => recorder.event(watchcheck::Event::SyncStart),
            Ok(Event::InitApply(map)) => recorder.event(watchcheck::Event::SyncObject(seen(&map))),
            Ok(Event::InitDone) => recorder.event(watchcheck::Event::SyncEnd),
            Ok(Event::Apply(map)) => recorder.event(watchcheck::Event::Apply(seen(&map))),
            Ok(Event::Delete(map)) => recorder.event(watchcheck::Event::Delete(seen(&map))),
            Err(error) => recorder.error(status(&error), &error),
        }
    }
}

fn seen(map: &ConfigMap) -> Seen {
    let meta = map.meta();
    Seen::new(meta.namespace.as_deref(), meta.name.as_deref(), meta.resource_version.as_deref())
}

fn status(error: &Error) -> Option<u16> {
    match error {
        Error::InitialListFailed(kube::Error::Api(status))
        | Error::WatchStartFailed(kube::Error::Api(status))
        | Error::WatchFailed(kube::Error::Api(status))
        | Error::WatchError(status) => Some(status.code),
        _ => None,
    }
}

fn search(build: Build, known: &str) -> Search {
    let modes = [("list-watch", Strategy::ListWatch), ("streaming-list", Strategy::StreamingList)];
    let subject = |(name, strategy)| Subject::new(name, strategy, move |it| watch(it, build));
    let mut search = Search::new(modes.map(subject).into());
    let file = tempfile::NamedTempFile::new().unwrap();
    fs::write(&file, known).unwrap();
    search.known = KnownFindings::load(file.path()).unwrap().for_another_kube();
    search
}

const CASES: u64 = 4000;
const UNTRACKED: &str = "built-in = true";
const NONE_FIXED: &str = "format = 2\nbuilt-in = true\nfixed = []";
const FIXED: &str = "format = 2\nbuilt-in = true\nfixed = [5]";

fn check(build: Build, known: &str) -> Report {
    search(build, known).check(CASES, 1)
}

#[test]
fn a_fix_is_told_and_must_be_listed_where_fixes_are_tracked() {
    let told = check(Build::Fixed, UNTRACKED);
    assert_eq!(told.verdict(), Verdict::Pass, "{told}");
    assert!(told.notes[0].starts_with("this build does not show bug 5: HTTP 410"), "{told}");
    assert!(told.notes[1].contains("`fixed = [5]`"), "{told}");

    let unlisted = check(Build::Fixed, NONE_FIXED);
    assert_eq!((unlisted.verdict(), unlisted.has_failures()), (Verdict::Fail, false));
    assert_eq!(unlisted.to_string().matches("error: ").count(), 1, "{unlisted}");
    assert!(unlisted.to_string().contains("error: add 5 to `fixed`"), "{unlisted}");

    let listed = check(Build::Fixed, FIXED);
    assert_eq!((listed.verdict(), listed.notes.len()), (Verdict::Pass, 0), "{listed}");
}

#[test]
fn a_reverted_fix_fails_even_if_the_search_misses_it() {
    assert!(check(Build::HalfFixed, FIXED).has_failures());
    let mut reverted = search(Build::Stock, FIXED);
    reverted.profiles = vec![watchcheck::Profile::Apiserver];
    for report in [reverted.check(1, 1), reverted.explore(watchcheck::Bounds::new(0, 0, 0))] {
        assert!(report.has_failures() && report.to_string().contains("listed as fixed, bug 5"));
    }
}

#[test]
fn a_half_fixed_bug_is_not_gone_and_what_is_left_of_it_is_shown() {
    let report = check(Build::HalfFixed, NONE_FIXED);
    let text = report.to_string();
    assert_eq!(report.verdict(), Verdict::Pass, "{text}");
    assert!(text.contains("is not fixed") && !text.contains("does not show"), "{text}");
    assert!(text.starts_with("known[converges]: retries-watch-after-http-410"), "{text}");
    assert!(text.contains("labels["), "{text}");
}

#[test]
fn an_entry_still_matches_the_cases_of_its_cause_that_were_renamed() {
    let entry = "[[finding]]\nsubject = 'list-watch'\nrule = 'backs-off'\n\
                 cause = 'no-growth-after-failed-watches'\nreason = 'later'";
    let Search { subjects, known, .. } = search(Build::Fixed, entry);
    let refused =
        crate::scenario("steps = [{ do = 'fail', on = 'watch', status = 410, times = 14 }]");
    let (report, _) = watchcheck::replay(&subjects[..1], &refused, &known);
    assert_eq!(crate::causes(&report), ["backs-off no-growth-after-expired-watches"]);
    assert!(!report.has_failures());
}

#[test]
#[ignore = "too slow for every run; .ci/run runs it"]
fn only_the_merged_search_says_what_is_gone() {
    let merged = |build| {
        let shards = (1..=10).map(|number| {
            let mut search = search(build, NONE_FIXED);
            search.shard = Some(format!("{number}/10").parse().unwrap());
            let report = search.check(CASES, 1);
            assert_eq!(report.stale, [""; 0]);
            (number.to_string(), serde_json::from_str(&report.to_json()).unwrap())
        });
        Report::merge(shards.collect(), None).unwrap()
    };
    assert_eq!(merged(Build::HalfFixed).stale, [""; 0]);
    assert_eq!(merged(Build::Fixed).stale, check(Build::Fixed, NONE_FIXED).stale);
}

fn saved(mut report: Report) -> TempDir {
    let folder = tempfile::tempdir().unwrap();
    report.save(folder.path(), |_| "replay".into()).unwrap();
    folder
}

/// Its verdict, and each change but for what is still there.
fn compared(before: impl AsRef<Path>, after: impl AsRef<Path>) -> (Diff, Verdict, Vec<String>) {
    let diff = Diff::load(before.as_ref(), after.as_ref()).unwrap();
    let json: Value = serde_json::from_str(&diff.to_json()).unwrap();
    let moved =
        json["changes"].as_array().unwrap().iter().filter(|it| it["status"] != "still-there");
    let moved =
        moved.map(|it| format!("{} {}", it["status"].as_str().unwrap(), it["bug"])).collect();
    let verdict = diff.verdict();
    (diff, verdict, moved)
}

#[test]
#[ignore = "too slow for every run; .ci/run runs it"]
fn a_diff_sorts_bugs_by_what_became_of_them() {
    let [stock, half, fixed] =
        [Build::Stock, Build::HalfFixed, Build::Fixed].map(|build| saved(check(build, UNTRACKED)));
    for (before, after, verdict, moved) in [
        (&stock, &fixed, Verdict::Pass, "fixed 5"),
        (&stock, &half, Verdict::Pass, "partly-fixed 5"),
        (&half, &fixed, Verdict::Pass, "fixed 5"),
        (&fixed, &stock, Verdict::Fail, "returned 5"),
        (&fixed, &half, Verdict::Fail, "returned 5"),
        (&half, &stock, Verdict::Fail, "returned 5"),
    ] {
        let (diff, actual_verdict, actual) = compared(before, after);
        assert_eq!((actual_verdict, actual), (verdict, vec![moved.into()]), "{diff}");
    }
    let diff = compared(&stock, &fixed).0;
    assert!(diff.to_string().contains("\n  + stream  Init\n"), "{diff}");
    assert!(diff.to_string().ends_with("still there, 0 new; 2 traces changed\n"), "{diff}");
    assert!(diff.to_markdown().contains("- **fixed:** bug 5. HTTP 410"), "{diff}");

    let other_seed = saved(search(Build::Stock, UNTRACKED).check(CASES, 2));
    let (diff, verdict, moved) = compared(&stock, &other_seed);
    assert_eq!((verdict, moved), (Verdict::Pass, vec![]), "{diff}");
    assert!(diff.to_string().contains("differ in their seed"), "{diff}");
}

#[test]
fn a_diff_calls_nothing_fixed_that_the_second_run_did_not_look_for() {
    let [broken, fixed] = [Build::DropsDeletes, Build::Fixed].map(|it| saved(check(it, FIXED)));
    let (diff, verdict, moved) = compared(&fixed, &broken);
    assert!(verdict == Verdict::Fail && moved.contains(&"new null".into()), "{diff}");
    assert!(diff.to_string().contains("also: error[no-gap]: change-skipped"), "{diff}");
    let (diff, verdict, moved) = compared(&broken, &fixed);
    assert!(verdict == Verdict::Pass && moved.contains(&"fixed null".into()), "{diff}");

    let search = search(Build::Fixed, FIXED);
    for weaker in [search.check(CASES, 2), search.check(5, 1)] {
        let (diff, verdict, moved) = compared(&broken, saved(weaker));
        assert_eq!(verdict, Verdict::Inconclusive, "{diff}");
        assert!(!moved.contains(&"fixed null".into()), "{diff}");
    }
}
