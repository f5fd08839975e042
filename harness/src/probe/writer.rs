//! Creates, changes and removes the probe's own objects, and no others.

use std::collections::{BTreeMap, BTreeSet};
use std::time::{Duration, Instant};

use http::Method;
use serde_json::{Value, json};
use tokio::time::{sleep, timeout};
use watchcheck_model::server_check::{Item, PICKED_LABEL, RUN_LABEL, Write};

use super::halt::Halt;
use super::history::Op;
use super::recorder::Transcriber;
use super::template::Template;
use super::transport::Failure;

/// A label and not an annotation, since servers that project other objects keep only labels.
const COUNTER_LABEL: &str = "watchcheck.dev/write";
const CONFLICTS_MAX: usize = 8;
const CLEAN_UP: Duration = Duration::from_secs(8);
const POLL: Duration = Duration::from_millis(100);

/// An object as the server last gave it.
struct Stored {
    item: Item,
    json: Value,
}

pub(super) struct Writer<'a> {
    recorder: &'a Transcriber,
    template: &'a Template,
    stored: BTreeMap<String, Stored>,
    /// The names that may exist, each noted before its create was sent.
    made: BTreeSet<String>,
    count: usize,
    /// Whether the server has turned out to know no `PUT`.
    patches: bool,
}

impl<'a> Writer<'a> {
    pub(super) fn new(recorder: &'a Transcriber, template: &'a Template) -> Self {
        Self {
            recorder,
            template,
            stored: BTreeMap::new(),
            made: BTreeSet::new(),
            count: 0,
            patches: false,
        }
    }

    pub(super) fn patches(&self) -> bool {
        self.patches
    }

    /// Makes one write and records it. After a failure the history is unknown, so the probe ends.
    pub(super) async fn apply(&mut self, number: usize, op: Op) -> Result<(), Halt> {
        self.recorder.may_go_on()?;
        self.count += 1;
        let name = self.recorder.collection.own_name(number);
        let sent = self.recorder.now();
        let (verb, written) = match op {
            Op::Create { picked } => ("create", self.create(&name, picked).await),
            Op::Touch | Op::Toggle => ("update", self.update(&name, op == Op::Toggle).await),
            Op::Delete => ("delete", self.delete(&name).await),
        };
        let after = written.map_err(|failure| {
            let cause =
                format!("cannot {verb} {name}: {}", self.recorder.transport.explain(&failure));
            match failure.code() {
                Some(400..=499) if self.count == 1 => Halt::Error(cause),
                Some(401 | 403) => Halt::Error(cause),
                _ => Halt::CutOff(cause),
            }
        })?;
        let item = after.as_ref().map(|stored| stored.item.clone());
        let count = self.count.to_string();
        let took_effect =
            after.as_ref().is_some_and(|it| it.json["metadata"]["labels"][COUNTER_LABEL] == count);
        let before = match after {
            Some(after) => self.stored.insert(name, after),
            None => self.stored.remove(&name),
        };
        let before = before.map(|stored| stored.item);
        let collection = &self.recorder.collection;
        let url = match &before {
            Some(before) => self.url(&before.name),
            None => collection.path(&collection.namespace),
        };
        let is_new_state = before.as_ref().map(Item::state) != item.as_ref().map(Item::state);
        let write = Write { url, sent, ended: self.recorder.now(), before, after: item };
        // A server that dropped the change owes neither an event nor a version for it.
        if is_new_state {
            self.recorder.transcript().writes.push(write);
        } else if took_effect {
            self.recorder.transcript().unversioned_write.get_or_insert(write);
        }
        Ok(())
    }

    async fn create(&mut self, name: &str, picked: bool) -> Result<Option<Stored>, Failure> {
        let collection = &self.recorder.collection;
        let mut object = self.template.object().clone();
        object["metadata"]["name"] = json!(name);
        object["metadata"]["namespace"] = json!(collection.namespace);
        self.label(&mut object, picked);
        self.made.insert(name.to_owned());
        let created = self
            .exchange(Method::POST, &collection.path(&collection.namespace), Some(&object))
            .await;
        if let Err(Failure::Refused(refusal)) = &created
            && (400..500).contains(&refusal.code)
        {
            self.made.remove(name);
        }
        // A server may decorate the name.
        let created = created?;
        if created.item.name != name && created.item.own {
            self.made.insert(created.item.name.clone());
        }
        Ok(Some(created))
    }

