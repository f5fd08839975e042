//! Another writer, who acts through the same API as anyone.

use std::sync::Arc;

use serde_json::{Value, json};

use super::ControllerRun;
use crate::cluster::document::{set, set_meta_list};
use crate::cluster::{Call, Document, Kind, Manifest, Propagation, drop_generated_selector};
use crate::controller::RivalAct;
use crate::controller::scenario::RIVAL_MARK;
use crate::controller::trace::Writer;
use crate::{Key, Millis};

const MANAGER: &str = "rival";

#[derive(Default)]
pub(super) struct Rival {
    /// What has its finalizer, and when it will remove that.
    held: Vec<(Arc<Kind>, Key, Option<Millis>)>,
    /// What it creates as soon as the name is free.
    namesakes: Vec<(Arc<Kind>, Key, Value)>,
    /// Whether it has made something that the controller may take for its own.
    is_in_the_way: bool,
}

impl Rival {
    pub(super) fn due(&self) -> Option<Millis> {
        self.held.iter().filter_map(|(.., due)| *due).min()
    }

    pub(super) fn give_up_recreating(&mut self) {
        self.namesakes.clear();
    }

    pub(super) fn is_in_the_way(&self) -> bool {
        self.is_in_the_way
    }
}

impl ControllerRun {
    /// Does nothing if there is no such object. Of several, it takes the one that `call` is about.
    pub(super) fn rival_acts(&mut self, act: RivalAct, name: &str, call: Option<&Call>) {
        let named =
            self.cluster.objects().filter(|(kind, it)| self.trace.name_of_object(kind, it) == name);
        let chosen = named.min_by_key(|(_, it)| {
            (call.is_none_or(|call| call.name != it.name()), it.is_terminating())
        });
        let Some((kind, object)) = chosen.map(|(kind, it)| (kind.clone(), it.clone())) else {
            return;
        };
        match act {
            RivalAct::Label => self.cluster.edit(&kind, &object, MANAGER, |it| {
                it["metadata"]["labels"][RIVAL_MARK] = "yes".into()
            }),
            RivalAct::Finalizer => {
                let finalizers =
                    object.finalizers().filter(|it| *it != RIVAL_MARK).chain([RIVAL_MARK]);
                self.cluster.edit(&kind, &object, MANAGER, |it| {
                    set_meta_list(it, "finalizers", finalizers)
                });
                self.rival.held.push((kind, object.key(), None));
            }
            RivalAct::Owner => {
                let owners = object.owners().iter().cloned().chain([self.rivals_owner()]);
                self.cluster.edit(&kind, &object, MANAGER, |it| {
                    set_meta_list(it, "ownerReferences", owners)
                });
            }
            RivalAct::Delete => {
                _ = self.cluster.delete_now(&kind, &object.key(), Propagation::Background)
            }
            RivalAct::Recreate if object.is_terminating() => {}
            RivalAct::Recreate => {
                _ = self.cluster.delete_now(&kind, &object.key(), Propagation::Background);
                // A user's object is made again as the user would make it.
                let manifest = self.steps.manifest_of(&kind.label, &object.key()).cloned();
                self.rival.is_in_the_way |= manifest.is_none();
                let namesake = manifest.unwrap_or_else(|| copy(&object, object.name(), false));
                self.rival.namesakes.push((kind, object.key(), namesake));
            }
            RivalAct::Lookalike | RivalAct::Stranger => {
                let mut own = copy(
                    &object,
                    &format!("rival-{}", kind.kind.to_lowercase()),
                    act == RivalAct::Lookalike,
                );
                own["metadata"]["ownerReferences"] = json!([self.rivals_owner()]);
                self.rival.is_in_the_way |= act == RivalAct::Lookalike;
                self.create_foreign(&own);
            }
        }
        self.note_writes(Writer::Rival);
        self.move_rival();
    }

    /// Finishes what it has begun, and tells whether that took a write.
    pub(super) fn move_rival(&mut self) -> bool {
        let (before, now, lag) = (self.cluster.version(), self.now, self.setup.pace.lag);
        let cluster = &mut self.cluster;
        self.rival.held.retain_mut(|(kind, key, due)| {
            let Some(object) =
                cluster.get(kind, key).filter(|it| it.has_finalizer(RIVAL_MARK)).cloned()
            else {
                return false;
            };
            let is_due = object.is_terminating() && *due.get_or_insert(now + lag) <= now;
            if is_due {
                let others = object.finalizers().filter(|it| *it != RIVAL_MARK);
                cluster.edit(kind, &object, MANAGER, |it| set_meta_list(it, "finalizers", others));
            }
            !is_due
        });
        self.rival.namesakes.retain(|(kind, key, object)| {
            cluster.get(kind, key).is_some() || cluster.put(object, MANAGER).is_err()
        });
        self.note_writes(Writer::Rival);
        self.cluster.version() > before
    }

    /// A reference to an object that can own anything, and that is never deleted.
    fn rivals_owner(&mut self) -> Value {
        let mut owner =
            json!({"apiVersion": "rbac.authorization.k8s.io/v1", "kind": "ClusterRole"});
        let mut role = owner.clone();
        role["metadata"]["name"] = MANAGER.into();
        owner["uid"] = self.create_foreign(&role).into();
        owner["name"] = MANAGER.into();
        owner
    }

    /// Gives its UID, unless it is refused.
    fn create_foreign(&mut self, object: &Value) -> Option<String> {
        self.cluster.put(object, MANAGER).ok()?;
        let (kind, key) = self.cluster.locate(object).ok()?;
        let uid = self.cluster.get(&kind, &key)?.uid().to_owned();
        self.trace.foreign.insert(uid.clone());
        Some(uid)
    }
}

/// The same content under this name, with no status, owners or finalizers.
fn copy(object: &Document, name: &str, keeps_labels: bool) -> Value {
    let mut copy = Value::clone(object);
    drop_generated_selector(&mut copy);
    set(&mut copy, "status", Value::Null);
    copy["metadata"] = json!({"name": name, "namespace": object.meta("namespace")});
    for field in ["labels", "annotations"].into_iter().filter(|_| keeps_labels) {
        set(&mut copy["metadata"], field, object["metadata"][field].clone());
    }
    copy
}
