//! The same findings on a real kube-apiserver, with no model in the loop.

use std::fmt::Debug;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use k8s_openapi::NamespaceResourceScope;
use k8s_openapi::api::admissionregistration::v1::{
    ValidatingAdmissionPolicy, ValidatingAdmissionPolicyBinding,
};
use k8s_openapi::api::apps::v1::StatefulSet;
use k8s_openapi::api::core::v1::{Namespace, PersistentVolumeClaim, Pod};
use k8s_openapi::apiextensions_apiserver::pkg::apis::apiextensions::v1::CustomResourceDefinition;
use k8s_openapi::serde::de::DeserializeOwned;
use kube::api::{DeleteParams, ListParams, Patch};
use kube::config::Kubeconfig;
use kube::{Api, Client, Config, CustomResourceExt, Resource, ResourceExt};
use rivven_operator::controller::run_controller;
use rivven_operator::crd::RivvenCluster;
use serde_json::{from_value, json};
use tokio::time::{sleep, timeout};

use crate::REPLICAS;

const INSTANCE: &str = "app.kubernetes.io/instance";

#[tokio::test]
#[ignore = "needs a server: run `cargo xtask servers rivven`"]
async fn each_finding_shows() -> Result<()> {
    _ = rustls::crypto::aws_lc_rs::default_provider().install_default();
    let kubeconfig = Kubeconfig::read_from(std::env::var("WATCHCHECK_KUBECONFIG")?)?;
    let mut config = Config::from_custom_kubeconfig(kubeconfig, &Default::default()).await?;
    config.proxy_url = None;
    let client = Client::try_from(config)?;
    let definitions = Api::<CustomResourceDefinition>::all(client.clone());
    definitions.create(&Default::default(), &RivvenCluster::crd()).await?;
    let clusters = Api::<RivvenCluster>::default_namespaced(client.clone());
    until("the kind is served", async || Ok(clusters.list(&Default::default()).await.is_ok()))
        .await?;
    tokio::spawn(run_controller(client.clone(), None));

    it_never_rests(&client).await?;
    a_refused_delete_leaves_claims(&client).await?;
    a_namesake_is_left_without_claims(&client).await?;
    it_deletes_the_claims_of_others(&client).await
}

async fn it_never_rests(client: &Client) -> Result<()> {
    let clusters = Api::<RivvenCluster>::default_namespaced(client.clone());
    create(client, "idle").await?;
    sleep(Duration::from_secs(5)).await;
    let before = clusters.get("idle").await?;
    sleep(Duration::from_secs(5)).await;
    let after = clusters.get("idle").await?;
    let version = |it: &RivvenCluster| it.resource_version().unwrap_or_default().parse::<u64>();
    let writes = version(&after)? - version(&before)?;
    println!("in 5 idle seconds the cluster's version rose by {writes}");
    ensure!(writes > 10 && timeless(&before) == timeless(&after), "it comes to rest");
    delete(client, "idle").await
}

async fn a_refused_delete_leaves_claims(client: &Client) -> Result<()> {
    create(client, "undisturbed").await?;
    delete(client, "undisturbed").await?;
    create(client, "refused").await?;
    refuse_deletes::<PersistentVolumeClaim>(client, "data-rivven-refused-0").await?;
    delete(client, "refused").await?;
    allow_deletes::<PersistentVolumeClaim>(client).await?;
    // Longer than the operator's first retry.
    sleep(Duration::from_secs(40)).await;
    ensure!(claims(client, "refused").await?.len() == REPLICAS, "the claims go after all");
    ensure!(claims(client, "undisturbed").await?.is_empty(), "claims stay in any case");
    Ok(())
}

/// The refusal holds the garbage collector up.
async fn a_namesake_is_left_without_claims(client: &Client) -> Result<()> {
    let sets = Api::<StatefulSet>::default_namespaced(client.clone());
    let clusters = Api::<RivvenCluster>::default_namespaced(client.clone());
    create(client, "again").await?;
    refuse_deletes::<StatefulSet>(client, "rivven-again").await?;
    delete(client, "again").await?;
    let namesake = clusters.create(&Default::default(), &sample("again")?).await?;
    until("it has the old StatefulSet", async || {
        let set = sets.get("rivven-again").await?;
        Ok(set.owner_references().iter().any(|it| Some(&it.uid) == namesake.uid().as_ref()))
    })
    .await?;
    allow_deletes::<StatefulSet>(client).await?;
    sleep(Duration::from_secs(20)).await;
    ensure!(claims(client, "again").await?.is_empty(), "it gets claims after all");
    delete(client, "again").await
}

