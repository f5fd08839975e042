//! What kube's maintainers wanted tested after 0.92.0, as properties over generated scenarios:
//! <https://github.com/kube-rs/kube/issues/1528>. They are stricter than the rules, which must let
//! any correct client pass.

use proptest::prelude::*;
use proptest::strategy::Strategy;
use proptest::test_runner::Config;
use watchcheck::{core_subjects, scenarios};
use watchcheck_model::*;

fn listing(scenario: &Scenario) -> Trace {
    watchcheck::trace(&core_subjects()[0], scenario)
}

fn streaming(scenario: &Scenario) -> Trace {
    watchcheck::trace(&core_subjects()[1], scenario)
}

/// Keeps the writes and the honest answers between them.
fn faultless() -> impl Strategy<Value = Scenario> {
    scenarios(Profile::Apiserver).prop_map(|mut scenario| {
        let honest =
            |step: &Step| matches!(step, Step::Answer {} | Step::Deliver {} | Step::Sync {});
        scenario.steps.retain(|step| step.object().is_some() || honest(step));
        scenario
    })
}

fn replies(trace: &Trace) -> impl Iterator<Item = &Reply> {
    trace.entries.iter().filter_map(|entry| match &entry.what {
        What::Reply(_, reply) => Some(reply),
        _ => None,
    })
}

fn events(trace: &Trace) -> Vec<Event> {
    let events = trace.entries.iter().filter_map(|entry| match &entry.what {
        What::Observed(Observation::Event(event)) => Some(event.clone()),
        _ => None,
    });
    events.collect()
}

proptest! {
    #![proptest_config(Config {
        failure_persistence: None,
        max_shrink_iters: 10_000,
        ..Config::with_cases(1000)
    })]

    #[test]
    fn lists_once_for_each_page_and_then_watches(objects in 0..40_u32, size in 1..12_u32, paged: bool) {
        let mut scenario = Scenario::default();
        (scenario.server.filler_objects, scenario.client.page_size) = (objects, paged.then_some(size));
        let pages = if paged { objects.div_ceil(size).max(1) } else { 1 };
        let watches: Vec<_> = listing(&scenario).requests.iter().map(|request| request.watch).collect();
        prop_assert_eq!(watches, [vec![false; pages as usize], vec![true]].concat());
    }

    #[test]
    fn lists_once_for_each_token_whatever_the_selectors_and_writes(scenario in faultless()) {
        let trace = listing(&scenario);
        let tokens = replies(&trace).filter(|r| matches!(r, Reply::Page(page) if page.next.is_some()));
        let watches: Vec<_> = trace.requests.iter().map(|request| request.watch).collect();
        prop_assert_eq!(watches, [vec![false; tokens.count() + 1], vec![true]].concat());
    }

    #[test]
    fn never_lists_in_streaming_mode(scenario in scenarios(Profile::Broken)) {
        let trace = streaming(&scenario);
        prop_assert!(trace.requests.iter().all(|request| request.watch));
        prop_assert_eq!(trace.requests.is_empty(), !scenario.client.bookmarks);
    }

    #[test]
    fn passes_on_the_pages_and_then_the_events(scenario in faultless()) {
        let trace = listing(&scenario);
        let mut expected = vec![Event::SyncStart];
        for reply in replies(&trace) {
            match reply {
                Reply::Page(page) => {
                    expected.extend(page.items.iter().map(|item| Event::SyncObject(item.into())));
                    expected.extend(page.next.is_none().then_some(Event::SyncEnd));
                }
                Reply::Event(WatchEvent::Change { kind: ChangeKind::Deleted, object, .. }) => {
                    expected.push(Event::Delete(object.into()));
                }
                _ => expected.extend(reply.objects().iter().map(|object| Event::Apply(object.into()))),
            }
        }
        prop_assert_eq!(events(&trace), expected);
    }

    #[test]
    fn keeps_its_selectors_on_every_call(scenario in scenarios(Profile::Broken)) {
        for request in [listing(&scenario), streaming(&scenario)].iter().flat_map(|t| &t.requests) {
            prop_assert_eq!(&request.scope, &scenario.client.scope());
        }
    }

    #[test]
    fn starts_over_with_the_first_flags_after_a_desync(mut scenario in scenarios(Profile::Apiserver)) {
        scenario.client.bookmarks = true;
        scenario.server.quirks.retain(|it| !matches!(it, Quirk::NoStreamingLists | Quirk::FailingStreamingLists));
        scenario.steps.push(Step::Error { status: 410, times: 1 });
        for trace in [listing(&scenario), streaming(&scenario)] {
            let (mut desynced, mut restarts) = (false, 0);
            for (_, what) in trace.happenings() {
                match what {
                    What::Reply(_, reply) => desynced |= reply.status().is_some_and(|s| s.code == 410),
                    What::Ask(id) if std::mem::take(&mut desynced) => {
                        prop_assert_eq!(&trace.requests[*id], &trace.requests[0]);
                        restarts += 1;
                    }
                    _ => {}
                }
            }
            prop_assert!(restarts > 0);
            let last = trace.requests.last().unwrap();
            prop_assert!(last.watch && last.bookmarks);
        }
    }
}
