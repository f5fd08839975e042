//! A controller that writes the list of finalizers as it last read it.

use std::sync::Arc;
use std::time::Duration;

use futures::StreamExt;
use kube::api::Patch;
use kube::runtime::controller::{Action, Controller};
use kube::{Api, Client, ResourceExt};
use serde_json::{Value, json};

use crate::operator::{App, FINALIZER, apps_beside};

pub fn mistake(_: &App, finalizers: Vec<&str>) -> Value {
    json!({"finalizers": finalizers})
}

/// The server refuses this if the App has changed since it was read.
pub fn fix(app: &App, finalizers: Vec<&str>) -> Value {
    json!({"finalizers": finalizers, "resourceVersion": app.resource_version()})
}

pub async fn run(client: Client, metadata: fn(&App, Vec<&str>) -> Value) {
    let reconcile = |app: Arc<App>, client: Arc<Client>| async move {
        let mut finalizers: Vec<_> = app.finalizers().iter().map(String::as_str).collect();
        if app.metadata.deletion_timestamp.is_some() {
            finalizers.retain(|name| *name != FINALIZER);
        } else if !finalizers.contains(&FINALIZER) {
            finalizers.push(FINALIZER);
        }
        if finalizers != app.finalizers() {
            let patch = Patch::Merge(json!({"metadata": metadata(&app, finalizers)}));
            apps_beside(&app, &client).patch(&app.name_any(), &Default::default(), &patch).await?;
        }
        Ok::<_, kube::Error>(Action::await_change())
    };
    Controller::new(Api::<App>::all(client.clone()), Default::default())
        .run(reconcile, |_, _, _| Action::requeue(Duration::from_secs(5)), Arc::new(client))
        .for_each(|_| async {})
        .await;
}

#[cfg(test)]
mod tests {
    use watchcheck::controller;

    use super::*;
    use crate::operator::tests::with_apps;
    use crate::shown::assert_report_shown;

    #[test]
    fn a_blind_patch() {
        let report = with_apps(controller!(|client| run(client, mistake))).cases(0).report();
        assert_report_shown("blind_finalizer", &report, "drops-finalizer-on-App");
    }

    #[test]
    fn a_patch_with_a_version() {
        with_apps(controller!(|client| run(client, fix))).cases(100).check();
    }
}
