//! A controller gets the same findings as a program, over HTTP, as it does in process.
#![cfg(unix)]

use std::collections::BTreeSet;
use std::ops::ControlFlow;
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::Duration;

use kube::CustomResourceExt;
use serde_json::json;
use watchcheck::{ControllerCases, ControllerCommand, ControllerTest, Report, controller};
use watchcheck_examples::operator::{self, App, AppSpec};
use watchcheck_examples::{blind_finalizer, twins};

/// The command's default.
const PATIENCE: Duration = Duration::from_secs(10);

fn in_process(test: ControllerTest) -> Report {
    let app = |content: &str| App::new("x", AppSpec { content: content.into() });
    let registry =
        json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": "registry"}});
    let test = test.given(App::crd()).given(registry).apply(app("one")).apply(app("two"));
    test.patience(PATIENCE).cases(0).report()
}

fn over_http(arguments: &[&str]) -> Report {
    static NEVER: AtomicBool = AtomicBool::new(false);
    let manifests = Path::new(env!("CARGO_MANIFEST_DIR")).join("manifests");
    let command = ControllerCommand {
        name: "example".into(),
        program: env!("CARGO_BIN_EXE_example-operator").into(),
        arguments: arguments.iter().map(Into::into).collect(),
        given: vec![manifests.join("given")],
        applied: vec![manifests.join("app.yaml"), manifests.join("edited-app.yaml")],
        workload: None,
        without: Vec::new(),
        skipped: Vec::new(),
        patience: PATIENCE,
        lag: Duration::from_secs(3),
        tls: false,
        strict: false,
        jobs: 48,
        known: Default::default(),
        interrupted: &NEVER,
    };
    let (names, monitor) = (Vec::new(), Arc::new(|_| ControlFlow::Continue(())));
    let cases = ControllerCases {
        names,
        shard: None,
        combinations: 0,
        seed: 1,
        late_calls: false,
        monitor,
    };
    command.check(cases).unwrap()
}

#[track_caller]
fn assert_same(test: ControllerTest, arguments: &[&str]) {
    let reports = [in_process(test), over_http(arguments)];
    let [inside, outside] = reports.each_ref().map(|report| {
        let findings =
            report.findings.iter().map(|it| format!("{} {}: {}", it.level, it.rule, it.cause));
        (report.verdict(), findings.collect::<BTreeSet<_>>())
    });
    println!("{arguments:?}: {outside:?}, in {:.0} s", reports[1].seconds);
    assert_eq!(inside, outside, "\n{}\n{}", reports[0], reports[1]);
}

#[test]
#[ignore = "waits on real time: run by .ci/run"]
fn the_operator() {
    assert_same(controller!(operator::run), &[]);
}

#[test]
#[ignore = "waits on real time: run by .ci/run"]
fn a_blind_finalizer() {
    assert_same(
        controller!(|client| blind_finalizer::run(client, blind_finalizer::mistake)),
        &["blind-finalizer"],
    );
}

#[test]
#[ignore = "waits on real time: run by .ci/run"]
fn generated_twins() {
    assert_same(controller!(|client| twins::run(client, twins::mistake)), &["twins"]);
}
