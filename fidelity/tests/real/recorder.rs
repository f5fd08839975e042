//! Plays a history on the real server and writes down what it answers.

use std::collections::{BTreeMap, HashMap};

use anyhow::{Context, Result, bail};
use http::Method;
use serde_json::{Value, json};
use tokio::time::timeout;
use watchcheck_fidelity::{Entry, Flavor, Recording, line};
use watchcheck_model::{Key, Labels, Object, Scope, Token, Version};

use crate::apiserver::{Events, PATIENCE, Remote, read_whole, version_of};
use crate::history::{At, LABELS, NAMES, NAMESPACES, Op, Query};

/// A resource of which the server holds no objects of its own.
#[derive(Clone, Copy)]
pub(crate) struct Resource {
    pub(crate) plural: &'static str,
    root: &'static str,
    api_version: &'static str,
    kind: &'static str,
}

pub(crate) const RESOURCES: [Resource; 2] = [
    Resource { plural: "podtemplates", root: "/api/v1", api_version: "v1", kind: "PodTemplate" },
    Resource {
        plural: "widgets",
        root: "/apis/watchcheck.test/v1",
        api_version: "watchcheck.test/v1",
        kind: "Widget",
    },
];

/// Plays one history after another. They cannot overlap, because a compaction reaches them all.
pub(crate) struct Recorder {
    api: Remote,
    etcd: Remote,
    flavor: Flavor,
    resource: Resource,
    /// A watch on everything. The answer to a delete has no version, so it comes from here.
    monitor: Events,
    monitored: Version,
    /// The version of the last write to the resource.
    written: Version,
    compacted: Version,
    objects: BTreeMap<Key, Version>,
    created: HashMap<String, Version>,
    entries: Vec<Entry>,
}

/// A continue token, as the server wrote it and as the model knows it.
struct Cursor {
    query: Query,
    text: String,
    token: Token,
}

struct OpenWatch {
    entry: usize,
    scope: Scope,
    from: Version,
    events: Events,
    lines: Vec<String>,
}

impl Recorder {
    pub(crate) async fn new(
        api: Remote,
        etcd: Remote,
        flavor: Flavor,
        resource: Resource,
    ) -> Result<Self> {
        for namespace in NAMESPACES {
            api.create_namespace(namespace).await?;
        }
        let everything = format!("{}/{}", resource.root, resource.plural);
        let listed = api
            .expect(Method::GET, &format!("{everything}?resourceVersion=0"), &Value::Null)
            .await?;
        let monitored = version_of(&listed)?;
        let watch =
            format!("{everything}?watch=1&timeoutSeconds=86400&resourceVersion={monitored}");
        let monitor = Events::new(api.send(Method::GET, &watch, &Value::Null).await?);
        let mut recorder = Self {
            api,
            etcd,
            flavor,
            resource,
            monitor,
            monitored,
            written: monitored,
            compacted: 0,
            objects: BTreeMap::new(),
            created: HashMap::new(),
            entries: Vec::new(),
        };
        recorder.empty_collection().await?;
        recorder.compact(recorder.written).await?;
        Ok(recorder)
    }

    pub(crate) async fn record(&mut self, history: &[Op]) -> Result<Recording> {
        self.entries = vec![Entry::Start { flavor: self.flavor, version: self.written }];
        self.created.clear();
        let (mut cursor, mut watches) = (None::<Cursor>, Vec::new());
        for op in history {
            match op {
                Op::Put { namespace, name, labels } => {
                    self.put(Key::new(namespace, name), labels).await?
                }
                Op::Delete { namespace, name } => self.delete(Key::new(namespace, name)).await?,
                Op::Churn => self.churn().await?,
                Op::Compact(back) => self.compact(self.back(*back)).await?,
                Op::List(query) => cursor = self.list(query, None).await?.or(cursor),
                Op::Continue(other) => {
                    let Some(from) = &cursor else { continue };
                    let query = from.continuation(other.as_ref());
                    cursor = self.list(&query, Some(from)).await?.or(cursor);
                }
                Op::Watch(query) => watches.extend(self.open(query).await?),
            }
        }
        for watch in watches {
            self.close(watch).await?;
        }
        self.empty_collection().await?;
        Ok(Recording { entries: std::mem::take(&mut self.entries) })
    }

