//! A controller whose error policy waits for a change.

use std::sync::Arc;
use std::time::Duration;

use futures::StreamExt;
use kube::runtime::controller::{Action, Controller};
use kube::{Api, Client};

use crate::operator::{App, reconcile};

pub fn mistake() -> Action {
    Action::await_change()
}

pub fn fix() -> Action {
    Action::requeue(Duration::from_secs(5))
}

pub async fn run(client: Client, on_error: fn() -> Action) {
    Controller::new(Api::<App>::all(client.clone()), Default::default())
        .run(reconcile, |_, _, _| on_error(), Arc::new(client))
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
    fn waiting_for_a_change() {
        let report = with_apps(controller!(|client| run(client, mistake))).cases(0).report();
        assert_report_shown("no_retry", &report, "missing-ConfigMap");
    }

    #[test]
    fn requeuing() {
        with_apps(controller!(|client| run(client, fix))).cases(0).check();
    }
}
