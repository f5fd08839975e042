//! A history's writes and compactions.

use std::collections::BTreeMap;

use anyhow::{Context, Result, bail};
use http::Method;
use serde_json::{Value, json};
use tokio::time::timeout;
use watchcheck_fidelity::{Edit, Entry};
use watchcheck_model::{Key, Labels, Version};

use super::Recorder;
use crate::apiserver::{PATIENCE, version_of};
use crate::history::{NAMES, NAMESPACES};
use crate::reading::{self, text};

impl Recorder {
    /// Ends on a delete, so that the next history starts at a version that the cache has reached.
    pub(super) async fn empty_collection(&mut self) -> Result<()> {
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

    fn uri(&self, key: &Key) -> String {
        format!("{}/{}", self.collection(key), key.name())
    }

    /// Sends a write, and keeps the object that comes back.
    async fn write(&mut self, key: &Key, method: Method, uri: &str, body: &Value) -> Result<()> {
        let stored = self.api.expect(method, uri, body).await?;
        self.written = version_of(&stored)?;
        self.created.entry(text(&stored["metadata"]["uid"]).into()).or_insert(self.written);
        self.objects.insert(key.clone(), stored);
        Ok(())
    }

    pub(super) async fn put(&mut self, key: Key, labels: &str) -> Result<()> {
        let labels: Labels = labels.parse().map_err(anyhow::Error::msg)?;
        let (method, uri, mut body) = match self.objects.get(&key) {
            Some(old) => (Method::PUT, self.uri(&key), old.clone()),
            None => (Method::POST, self.collection(&key), self.resource.new_object(key.name())),
        };
        if method == Method::POST || reading::object(&body, 0)?.labels == labels {
            let container = json!({"name": "c", "image": format!("after-{}", self.written)});
            body["template"]["spec"]["containers"] = json!([container]);
        }
        body["metadata"]["labels"] = json!(labels.iter().collect::<BTreeMap<_, _>>());
        self.write(&key, method, &uri, &body).await?;
        self.entries.push(Entry::Put { object: key, labels, version: self.written });
        Ok(())
    }

    pub(super) async fn edit(&mut self, key: Key, edit: Edit) -> Result<()> {
        let (mut body, mut uri, mut method) =
            (self.objects[&key].clone(), self.uri(&key), Method::PUT);
        let old = reading::details(&body);
        match edit {
            Edit::UpdateStatus | Edit::Move if !self.resource.is_custom() => return Ok(()),
            Edit::Terminate if old.terminating => return Ok(()),
            Edit::Annotate => {
                body["metadata"]["annotations"]["note"] = (old.annotations + 1).to_string().into();
            }
            Edit::UpdateStatus => {
                body["status"]["count"] = (old.statuses + 1).to_string().into();
                uri += "/status";
            }
            Edit::Hold => body["metadata"]["finalizers"] = json!(["watchcheck.test/hold"]),
            Edit::Terminate => {
                Box::pin(self.edit(key.clone(), Edit::Hold)).await?;
                (method, body) = (Method::DELETE, Value::Null);
            }
            Edit::Move => body["spec"]["shade"] = if old.moved { "dark" } else { "light" }.into(),
        }
        self.write(&key, method, &uri, &body).await?;
        self.entries.push(Entry::Edit { object: key, edit, version: self.written });
        Ok(())
    }

    pub(super) async fn delete(&mut self, key: Key) -> Result<()> {
        let (method, body) = match self.objects.remove(&key) {
            Some(mut held) if reading::details(&held).terminating => {
                held["metadata"]["finalizers"].take();
                (Method::PUT, held)
            }
            _ => (Method::DELETE, Value::Null),
        };
        let version = match self.api.call(method, &self.uri(&key), &body).await? {
            (404, _) => None,
            (200, _) => {
                self.await_monitor(self.written + 1).await?;
                self.written = self.monitored;
                Some(self.written)
            }
            (code, answer) => bail!("a delete was answered with {code}: {answer}"),
        };
        self.entries.push(Entry::Delete { object: key, version });
        Ok(())
    }

    pub(super) async fn churn(&mut self) -> Result<()> {
        let other =
            json!({"metadata": {"name": "churn", "labels": {"after": self.back(0).to_string()}}});
        // For this kind a PUT creates as well as replaces.
        let uri = "/api/v1/namespaces/a/endpoints/churn";
        let stored = self.api.expect(Method::PUT, uri, &other).await?;
        self.entries.push(Entry::Churn(version_of(&stored)?));
        Ok(())
    }

    pub(super) async fn compact(&mut self, version: Version) -> Result<()> {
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
}
