//! Correct controllers of different designs, none of which may fail. `WATCHCHECK_CASES` sets how many
//! combinations each gets.

use std::time::{Duration, SystemTime};

use k8s_openapi::api::coordination::v1::Lease;
use k8s_openapi::apiextensions_apiserver::pkg::apis::apiextensions::v1::CustomResourceDefinition;
use kube::runtime::events::{Event, EventType, Recorder};
use kube::runtime::wait::{await_condition, conditions};
use kube::{Api, Client, Discovery};
use serde_json::{Value, json};
use tokio::time::{Instant, sleep};
use watchcheck::ControllerTest;

use crate::kit::*;

#[track_caller]
fn assert_correct(test: ControllerTest) {
    let cases = std::env::var("WATCHCHECK_CASES").map_or(100, |cases| cases.parse().unwrap());
    let report = test.cases(cases).report();
    assert_passes(&report);
    println!("{}", report.to_string().lines().rfind(|line| line.starts_with("pass")).unwrap());
}

/// Creates the settings, or updates the state of them that was read.
async fn converge(thing: &Value, cx: &Context, found: Option<Value>) -> kube::Result<()> {
    match found {
        None => _ = cx.create(&settings(thing)).await?,
        Some(mut map) if owns(thing, &map) && map["data"] != content_of(thing)["data"] => {
            map["data"] = content_of(thing)["data"].take();
            cx.replace(&map).await?;
        }
        Some(_) => {}
    }
    cx.set_status(thing, json!({"observedGeneration": thing["metadata"]["generation"]})).await
}

async fn with_live_reads(thing: Value, cx: Cx) -> Done {
    converge(&thing, &cx, cx.get("ConfigMap", "settings").await?).await?;
    again_in(300)
}

#[test]
fn cached_reads() {
    async fn reconcile(thing: Value, cx: Cx) -> Done {
        converge(&thing, &cx, cx.cached("ConfigMap").into_iter().find(|it| name(it) == "settings"))
            .await?;
        again_in(300)
    }
    assert_correct(usual(SOUND, true, reconcile));
}

#[test]
fn live_reads() {
    assert_correct(usual(SOUND, true, with_live_reads).late_calls());
}

#[test]
#[ignore = "too slow for every run; .ci/run runs it"]
fn periodic_requeues_and_no_watch_of_children() {
    async fn reconcile(thing: Value, cx: Cx) -> Done {
        let deployment = cx.apply(&child(&thing, "Deployment", "web", workload(&thing))).await?;
        let checked = humantime::format_rfc3339_nanos(SystemTime::now()).to_string();
        cx.set_status(
            &thing,
            json!({"ready": deployment["status"]["readyReplicas"], "checked": checked}),
        )
        .await?;
        again_in(30)
    }
    let wiring = Wiring { wakes_for_children: false, only_new_generations: true, ..SOUND };
    assert_correct(usual(wiring, true, reconcile).patience(Duration::from_secs(70)));
}

/// As the ReplicaSet controller does, it waits until its cache shows its own creates and deletes.
pub(crate) async fn with_expectations(thing: Value, cx: Cx) -> Done {
    let cached = cx.cached("Pod");
    let pods: Vec<_> =
        cached.iter().filter(|pod| owns(&thing, pod) && !is_terminating(pod)).collect();
    cx.memory.lock().retain(|expected, since| {
        let is_met = match expected.split_once(' ').unwrap() {
            ("created", pod) => cached.iter().any(|it| name(it) == pod),
            (_, pod) => pods.iter().all(|it| name(it) != pod),
        };
        !is_met && since.elapsed() < Duration::from_secs(60)
    });
    if !cx.memory.lock().is_empty() {
        return again_in(61);
    }
    for _ in pods.len()..size(&thing) {
        let created = cx.create(&child(&thing, "Pod", "x-", pod("Always"))).await?;
        cx.memory.lock().insert(format!("created {}", name(&created)), Instant::now());
    }
    for surplus in pods.iter().skip(size(&thing)) {
        cx.delete_exactly(surplus).await?;
        cx.memory.lock().insert(format!("deleted {}", name(surplus)), Instant::now());
    }
    again_in(300)
}

