//! Keeps kube-runtime's watcher on ConfigMaps and prints its cache for `watchcheck client`.
//!
//! With `--streaming` it uses streaming lists.

use std::collections::BTreeSet;
use std::env;
use std::error::Error;
use std::pin::pin;

use futures::StreamExt;
use k8s_openapi::api::core::v1::ConfigMap;
use kube::config::{KubeConfigOptions, Kubeconfig};
use kube::runtime::WatchStreamExt;
use kube::runtime::watcher::{self, Event, watcher};
use kube::{Api, Client, Config, ResourceExt};
use serde_json::json;

type Key = (Option<String>, String);

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), Box<dyn Error>> {
    let kubeconfig = Kubeconfig::from_env()?.ok_or("KUBECONFIG is not set")?;
    let config = Config::from_custom_kubeconfig(kubeconfig, &KubeConfigOptions::default()).await?;
    let api = Api::<ConfigMap>::all(Client::try_from(config)?);

    let label_selector = env::var("WATCHCHECK_SELECTOR").ok();
    let mut options = watcher::Config { label_selector, ..Default::default() };
    if env::args().any(|argument| argument == "--streaming") {
        options = options.streaming_lists();
    }

    let mut events = pin!(watcher(api, options).default_backoff());
    let mut cache = BTreeSet::new();
    // As in a reflector's store, a list takes effect only when it is whole.
    let mut listed = Vec::new();
    while let Some(event) = events.next().await {
        match event {
            Ok(Event::Init) => listed.clear(),
            Ok(Event::InitApply(object)) => listed.push(object),
            Ok(Event::InitDone) => {
                let whole = listed.iter().map(key).collect();
                cache.difference(&whole).for_each(print_delete);
                listed.drain(..).for_each(|object| print_apply(&object));
                cache = whole;
                println!("{}", json!({"event": "synced"}));
            }
            Ok(Event::Apply(object)) => {
                cache.insert(key(&object));
                print_apply(&object);
            }
            Ok(Event::Delete(object)) => {
                cache.remove(&key(&object));
                print_delete(&key(&object));
            }
            Err(error) => eprintln!("{error}"),
        }
    }
    Ok(())
}

fn key(object: &ConfigMap) -> Key {
    (object.namespace(), object.name_any())
}

fn print_apply(object: &ConfigMap) {
    let ((namespace, name), version) = (key(object), object.resource_version());
    let line =
        json!({"event": "apply", "namespace": namespace, "name": name, "resourceVersion": version});
    println!("{line}");
}

fn print_delete((namespace, name): &Key) {
    println!("{}", json!({"event": "delete", "namespace": namespace, "name": name}));
}
