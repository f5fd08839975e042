//! What the controllers of these tests share: a `Thing` to reconcile, the wiring, and short calls.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use futures::StreamExt;
use kube::api::{
    ApiResource, DeleteParams, DynamicObject, GroupVersionKind, ListParams, Patch, PatchParams,
    Preconditions,
};
use kube::runtime::controller::{Action, Controller};
use kube::runtime::reflector::{Store, store::Writer};
use kube::runtime::{WatchStreamExt, predicates, watcher};
use kube::{Api, Client};
use parking_lot::Mutex;
use serde_json::{Value, json};
use watchcheck::{ControllerTest, Level, Report, Verdict};

pub(crate) const FINALIZER: &str = "example.com/thing";
pub(crate) type Done = kube::Result<Action>;

pub(crate) fn idle() -> Done {
    Ok(Action::await_change())
}

pub(crate) fn again_in(seconds: u64) -> Done {
    Ok(Action::requeue(Duration::from_secs(seconds)))
}

pub(crate) fn definition() -> Value {
    let schema = json!({"type": "object", "x-kubernetes-preserve-unknown-fields": true});
    let version = json!({
        "name": "v1", "served": true, "storage": true,
        "subresources": {"status": {}}, "schema": {"openAPIV3Schema": schema},
    });
    json!({
        "apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition",
        "metadata": {"name": "things.example.com"},
        "spec": {
            "group": "example.com", "scope": "Namespaced", "versions": [version],
            "names": {"kind": "Thing", "plural": "things"},
        },
    })
}

pub(crate) fn object(kind: &str, name: &str, mut rest: Value) -> Value {
    (rest["apiVersion"], rest["kind"]) = (resource(kind).api_version.into(), kind.into());
    let field = if name.ends_with('-') { "generateName" } else { "name" };
    rest["metadata"][field] = name.into();
    rest
}

pub(crate) fn thing(content: &str, size: u64) -> Value {
    object("Thing", "x", json!({"spec": {"content": content, "size": size}}))
}

/// An object that `owner` controls. A name that ends in a dash is generated.
pub(crate) fn child(owner: &Value, kind: &str, name: &str, mut rest: Value) -> Value {
    rest["metadata"]["labels"] = json!({"thing": owner["metadata"]["name"]});
    rest["metadata"]["ownerReferences"] = json!([{
        "apiVersion": owner["apiVersion"], "kind": owner["kind"], "controller": true,
        "name": owner["metadata"]["name"], "uid": owner["metadata"]["uid"],
    }]);
    object(kind, name, rest)
}

pub(crate) fn content_of(thing: &Value) -> Value {
    json!({"data": {"content": thing["spec"]["content"]}})
}

pub(crate) fn settings(thing: &Value) -> Value {
    child(thing, "ConfigMap", "settings", content_of(thing))
}

pub(crate) fn pod(restart: &str) -> Value {
    json!({"spec": {"restartPolicy": restart, "containers": [{"name": "c", "image": "i:1"}]}})
}

pub(crate) fn workload(thing: &Value) -> Value {
    let mut template = pod("Always");
    template["metadata"]["labels"] = json!({"app": "x"});
    json!({"spec": {"replicas": thing["spec"]["size"], "selector": {"matchLabels": {"app": "x"}}, "template": template}})
}

pub(crate) fn name(object: &Value) -> &str {
    object["metadata"]["name"].as_str().unwrap_or_default()
}

pub(crate) fn size(thing: &Value) -> usize {
    thing["spec"]["size"].as_u64().unwrap_or(0) as usize
}

pub(crate) fn is_terminating(object: &Value) -> bool {
    !object["metadata"]["deletionTimestamp"].is_null()
}

pub(crate) fn owns(owner: &Value, object: &Value) -> bool {
    let mut references = object["metadata"]["ownerReferences"].as_array().into_iter().flatten();
    references.any(|it| it["uid"] == owner["metadata"]["uid"])
}

pub(crate) fn finalizers(object: &Value) -> Vec<Value> {
    object["metadata"]["finalizers"].as_array().cloned().unwrap_or_default()
}

pub(crate) fn has_code<T>(result: &kube::Result<T>, code: u16) -> bool {
    matches!(result, Err(kube::Error::Api(status)) if status.code == code)
}

pub(crate) fn resource(kind: &str) -> ApiResource {
    let group = match kind {
        "Thing" => "example.com",
        "Deployment" | "StatefulSet" => "apps",
        "Job" => "batch",
        "Lease" => "coordination.k8s.io",
        _ => "",
    };
    ApiResource::from_gvk(&GroupVersionKind::gvk(group, "v1", kind))
}

/// How a controller is put together. The default is sound.
#[derive(Clone, Copy)]
pub(crate) struct Wiring {
    /// The kind that it keeps a second cache of.
    pub(crate) cached: &'static str,
    pub(crate) wakes_for_children: bool,
    pub(crate) waits_for_cache: bool,
    pub(crate) retries: bool,
    pub(crate) takes_any_version: bool,
    pub(crate) only_new_generations: bool,
}

