//! A benchmark: the example operator's workload with a crash in it, in the model cluster and on a real one.

use std::path::PathBuf;
use std::time::{Duration, Instant};

use anyhow::Result;
use k8s_openapi::api::core::v1::{ConfigMap, Namespace};
use k8s_openapi::apiextensions_apiserver::pkg::apis::apiextensions::v1::CustomResourceDefinition;
use kube::api::{Patch, PatchParams};
use kube::runtime::wait::await_condition;
use kube::{Api, Client, CustomResourceExt};
use serde_json::json;
use tokio::time::{sleep, timeout};
use watchcheck::Verdict;
use watchcheck_examples::operator::{App, AppSpec, REGISTRY, run};

use crate::apiserver::{PATIENCE, read_config};
use crate::required;

/// How long a real run waits for things that take no time in the model.
#[derive(Clone, Copy, Default)]
struct Waits {
    /// For a disturbance to end.
    downtime: Duration,
    /// To see that nothing more is written.
    quiet: Duration,
}

fn app(content: &str) -> App {
    App::new("x", AppSpec { content: content.into() })
}

#[test]
#[ignore = "needs a server: run `cargo xtask servers speed`"]
fn disturbed_runs_a_second() -> Result<()> {
    let mut registry = Namespace::default();
    registry.metadata.name = Some(REGISTRY.into());
    let test = watchcheck::controller!(run).given(App::crd()).given(&registry);
    let (started, test) = (Instant::now(), test.apply(app("one")).apply(app("two")).cases(3000));
    let report = test.report();
    assert_eq!(report.verdict(), Verdict::Pass, "{report}");
    let model = report.cases as f64 / started.elapsed().as_secs_f64();
    println!("the model cluster: {model:.0} runs a second");

    tokio::runtime::Builder::new_current_thread().enable_all().build()?.block_on(async {
        let client = Client::try_from(read_config(&required::<PathBuf>("KUBECONFIG")).await?)?;
        let options = Default::default();
        Api::<Namespace>::all(client.clone()).create(&options, &registry).await?;
        Api::<CustomResourceDefinition>::all(client.clone()).create(&options, &App::crd()).await?;
        // The collector looks for new kinds twice a minute.
        sleep(Duration::from_secs(35)).await;
        let usual = Waits { downtime: Duration::from_secs(3), quiet: Duration::from_secs(1) };
        for (name, waits, runs) in [("no waits", Waits::default(), 50), ("waits", usual, 3)] {
            let started = Instant::now();
            for _ in 0..runs {
                timeout(PATIENCE, play(&client, waits)).await??;
            }
            let real = f64::from(runs) / started.elapsed().as_secs_f64();
            println!("a real one, with {name}: {real:.2} runs a second, {:.0}×", model / real);
        }
        Ok(())
    })
}

/// The last delete stands for the fresh cluster that the model has for each run.
async fn play(client: &Client, waits: Waits) -> Result<()> {
    let mut operator = tokio::spawn(run(client.clone()));
    for (step, content) in [Some("one"), Some("two"), None, Some("two")].into_iter().enumerate() {
        if step == 1 {
            operator.abort();
            sleep(waits.downtime).await;
            operator = tokio::spawn(run(client.clone()));
        }
        converge(client, content).await?;
        sleep(waits.quiet).await;
    }
    converge(client, None).await?;
    operator.abort();
    Ok(())
}

/// Applies or deletes the App, and waits for the last write that follows.
async fn converge(client: &Client, content: Option<&str>) -> Result<()> {
    let apps = Api::<App>::default_namespaced(client.clone());
    let Some(content) = content else {
        apps.delete("x", &Default::default()).await?;
        let maps = Api::<ConfigMap>::default_namespaced(client.clone());
        await_condition(maps, "x", |map: Option<&ConfigMap>| map.is_none()).await?;
        return Ok(());
    };
    apps.patch("x", &PatchParams::apply("user"), &Patch::Apply(app(content))).await?;
    let is_published = |app: Option<&App>| json!(app)["status"]["published"] == content;
    await_condition(apps, "x", is_published).await?;
    Ok(())
}
