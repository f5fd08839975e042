//! Whatever a subject does is a finding, never our panic or hang.

use std::future::pending;
use std::num::NonZeroUsize;
use std::sync::atomic::{AtomicBool, AtomicU32, Ordering};
use std::time::Duration;

use tower_service::Service;
use watchcheck::{Bounds, KnownFindings, Report, Search, Subject, Verdict};
use watchcheck_harness::{Session, Watchdog};
use watchcheck_model::{Event, Strategy};

use crate::causes;

fn search<F: Future<Output = ()> + Send + 'static>(start: fn(Session) -> F) -> Search {
    Search::new(vec![Subject::new("bad", Strategy::ListWatch, start)])
}

fn only_cause(report: &Report) -> String {
    assert_eq!(report.verdict(), Verdict::Fail);
    assert_eq!(report.findings.len(), 1, "{report}");
    causes(report).remove(0)
}

fn list() -> http::Request<()> {
    http::Request::get("/api/v1/configmaps").body(()).unwrap()
}

#[test]
fn a_panic_is_a_finding_with_its_place_and_message() {
    let report = search(|_| async { panic!("bad \x1b[31m news") }).check(20, 1);
    assert!(only_cause(&report).starts_with("no-panic panic-at-misbehaving.rs:"));
    assert!(report.to_string().contains("actual: bad  [31m news"), "{report}");
    assert_eq!((report.findings[0].steps, report.findings[0].hits), (0, 20));
}

#[test]
fn a_panic_in_a_task_that_nobody_joins_is_a_finding() {
    let search = search(|_| async {
        tokio::spawn(async { panic!("unseen") });
        pending().await
    });
    assert!(only_cause(&search.check(3, 1)).starts_with("no-panic panic-at-"));
    assert!(only_cause(&search.explore(Bounds::new(0, 0, 0))).starts_with("no-panic panic-at-"));
}

#[test]
fn endless_yielding_is_a_finding() {
    let yields = search(|_| async {
        loop {
            tokio::task::yield_now().await;
        }
    });
    let naps = search(|_| async {
        loop {
            tokio::time::sleep(Duration::ZERO).await;
        }
    });
    for search in [yields, naps] {
        assert_eq!(only_cause(&search.check(3, 1)), "no-panic never-waits");
    }
}

#[test]
fn a_flood_of_events_inside_one_poll_is_a_finding() {
    let search = search(|session| async move {
        loop {
            session.recorder.event(Event::SyncStart);
        }
    });
    assert_eq!(only_cause(&search.check(3, 1)), "no-panic floods");
}

#[test]
fn a_flood_of_requests_inside_one_poll_is_a_finding() {
    let search = search(|mut session| async move {
        let mut unanswered = Vec::new();
        loop {
            unanswered.push(session.service.call(list()));
        }
    });
    assert!(causes(&search.check(3, 1)).contains(&"no-panic floods".into()));
}

#[test]
fn a_poll_that_never_returns_is_a_finding_and_ends_the_search() {
    let mut search = search(|_| async {
        loop {
            std::thread::park();
        }
    });
    search.watchdog = Watchdog::allowing(Duration::from_millis(300));
    for report in [search.check(1000, 1), search.explore(Bounds::new(0, 0, 0))] {
        assert_eq!(only_cause(&report), "no-panic never-waits");
        assert!(report.to_string().contains("a subject hung"), "{report}");
        assert!(report.to_json().contains(r#""stopped_by": "hang""#), "{report}");
    }
}

#[test]
fn known_findings_are_not_replayed_on_and_on_to_a_subject_that_hangs() {
    static RUNS: AtomicU32 = AtomicU32::new(0);
    let hangs = |_| async {
        RUNS.fetch_add(1, Ordering::Relaxed);
        loop {
            std::thread::park();
        }
    };
    let mut search = Search::new(vec![Subject::new("list-watch", Strategy::ListWatch, hangs)]);
    (search.known, search.jobs) = (KnownFindings::bundled(), NonZeroUsize::MIN);
    search.watchdog = Watchdog::allowing(Duration::from_millis(300));
    let report = search.check(1000, 1);
    assert_eq!(only_cause(&report), "no-panic never-waits");
    assert_eq!((RUNS.load(Ordering::Relaxed), report.stale.len()), (3, 0));
    assert!(report.to_string().contains("a subject kept hanging"), "{report}");
}

#[test]
fn a_subject_that_does_nothing_does_not_pass() {
    let report = search(|_| pending()).check(3, 1);
    assert_eq!(causes(&report), ["converges never-ready"]);
    assert_eq!(only_cause(&search(|_| async {}).check(3, 1)), "backs-off gave-up");
}

#[test]
fn a_subject_that_stops_asking_is_a_finding() {
    let search = search(|mut session| async move {
        let _ = session.service.call(list()).await;
        pending().await
    });
    assert!(causes(&search.check(3, 1)).contains(&"backs-off stopped-asking".into()));
}

#[test]
fn a_finding_that_does_not_come_again_is_still_reported() {
    static FIRST: AtomicBool = AtomicBool::new(true);
    let search = search(|_| async {
        assert!(!FIRST.swap(false, Ordering::Relaxed), "only once");
    });
    let report = search.check(1, 1);
    assert!(only_cause(&report).starts_with("no-panic panic-at-"));
    assert_eq!(report.notes, ["bad is not deterministic: no-panic may not replay"]);
}
