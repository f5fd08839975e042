//! Creates, changes and removes the probe's own objects, and no others.

use std::collections::{BTreeMap, BTreeSet};
use std::str::FromStr;
use std::time::{Duration, Instant};

use http::Method;
use serde_json::{Map, Value, json};
use serde_saphyr::Error as YamlError;
use serde_saphyr::budget::BudgetBreach;
use tokio::time::{sleep, timeout};
use watchcheck_model::probe::{Item, PICKED_LABEL, RUN_LABEL, Write};

use super::Halt;
use super::history::Op;
use super::recorder::Recorder;
use super::transport::Failure;

/// A label and not an annotation, since servers that project other objects keep only labels.
const COUNTER_LABEL: &str = "watchcheck.dev/write";
const CONFLICTS_MAX: usize = 8;
const CLEAN_UP: Duration = Duration::from_secs(8);
const POLL: Duration = Duration::from_millis(100);

/// One object, as YAML or JSON, of which a probe writes copies under names of its own.
#[derive(Clone)]
pub struct Template(Value);

impl std::fmt::Debug for Template {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "Template({})", self.0["kind"])
    }
}

impl FromStr for Template {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let documents: Vec<Value> =
            serde_saphyr::from_multiple(text).map_err(|error| explain_yaml(&error))?;
        let Ok([Value::Object(mut object)]) = <[Value; 1]>::try_from(documents) else {
            return Err("it must hold exactly one object".to_owned());
        };
        if !["apiVersion", "kind"].iter().all(|key| object.get(*key).is_some_and(Value::is_string))
        {
            return Err("the object needs an apiVersion and a kind".to_owned());
        }
        // Finalizers and owners would hand the copies' lives to someone else.
        let mut metadata = match object.remove("metadata") {
            Some(Value::Object(metadata)) => metadata,
            None | Some(Value::Null) => Map::new(),
            Some(_) => return Err("the object's metadata must be a map".to_owned()),
        };
        metadata.retain(|key, _| matches!(key.as_str(), "namespace" | "labels" | "annotations"));
        if metadata.get("labels").is_some_and(|labels| !labels.is_object() && !labels.is_null()) {
            return Err("the object's labels must be a map".to_owned());
        }
        object.remove("status");
        object.insert("metadata".to_owned(), metadata.into());
        Ok(Self(object.into()))
    }
}

/// The parser's own message quotes the text, which may be a Secret.
fn explain_yaml(error: &YamlError) -> String {
    let mut cause = error.without_snippet();
    while let YamlError::AliasError { error, .. } = cause {
        cause = error.without_snippet();
    }
    let problem = match cause {
        YamlError::Budget { breach: BudgetBreach::Depth { .. }, .. } => {
            "it nests deeper than the limit of 64 levels"
        }
        YamlError::Budget { .. } | YamlError::AliasReplayLimitExceeded { .. } => {
            "it is over the limit of 250000 values, or has too many aliases or documents"
        }
        _ => "it is neither YAML nor JSON",
    };
    let line = error.location().map(|place| format!(" (line {})", place.line()));
    format!("{problem}{}", line.unwrap_or_default())
}

impl Template {
    pub(super) fn namespace(&self) -> Option<&str> {
        self.0["metadata"]["namespace"].as_str()
    }
}

/// An object as the server last gave it.
struct Stored {
    item: Item,
    json: Value,
}

pub(super) struct Writer<'a> {
    recorder: &'a Recorder,
    template: &'a Template,
    stored: BTreeMap<String, Stored>,
    /// The names that may exist, each noted before its create was sent.
    made: BTreeSet<String>,
    count: usize,
}

impl<'a> Writer<'a> {
    pub(super) fn new(recorder: &'a Recorder, template: &'a Template) -> Self {
        Self { recorder, template, stored: BTreeMap::new(), made: BTreeSet::new(), count: 0 }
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
        let before = match after {
            Some(after) => self.stored.insert(name, after),
            None => self.stored.remove(&name),
        };
        let before = before.map(|stored| stored.item);
        // A server that dropped the change owes no event for it.
        if before.as_ref().map(|item| &item.version) != item.as_ref().map(|item| &item.version) {
            let write = Write { sent, ended: self.recorder.now(), before, after: item };
            self.recorder.transcript().writes.push(write);
        }
        Ok(())
    }

    async fn create(&mut self, name: &str, picked: bool) -> Result<Option<Stored>, Failure> {
        let collection = &self.recorder.collection;
        let mut object = self.template.0.clone();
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
            match self.exchange(Method::PUT, &url, Some(&object)).await {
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
        match item.filter(|item| ours(item) && !item.version.is_empty()).zip(json) {
            Some((item, json)) => Ok(Stored { item, json }),
            None => Err(Failure::Unusable("the answer is not that object with a version")),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_template_past_a_limit_is_refused_by_that_limit() {
        let indented: String = (0..70).map(|depth| format!("{}a:\n", " ".repeat(depth))).collect();
        let doubling = |n| format!("a{n}: &a{n} [*a{0}, *a{0}]\n", n - 1);
        let aliases: String = (1..30).map(doubling).collect();
        for (text, limit) in [
            (indented, "limit of 64 levels"),
            (format!("a: {}{}", "[".repeat(70), "]".repeat(70)), "limit of 64 levels"),
            (format!("{}1{}", "{\"a\":".repeat(9999), "}".repeat(9999)), "limit of 64 levels"),
            (format!("a0: &a0 x\n{aliases}"), "limit of 250000 values"),
        ] {
            let error = text.parse::<Template>().unwrap_err();
            assert!(error.contains(limit), "{}: {error}", &text[..20]);
        }
    }
}