    /// Ends on a delete, so that the next history starts at a version that the cache has reached.
    async fn empty_collection(&mut self) -> Result<()> {
        if self.objects.is_empty() {
            self.put(Key::new(NAMESPACES[0], NAMES[0]), "").await?;
        }
        for key in self.objects.keys().cloned().collect::<Vec<_>>() {
            self.delete(key).await?;
        }
        Ok(())
    }

    fn collection(&self, key: &Key) -> String {
        format!("{}/namespaces/{}/{}", self.resource.root, key.namespace(), self.resource.plural)
    }

    async fn put(&mut self, key: Key, labels: &str) -> Result<()> {
        let labels: Labels = labels.parse().map_err(anyhow::Error::msg)?;
        let previous = self.objects.get(&key);
        let body = json!({
            "apiVersion": self.resource.api_version,
            "kind": self.resource.kind,
            "metadata": {
                "name": key.name(),
                "resourceVersion": previous.map(Version::to_string),
                "labels": labels.iter().collect::<BTreeMap<_, _>>(),
                // A write that changes nothing gets no new version.
                "annotations": {"after": self.written.to_string()},
            },
            "template": {"spec": {"containers": [{"name": "c", "image": "i"}]}},
        });
        let (method, uri) = match previous {
            Some(_) => (Method::PUT, format!("{}/{}", self.collection(&key), key.name())),
            None => (Method::POST, self.collection(&key)),
        };
        let stored = self.api.expect(method, &uri, &body).await?;
        self.written = version_of(&stored)?;
        self.created.entry(text(&stored["metadata"]["uid"]).into()).or_insert(self.written);
        self.objects.insert(key.clone(), self.written);
        self.entries.push(Entry::Put { object: key, labels, version: self.written });
        Ok(())
    }

    async fn delete(&mut self, key: Key) -> Result<()> {
        let uri = format!("{}/{}", self.collection(&key), key.name());
        let version = match self.api.call(Method::DELETE, &uri, &Value::Null).await? {
            (404, _) => None,
            (200, _) => {
                self.await_monitor(self.written + 1).await?;
                self.written = self.monitored;
                Some(self.written)
            }
            (code, answer) => bail!("a delete was answered with {code}: {answer}"),
        };
        self.objects.remove(&key);
        self.entries.push(Entry::Delete { object: key, version });
        Ok(())
    }

    async fn churn(&mut self) -> Result<()> {
        let other =
            json!({"metadata": {"name": "churn", "labels": {"after": self.back(0).to_string()}}});
        // For this kind a PUT creates as well as replaces.
        let uri = "/api/v1/namespaces/a/endpoints/churn";
        let stored = self.api.expect(Method::PUT, uri, &other).await?;
        self.entries.push(Entry::Churn(version_of(&stored)?));
        Ok(())
    }

    async fn compact(&mut self, version: Version) -> Result<()> {
        if version > self.compacted {
            // Otherwise the compaction could overtake the monitor, or the watch cache.
            self.await_monitor(self.written).await?;
            self.etcd.compact(version).await?;
            self.compacted = version;
            self.entries.push(Entry::Compact(version));
        }
        Ok(())
    }

    async fn await_monitor(&mut self, version: Version) -> Result<()> {
        while self.monitored < version {
            let event = timeout(PATIENCE, self.monitor.next()).await??;
            self.monitored = version_of(&event.context("the monitoring watch closed")?["object"])?;
        }
        Ok(())
    }

    fn back(&self, writes: usize) -> Version {
        let versions = self.entries.iter().rev().filter_map(Entry::written);
        versions.take(writes + 1).last().unwrap_or(self.written)
    }