pub(crate) const SOUND: Wiring = Wiring {
    cached: "ConfigMap",
    wakes_for_children: true,
    waits_for_cache: true,
    retries: true,
    takes_any_version: false,
    only_new_generations: false,
};

pub(crate) struct Context {
    pub(crate) client: Client,
    /// Whether to play the correct twin of a seeded fault.
    pub(crate) is_fixed: bool,
    /// Lost in a crash.
    pub(crate) memory: Mutex<BTreeMap<String, tokio::time::Instant>>,
    cache: Store<DynamicObject>,
}

pub(crate) type Cx = Arc<Context>;

pub(crate) async fn operate<F>(
    client: Client,
    wiring: Wiring,
    is_fixed: bool,
    reconcile: fn(Value, Cx) -> F,
) where
    F: Future<Output = Done> + Send + 'static,
{
    let config = watcher::Config::default();
    let config = match wiring.takes_any_version {
        // kube asks for any version only if it does not page.
        true => watcher::Config { page_size: None, ..config.any_semantic() },
        false => config,
    };
    let follow = |kind: &str| {
        let (writer, api) = (
            Writer::new(resource(kind)),
            Api::<DynamicObject>::all_with(client.clone(), &resource(kind)),
        );
        (writer.as_reader(), watcher(api, config.clone()).default_backoff().reflect(writer))
    };
    let ((things, thing_events), (cache, cached_events)) = (follow("Thing"), follow(wiring.cached));
    let triggers = match wiring.only_new_generations {
        true => thing_events
            .applied_objects()
            .predicate_filter(predicates::generation, Default::default())
            .boxed(),
        false => thing_events.applied_objects().boxed(),
    };
    let children = cached_events
        .touched_objects()
        .filter(move |_| std::future::ready(wiring.wakes_for_children));
    let context = Context { client, is_fixed, memory: Mutex::default(), cache };
    let reconcile = move |thing: Arc<DynamicObject>, cx: Cx| async move {
        if wiring.waits_for_cache {
            cx.cache.wait_until_ready().await.unwrap();
        }
        reconcile(plain("Thing", &thing), cx).await
    };
    let retry = move |_, _: &_, _| if wiring.retries { again_in(5) } else { idle() }.unwrap();
    Controller::for_stream_with(triggers, things, resource("Thing"))
        .owns_stream_with(children, resource(wiring.cached))
        .run(reconcile, retry, Arc::new(context))
        .for_each(|_| async {})
        .await;
}

fn plain(kind: &str, dynamic: &DynamicObject) -> Value {
    object(kind, dynamic.metadata.name.as_deref().unwrap(), serde_json::to_value(dynamic).unwrap())
}

impl Context {
    pub(crate) fn api(&self, kind: &str) -> Api<DynamicObject> {
        Api::default_namespaced_with(self.client.clone(), &resource(kind))
    }

    fn api_of(&self, object: &Value) -> Api<DynamicObject> {
        let (kind, namespace) =
            (object["kind"].as_str().unwrap(), object["metadata"]["namespace"].as_str());
        Api::namespaced_with(self.client.clone(), namespace.unwrap_or("default"), &resource(kind))
    }

    /// In order of their names.
    pub(crate) fn cached(&self, kind: &str) -> Vec<Value> {
        let mut all: Vec<_> = self.cache.state().iter().map(|it| plain(kind, it)).collect();
        all.sort_by_key(|it| name(it).to_owned());
        all
    }

    pub(crate) async fn get(&self, kind: &str, name: &str) -> kube::Result<Option<Value>> {
        Ok(self.api(kind).get_opt(name).await?.map(|it| plain(kind, &it)))
    }

    pub(crate) async fn list(&self, kind: &str, labels: &str) -> kube::Result<Vec<Value>> {
        Ok(self
            .api(kind)
            .list(&ListParams::default().labels(labels))
            .await?
            .iter()
            .map(|it| plain(kind, it))
            .collect())
    }

    pub(crate) async fn create(&self, object: &Value) -> kube::Result<Value> {
        let created = self
            .api_of(object)
            .create(&Default::default(), &serde_json::from_value(object.clone()).unwrap())
            .await?;
        Ok(serde_json::to_value(created).unwrap())
    }

    pub(crate) async fn replace(&self, object: &Value) -> kube::Result<Value> {
        let dynamic = serde_json::from_value(object.clone()).unwrap();
        Ok(serde_json::to_value(
            self.api_of(object).replace(name(object), &Default::default(), &dynamic).await?,
        )
        .unwrap())
    }

    pub(crate) async fn apply(&self, object: &Value) -> kube::Result<Value> {
        let (options, patch) = (PatchParams::apply("kit").force(), Patch::Apply(object));
        Ok(serde_json::to_value(self.api_of(object).patch(name(object), &options, &patch).await?)
            .unwrap())
    }

