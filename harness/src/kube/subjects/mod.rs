//! Every built-in subject that is made of kube's code.
//!
//! This folder must compile against every kube release from 0.92.0 on. It may use only kube,
//! k8s-openapi and the crates in `for_suite`.

mod controllers;
mod one_object;
mod record;
mod resources;
mod shared;
mod streams;
mod watchers;

use controllers::Played;
pub(super) use resources::Widget;
use watchcheck_model::Strategy;
pub(super) use watchers::{api, watch};

use crate::Subject;

const WATCHERS: [&str; 2] = ["list-watch", "streaming-list"];

/// The bare watcher with its backoff and store, in each of its two modes.
pub fn core_subjects() -> Vec<Subject> {
    vec![
        Subject::new(WATCHERS[0], Strategy::ListWatch, watchers::config_maps),
        Subject::new(WATCHERS[1], Strategy::StreamingList, watchers::config_maps),
    ]
}

/// What is built on that watcher, with the one such subject that is made elsewhere.
pub(crate) fn derived_subjects(default_client: Option<Subject>) -> Vec<Subject> {
    let either = Strategy::Unknown;
    let controller = |name, played| {
        Subject::pipeline(name, move |session| controllers::run(session, played))
            .showing_errors()
            .watching(played.resource())
            .beside(resources::widgets())
            .beside(resources::children())
            .beside(resources::gadgets())
    };
    let watchers = [
        Subject::new("metadata-watcher", either, watchers::metadata)
            .watching(resources::children()),
        Subject::new("dynamic-objects", either, watchers::dynamic).watching(resources::gadgets()),
        Subject::new("custom-resource", either, watchers::custom).watching(resources::widgets()),
        Subject::new("cluster-scoped", either, watchers::cluster_scoped)
            .watching(resources::roles()),
    ];
    let adapters = [
        Subject::pipeline("watch-object", one_object::watch).showing_errors(),
        Subject::pipeline("await-condition", one_object::await_changes)
            .skipping("no-needless-list", "each call of await_condition starts with a list"),
        Subject::new("applied-objects", either, streams::applied),
        Subject::new("touched-objects", either, streams::touched),
        Subject::new("predicate-filter", either, streams::filtered).watching(resources::widgets()),
        Subject::pipeline("reflect-shared", shared::subscribers).showing_errors(),
        Subject::new("wait-until-ready", either, shared::waiters),
        controller("controller", Played::Main),
        controller("controller-owns", Played::Owned),
        controller("controller-watches", Played::Watched),
    ];
    let bare = Subject::new("bare", either, watchers::config_maps);
    let subjects = watchers.into_iter().chain(default_client).chain(adapters);
    // Only widgets can be selected as it selects them.
    let on_widgets = Subject::new("bare", either, watchers::custom).watching(resources::widgets());
    let own_fields = Subject::pipeline("own-fields", watchers::own_fields).showing_errors();
    let own_fields = own_fields.watching(resources::widgets()).built_on(on_widgets);
    let subjects = subjects.map(|subject| subject.built_on(bare.clone())).chain([own_fields]);
    subjects.map(|subject| subject.sharing_code_with(&WATCHERS)).collect()
}