    fn version(&self, query: &Query) -> Option<Version> {
        match query.version {
            At::Unset => None,
            At::Zero => Some(0),
            At::Back(writes) => Some(self.back(writes)),
            At::Ahead(versions) => Some(self.back(0) + versions),
            // A built-in resource's watch cache is as old as etcd, so nothing predates it.
            At::Ancient if self.flavor.cached && self.resource.root == "/api/v1" => {
                Some(self.back(99))
            }
            At::Ancient => Some(2),
        }
    }

    /// The URI as it is recorded, which leaves out the resource, and as it is sent.
    fn uris(&self, query: &Query, watch: bool) -> (String, String) {
        let parameters = [
            ("watch", watch.then(|| "true".into())),
            ("labelSelector", query.labels.map(String::from)),
            ("fieldSelector", query.fields.map(String::from)),
            ("resourceVersion", self.version(query).map(|version| version.to_string())),
            ("resourceVersionMatch", query.version_match.map(String::from)),
            ("limit", query.limit.map(|limit| limit.to_string())),
            ("allowWatchBookmarks", query.bookmarks.then(|| "true".into())),
            ("sendInitialEvents", query.initial_events.map(|send| send.to_string())),
        ];
        let mut parameters: BTreeMap<_, _> =
            parameters.into_iter().filter_map(|(name, value)| Some((name, value?))).collect();
        parameters.extend(query.malformed.map(|(name, value)| (name, value.into())));
        let text =
            form_urlencoded::Serializer::new(String::new()).extend_pairs(parameters).finish();
        let path = query.namespace.map_or("/".into(), |name| format!("/namespaces/{name}/"));
        let Resource { root, plural, .. } = self.resource;
        (format!("{path}?{text}"), format!("{root}{path}{plural}?{text}"))
    }

    async fn list(&mut self, query: &Query, from: Option<&Cursor>) -> Result<Option<Cursor>> {
        let (uri, mut sent) = self.uris(query, false);
        sent.extend(from.map(|from| format!("&continue={}", from.text)));
        let (code, body) = self.api.call(Method::GET, &sent, &Value::Null).await?;
        let (mut answer, mut next) = (vec![failure("HTTP", code, &body)], None);
        if code == 200 {
            let items = body["items"].as_array().context("a page without items")?;
            let items = items.iter().map(|item| self.object(item)).collect::<Result<Vec<_>>>()?;
            let (version, token) = (version_of(&body)?, text(&body["metadata"]["continue"]));
            let remaining = body["metadata"]["remainingItemCount"].as_u64();
            answer = vec![line::page(version, !token.is_empty(), remaining)];
            answer.extend(items.iter().map(line::object));
            next = (!token.is_empty() && !query.gets_faulty_token()).then(|| Cursor {
                query: query.clone(),
                text: token.into(),
                token: Token { version, after: items.last().map(|last| last.key.clone()) },
            });
        }
        self.entries.push(Entry::List { uri, token: from.map(|from| from.token.clone()), answer });
        Ok(next)
    }

    async fn open(&mut self, query: &Query) -> Result<Option<OpenWatch>> {
        let scope = Scope {
            namespace: query.namespace.map(Into::into),
            labels: query.labels.unwrap_or_default().parse().map_err(anyhow::Error::msg)?,
            fields: query.fields.unwrap_or_default().parse().map_err(anyhow::Error::msg)?,
        };
        // Nothing could show that a watch which matches no object has caught up.
        if inside(&scope).is_none() {
            return Ok(None);
        }
        let (uri, sent) = self.uris(query, true);
        let response = self.api.send(Method::GET, &sent, &Value::Null).await?;
        let (entry, until) = (self.entries.len(), self.back(0));
        if response.status() != 200 {
            let (code, body) = read_whole(response).await?;
            self.entries.push(Entry::Watch {
                uri,
                until,
                answer: vec![failure("HTTP", code, &body)],
            });
            return Ok(None);
        }
        let from = self.version(query).unwrap_or_default();
        self.entries.push(Entry::Watch { uri, until, answer: Vec::new() });
        Ok(Some(OpenWatch { entry, scope, from, events: Events::new(response), lines: Vec::new() }))
    }