    pub(crate) async fn merge(&self, object: &Value, patch: Value) -> kube::Result<Value> {
        let merged = self
            .api_of(object)
            .patch(name(object), &Default::default(), &Patch::Merge(patch))
            .await?;
        Ok(serde_json::to_value(merged).unwrap())
    }

    pub(crate) async fn set_status(&self, thing: &Value, status: Value) -> kube::Result<()> {
        self.patch_status(
            thing,
            json!({"metadata": {"uid": thing["metadata"]["uid"]}, "status": status}),
        )
        .await
    }

    /// Only if `thing` is its latest state.
    pub(crate) async fn update_status(&self, thing: &Value, status: Value) -> kube::Result<()> {
        let metadata = json!({"resourceVersion": thing["metadata"]["resourceVersion"]});
        self.patch_status(thing, json!({"metadata": metadata, "status": status})).await
    }

    async fn patch_status(&self, thing: &Value, patch: Value) -> kube::Result<()> {
        self.api_of(thing)
            .patch_status(name(thing), &Default::default(), &Patch::Merge(patch))
            .await
            .map(drop)
    }

    /// Whatever has that name, if anything.
    pub(crate) async fn delete(&self, kind: &str, name: &str) -> kube::Result<()> {
        let deleted = self.api(kind).delete(name, &DeleteParams::background()).await;
        if has_code(&deleted, 404) { Ok(()) } else { deleted.map(drop) }
    }

    /// Just that state of that object.
    pub(crate) async fn delete_exactly(&self, object: &Value) -> kube::Result<()> {
        let [uid, resource_version] =
            ["uid", "resourceVersion"].map(|it| object["metadata"][it].as_str().map(Into::into));
        let options =
            DeleteParams::background().preconditions(Preconditions { uid, resource_version });
        self.api_of(object).delete(name(object), &options).await.map(drop)
    }

    /// Adds the finalizer, or removes it from a terminating object.
    pub(crate) async fn settle_finalizer(&self, thing: &Value) -> kube::Result<()> {
        let (old, mut new) = (finalizers(thing), finalizers(thing));
        if is_terminating(thing) {
            new.retain(|it| it != FINALIZER);
        } else if !old.contains(&FINALIZER.into()) {
            new.push(FINALIZER.into());
        }
        let metadata =
            json!({"finalizers": new, "resourceVersion": thing["metadata"]["resourceVersion"]});
        if old == new {
            Ok(())
        } else {
            self.merge(thing, json!({"metadata": metadata})).await.map(drop)
        }
    }
}

/// With the definition, and no workload yet.
pub(crate) fn bare<F>(
    wiring: Wiring,
    is_fixed: bool,
    reconcile: fn(Value, Cx) -> F,
) -> ControllerTest
where
    F: Future<Output = Done> + Send + 'static,
{
    watchcheck::controller!(move |client| operate(client, wiring, is_fixed, reconcile))
        .given(definition())
}

/// The same, with two edits.
pub(crate) fn usual<F>(
    wiring: Wiring,
    is_fixed: bool,
    reconcile: fn(Value, Cx) -> F,
) -> ControllerTest
where
    F: Future<Output = Done> + Send + 'static,
{
    bare(wiring, is_fixed, reconcile).apply(thing("one", 2)).apply(thing("two", 1))
}

#[track_caller]
pub(crate) fn assert_shows(report: &Report, rule: &str, cause: &str, level: Level) {
    let is_it = |it: &watchcheck::Finding| {
        (it.rule.as_str(), it.cause.as_str(), it.level) == (rule, cause, level)
    };
    assert!(report.findings.iter().any(is_it), "no {rule}: {cause} in\n{}", brief(report));
}

#[track_caller]
pub(crate) fn assert_passes(report: &Report) {
    assert_eq!(report.verdict(), Verdict::Pass, "\n{}", brief(report));
}

fn brief(report: &Report) -> String {
    let first =
        report.findings.iter().filter(|it| it.is_failure()).take(1).map(ToString::to_string);
    let causes = report.findings.iter().map(|it| format!("{} {} {}", it.level, it.rule, it.cause));
    first.chain(causes).chain(report.inconclusive.clone()).collect::<Vec<_>>().join("\n")
}

/// The seeded fault is found among the single disturbances unless it `needs` combinations too, and its
/// fixed twin passes the same search with no sign of it.
#[track_caller]
pub(crate) fn assert_told_apart(
    test: impl Fn(bool) -> ControllerTest,
    needs: u64,
    (rule, cause, level): (&str, &str, Level),
) {
    assert_shows(&test(false).cases(needs).report(), rule, cause, level);
    let fixed = test(true).cases(needs).report();
    assert_passes(&fixed);
    assert!(fixed.findings.iter().all(|it| it.cause != cause), "{fixed}");
}
