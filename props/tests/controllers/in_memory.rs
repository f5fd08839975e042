//! The cluster by itself, under an ordinary test.

use k8s_openapi::api::apps::v1::StatefulSet;
use k8s_openapi::api::batch::v1::Job;
use k8s_openapi::api::core::v1::{ConfigMap, PersistentVolumeClaim, Pod};
use kube::api::{DeleteParams, DynamicObject, Patch, PatchParams};
use kube::runtime::wait::{await_condition, conditions};
use kube::{Api, Client, Discovery};
use serde_json::{Value, from_value, json};
use watchcheck::{Actor, ModelCluster};

use crate::kit::*;

fn client_of(cluster: &ModelCluster) -> Client {
    Client::new(cluster.service(), "default")
}

#[tokio::test]
async fn a_controller_runs_against_it_and_its_children_are_collected() {
    async fn reconcile(thing: Value, cx: Cx) -> Done {
        cx.apply(&settings(&thing)).await.and(idle())
    }
    let cluster = ModelCluster::new().given(definition()).given(thing("one", 1));
    let controller = tokio::spawn(operate(client_of(&cluster), SOUND, true, reconcile));
    let maps = Api::<ConfigMap>::default_namespaced(client_of(&cluster));
    let holds = |content: &'static str| {
        move |map: Option<&ConfigMap>| map.is_some_and(|it| json!(it.data)["content"] == content)
    };
    await_condition(maps.clone(), "settings", holds("one")).await.unwrap();
    cluster.edit(|cluster| cluster.put(&thing("two", 1)));
    await_condition(maps.clone(), "settings", holds("two")).await.unwrap();
    controller.abort();
    cluster.edit(|cluster| cluster.delete(&thing("two", 1)));
    assert_eq!(maps.get_opt("settings").await.unwrap(), None);
}

#[tokio::test]
async fn stand_ins_report_progress_unless_they_are_switched_off() {
    let mut set = object("StatefulSet", "db", workload(&thing("one", 2)));
    set["spec"]["volumeClaimTemplates"] = json!([{"metadata": {"name": "data"}}]);
    let job = object("Job", "x", json!({"spec": {"template": pod("Never")}}));
    let cluster = ModelCluster::new().without(Actor::Pods).given(set).given(job).given(object(
        "Pod",
        "x",
        pod("Always"),
    ));
    let jobs = Api::<Job>::default_namespaced(client_of(&cluster));
    await_condition(jobs, "x", conditions::is_job_completed()).await.unwrap();
    cluster.read(|cluster| {
        assert_eq!(
            cluster.all::<StatefulSet>("StatefulSet")[0].status.as_ref().unwrap().ready_replicas,
            Some(2)
        );
        assert!(
            cluster
                .get::<PersistentVolumeClaim>("PersistentVolumeClaim", "default/data-db-1")
                .is_some()
        );
        assert_eq!(cluster.all::<Value>("Pod")[0]["status"]["phase"], "Pending");
    });
}

#[tokio::test]
async fn a_stateful_set_waits_for_a_claim_that_is_on_its_way_out() {
    for (when_deleted, is_terminating, waits) in
        [("Delete", false, true), ("Retain", true, true), ("Retain", false, false)]
    {
        let mut set = object("StatefulSet", "db", workload(&thing("one", 1)));
        set["spec"]["volumeClaimTemplates"] = json!([{"metadata": {"name": "data"}}]);
        set["spec"]["persistentVolumeClaimRetentionPolicy"] = json!({"whenDeleted": when_deleted});
        let cluster = ModelCluster::new().without(Actor::GarbageCollector).given(set.clone());
        let claims = Api::<PersistentVolumeClaim>::default_namespaced(client_of(&cluster));
        let finalize = async |finalizers: Value| {
            let patch = Patch::Merge(json!({"metadata": {"finalizers": finalizers}}));
            claims.patch("data-db-0", &PatchParams::default(), &patch).await.unwrap();
        };
        let delete = async || claims.delete("data-db-0", &DeleteParams::default()).await.unwrap();
        let is_ready =
            || cluster.read(|it| it.all::<Value>("StatefulSet")[0]["status"]["readyReplicas"] == 1);

        finalize(json!(["example.com/hold"])).await;
        if is_terminating {
            delete().await;
        }
        cluster.edit(|cluster| cluster.delete(&set));
        cluster.edit(|cluster| cluster.put(&set));
        assert_eq!(is_ready(), !waits, "{when_deleted}, terminating: {is_terminating}");
        delete().await;
        finalize(json!([])).await;
        assert!(is_ready());
        assert_eq!(claims.get_opt("data-db-0").await.unwrap().is_some(), waits);
    }
}

