//! Plays a history on the real server and writes down what it answers.

mod writes;

use std::collections::{BTreeMap, HashMap};

use anyhow::{Context, Result, ensure};
use http::{Method, Response};
use kube::client::Body;
use serde_json::{Value, json};
use tokio::time::timeout;
use watchcheck_fidelity::{Edit, Entry, Flavor, OWN_FIELD_SELECTOR, Recording, line};
use watchcheck_model::{Key, Object, Scope, Token, Version};

use crate::apiserver::{Events, PATIENCE, Remote, read_whole, version_of};
use crate::history::{At, LABELS, NAMES, NAMESPACES, Op, Query};
use crate::reading::{self, text};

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

impl Resource {
    fn is_custom(self) -> bool {
        self.root != "/api/v1"
    }

    /// Each resource ignores the other's members.
    fn new_object(self, name: &str) -> Value {
        let Self { api_version, kind, .. } = self;
        let (metadata, spec) = (json!({"name": name}), json!({"shade": "dark"}));
        json!({"apiVersion": api_version, "kind": kind, "metadata": metadata, "spec": spec})
    }
}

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
    objects: BTreeMap<Key, Value>,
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
                Op::Edit(place, edit) => {
                    let Some(key) = self.objects.keys().cycle().nth(*place) else { continue };
                    self.edit(key.clone(), *edit).await?;
                }
                Op::Churn => self.churn().await?,
                Op::Compact(back) => self.compact(self.back(*back)).await?,
                Op::List(query) => cursor = self.list(&self.allowed(query), None).await?.or(cursor),
                Op::Continue(other) => {
                    let Some(from) = &cursor else { continue };
                    let query = from.continuation(other.as_ref());
                    let mut next = self.list(&query, Some(from)).await?;
                    if let Some(offer) = next.take_if(|next| next.token.version == Token::LATEST) {
                        next = self.list(&query, Some(&offer)).await?;
                    }
                    cursor = next.or(cursor);
                }
                Op::Watch(query) => watches.extend(self.open(&self.allowed(query)).await?),
            }
        }
        for watch in watches {
            self.close(watch).await?;
        }
        self.empty_collection().await?;
        Ok(Recording { entries: std::mem::take(&mut self.entries) })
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
            At::Ancient if self.flavor.cached && !self.resource.is_custom() => Some(self.back(99)),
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
        let response = self.api.send(Method::GET, &sent, &Value::Null).await?;
        let (answer, body, token) = if response.status() == 200 {
            let (_, body) = read_whole(response).await?;
            let items = body["items"].as_array().context("a page without items")?;
            let (version, metadata) = (version_of(&body)?, &body["metadata"]);
            let more = !text(&metadata["continue"]).is_empty();
            let head = line::page(version, more, metadata["remainingItemCount"].as_u64());
            let lines = [Ok(head)].into_iter().chain(items.iter().map(|it| self.object_line(it)));
            let last = items.last().map(|last| reading::object(last, 0)).transpose()?;
            let token = Token { version, after: last.map(|last| last.key) };
            (lines.collect::<Result<_>>()?, body, token)
        } else {
            let (line, body) = failure(response).await?;
            let after = from.and_then(|from| from.token.after.clone());
            (vec![line], body, Token { version: Token::LATEST, after })
        };
        let text = String::from(text(&body["metadata"]["continue"]));
        let goes_on = !text.is_empty() && !query.gets_faulty_token();
        let next = goes_on.then(|| Cursor { query: query.clone(), text, token });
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
            let answer = vec![failure(response).await?.0];
            self.entries.push(Entry::Watch { uri, until, answer });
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
        if reading::details(&self.objects[&key]).moved {
            self.edit(key.clone(), Edit::Move).await?;
        }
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
                    watch.lines.push(line::failure("ERROR", &reading::status(object)?));
                    return Ok(None);
                }
                // An ordinary bookmark follows the clock, which a history does not control.
                "BOOKMARK" if !marked => continue,
                "BOOKMARK" => line::bookmark(version_of(object)?, true),
                kind => format!("{kind} {}", self.object_line(object)?),
            });
            return version_of(object).map(Some);
        }
    }

    fn object_line(&self, value: &Value) -> Result<String> {
        let created = self.created.get(text(&value["metadata"]["uid"]));
        let object = reading::object(value, created.copied().unwrap_or_default())?;
        Ok(line::object(&object, value["metadata"]["generation"].as_u64().unwrap_or_default()))
    }

    /// The same query, without a selector that this resource lacks.
    fn allowed(&self, query: &Query) -> Query {
        let has_own_field = self.resource.is_custom() && self.flavor.selectable_fields();
        let fields = query.fields.filter(|fields| has_own_field || *fields != OWN_FIELD_SELECTOR);
        Query { fields, ..query.clone() }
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
        scope.contains(&Object::new(key, 1, labels))
    })
}

/// The line and the body of an HTTP failure, whose headers must say what the body does.
async fn failure(response: Response<Body>) -> Result<(String, Value)> {
    let header = response.headers().get("retry-after").cloned();
    let (code, body) = read_whole(response).await?;
    let status = reading::status(&body)?;
    let says_the_same = code == status.code && header == status.retry_after.map(Into::into);
    ensure!(says_the_same, "HTTP {code} with Retry-After {header:?} has the body {body}");
    Ok((line::failure("HTTP", &status), body))
}
