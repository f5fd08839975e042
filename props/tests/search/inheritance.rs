//! A user's bug is never blamed on kube, nor kube's on the user.

use std::convert::Infallible;
use std::future::ready;
use std::sync::Arc;
use std::time::Duration;

use futures::{Stream, StreamExt};
use k8s_openapi::api::core::v1::ConfigMap;
use kube::api::ListParams;
use kube::runtime::controller::{Action, Controller};
use kube::runtime::watcher::{Config, Event, watcher};
use kube::runtime::{WatchStreamExt, predicates, reflector};
use kube::{Api, ResourceExt};
use watchcheck::scenario::Step;
use watchcheck::{
    Bounds, KnownFindings, Pipeline, Probe, Promise, Report, Scenario, ScenarioBuilder,
    ScenarioFile, Verdict, pipeline, replay,
};

use crate::{panic_of, scenario};

/// Code on top of kube, as its users write it.
#[derive(Clone, Copy)]
enum Code {
    Controller,
    /// Lists one object first, and ends if that fails.
    ControllerBehindCheck,
    StreamingController,
    StreamingControllerPolledOnceMore,
    FilteredController,
    /// Drops the objects with these names from every relist.
    ControllerIgnoringRelists(&'static [&'static str]),
    Touched,
    Subscribers,
    Filtered,
    /// Waits half a minute after each error.
    PatientStore,
}

/// Those with no bug of their own.
const STOCK: [Code; 8] = [
    Code::Controller,
    Code::ControllerBehindCheck,
    Code::StreamingController,
    Code::FilteredController,
    Code::Touched,
    Code::Subscribers,
    Code::Filtered,
    Code::PatientStore,
];

fn pipeline(code: Code) -> Pipeline<ConfigMap> {
    pipeline!(ConfigMap, move |api, config, probe| run(code, api, config, probe))
}

async fn run(code: Code, api: Api<ConfigMap>, config: Config, probe: Probe<ConfigMap>) {
    match code {
        Code::Subscribers => subscribe(api, config, probe).await,
        _ => run_unshared(code, api, config, probe).await,
    }
}

async fn subscribe(api: Api<ConfigMap>, config: Config, probe: Probe<ConfigMap>) {
    let (store, writer) = reflector::store_shared(1024);
    let subscribers = [writer.subscribe().unwrap(), writer.subscribe().unwrap()];
    probe.cache(move || store.state());
    for mut objects in subscribers {
        let (consumer, probe) =
            (probe.pausable_consumer("subscriber", Promise::Touches), probe.clone());
        tokio::spawn(async move {
            while let Some(map) = consumer.paced(objects.next()).await {
                consumer.learns(probe.seen(&map));
            }
        });
    }
    watcher(api, config).default_backoff().reflect_shared(writer).count().await;
}

async fn run_unshared(code: Code, api: Api<ConfigMap>, config: Config, probe: Probe<ConfigMap>) {
    let (store, writer) = reflector::store();
    let events = watcher(api.clone(), config.clone());
    if let Code::PatientStore = code {
        probe.cache(move || store.state());
        let rest = |failed| tokio::time::sleep(Duration::from_secs(if failed { 30 } else { 0 }));
        return events.reflect(writer).for_each(|event| rest(event.is_err())).await;
    }
    let events = events.default_backoff().reflect(writer).boxed();
    let by_generation = |events: futures::stream::BoxStream<'static, _>| {
        events.applied_objects().predicate_filter(predicates::generation, Default::default())
    };
    let controller = match code {
        Code::ControllerBehindCheck if api.list(&ListParams::default().limit(1)).await.is_err() => {
            return;
        }
        Code::Controller => Controller::new(api, config),
        Code::ControllerBehindCheck => Controller::new(api, config.any_semantic()),
        Code::StreamingController => Controller::new(api, config.streaming_lists()),
        Code::StreamingControllerPolledOnceMore => {
            let controller = Controller::new(api, config.streaming_lists());
            let mut running = std::pin::pin!(reconcile(controller, probe, Promise::Reconciles));
            futures::future::poll_immediate(&mut running).await;
            return running.await;
        }
        Code::FilteredController => {
            let controller = Controller::for_stream(by_generation(events), store);
            return reconcile(controller, probe, Promise::Generations).await;
        }
        Code::ControllerIgnoringRelists(names) => {
            let mut synced = false;
            let triggers = events.filter(move |event| {
                synced |= matches!(event, Ok(Event::InitDone));
                let is_named = |map: &ConfigMap| names.contains(&map.name_any().as_str());
                ready(!matches!(event, Ok(Event::InitApply(map)) if synced && is_named(map)))
            });
            Controller::for_stream(triggers.applied_objects(), store)
        }
        Code::Touched => return consume(events.touched_objects(), probe, Promise::Touches).await,
        Code::Filtered => return consume(by_generation(events), probe, Promise::Generations).await,
        Code::Subscribers | Code::PatientStore => unreachable!(),
    };
    reconcile(controller, probe, Promise::Reconciles).await;
}

