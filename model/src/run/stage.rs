//! The parts that every run has: a store, one lane and a journal.

use crate::journal::Journal;
use crate::lane::{Lane, Serving};
use crate::quirk::Quirks;
use crate::scenario::filler_key;
use crate::step::{Edit, WorldStep};
use crate::{CollectionId, Key, Labels, Object, Scenario, Server, Store, Version, What};

/// The collection that a scenario's steps write to.
pub(super) const PLAYED: CollectionId = CollectionId::FIRST;

/// What a script acts on.
#[derive(Clone, Debug)]
pub(super) struct Stage {
    pub(super) store: Store,
    pub(super) lane: Lane,
    pub(super) journal: Journal,
    quirks: Quirks,
}

impl Stage {
    /// Makes the scenario's first objects.
    pub(super) fn new(scenario: &Scenario) -> Self {
        let mut store = Store::new(scenario.server.start_version);
        for number in 0..scenario.server.filler_objects {
            store.put(PLAYED, &filler_key(number), Labels::default());
        }
        for initial in &scenario.objects {
            store.put(PLAYED, &initial.object, initial.labels.clone());
        }
        let quirks = Quirks::of(&scenario.server.quirks);
        let mut stage = Self { store, lane: Lane::default(), journal: Journal::new(), quirks };
        stage.record_writes();
        stage
    }

    pub(super) fn server(&self) -> Server<'_> {
        Server::with_quirks(&self.store, PLAYED, self.quirks)
    }

    pub(super) fn serving(&mut self) -> Serving<'_> {
        let server = Server::with_quirks(&self.store, PLAYED, self.quirks);
        Serving { lane: &mut self.lane, server, journal: &mut self.journal }
    }

    /// Returns whether the step applied.
    pub(super) fn change_world(&mut self, step: WorldStep) -> bool {
        match step {
            WorldStep::Write(key, edit) => return self.edit(key, edit),
            WorldStep::Churn { versions } => {
                self.store.skip_versions(versions.into());
                self.journal.record(What::Churn(self.store.version()));
            }
            WorldStep::Compact => {
                // A live cluster always has other writes, so the newest version expires too.
                self.store.skip_versions(1);
                self.store.compact(Version::MAX);
                self.journal.record(What::Compact(self.store.version()));
            }
        }
        true
    }

    /// Ends what no client could recover from while it lasts: some quirks, and undecodable objects.
    pub(super) fn stop_faults(&mut self) {
        self.quirks = self.quirks.after_settle();
        let objects = self.store.history(PLAYED).objects(self.store.version(), None);
        let broken: Vec<_> = objects.filter(|object| object.undecodable).cloned().collect();
        for object in broken {
            self.store.put(PLAYED, &object.key, object.labels);
        }
        self.record_writes();
    }

    pub(super) fn record_writes(&mut self) {
        self.journal.record_writes(self.store.history(PLAYED));
    }

    /// Returns whether there was a write to undo.
    pub(super) fn restore(&mut self, writes: u32) -> bool {
        let version = self.server().version_behind(writes as usize);
        if version == self.store.version() {
            return false;
        }
        self.serving().break_watches();
        self.journal.record_restore(self.store.history(PLAYED), version);
        self.store.restore(version);
        true
    }

    fn edit(&mut self, key: &Key, edit: Edit) -> bool {
        let old = self.store.get(PLAYED, key).cloned();
        let mut rewrite = |edit: &dyn Fn(&mut Object)| _ = self.store.rewrite(PLAYED, key, edit);
        match (edit, old) {
            (Edit::Create(labels), None) => _ = self.store.put(PLAYED, key, labels.clone()),
            (Edit::Create(_), Some(_)) | (_, None) => return false,
            (Edit::Relabel(labels), Some(old)) if old.labels == *labels => return false,
            (Edit::Terminate, Some(old)) if old.details.terminating => return false,
            (Edit::Delete, _) => _ = self.store.delete(PLAYED, key),
            (Edit::Recreate, Some(old)) => {
                self.store.delete(PLAYED, key);
                self.store.put(PLAYED, key, old.labels);
            }
            (Edit::Update, _) => rewrite(&|object| object.undecodable = false),
            (Edit::Corrupt, _) => rewrite(&|object| object.undecodable = true),
            (Edit::Relabel(labels), _) => rewrite(&|object| object.labels = labels.clone()),
            (Edit::Annotate, _) => rewrite(&|object| count(&mut object.details.annotations)),
            (Edit::UpdateStatus, _) => rewrite(&|object| count(&mut object.details.statuses)),
            (Edit::Fill { bytes }, _) => rewrite(&|object| object.details.filling = bytes),
            (Edit::Move, _) => rewrite(&|object| object.details.moved ^= true),
            (Edit::Terminate, _) => {
                rewrite(&|object| object.details.finalizer = true);
                rewrite(&|object| object.details.terminating = true);
            }
        }
        self.record_writes();
        true
    }
}

fn count(writes: &mut u16) {
    *writes = writes.wrapping_add(1);
}
