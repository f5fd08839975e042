//! A whole cluster's API: any number of kinds, with writes that mean what they mean on a real server.
//!
//! Lists and watches are those of [`Server`](crate::Server), over the same [`Store`]. What a real
//! server would answer and this one cannot gets [a refusal that says so](is_unmodelled).

mod actors;
mod call;
mod deletes;
mod discovery;
pub(crate) mod document;
mod kinds;
mod open;
mod ownership;
mod patch;
mod reads;
mod refusal;
mod routing;
mod sample;
mod schema;
mod state;
mod writes;

use std::collections::{BTreeMap, BTreeSet};
use std::hash::{Hash, Hasher};
use std::sync::Arc;
use std::time::{Duration, UNIX_EPOCH};

use fnv::FnvHasher;
use serde_json::{Value, json};

use actors::Waiters;
pub use actors::{Actor, Actors};
pub use call::{Call, Delivery, Propagation, Success, Verb};
pub use document::{Document, Manifest};
pub use kinds::Kind;
use kinds::Kinds;
pub use open::{ClusterOutput, OpenCluster};
pub use reads::{ClusterEvent, ClusterWatch};
pub use refusal::is_unmodelled;
pub use sample::Sample;
pub use state::{ClusterEditor, ClusterState};
pub(crate) use writes::{drop_generated_selector, generated_prefix};

use crate::{Key, Labels, Millis, Status, Store, Version};

/// What a call gets, unless it is refused.
pub type Outcome = Result<Success, Box<Status>>;

/// Where a cluster's arbitrary values come from.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Origin {
    /// Its clock at time 0, in seconds since 1970.
    pub epoch: u64,
    /// Another one gives other versions, UIDs, generated names and addresses.
    pub salt: u64,
}

/// One write that took a version.
#[derive(Clone, Debug)]
pub struct Written {
    /// The object's kind, in its storage version.
    pub kind: Arc<Kind>,
    /// Where it is stored.
    pub key: Key,
    /// `None` for a create.
    pub before: Option<Document>,
    /// `None` if this removed it.
    pub after: Option<Document>,
}

/// An API server and its store.
#[derive(Clone, Debug)]
pub struct Cluster {
    store: Store,
    kinds: Kinds,
    /// The write of each version after `first_version`.
    writes: Vec<Written>,
    first_version: Version,
    origin: Origin,
    now: Millis,
    /// How many arbitrary values have been drawn for each purpose.
    drawn: BTreeMap<u64, u64>,
    generated_names: BTreeSet<String>,
    caveats: BTreeSet<String>,
    waiters: Waiters,
}

impl Cluster {
    /// One with the built-in kinds, and the namespace `default`.
    pub fn new(origin: Origin) -> Self {
        let first_version = 100 + origin.salt % 9 * 100;
        let mut store = Store::new(first_version);
        let mut cluster = Self {
            kinds: Kinds::built_in(&mut store),
            store,
            writes: Vec::new(),
            first_version,
            origin,
            now: 0,
            drawn: BTreeMap::new(),
            generated_names: BTreeSet::new(),
            caveats: BTreeSet::new(),
            waiters: Waiters::default(),
        };
        let default =
            json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": "default"}});
        cluster.put(&default, "kube-apiserver").expect("a constant is well formed");
        cluster
    }

    /// Sets the clock, from which timestamps are made.
    pub fn set_time(&mut self, now: Millis) {
        self.now = now;
    }

    /// Says what time 0 is from now on, in seconds since 1970.
    pub fn set_epoch(&mut self, epoch: u64) {
        self.origin.epoch = epoch;
    }

    /// Answers anything but a watch, and makes its writes.
    pub fn perform(&mut self, call: &Call) -> Outcome {
        let mut success = match &call.verb {
            Verb::Get => self.existing(call).map(Success::ok),
            Verb::List(request) | Verb::Watch(request) => self.list(call, request, self.version()),
            Verb::Create => self.create(call),
            Verb::Update => self.update(call),
            Verb::Patch(format) => self.patch(call, *format),
            Verb::Apply => self.apply(call),
            Verb::Delete => self.delete(call),
            Verb::DeleteCollection(request) => self.delete_collection(call, request),
        }?;
        if call.kind.is_kind_of(&success.body) {
            success.body = call.present(&success.body);
        }
        Ok(success)
    }