#[test]
#[ignore = "too slow for every run; .ci/run runs it"]
fn generated_names_with_expectations() {
    assert_correct(usual(Wiring { cached: "Pod", ..SOUND }, true, with_expectations));
}

/// Takes or renews the lease, by the real clock, and tells whether `me` holds it.
async fn claim(leases: &Api<Lease>, me: &str) -> kube::Result<bool> {
    let (now, old) = (SystemTime::now(), leases.get_opt("leader").await?);
    let mut lease = json!(old);
    let renewed =
        lease["spec"]["renewTime"].as_str().map(|it| humantime::parse_rfc3339(it).unwrap());
    if lease["spec"]["holderIdentity"] != me
        && renewed.is_some_and(|it| it + Duration::from_secs(60) > now)
    {
        return Ok(false);
    }
    lease["spec"] = json!({"holderIdentity": me, "renewTime": humantime::format_rfc3339_micros(now).to_string()});
    let lease = serde_json::from_value(object("Lease", "leader", lease)).unwrap();
    match old {
        Some(_) => leases.replace("leader", &Default::default(), &lease).await.map(|_| true),
        None => leases.create(&Default::default(), &lease).await.map(|_| true),
    }
}

#[test]
#[ignore = "too slow for every run; .ci/run runs it"]
fn leader_election() {
    async fn reconcile(thing: Value, cx: Cx) -> Done {
        cx.apply(&settings(&thing)).await?;
        again_in(30)
    }
    async fn run(client: Client) {
        let (leases, me) = (Api::default_namespaced(client.clone()), fastrand::u64(..).to_string());
        while !claim(&leases, &me).await.unwrap_or(false) {
            sleep(Duration::from_secs(2)).await;
        }
        let renew = async {
            sleep(Duration::from_secs(20)).await;
            while claim(&leases, &me).await.unwrap_or(false) {
                sleep(Duration::from_secs(20)).await;
            }
        };
        futures::future::select(Box::pin(renew), Box::pin(operate(client, SOUND, true, reconcile)))
            .await;
    }
    let test = watchcheck::controller!(run).given(definition()).patience(Duration::from_secs(70));
    assert_correct(test.apply(thing("one", 1)).apply(thing("two", 1)));
}

#[test]
fn start_up_code_signals_and_events() {
    async fn reconcile(thing: Value, cx: Cx) -> Done {
        let (reason, action) = ("Seen".into(), "Reconcile".into());
        let event = Event { type_: EventType::Normal, reason, note: None, action, secondary: None };
        _ = Recorder::new(cx.client.clone(), "kit".into())
            .publish(&event, &Default::default())
            .await;
        with_live_reads(thing, cx).await
    }
    async fn run(client: Client) -> kube::Result<()> {
        let definitions = Api::<CustomResourceDefinition>::all(client.clone());
        let patch = kube::api::Patch::Apply(definition());
        definitions
            .patch("things.example.com", &kube::api::PatchParams::apply("kit"), &patch)
            .await?;
        await_condition(definitions, "things.example.com", conditions::is_crd_established())
            .await
            .ok();
        assert_eq!(client.apiserver_version().await?.minor, "34");
        assert!(
            Discovery::new(client.clone())
                .filter(&["example.com"])
                .run()
                .await?
                .has_group("example.com")
        );
        let mut terminate =
            tokio::signal::unix::signal(tokio::signal::unix::SignalKind::user_defined2()).unwrap();
        futures::future::select(
            Box::pin(terminate.recv()),
            Box::pin(operate(client, SOUND, true, reconcile)),
        )
        .await;
        Ok(())
    }
    assert_correct(watchcheck::controller!(run).apply(thing("one", 1)));
}
