//! Plays one history on a real cluster and on the model, side by side in one namespace.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};
use http::{Method, Request};
use serde_json::{Value, json};
use tokio::time::{sleep, timeout};
use watchcheck_model::api::{Answer, Head};
use watchcheck_model::cluster::{Actor, Actors, Cluster, Manifest, Origin, Verb};

use super::history::{History, Step};
use super::samples::Sample;
use super::side::{Side, difference};
use crate::apiserver::{Events, PATIENCE, Remote, read_whole, version_of};
use crate::required;

/// How long the real collector gets to do what the model's did, once it has been seen to work.
const COLLECTION_TIME: Duration = Duration::from_secs(8);
/// This ends a history, as it makes a test inconclusive.
pub(super) const DECLINED: &str = "a call that the model declines to answer";
const COLLECTED: &str = "the collector acted";
/// A history has four objects that own each other, and so 24 orders.
const OTHER_ORDERS: u64 = 100;
const POLL: Duration = Duration::from_millis(4);

pub(super) struct Pair {
    pub(super) real: Remote,
    pub(super) model: Cluster,
    namespace: String,
    /// The real one, and the model.
    sides: [Side; 2],
    first_versions: [u64; 2],
    /// The kinds of answer that came up.
    pub(super) met: BTreeSet<String>,
}

impl Pair {
    pub(super) async fn open(namespace: &str) -> Result<Self> {
        let real = Remote::apiserver(&required::<PathBuf>("KUBECONFIG")).await?;
        let mut model = Cluster::new(Origin::default());
        let definition =
            serde_json::from_str(include_str!("../../../../subjects/apiserver/gadget-crd.json"))?;
        let own = json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": namespace}});
        for object in [&definition, &own] {
            model.put(object, "test").map_err(anyhow::Error::msg)?;
        }
        let created = real.expect(Method::POST, "/api/v1/namespaces", &own).await?;
        let (sides, first_versions) =
            ([namespace; 2].map(Side::new), [version_of(&created)?, model.version()]);
        Ok(Self {
            real,
            model,
            namespace: namespace.into(),
            sides,
            first_versions,
            met: BTreeSet::new(),
        })
    }

    pub(super) async fn play(&mut self, history: &History) -> Result<()> {
        for (index, step) in history.steps.iter().enumerate() {
            let story = || story(&history.steps[..=index]);
            // The real collector acts on what its caches hold.
            if history.has_owners && step.method == Method::DELETE {
                self.await_collector(&history.samples).await?;
            }
            let is_raced = history.has_owners && step.verb == "deletecollection";
            let mut starts = Vec::from_iter(is_raced.then(|| self.interleaved(step)).transpose()?);
            self.send(step).await.with_context(story)?;
            if self.met.contains(DECLINED) {
                return Ok(());
            }
            starts.push(self.model.clone());
            let has_acted = self.collect();
            if has_acted {
                self.met.insert(COLLECTED.into());
            }
            if is_raced {
                self.await_collector(&history.samples).await?;
            }
            if has_acted || is_raced {
                self.await_same_state(&history.samples, &starts).await.with_context(story)?;
            }
        }
        if history.has_owners {
            self.await_collector(&history.samples).await?;
        }
        self.await_same_state(&history.samples, &[])
            .await
            .with_context(|| story(&history.steps))?;
        let has_collected = self.met.contains(COLLECTED);
        // The real collector's steps are not the model's, though they lead to the same place.
        for sample in history.samples.iter().filter(|_| !has_collected) {
            self.compare_events(sample)
                .await
                .with_context(|| story(&history.steps) + "in a watch")?;
        }
        Ok(())
    }

