//! `watch_object` and `await_condition`, on the object `a/x`.

use futures::{Stream, stream};
use k8s_openapi::api::core::v1::ConfigMap;
use kube::Api;
use kube::runtime::{wait, watcher};
use watchcheck_model::{Key, Promise, Seen};

use super::super::backoff::with_default_backoff;
use super::record::{drain, seen};
use super::watchers::client;
use crate::Session;

const NAMESPACE: &str = "a";
const NAME: &str = "x";

pub(super) async fn watch(session: Session) {
    consume(watcher::watch_object(api(&session), NAME), &session).await;
}

/// Awaits, again and again, the condition that the object is not as it was last seen.
pub(super) async fn await_changes(session: Session) {
    let start: (_, Option<Option<Seen>>) = (api(&session), None);
    let states = stream::unfold(start, |(api, last)| async move {
        let differs = |object: Option<&ConfigMap>| Some(object.map(seen)) != last;
        let outcome = wait::await_condition(api.clone(), NAME, differs).await;
        let outcome = outcome.map_err(|wait::Error::ProbeFailed(error)| error);
        let last = outcome.as_ref().map_or(last, |object| Some(object.as_ref().map(seen)));
        Some((outcome, (api, last)))
    });
    consume(states, &session).await;
}

fn api(session: &Session) -> Api<ConfigMap> {
    Api::namespaced(client(session), NAMESPACE)
}

async fn consume(
    states: impl Stream<Item = watcher::Result<Option<ConfigMap>>>,
    session: &Session,
) {
    let consumer = session.recorder.consumer("caller", Promise::Presence);
    let learn = |state: Option<ConfigMap>| match state {
        Some(object) => consumer.learns(seen(&object)),
        None => consumer.learns_absence(Key::new(NAMESPACE, NAME)),
    };
    drain(with_default_backoff(states), &session.recorder, learn).await;
}