    /// The newest version.
    pub fn version(&self) -> Version {
        self.store.version()
    }

    /// Every write, oldest first.
    pub fn writes(&self) -> &[Written] {
        &self.writes
    }

    /// Where it has stored what a real server might have changed or refused.
    pub fn caveats(&self) -> &BTreeSet<String> {
        &self.caveats
    }

    /// Whether it has made this name up. A StatefulSet's Pod has a `generateName`, and its own name too.
    pub(crate) fn has_generated(&self, name: &str) -> bool {
        self.generated_names.contains(name)
    }

    /// The kind that [`Kind::label`] calls so.
    pub fn kind_labelled(&self, label: &str) -> Option<&Arc<Kind>> {
        self.kinds.stored().find(|kind| kind.label == label)
    }

    /// The object under `key` now.
    pub fn get(&self, kind: &Kind, key: &Key) -> Option<&Document> {
        Some(self.document_at(self.store.get(kind.collection, key)?.version))
    }

    /// The objects of one kind, in key order.
    pub fn objects_of(&self, kind: &Kind) -> impl Iterator<Item = &Document> + use<'_> {
        let objects = self.store.history(kind.collection).objects(self.version(), None);
        objects.map(|object| self.document_at(object.version))
    }

    /// Every object, by kind and then key.
    pub fn objects(&self) -> impl Iterator<Item = (&Arc<Kind>, &Document)> {
        self.kinds.stored().flat_map(|kind| self.objects_of(kind).map(move |it| (kind, it)))
    }

    fn written_at(&self, version: Version) -> &Written {
        &self.writes[(version - self.first_version - 1) as usize]
    }

    fn document_at(&self, version: Version) -> &Document {
        self.written_at(version).after.as_ref().expect("a live object's version wrote it")
    }

    fn existing(&self, call: &Call) -> Result<Document, Box<Status>> {
        let found = self.get(&call.kind, &call.key()).cloned();
        found.ok_or_else(|| refusal::not_found(&call.kind, &call.name))
    }

    /// Stores a valid object under the next version.
    fn commit(&mut self, kind: &Kind, mut object: Value) -> Document {
        let (kind, key) = (self.kinds.storage_of(kind), object.key());
        let labels = Labels::from_pairs(object.labels()).unwrap_or_default();
        let before = self.get(&kind, &key).cloned();
        let version = self.store.put(kind.collection, &key, labels);
        object["apiVersion"] = kind.api_version.as_str().into();
        object["metadata"]["resourceVersion"] = version.to_string().into();
        let after = Arc::new(object);
        self.writes.push(Written { kind, key, before, after: Some(after.clone()) });
        after
    }

    fn remove(&mut self, kind: &Kind, key: Key) {
        let (kind, before) = (self.kinds.storage_of(kind), self.get(kind, &key).cloned());
        if self.store.delete(kind.collection, &key).is_some() {
            self.writes.push(Written { kind, key, before, after: None });
        }
    }

    fn timestamp_in(&self, seconds: u64) -> String {
        let since_1970 = Duration::from_secs(self.origin.epoch + self.now / 1000 + seconds);
        humantime::format_rfc3339_seconds(UNIX_EPOCH + since_1970).to_string()
    }

    /// An arbitrary number. It depends on the purpose and not on other writes, so that an object gets
    /// the same UID in two runs that differ elsewhere.
    fn draw(&mut self, purpose: impl Hash) -> u64 {
        let mut hasher = FnvHasher::default();
        (self.origin.salt, purpose).hash(&mut hasher);
        let count = self.drawn.entry(hasher.finish()).or_default();
        *count += 1;
        count.hash(&mut hasher);
        hasher.finish()
    }
}