    /// Sends a request to both, which must answer alike.
    pub(super) async fn send(&mut self, step: &Step) -> Result<()> {
        let (path, body) = self.sides[0].spell_out(step);
        let real = read_whole(
            self.real.send_as(step.method.clone(), &path, step.media_type, &body).await?,
        )
        .await?;
        let (path, body) = self.sides[1].spell_out(step);
        let model = self.ask_model(&step.method, &path, step.media_type, &body)?;
        if model.0 == 501 {
            self.met.insert(DECLINED.into());
            return Ok(());
        }
        let plain = |side: &mut Side, (code, answer): &(u16, Value)| {
            let is_unchanged =
                side.note(answer, if step.verb == "apply" { &body } else { &Value::Null });
            json!({"code": code, "answer": side.plain(answer), "unchanged": is_unchanged})
        };
        let plain = [plain(&mut self.sides[0], &real), plain(&mut self.sides[1], &model)];
        if plain[0]["code"] != plain[1]["code"] {
            bail!("{} but {}: {} but {}", real.0, model.0, real.1["message"], model.1["message"]);
        } else if let Some(place) = difference(&plain[0], &plain[1]) {
            bail!("{place}");
        }
        let reason =
            plain[0]["answer"]["reason"].as_str().filter(|_| real.0 >= 300).unwrap_or_default();
        self.met.insert(format!("{} {} {reason}", step.verb, real.0).trim().into());
        if plain[0]["unchanged"] == true && matches!(step.verb, "update" | "patch" | "apply") {
            self.met.insert("a write that changed nothing".into());
        }
        Ok(())
    }

    pub(super) fn ask_model(
        &mut self,
        method: &Method,
        path: &str,
        media_type: &str,
        body: &Value,
    ) -> Result<(u16, Value)> {
        let request = Request::builder()
            .method(method)
            .uri(path)
            .header("content-type", media_type)
            .body(())?;
        let bytes = if body.is_null() { Vec::new() } else { body.to_string().into_bytes() };
        let answer = self.model.discover(Head::of(&request)).unwrap_or_else(|| {
            let call = self.model.decode(Head::of(&request), &bytes);
            call.and_then(|call| self.model.perform(&call))
                .map_or_else(Answer::failure, |it| it.answer())
        });
        Ok((answer.head.status().as_u16(), serde_json::from_slice(&answer.body)?))
    }

    /// The model after a `deletecollection` during which the collector has acted. A real one is no single write.
    fn interleaved(&mut self, step: &Step) -> Result<Cluster> {
        let (own, (path, options)) = (self.model.clone(), self.sides[1].spell_out(step));
        let (collection, _selector) = path.split_once('?').context("it has no selector")?;
        let list = self.ask_model(&Method::GET, &path, "", &Value::Null)?.1;
        for item in list["items"].as_array().into_iter().flatten() {
            let path = format!("{collection}/{}", item.name());
            self.ask_model(&Method::DELETE, &path, step.media_type, &options)?;
            self.collect();
        }
        Ok(std::mem::replace(&mut self.model, own))
    }

    /// Whether the model's actors found anything to do.
    pub(super) fn collect(&mut self) -> bool {
        let before = self.model.version();
        collect(&mut self.model);
        self.model.version() > before
    }

    /// Returns once the real collector has seen every write so far: it has deleted a later one.
    pub(super) async fn await_collector(&self, samples: &[&Sample]) -> Result<()> {
        for sample in samples {
            let owner =
                json!({"apiVersion": "v1", "kind": "ConfigMap", "name": "none", "uid": "none"});
            let metadata = json!({"generateName": "canary-", "ownerReferences": [owner]});
            let mut canary = json!({"apiVersion": sample.api_version, "kind": sample.kind, "metadata": metadata});
            json_patch::merge(&mut canary, &sample.base);
            let collection = sample.collection("default");
            let canary = self.real.expect(Method::POST, &collection, &canary).await?;
            let (path, started) = (format!("{collection}/{}", canary.name()), Instant::now());
            while self.real.call(Method::GET, &path, &Value::Null).await?.0 != 404 {
                ensure!(started.elapsed() < 2 * PATIENCE, "the real collector does not run");
                sleep(POLL).await;
            }
        }
        Ok(())
    }

