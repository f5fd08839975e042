//! A `Controller` of widgets, alone or with ConfigMaps that it owns and gadgets that it watches.
//!
//! A scenario plays one of the three collections. The other two hold an unchanging object for each
//! key, and each ConfigMap or gadget stands for the widget with its key.

use std::convert::Infallible;
use std::sync::Arc;

use futures::StreamExt;
use k8s_openapi::api::core::v1::ConfigMap;
use kube::ResourceExt;
use kube::api::DynamicObject;
use kube::runtime::controller::{self, Action, Controller};
use kube::runtime::reflector::ObjectRef;
use watchcheck_model::Promise;

use super::super::backoff::controller_with_default_backoff;
use super::record::{record_error, seen, show_store};
use super::resources::{self, Widget};
use super::watchers::{api, client, gadget_api};
use crate::{ClientConfig, Consumer, Resource, Session, watcher_config};

/// Which collection the scenario plays.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Played {
    Main,
    Owned,
    Watched,
}

impl Played {
    pub(super) fn resource(self) -> Resource {
        match self {
            Self::Main => resources::widgets(),
            Self::Owned => resources::children(),
            Self::Watched => resources::gadgets(),
        }
    }
}

pub(super) async fn run(session: Session, played: Played) {
    let (client, recorder, plain) = (client(&session), &session.recorder, ClientConfig::default());
    let [main, owned, watched] = [Played::Main, Played::Owned, Played::Watched]
        .map(|collection| if collection == played { &session.config } else { &plain });
    let alone = Controller::new(api::<Widget>(client.clone(), main), watcher_config!(main));
    let (controller, promise) = match played {
        // The timers of other watchers would wake it, and so hide that it has lost a wake-up.
        Played::Main => {
            show_store(alone.store(), recorder);
            (alone, Promise::Reconciles)
        }
        Played::Owned | Played::Watched => {
            let related = alone
                .owns(api::<ConfigMap>(client.clone(), owned), watcher_config!(owned))
                .watches_with(
                    gadget_api(client, watched),
                    resources::gadget_type(),
                    watcher_config!(watched),
                    widget_of,
                );
            (related, Promise::ObjectsAndDeletes)
        }
    };
    let context = Arc::new((recorder.pausable_consumer("reconciler", promise), played));
    let outcomes = controller_with_default_backoff(controller).run(
        reconcile,
        |_, never, _| match *never {},
        context,
    );
    let mut outcomes = outcomes.boxed();
    while let Some(outcome) = outcomes.next().await {
        if let Err(controller::Error::QueueError(error)) = outcome {
            record_error(&error, recorder);
        }
    }
}

fn widget_of(gadget: DynamicObject) -> Option<ObjectRef<Widget>> {
    Some(ObjectRef::new(&gadget.name_any()).within(&gadget.namespace()?))
}

/// A pause makes it slow, so that changes arrive while it runs.
async fn reconcile(
    widget: Arc<Widget>,
    context: Arc<(Consumer, Played)>,
) -> Result<Action, Infallible> {
    let (reconciler, played) = &*context;
    match played {
        Played::Main => reconciler.learns(seen(&*widget)),
        Played::Owned | Played::Watched => reconciler.looks_up(seen(&*widget).key),
    }
    reconciler.paced(async {}).await;
    Ok(Action::await_change())
}