    /// Controllers may write to the probe's objects too, so a conflict is retried.
    async fn update(&mut self, name: &str, toggle: bool) -> Result<Option<Stored>, Failure> {
        let mut conflicts = 0;
        loop {
            let Some(current) = self.stored.get(name) else { return Ok(None) };
            let (mut object, url) = (current.json.clone(), self.url(&current.item.name));
            self.label(&mut object, current.item.picked != toggle);
            let (method, body) = match self.patches {
                true => (Method::PATCH, label_patch(&object)),
                false => (Method::PUT, object),
            };
            match self.exchange(method, &url, Some(&body)).await {
                Err(failure)
                    if !self.patches && matches!(failure.code(), Some(404 | 405 | 501)) =>
                {
                    self.patches = true;
                }
                Err(failure) if failure.code() == Some(409) && conflicts < CONFLICTS_MAX => {
                    conflicts += 1;
                    let current = self.exchange(Method::GET, &url, None).await?;
                    self.stored.insert(name.to_owned(), current);
                }
                updated => return updated.map(Some),
            }
        }
    }

    async fn delete(&mut self, name: &str) -> Result<Option<Stored>, Failure> {
        let Some(current) = self.stored.get(name) else { return Ok(None) };
        let name = current.item.name.clone();
        let removed = timeout(self.recorder.transport.timeout, self.remove(&name)).await;
        removed.unwrap_or(Err(Failure::Stalled))?;
        self.made.remove(&name);
        Ok(None)
    }

    /// Deletes an object and waits until it is gone, which a finalizer may delay.
    async fn remove(&self, name: &str) -> Result<(), Failure> {
        let (transport, url) = (&self.recorder.transport, self.url(name));
        let mut method = Method::DELETE;
        loop {
            match transport.fetch(method.clone(), &url, None).await {
                Err(failure) if failure.code() == Some(404) => return Ok(()),
                Err(failure) if failure.code() == Some(405) && method == Method::GET => {
                    return Ok(());
                }
                Err(failure) => return Err(failure),
                Ok(_) if method == Method::GET => sleep(POLL).await,
                Ok(_) => method = Method::GET,
            }
        }
    }

    /// Removes all that the probe made, or says what is left.
    pub(super) async fn clean_up(self) -> Result<(), String> {
        let start = Instant::now();
        let insist = async |name: &String| {
            let mut failure = Failure::Stalled;
            for _ in 0..3 {
                match timeout(CLEAN_UP.saturating_sub(start.elapsed()), self.remove(name)).await {
                    Ok(Ok(())) => return None,
                    Ok(Err(latest)) => failure = latest,
                    Err(_) => break,
                }
                sleep(POLL).await;
            }
            Some((name.clone(), failure))
        };
        let outcomes = futures::future::join_all(self.made.iter().map(insist)).await;
        let (names, failures): (Vec<_>, Vec<_>) = outcomes.into_iter().flatten().unzip();
        let Some(failure) = failures.first() else { return Ok(()) };
        let collection = &self.recorder.collection;
        Err(format!(
            "could not remove {} from {} ({}); they have the label {RUN_LABEL}={}",
            names.join(", "),
            collection.path(&collection.namespace),
            self.recorder.transport.explain(failure),
            collection.run,
        ))
    }

    fn url(&self, name: &str) -> String {
        let collection = &self.recorder.collection;
        let name: String = form_urlencoded::byte_serialize(name.as_bytes()).collect();
        format!("{}/{name}", collection.path(&collection.namespace))
    }

    fn label(&self, object: &mut Value, picked: bool) {
        let run = &self.recorder.collection.run;
        let mut labels = object["metadata"]["labels"].as_object().cloned().unwrap_or_default();
        labels.insert(RUN_LABEL.to_owned(), json!(run));
        labels.insert(COUNTER_LABEL.to_owned(), json!(self.count.to_string()));
        labels.remove(PICKED_LABEL);
        labels.extend(picked.then(|| (PICKED_LABEL.to_owned(), json!(run))));
        object["metadata"]["labels"] = labels.into();
    }

    /// A request that is answered with one of this run's objects.
    async fn exchange(
        &self,
        method: Method,
        url: &str,
        body: Option<&Value>,
    ) -> Result<Stored, Failure> {
        let bytes = self.recorder.transport.fetch(method, url, body).await?;
        let json = serde_json::from_slice::<Value>(&bytes).ok();
        let json = json.filter(|json| json["metadata"].is_object());
        let item = self.recorder.decoder().object(&bytes).ok();
        let ours = |item: &Item| item.name.contains(&self.recorder.collection.run);
        match item.filter(|item| ours(item) && item.is_told_apart()).zip(json) {
            Some((item, json)) => Ok(Stored { item, json }),
            None => {
                Err(Failure::Unusable("the answer is not that object with a version or its labels"))
            }
        }
    }
}

/// A merge patch that gives an object these labels.
fn label_patch(object: &Value) -> Value {
    let mut labels = object["metadata"]["labels"].clone();
    // A null removes it.
    labels[PICKED_LABEL] = labels.get(PICKED_LABEL).cloned().unwrap_or_default();
    json!({"metadata": {"labels": labels}})
}
