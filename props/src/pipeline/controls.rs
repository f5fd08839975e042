//! kube's own code with none of the user's, on the user's kube release. A pipeline inherits what these
//! show on the same scenario.

use futures::future::BoxFuture;
use watchcheck_model::Promise;

use super::Probe;

pub(super) type Start<K, Api, Config> = fn(Api, Config, Probe<K>) -> BoxFuture<'static, ()>;

/// What [`pipeline!`](crate::pipeline!) expands to. It is not for use by hand.
pub struct Controls<K, Api, Config> {
    /// The watcher with its backoff and store.
    pub bare: Start<K, Api, Config>,
    /// What kube builds on that, each with its name and the promise of its one consumer.
    pub adapters: Vec<(&'static str, Promise, Start<K, Api, Config>)>,
}

/// Makes the [`Controls`] for a resource type. It must compile against every kube from 0.92 on, with no
/// feature but `runtime`. Streams and closures are boxed so that all the pipelines of one type share
/// kube's generic code.
#[doc(hidden)]
#[macro_export]
macro_rules! kube_controls {
    ($kind:ty) => {{
        use ::kube::runtime::WatchStreamExt as _;
        use ::kube::runtime::controller as kube_controller;
        use ::kube::runtime::reflector::store::Writer as KubeWriter;
        #[allow(unused_imports)]
        use $crate::for_macro::Lacking as _;
        use $crate::for_macro::{self as support, FutureExt as _, StreamExt as _};

        /// Inside a generic function, a method of the bound goes before one of `Lacking`.
        fn filtered<Object, Objects>(
            objects: Objects,
        ) -> ::std::option::Option<support::BoxStream<'static, Objects::Item>>
        where
            Object: ::kube::Resource<DynamicType = ()> + ::std::marker::Send + 'static,
            Objects: ::kube::runtime::WatchStreamExt
                + support::Stream<
                    Item = ::std::result::Result<Object, ::kube::runtime::watcher::Error>,
                > + ::std::marker::Send
                + 'static,
        {
            let generation: fn(&Object) -> ::std::option::Option<u64> =
                |object| ::kube::Resource::meta(object).generation.map(i64::unsigned_abs);
            support::PredicateFilter::apply(Objects::predicate_filter, objects, generation)
        }

        macro_rules! show {
            ($store:expr, $probe:ident) => {{
                let (store, waiter) = ($store.clone(), $store);
                $probe.cache(move || store.state());
                $probe.ready(move || waiter.wait_until_ready().now_or_never().is_some());
            }};
        }
        macro_rules! reflected {
            ($api:ident, $config:ident) => {{
                let (store, writer) = ::kube::runtime::reflector::store::<$kind>();
                let events = ::kube::runtime::watcher($api, $config).default_backoff();
                (store, events.reflect(writer).boxed())
            }};
        }
        macro_rules! controller {
            ($drain:ident) => {
                ("controller", $crate::Promise::Reconciles, |api, config, probe| {
                    let controller = kube_controller::Controller::new(api, config);
                    show!(controller.store(), probe);
                    let idle = kube_controller::Action::await_change;
                    let reconcile = support::reconciler(probe, $crate::Promise::Reconciles, idle);
                    let context = ::std::sync::Arc::new(());
                    support::$drain(
                        controller.run(reconcile, support::never_fails, context).boxed(),
                    )
                })
            };
        }
        macro_rules! filtered_controller {
            ($drain:ident) => {
                ("controller", $crate::Promise::Generations, |api, config, probe| {
                    let (store, events) = reflected!(api, config);
                    let objects = filtered(events.applied_objects().boxed());
                    let Some(objects) = objects else { return support::show_nothing() };
                    show!(store.clone(), probe);
                    // This is what `Controller::for_stream` runs, which needs an unstable feature.
                    let idle = kube_controller::Action::await_change;
                    let outcomes = kube_controller::applier(
                        support::reconciler(probe, $crate::Promise::Generations, idle),
                        support::never_fails,
                        ::std::sync::Arc::new(()),
                        store,
                        kube_controller::trigger_self(objects, ()),
                        ::std::default::Default::default(),
                    );
                    support::$drain(outcomes.boxed())
                })
            };
        }

        support::Controls::<$kind, ::kube::Api<$kind>, ::kube::runtime::watcher::Config> {
            bare: |api, config, probe| {
                let (store, events) = reflected!(api, config);
                show!(store, probe);
                support::drain(events)
            },
            adapters: ::std::vec![
                controller!(drain),
                controller!(drain_out_of_step),
                ("touched-objects", $crate::Promise::Touches, |api, config, probe| {
                    let (store, events) = reflected!(api, config);
                    show!(store, probe);
                    support::consume(
                        events.touched_objects().boxed(),
                        probe,
                        $crate::Promise::Touches,
                    )
                }),
                ("reflect-shared", $crate::Promise::Touches, |api, config, probe| {
                    let writer = KubeWriter::<$kind>::new_shared(support::CHANNEL_SIZE, ());
                    let Some(objects) = writer.subscribe() else { return support::show_nothing() };
                    show!(writer.as_reader(), probe);
                    support::subscribe(objects.boxed(), probe);
                    let events = ::kube::runtime::watcher(api, config).default_backoff();
                    support::drain(events.reflect_shared(writer).boxed())
                }),
                ("predicate-filter", $crate::Promise::Generations, |api, config, probe| {
                    let (store, events) = reflected!(api, config);
                    let objects = filtered(events.applied_objects().boxed());
                    let Some(objects) = objects else { return support::show_nothing() };
                    show!(store, probe);
                    support::consume(objects, probe, $crate::Promise::Generations)
                }),
                filtered_controller!(drain),
                filtered_controller!(drain_out_of_step),
            ],
        }
    }};
}
