//! The same findings on a real kube-apiserver, with no model in the loop.

use std::time::Duration;

use anyhow::{Context, Result, ensure};
use k8s_openapi::api::admissionregistration::v1::{
    ValidatingAdmissionPolicy, ValidatingAdmissionPolicyBinding,
};
use k8s_openapi::api::core::v1::PersistentVolumeClaim;
use k8s_openapi::apiextensions_apiserver::pkg::apis::apiextensions::v1::CustomResourceDefinition;
use kube::api::{DeleteParams, ListParams};
use kube::config::Kubeconfig;
use kube::{Api, Client, Config, CustomResourceExt, ResourceExt};
use rivven_operator::controller::run_controller;
use rivven_operator::crd::RivvenCluster;
use serde_json::{from_value, json};
use tokio::time::{sleep, timeout};

#[tokio::test]
#[ignore = "needs a server: run `cargo xtask servers rivven`"]
async fn both_bugs_show() -> Result<()> {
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

    create(&client, "control").await?;
    sleep(Duration::from_secs(5)).await;
    let before = clusters.get("control").await?;
    sleep(Duration::from_secs(5)).await;
    let after = clusters.get("control").await?;
    let version = |it: &RivvenCluster| it.resource_version().unwrap_or_default().parse::<u64>();
    let writes = version(&after)? - version(&before)?;
    println!("in 5 idle seconds the cluster's version rose by {writes}");
    ensure!(writes > 10 && timeless(&before) == timeless(&after), "it comes to rest");

    delete(&client, "control").await?;
    println!("undisturbed, {:?} are left", claims(&client, "control").await?);

    create(&client, "refused").await?;
    refuse_deletes_of_claims(&client, &claims(&client, "refused").await?[0]).await?;
    delete(&client, "refused").await?;
    let policies = Api::<ValidatingAdmissionPolicy>::all(client.clone());
    policies.delete("keep", &Default::default()).await?;
    // Longer than the operator's first retry.
    sleep(Duration::from_secs(40)).await;
    let left = claims(&client, "refused").await?;
    println!("after one refused delete, {left:?} are left");
    ensure!(!left.is_empty(), "the claim is deleted after all");
    ensure!(claims(&client, "control").await?.is_empty(), "claims stay in any case");
    Ok(())
}

fn timeless(cluster: &RivvenCluster) -> serde_json::Value {
    let mut status = cluster.status.clone().unwrap_or_default();
    status.last_updated = None;
    status.conditions.iter_mut().for_each(|it| it.last_transition_time = None);
    json!(status)
}

async fn create(client: &Client, name: &str) -> Result<()> {
    let clusters = Api::<RivvenCluster>::default_namespaced(client.clone());
    clusters.create(&Default::default(), &from_value(crate::cluster(name, 3))?).await?;
    until("there are claims", async || Ok(!claims(client, name).await?.is_empty())).await
}

async fn delete(client: &Client, name: &str) -> Result<()> {
    let clusters = Api::<RivvenCluster>::default_namespaced(client.clone());
    clusters.delete(name, &Default::default()).await?;
    until("it is gone", async || Ok(clusters.get_opt(name).await?.is_none())).await
}

async fn claims(client: &Client, cluster: &str) -> Result<Vec<String>> {
    let of_cluster = ListParams::default().labels(&format!("app.kubernetes.io/instance={cluster}"));
    let claims = Api::<PersistentVolumeClaim>::default_namespaced(client.clone());
    Ok(claims.list(&of_cluster).await?.iter().map(ResourceExt::name_any).collect())
}

async fn refuse_deletes_of_claims(client: &Client, sample: &str) -> Result<()> {
    let rule = json!({
        "apiGroups": [""], "apiVersions": ["v1"], "resources": ["persistentvolumeclaims"],
        "operations": ["DELETE"],
    });
    let policy = json!({
        "metadata": {"name": "keep"},
        "spec": {"matchConstraints": {"resourceRules": [rule]}, "validations": [{"expression": "false"}]},
    });
    let binding = json!({
        "metadata": {"name": "keep"}, "spec": {"policyName": "keep", "validationActions": ["Deny"]},
    });
    let policies = Api::<ValidatingAdmissionPolicy>::all(client.clone());
    policies.create(&Default::default(), &from_value(policy)?).await?;
    let bindings = Api::<ValidatingAdmissionPolicyBinding>::all(client.clone());
    bindings.create(&Default::default(), &from_value(binding)?).await?;
    let claims = Api::<PersistentVolumeClaim>::default_namespaced(client.clone());
    let dry_run = DeleteParams::default().dry_run();
    until("the policy holds", async || Ok(claims.delete(sample, &dry_run).await.is_err())).await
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