    /// Reads a watch up to a write that it must report, so that no time is spent on silence.
    async fn close(&mut self, mut watch: OpenWatch) -> Result<()> {
        let (key, labels) = inside(&watch.scope).context("the scope is empty")?;
        self.put(key.clone(), labels).await?;
        while self.written <= watch.from {
            self.put(key.clone(), labels).await?;
        }
        // That write may still be part of the initial state. One after the first event is not.
        if self.read_event(&mut watch).await?.is_some() {
            self.put(key, labels).await?;
            while self.read_event(&mut watch).await?.is_some_and(|at| at < self.written) {}
        }
        if let Entry::Watch { until, answer, .. } = &mut self.entries[watch.entry] {
            (*until, *answer) = (self.written, watch.lines);
        }
        Ok(())
    }

    /// Notes the next event and returns its version, unless the watch is over.
    async fn read_event(&self, watch: &mut OpenWatch) -> Result<Option<Version>> {
        loop {
            let event = match timeout(PATIENCE, watch.events.next()).await {
                Ok(Ok(Some(event))) => event,
                ending => {
                    watch.lines.push(format!("ENDED {ending:?}"));
                    return Ok(None);
                }
            };
            let object = &event["object"];
            let marked = object["metadata"]["annotations"]["k8s.io/initial-events-end"] == "true";
            watch.lines.push(match text(&event["type"]) {
                "ERROR" => {
                    let code = object["code"].as_u64().context("an error without a code")?;
                    watch.lines.push(failure("ERROR", code.try_into()?, object));
                    return Ok(None);
                }
                // An ordinary bookmark follows the clock, which a history does not control.
                "BOOKMARK" if !marked => continue,
                "BOOKMARK" => line::bookmark(version_of(object)?, true),
                kind => format!("{kind} {}", line::object(&self.object(object)?)),
            });
            return version_of(object).map(Some);
        }
    }

    fn object(&self, value: &Value) -> Result<Object> {
        let metadata = &value["metadata"];
        let labels = metadata["labels"].as_object().into_iter().flatten();
        let labels: Vec<_> =
            labels.map(|(name, value)| format!("{name}={}", text(value))).collect();
        Ok(Object {
            key: Key::new(text(&metadata["namespace"]), text(&metadata["name"])),
            created: self.created.get(text(&metadata["uid"])).copied().unwrap_or_default(),
            version: version_of(value)?,
            labels: labels.join(",").parse().map_err(anyhow::Error::msg)?,
            undecodable: false,
        })
    }
}

impl Cursor {
    /// A real token is relative to its namespace, and the model's is not, so the namespace stays.
    fn continuation(&self, other: Option<&Query>) -> Query {
        let Query { namespace, fields, .. } = self.query;
        match other {
            Some(other) => Query { namespace, fields, malformed: None, ..other.clone() },
            None => Query { version: At::Unset, version_match: None, ..self.query.clone() },
        }
    }
}

/// Some object that `scope` matches.
fn inside(scope: &Scope) -> Option<(Key, &'static str)> {
    let keys = NAMESPACES.iter().flat_map(|namespace| NAMES.map(|name| Key::new(namespace, name)));
    keys.flat_map(|key| LABELS.map(|labels| (key.clone(), labels))).find(|(key, labels)| {
        let (key, labels) = (key.clone(), labels.parse().unwrap_or_default());
        scope.contains(&Object { key, labels, created: 1, version: 1, undecodable: false })
    })
}

fn failure(sent_as: &str, code: u16, status: &Value) -> String {
    line::failure(sent_as, code, text(&status["reason"]), text(&status["message"]))
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}
