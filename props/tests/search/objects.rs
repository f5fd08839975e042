//! Objects as real ones are, in a user's pipeline.

use std::future::ready;

use futures::StreamExt;
use k8s_openapi::api::core::v1::Pod;
use kube::api::WatchParams;
use kube::runtime::{WatchStreamExt, reflector, watcher};
use serde_json::{Value, json};
use watchcheck::scenario::{Aim, Quirk, Step};
use watchcheck::{Pipeline, ScenarioBuilder, Verdict, core_subjects, pipeline, trace};
use watchcheck_model::judge;

use crate::{causes, panic_of, scenario};

fn pod() -> Value {
    json!({"spec": {"containers": [{"name": "c"}], "nodeName": "n1"}})
}

/// A node agent's store, which is fed only the events that `admits` lets through.
fn store(admits: fn(&watcher::Event<Pod>) -> bool) -> Pipeline<Pod> {
    pipeline!(Pod, move |api, config, probe| {
        let (store, writer) = reflector::store();
        probe.cache(move || store.state());
        let events = watcher(api, config.fields("spec.nodeName=n1")).default_backoff();
        let events = events.filter(move |event| ready(event.as_ref().is_ok_and(admits)));
        events.reflect(writer).for_each(|_| async {})
    })
    .sample(pod())
}

#[test]
fn a_short_search_of_a_sound_pipeline_passes_with_a_note_of_the_rare_situations() {
    let report = store(|_| true).search().unwrap().check(400, 1);
    assert_eq!(report.verdict(), Verdict::Pass, "{report}");
    let text = report.to_string();
    assert!(text.contains("note: store never met: ") && text.contains("large-object"), "{text}");
}

#[test]
fn a_search_finds_a_store_that_leaves_out_terminating_objects() {
    let is_alive = |event: &watcher::Event<Pod>| match event {
        watcher::Event::Apply(pod) => pod.metadata.deletion_timestamp.is_none(),
        _ => true,
    };
    let report = store(is_alive).search().unwrap().check(3000, 1);
    let own = report.findings.iter().find(|finding| finding.is_failure()).unwrap();
    assert!(own.scenario_text.as_ref().unwrap().contains("terminate"), "{report}");
}

#[test]
fn an_object_that_leaves_a_selector_on_its_own_field_must_leave_the_cache() {
    let moves = scenario(
        "objects = [{ object = 'a/x' }]\nsteps = [{ do = 'sync' }, { do = 'move', object = 'a/x' }]",
    );
    assert!(store(|_| true).run(&moves).to_string().contains("DELETED"));
    let deaf = store(|event| !matches!(event, watcher::Event::Delete(_)));
    assert!(panic_of(|| drop(deaf.run(&moves))).contains("delete-not-applied"));
}

#[test]
fn a_sample_keeps_its_deletion_timestamp() {
    let mut sample = pod();
    sample["metadata"] =
        json!({"deletionTimestamp": "2020-01-01T00:00:00Z", "finalizers": ["a/b"]});
    let is_as_sampled = |event: &watcher::Event<Pod>| match event {
        watcher::Event::InitApply(pod) | watcher::Event::Apply(pod) => {
            json!(pod.metadata.deletion_timestamp) == "2020-01-01T00:00:00Z"
        }
        _ => true,
    };
    let terminates = scenario(
        "objects = [{ object = 'a/x' }]\nsteps = [{ do = 'sync' }, { do = 'terminate', object = 'a/x' }]",
    );
    store(is_as_sampled).sample(sample).run(&terminates);
    assert!(
        panic_of(|| drop(store(is_as_sampled).run(&terminates))).contains("object-not-applied")
    );
}

/// The seeded fault reads each event's object as a whole Pod, and a bookmark's only if it has a body.
#[test]
fn a_bookmark_with_a_zero_valued_body_trips_a_reader_that_takes_it_for_an_object() {
    let reader = pipeline!(Pod, |api, _config, _probe| async move {
        let watch = kube::core::Request::new("/api/v1/pods").watch(&WatchParams::default(), "1");
        let lines = api.into_client().request_stream(watch.unwrap()).await.unwrap();
        let mut lines = std::pin::pin!(futures::AsyncBufReadExt::lines(lines));
        while let Some(Ok(line)) = lines.next().await {
            let event: Value = serde_json::from_str(&line).unwrap();
            let spec = &event["object"]["spec"];
            assert!(spec.is_null() || spec["containers"].is_array(), "a Pod has containers");
        }
    });
    let subjects = reader.sample(pod()).search().unwrap().subjects;
    let panics = |builder: ScenarioBuilder| {
        let scenario = builder.object("a/x").sync().then(Step::Bookmark { annotation: None });
        let (report, _) = watchcheck::replay(&subjects, &scenario.build(), &Default::default());
        causes(&report).iter().any(|cause| cause.starts_with("no-panic"))
    };
    assert!(!panics(ScenarioBuilder::new()));
    assert!(panics(ScenarioBuilder::new().quirk(Quirk::VerboseBookmarks)));
}

#[test]
fn kubes_watcher_survives_a_cut_at_every_byte_of_an_awkward_object() {
    let start =
        "objects = [{ object = 'a/x' }]\nsteps = [{ do = 'fill', object = 'a/x', bytes = 100 }]";
    for subject in core_subjects() {
        for bytes in 0..500 {
            let mut cut = scenario(start);
            cut.steps.push(Step::Break { on: Aim::Any, bytes, reset: false, times: 1 });
            let trace = trace(&subject, &cut);
            assert_eq!(judge(&trace), [], "\n{trace}");
            assert_eq!(trace.skipped_steps().count(), 0);
        }
    }
}
