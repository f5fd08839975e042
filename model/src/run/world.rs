//! The steps that change the store.

use super::Run;
use crate::scenario::filler_key;
use crate::{Key, Labels, Object, Scenario, Step, Version, What};

impl Run {
    pub(super) fn set_up(&mut self, scenario: &Scenario) {
        for number in 0..scenario.server.filler_objects {
            self.put(&filler_key(number), Labels::default(), false);
        }
        for initial in &scenario.objects {
            self.put(&initial.object, initial.labels.clone(), false);
        }
    }

    /// Returns `None` if the step did not apply.
    pub(super) fn change_world(&mut self, step: &Step) -> Option<()> {
        let existing = step.object().and_then(|key| self.server.get(key)).cloned();
        match step {
            Step::Create { object, labels } if existing.is_none() => {
                self.put(object, labels.clone(), false);
            }
            Step::Update { object } => self.put(object, existing?.labels, false),
            Step::Corrupt { object } => self.put(object, existing?.labels, true),
            Step::Relabel { object, labels } => {
                let Object { undecodable, .. } = existing.filter(|old| old.labels != *labels)?;
                self.put(object, labels.clone(), undecodable);
            }
            Step::Delete { object } => self.delete(object)?,
            Step::Recreate { object } => {
                self.delete(object)?;
                self.put(object, existing?.labels, false);
            }
            Step::Churn { versions } => {
                self.server.skip_versions((*versions).into());
                self.record(What::Churn(self.server.version()));
            }
            Step::Compact {} => {
                // A live cluster always has other writes, so the newest version expires too.
                self.server.skip_versions(1);
                self.server.compact(Version::MAX);
                self.record(What::Compact(self.server.version()));
            }
            _ => return None,
        }
        Some(())
    }

    /// No client can hold an undecodable object, so the settle phase mends them all.
    pub(super) fn repair_objects(&mut self) {
        let objects = self.server.history().objects(self.server.version(), None);
        let broken: Vec<_> = objects.filter(|object| object.undecodable).cloned().collect();
        for object in broken {
            self.put(&object.key, object.labels, false);
        }
    }

    fn put(&mut self, key: &Key, labels: Labels, undecodable: bool) {
        self.server.put(key, labels, undecodable);
        self.record_write();
    }

    fn delete(&mut self, key: &Key) -> Option<()> {
        self.server.delete(key)?;
        self.record_write();
        Some(())
    }

    fn record_write(&mut self) {
        self.record(What::Write(self.server.history().changes().len() - 1));
    }
}
