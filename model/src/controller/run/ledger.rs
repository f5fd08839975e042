//! Records each write, and sets off what follows from one.

use std::collections::BTreeMap;

use super::{COLLECTOR_DELAY, ControllerRun, STAND_IN_DELAY};
use crate::cluster::{ClusterState, Manifest, Written, generated_prefix};
use crate::controller::masks::Masker;
use crate::controller::trace::{Happening, WriteRecord, Writer};

impl ControllerRun {
    /// Records the writes that the cluster has had since the last call. Tells whether they are an echo:
    /// a part of a loop that is to be slowed down.
    pub(super) fn note_writes(&mut self, by: Writer) -> bool {
        let (mut has_changed, mut is_echo) = (false, false);
        while let Some(written) = self.cluster.writes().get(self.write_times.len()).cloned() {
            self.write_times.push(self.now);
            self.note_alias(by, &written);
            let object =
                self.trace.name_of(&written.kind, written.key.namespace(), written.key.name());
            let write = WriteRecord { by, object, counts: self.counts(&written), written };
            has_changed |= write.counts;
            self.record(Happening::Write(write.clone()));
            is_echo |= self.limit_writes(&write);
        }
        if has_changed {
            self.steps.note_activity(self.now);
            self.calls.note_change(self.now);
            self.collector_due.get_or_insert(self.now + COLLECTOR_DELAY);
            self.stand_ins_due.get_or_insert(self.now + STAND_IN_DELAY);
            self.check_invariants();
        }
        is_echo
    }

    fn note_alias(&mut self, by: Writer, written: &Written) {
        let Some(object) = written.after.as_ref().filter(|_| written.before.is_none()) else {
            return;
        };
        let prefix = generated_prefix(object.meta("generateName"));
        let alias = match by {
            _ if written.kind.is_bookkeeping() => return,
            _ if self.cluster.has_generated(object.name()) => format!("{prefix}*"),
            Writer::Controller if self.has_varying_names(&written.kind) => "*".into(),
            _ => return,
        };
        self.trace.aliases.insert(object.name().into(), alias);
    }

    pub(super) fn has_varying_names(&self, kind: &crate::cluster::Kind) -> bool {
        self.setup.varying.has_name_of(kind) || self.setup.masks.has_name_of(kind)
    }

    pub(super) fn counts(&self, Written { kind, before, after, .. }: &Written) -> bool {
        let (masks, aliases) = ([&self.setup.masks], BTreeMap::new());
        let masker =
            Masker { masks: &masks, aliases: &aliases, uids: None, epoch: self.setup.origin.epoch };
        match (before, after) {
            _ if kind.is_bookkeeping() => false,
            (Some(before), Some(after)) => masker.plain(kind, before) != masker.plain(kind, after),
            _ => true,
        }
    }

    fn check_invariants(&mut self) {
        let setup = self.setup.clone();
        for (name, check) in &setup.invariants {
            if !self.limits.broken.contains(name)
                && let Err(message) = check(ClusterState::of(&self.cluster))
            {
                self.limits.broken.insert(name.clone());
                self.record(Happening::Unmet { is_goal: false, name: name.clone(), message });
            }
        }
    }
}