async fn reconcile(controller: Controller<ConfigMap>, probe: Probe<ConfigMap>, promise: Promise) {
    let reconciler = probe.consumer("reconciler", promise);
    let reconcile = move |map: Arc<ConfigMap>, _| {
        reconciler.learns(probe.seen(&map));
        ready(Ok::<_, Infallible>(Action::await_change()))
    };
    controller.run(reconcile, |_, never, _| match *never {}, Arc::new(())).count().await;
}

async fn consume(
    objects: impl Stream<Item = kube::runtime::watcher::Result<ConfigMap>>,
    probe: Probe<ConfigMap>,
    promise: Promise,
) {
    let consumer = probe.consumer("consumer", promise);
    objects.map(|map| map.map(|map| consumer.learns(probe.seen(&map)))).count().await;
}

fn judged(code: Code, scenario: &Scenario) -> Report {
    replay(&pipeline(code).search().unwrap().subjects, scenario, &KnownFindings::bundled()).0
}

fn known_scenario(name: &str) -> Scenario {
    ScenarioFile::load(format!("known/{name}.toml").as_ref()).unwrap().scenario
}

/// The cause of each finding, and whom it is inherited from.
fn blame(report: &Report) -> Vec<(&str, Option<&str>)> {
    report.findings.iter().map(|found| (found.cause.as_str(), found.inherited.as_deref())).collect()
}

const LOST_UPDATE: &str = "change-found-by-resync-missed";

#[test]
fn a_controller_that_ignores_relists_fails_with_a_note_of_what_that_resembles() {
    let code = Code::ControllerIgnoringRelists(&["x", "y", "z"]);
    let report = pipeline(code).search().unwrap().check(300, 1);
    let lost = report.findings.iter().find(|finding| finding.cause == LOST_UPDATE).unwrap();
    assert!(lost.is_failure() && lost.objects == 1, "{report}");
    assert!(
        report.to_string().contains("resembles a known finding of kube's controller"),
        "{report}"
    );

    let gap = ScenarioBuilder::new().object("a/x").sync().close().update("a/x").compact().build();
    assert!(panic_of(|| drop(pipeline(code).run(&gap))).contains(LOST_UPDATE));
    assert_eq!(blame(&judged(Code::Controller, &gap)), []);
}

#[test]
fn kubes_bug_with_one_object_does_not_excuse_the_same_with_another() {
    let both = ScenarioBuilder::new().object("a/x").object("a/y").page_size(1).sync();
    let both = both.update("a/x").update("a/y").error(410).build();
    assert_eq!(blame(&judged(Code::Controller, &both)), [(LOST_UPDATE, Some("controller"))]);
    let report = judged(Code::ControllerIgnoringRelists(&["y"]), &both);
    assert_eq!(blame(&report), [(LOST_UPDATE, None)]);
    assert!(report.findings[0].expected.contains("a/y@5"), "{report}");
}

#[test]
fn stock_controllers_pass_and_name_what_they_inherit() {
    for code in [Code::Controller, Code::ControllerBehindCheck, Code::StreamingController] {
        let report = pipeline(code).strict().search().unwrap().check(1500, 1);
        assert_eq!(report.verdict(), Verdict::Pass, "{report}");
        let named = "inherited: 5. HTTP 410 on a watch is retried for ever (stale cache)";
        assert!(report.to_string().contains(named), "{report}");
    }
}

/// Which attempt a `Controller` hangs on depends on how often it has been polled.
#[test]
fn a_lost_wake_up_is_inherited_whichever_turn_the_controller_is_on() {
    let mut scenario = known_scenario("error-behind-object");
    for code in [Code::StreamingController, Code::StreamingControllerPolledOnceMore] {
        let mut hangs = (1..=5).map(|times| {
            scenario.steps = vec![Step::EndAfter { events: 1, status: Some(500), times }];
            let report = judged(code, &scenario);
            let hang = ("hangs-on-error-behind-object", Some("controller"));
            assert!(blame(&report).iter().all(|found| *found == hang), "{report}");
            report.to_string().contains("inherited: 15. ")
        });
        assert!(hangs.any(|hangs| hangs));
    }
}

#[test]
fn a_pipeline_without_inheritance_fails_on_kubes_bugs() {
    let stale = known_scenario("stale-reconcile");
    pipeline(Code::Controller).run(&stale);
    let failure = crate::panic_of(|| drop(pipeline(Code::Controller).no_inheritance().run(&stale)));
    assert!(failure.contains(&format!("error[consumers-learn]: {LOST_UPDATE}")), "{failure}");
}

#[test]
fn a_start_up_list_takes_no_step_from_the_watcher() {
    let stuck = known_scenario("http-410");
    let trace = |code| pipeline(code).run(&stuck).requests.len();
    assert_eq!(trace(Code::ControllerBehindCheck), trace(Code::Controller));
    let outage = ScenarioBuilder::new().object("a/x").fail(500).build();
    assert_eq!(blame(&judged(Code::ControllerBehindCheck, &outage)), []);
}