    /// `starts` are the states in which the real collector may have begun its latest work.
    async fn await_same_state(&mut self, samples: &[&Sample], starts: &[Cluster]) -> Result<()> {
        let started = Instant::now();
        while let Some(place) = self.state_difference(samples).await? {
            // By now the real one has finished, unless the machine is busy.
            for start in starts.iter().filter(|_| started.elapsed() > COLLECTION_TIME / 4) {
                if self.adopt_other_order(start, samples).await? {
                    self.met.extend(
                        [COLLECTED, "the real collector took another order"].map(Into::into),
                    );
                    return Ok(());
                }
            }
            if started.elapsed() > COLLECTION_TIME {
                // On a busy machine it may not even have started.
                self.await_collector(&[&super::samples::SAMPLES[0]]).await?;
                sleep(COLLECTION_TIME / 4).await;
                ensure!(self.state_difference(samples).await?.is_none(), "at rest, {place}");
            }
            sleep(POLL.max(started.elapsed() / 4)).await;
        }
        Ok(())
    }

    /// Whether the model's collector ends up like the real one if it takes objects in another order.
    async fn adopt_other_order(&mut self, start: &Cluster, samples: &[&Sample]) -> Result<bool> {
        for seed in 0..OTHER_ORDERS {
            let mut other = start.clone();
            other.collect_shuffled(seed);
            collect(&mut other);
            let own = std::mem::replace(&mut self.model, other);
            if self.state_difference(samples).await?.is_none() {
                return Ok(true);
            }
            self.model = own;
        }
        Ok(false)
    }

    async fn state_difference(&mut self, samples: &[&Sample]) -> Result<Option<String>> {
        for sample in samples {
            let path = sample.collection(&self.namespace);
            let real = self.real.expect(Method::GET, &path, &Value::Null).await?;
            let model = self.ask_model(&Method::GET, &path, "", &Value::Null)?.1;
            for (side, list) in self.sides.iter_mut().zip([&real, &model]) {
                for mut item in list["items"].as_array().cloned().unwrap_or_default() {
                    (item["apiVersion"], item["kind"]) =
                        (sample.api_version.into(), sample.kind.into());
                    side.note(&item, &Value::Null);
                }
            }
            let [real, model] = [self.sides[0].plain(&real), self.sides[1].plain(&model)];
            if let Some(place) = difference(&real, &model) {
                return Ok(Some(place));
            }
        }
        Ok(None)
    }

    async fn compare_events(&mut self, sample: &Sample) -> Result<()> {
        let path = |version| {
            format!("{}?watch=true&resourceVersion={version}", sample.collection(&self.namespace))
        };
        let request = Request::get(path(self.first_versions[1])).body(())?;
        let call = self.model.decode(Head::of(&request), &[]).ok().context("the model refuses")?;
        let Verb::Watch(options) = &call.verb else { bail!("it is no watch") };
        let mut watch = self
            .model
            .watch(&call, options, self.model.version())
            .ok()
            .context("the model refuses")?;
        let mut real = Events::new(
            self.real.send(Method::GET, &path(self.first_versions[0]), &Value::Null).await?,
        );
        let mut events = [Vec::new(), Vec::new()];
        while let Some(event) = watch.next(&self.model) {
            let sent = loop {
                let next = timeout(COLLECTION_TIME, real.next()).await;
                let sent = next.context("the model has more events")??;
                let sent = sent.context("the watch has ended")?;
                if sent["type"] != "MODIFIED" || !self.sides[0].is_rewrite(&sent["object"]) {
                    break sent;
                }
                self.met.insert("a real event for a rewrite, which the model lacks".into());
            };
            events[0].push(self.sides[0].plain(&sent));
            events[1].push(self.sides[1].plain(&serde_json::from_slice(&event.line())?));
            self.met.insert("a watch's events".into());
        }
        // A `deletecollection` goes by name, and generated names differ.
        let [real, model] = events.map(|mut events| {
            events.sort_by_key(|event| event["object"].name().to_owned());
            Value::from(events)
        });
        difference(&real, &model).map_or(Ok(()), |place| bail!("{place}"))
    }
}

fn collect(model: &mut Cluster) {
    let mut actors = Actors::default();
    for stand_in in [Actor::Pods, Actor::Deployments, Actor::StatefulSets, Actor::Jobs] {
        actors.switch_off(stand_in);
    }
    actors.finish(model);
}

fn story(steps: &[Step]) -> String {
    let told = |it: &Step| format!("\n  {} {} {} {}", it.verb, it.path, it.media_type, it.body);
    steps.iter().map(told).collect::<String>() + "\n"
}
