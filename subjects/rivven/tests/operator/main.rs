//! What `controller!` finds in rivven-operator, unchanged.

mod real;

use std::time::Duration;

use kube::CustomResourceExt;
use rivven_operator::controller::run_controller;
use rivven_operator::crd::RivvenCluster;
use serde_json::{Value, json};
use watchcheck::Verdict;

const REPLICAS: usize = 3;

fn cluster(name: &str) -> Value {
    // The operator refuses its own default for the first, and a server that for the second.
    let metrics = json!({"serviceMonitor": {"interval": "30s"}});
    let budget = json!({"maxUnavailable": "34%"});
    json!({
        "apiVersion": "rivven.hupe1980.github.io/v1alpha1", "kind": "RivvenCluster",
        "metadata": {"name": name},
        "spec": {"replicas": REPLICAS, "metrics": metrics, "podDisruptionBudget": budget},
    })
}

#[test]
fn rivven() {
    let report = watchcheck::controller!(|client| run_controller(client, None))
        .given(RivvenCluster::crd())
        .apply(cluster("x"))
        .cases(0)
        // Its loop makes each virtual minute costly, and it retries after 30 s.
        .patience(Duration::from_secs(100))
        .known("known.toml")
        .report();
    assert_eq!(report.verdict(), Verdict::Pass, "{report}");
    assert_eq!(report.findings.iter().filter(|it| it.known).count(), 5, "{report}");
    println!("{report}");
}

#[test]
fn its_invalid_defaults_are_pointed_out() {
    for (field, hint) in [("metrics", "but finalizers"), ("podDisruptionBudget", "maxUnavailable")]
    {
        let mut sample = cluster("x");
        sample["spec"].as_object_mut().unwrap().remove(field);
        let test = watchcheck::controller!(|client| run_controller(client, None));
        let report = test.given(RivvenCluster::crd()).apply(sample).cases(0).report();
        assert!(report.notes.iter().any(|note| note.contains(hint)), "{report}");
    }
}