#[test]
fn a_control_asks_for_any_version_if_the_subject_did() {
    let stuck = scenario(
        "objects = [{ object = 'a/x' }, { object = 'a/y' }, { object = 'a/z' }]
         steps = [{ do = 'lag' }, { do = 'deliver' }, { do = 'deliver' }, { do = 'deliver' },
                  { do = 'compact' }, { do = 'close' }]
         client = { streaming = true, consistency = 'any' }
         server.quirks = ['gone-as-status']",
    );
    let search = pipeline(Code::StreamingController).search().unwrap();
    let (report, traces) = replay(&search.subjects, &stuck, &search.known);
    assert_eq!(blame(&report), [("change-never-received", Some("streaming-list"))]);
    let control = search.watchdog.play_bare(&search.subjects[0], &stuck, &traces[0]).unwrap();
    assert_eq!(
        [traces[0].config.consistency, control.config.consistency],
        [watchcheck::Consistency::Any; 2]
    );
}

#[test]
fn each_of_kubes_adapters_has_a_control() {
    let mut second_is_slow = known_scenario("slow-subscriber");
    for step in &mut second_is_slow.steps {
        if let watchcheck_model::Step::Pause { consumer } = step {
            *consumer = 2;
        }
    }
    let lost_delete = "delete-found-by-resync-missed";
    for (code, scenario, cause, from) in [
        (Code::Touched, known_scenario("delete-in-gap"), lost_delete, "touched-objects"),
        (Code::Subscribers, second_is_slow, "delete-missed-while-paused", "reflect-shared"),
        (Code::FilteredController, known_scenario("stale-reconcile"), LOST_UPDATE, "controller"),
    ] {
        let report = judged(code, &scenario);
        assert!(
            blame(&report).contains(&(cause, Some(from))) && !report.has_failures(),
            "{report}"
        );
    }
    for code in [Code::Touched, Code::Subscribers, Code::Filtered, Code::FilteredController] {
        let report = pipeline(code).search().unwrap().check(600, 1);
        assert!(!report.has_failures(), "{report}");
    }
}

/// kube's own backoff is over before the wait is, so the bare watcher is watching by then.
#[test]
fn a_bug_that_only_other_delays_meet_is_inherited_too() {
    let late = scenario(
        "objects = [{ object = 'a/x' }]
         steps = [{ do = 'fail', on = 'watch', status = 500 }, { do = 'wait', seconds = 20 },
                  { do = 'update', object = 'a/x' }, { do = 'compact' }]
         server.quirks = ['gone-as-status']",
    );
    assert_eq!(blame(&judged(Code::Controller, &late)), []);
    let report = judged(Code::PatientStore, &late);
    assert!(
        blame(&report).contains(&("retries-watch-after-http-410", Some("list-watch"))),
        "{report}"
    );
}

#[test]
fn kubes_known_findings_do_not_cover_a_users_pipeline() {
    let search = pipeline!(ConfigMap, |api, config, _| async move {
        let _ = watcher(api.clone(), config).boxed().take(4).count().await;
        api.list(&ListParams::default().limit(500)).await.unwrap();
    })
    .search()
    .unwrap();
    let stall = ScenarioBuilder::new()
        .sync()
        .create("a/x")
        .create("a/y")
        .deliver()
        .deliver()
        .step("stall")
        .build();
    let (report, _) = replay(&search.subjects, &stall, &KnownFindings::bundled());
    let stalled = report.findings.iter().find(|found| found.cause == "waits-for-list-headers");
    assert!(stalled.is_some_and(|found| !found.known), "{report}");
}

/// No bundled finding covers a user's code, so here each of kube's bugs needs its evidence.
#[test]
#[ignore = "takes minutes; the nightly workflow runs it"]
fn stock_code_passes_a_long_search() {
    let reports = STOCK.map(|code| pipeline(code).search().unwrap().check(100_000, 2));
    let failed = reports.iter().filter(|report| report.has_failures());
    let failed: Vec<_> = failed.map(Report::to_string).collect();
    assert!(failed.is_empty(), "{}", failed.join("\n"));
}

fn assert_passes(codes: &[Code], bounds: &[Bounds]) {
    let searches: Vec<_> = codes.iter().map(|code| pipeline(*code).search().unwrap()).collect();
    let reports = bounds.iter().flat_map(|bounds| searches.iter().map(|it| it.explore(*bounds)));
    let others = reports.filter(|report| report.verdict() != Verdict::Pass);
    let others: Vec<_> = others.map(|report| report.to_string()).collect();
    assert!(others.is_empty(), "{}", others.join("\n"));
}

/// These show no cache, so only the trials can tell what their stores hold.
#[test]
fn stock_controllers_pass_an_exploration() {
    assert_passes(&[Code::Controller, Code::StreamingController], &[Bounds::new(1, 1, 1)]);
}

#[test]
#[ignore = "too slow for every run; .ci/run runs it"]
fn stock_code_passes_an_exploration() {
    assert_passes(&STOCK, &[Bounds::new(1, 1, 1)]);
}

#[test]
#[ignore = "takes minutes; the nightly workflow runs it"]
fn stock_code_passes_wider_explorations() {
    assert_passes(&STOCK, &[Bounds::new(2, 1, 1), Bounds::new(1, 2, 1), Bounds::new(1, 1, 2)]);
}