async fn it_deletes_the_claims_of_others(client: &Client) -> Result<()> {
    let default = Api::<Namespace>::all(client.clone()).get("default").await?;
    let metadata = json!({
        "name": "database", "labels": {INSTANCE: "shop"}, "ownerReferences": [default.owner_ref(&())],
    });
    let spec =
        json!({"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}});
    let claims = Api::<PersistentVolumeClaim>::default_namespaced(client.clone());
    create(client, "shop").await?;
    let claim = from_value(json!({"metadata": metadata, "spec": spec}))?;
    claims.create(&Default::default(), &claim).await?;
    delete(client, "shop").await?;
    ensure!(claims.get_opt("database").await?.is_none(), "the other claim stays");
    Ok(())
}

fn timeless(cluster: &RivvenCluster) -> serde_json::Value {
    let mut status = cluster.status.clone().unwrap_or_default();
    status.last_updated = None;
    status.conditions.iter_mut().for_each(|it| it.last_transition_time = None);
    json!(status)
}

fn sample(name: &str) -> Result<RivvenCluster> {
    Ok(from_value(crate::cluster(name))?)
}

/// Plays the kubelet too, since the StatefulSet controller makes claims again for a pending Pod.
async fn create(client: &Client, name: &str) -> Result<()> {
    let clusters = Api::<RivvenCluster>::default_namespaced(client.clone());
    clusters.create(&Default::default(), &sample(name)?).await?;
    let pods = Api::<Pod>::default_namespaced(client.clone());
    let ready = json!({"phase": "Running", "conditions": [{"type": "Ready", "status": "True"}]});
    let ready = Patch::Merge(json!({"status": ready}));
    for ordinal in 0..REPLICAS {
        let pod = format!("rivven-{name}-{ordinal}");
        until("there is a Pod", async || Ok(pods.get_opt(&pod).await?.is_some())).await?;
        pods.patch_status(&pod, &Default::default(), &ready).await?;
    }
    let sets = Api::<StatefulSet>::default_namespaced(client.clone());
    until("it is ready", async || {
        let set = sets.get(&format!("rivven-{name}")).await?;
        Ok(json!(set.status)["readyReplicas"] == REPLICAS)
    })
    .await
}

async fn delete(client: &Client, name: &str) -> Result<()> {
    let clusters = Api::<RivvenCluster>::default_namespaced(client.clone());
    clusters.delete(name, &Default::default()).await?;
    until("it is gone", async || Ok(clusters.get_opt(name).await?.is_none())).await
}

async fn claims(client: &Client, cluster: &str) -> Result<Vec<String>> {
    let of_cluster = ListParams::default().labels(&format!("{INSTANCE}={cluster}"));
    let claims = Api::<PersistentVolumeClaim>::default_namespaced(client.clone());
    Ok(claims.list(&of_cluster).await?.iter().map(ResourceExt::name_any).collect())
}

async fn refuse_deletes<K>(client: &Client, sample: &str) -> Result<()>
where
    K: Resource<DynamicType = (), Scope = NamespaceResourceScope>,
    K: Clone + Debug + DeserializeOwned,
{
    let plural = K::plural(&());
    let rule = json!({
        "apiGroups": [K::group(&())], "apiVersions": ["v1"], "resources": [plural],
        "operations": ["DELETE"],
    });
    let policy = json!({
        "metadata": {"name": plural},
        "spec": {"matchConstraints": {"resourceRules": [rule]}, "validations": [{"expression": "false"}]},
    });
    let binding = json!({
        "metadata": {"name": plural}, "spec": {"policyName": plural, "validationActions": ["Deny"]},
    });
    let policies = Api::<ValidatingAdmissionPolicy>::all(client.clone());
    policies.create(&Default::default(), &from_value(policy)?).await?;
    let bindings = Api::<ValidatingAdmissionPolicyBinding>::all(client.clone());
    bindings.create(&Default::default(), &from_value(binding)?).await?;
    let objects = Api::<K>::default_namespaced(client.clone());
    let dry_run = DeleteParams::default().dry_run();
    objects.get(sample).await?;
    until("the policy holds", async || Ok(objects.delete(sample, &dry_run).await.is_err())).await
}

async fn allow_deletes<K: Resource<DynamicType = ()>>(client: &Client) -> Result<()> {
    let policies = Api::<ValidatingAdmissionPolicy>::all(client.clone());
    policies.delete(&K::plural(&()), &Default::default()).await?;
    Ok(())
}

async fn until(what: &str, holds: impl AsyncFn() -> Result<bool>) -> Result<()> {
    let polling = async {
        while !holds().await? {
            sleep(Duration::from_millis(100)).await;
        }
        Ok(())
    };
    timeout(Duration::from_secs(60), polling).await.with_context(|| format!("never: {what}"))?
}