#[tokio::test]
async fn a_null_is_dropped_from_a_created_object_and_refused_in_an_applied_one() {
    let mut definition = definition();
    let spec = json!({"type": "object", "properties": {"note": {"type": "string"}}});
    definition["spec"]["versions"][0]["schema"]["openAPIV3Schema"]["properties"] =
        json!({"spec": spec});
    let cluster = ModelCluster::new().given(definition);
    let things =
        Api::<DynamicObject>::default_namespaced_with(client_of(&cluster), &resource("Thing"));
    let thing = object("Thing", "x", json!({"spec": {"note": null}}));
    let applied = things.patch("x", &PatchParams::apply("test"), &Patch::Apply(&thing)).await;
    assert!(matches!(applied, Err(kube::Error::Api(refusal)) if refusal.code == 422));
    let created = things.create(&Default::default(), &from_value(thing).unwrap()).await;
    assert_eq!(created.unwrap().data["spec"], json!({}));
}

#[tokio::test]
async fn a_newcomer_under_a_waiting_owner_stays_until_another_dependent_lets_go() {
    let cluster = ModelCluster::new().given(object("ConfigMap", "owner", json!({})));
    let names = || {
        let maps = cluster.read(|cluster| cluster.all::<Value>("ConfigMap"));
        maps.iter().map(|it| name(it).to_owned()).collect::<Vec<_>>()
    };
    let owner = cluster.read(|cluster| cluster.all::<Value>("ConfigMap").remove(0));
    let dependent = |name: &str, finalizers: &[&str]| {
        let reference = json!({
            "apiVersion": "v1", "kind": "ConfigMap", "name": "owner",
            "uid": owner["metadata"]["uid"], "blockOwnerDeletion": true,
        });
        let metadata = json!({"ownerReferences": [reference], "finalizers": finalizers});
        object("ConfigMap", name, json!({"metadata": metadata}))
    };
    let maps = Api::<ConfigMap>::default_namespaced(client_of(&cluster));
    cluster.edit(|cluster| cluster.put(&dependent("held", &["example.com/a"])));
    maps.delete("owner", &DeleteParams::foreground()).await.unwrap();
    cluster.edit(|cluster| cluster.put(&dependent("newcomer", &[])));
    assert_eq!(names(), ["held", "newcomer", "owner"]);
    cluster.edit(|cluster| cluster.put(&dependent("held", &[])));
    assert_eq!(names(), [""; 0]);
}

#[tokio::test]
async fn every_kind_is_discovered_in_both_ways() {
    let cluster = ModelCluster::new().given(definition());
    let discovery = || Discovery::new(client_of(&cluster));
    let [plain, aggregated] =
        [discovery().run().await.unwrap(), discovery().run_aggregated().await.unwrap()].map(
            |found| {
                let groups = found.groups_alphabetical().into_iter();
                groups
                    .flat_map(|group| group.recommended_resources())
                    .map(|(it, _)| it.kind)
                    .collect::<Vec<_>>()
            },
        );
    assert_eq!(plain, aggregated);
    assert!(["Thing", "Deployment", "Lease"].iter().all(|kind| plain.iter().any(|it| it == kind)));
}

#[tokio::test]
#[should_panic(expected = "does not model pods/log")]
async fn a_request_that_it_cannot_answer_fails_the_test_even_if_the_error_is_hidden() {
    let cluster = ModelCluster::new();
    _ = Api::<Pod>::default_namespaced(client_of(&cluster)).logs("x", &Default::default()).await;
}
