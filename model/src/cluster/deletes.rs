//! Deletes, which finalizers and grace periods turn into marks.

use http::StatusCode;
use serde::Deserialize;
use serde_json::{Value, json};

use super::document::{at_version, items, set, set_meta_list, text};
use super::kinds::Habit;
use super::refusal::{conflict, unmodelled};
use super::{Call, Cluster, Document, Kind, Manifest, Outcome, Propagation, Success};
use crate::{Request, Status};

pub(super) const ORPHAN: &str = "orphan";
pub(super) const FOREGROUND: &str = "foregroundDeletion";
pub(super) const GRACE: &str = "deletionGracePeriodSeconds";

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Options {
    preconditions: Option<Preconditions>,
    propagation_policy: Option<Propagation>,
    orphan_dependents: Option<bool>,
    grace_period_seconds: Option<u64>,
    dry_run: Option<Vec<String>>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Preconditions {
    uid: Option<String>,
    resource_version: Option<String>,
}

/// Whether it has been deleted, and nothing holds it any more.
pub(super) fn is_released(object: &Value) -> bool {
    let is_held_namespace =
        object["kind"] == "Namespace" && !items(&object["spec"]["finalizers"]).is_empty();
    object.is_terminating()
        && object.finalizers().next().is_none()
        && object["metadata"][GRACE].as_u64().unwrap_or(0) == 0
        && !is_held_namespace
}

impl Cluster {
    pub(super) fn delete(&mut self, call: &Call) -> Outcome {
        let (kind, old) = (&call.kind, self.existing(call)?);
        let options = Options::of(call)?;
        let (last, is_gone) = self.delete_object(call, &options, old)?;
        if !is_gone || kind.habits.has(Habit::ReturnsDeleted) {
            let is_awaited = !is_gone && options.orphan_dependents == Some(false);
            let code = if is_awaited { StatusCode::ACCEPTED } else { StatusCode::OK };
            return Ok(Success { code, body: last });
        }
        let mut details = json!({"name": call.name, "kind": kind.plural, "uid": last.uid()});
        set(&mut details, "group", (!kind.group.is_empty()).then_some(&*kind.group));
        Ok(Success::ok(json!({
            "kind": "Status", "apiVersion": "v1", "metadata": {}, "status": "Success",
            "details": details,
        })))
    }

    pub(super) fn delete_collection(&mut self, call: &Call, request: &Request) -> Outcome {
        let (options, listed) = (Options::of(call)?, self.list(call, request, self.version())?);
        for item in items(&listed.body["items"]) {
            if let Some(old) = self.get(&call.kind, &item.key()).cloned() {
                self.delete_object(call, &options, old)?;
            }
        }
        Ok(listed)
    }

    /// Gives the object's last state, and whether it is gone.
    fn delete_object(
        &mut self,
        call: &Call,
        options: &Options,
        old: Document,
    ) -> Result<(Document, bool), Box<Status>> {
        let kind = &call.kind;
        options.check_preconditions(kind, &old)?;
        match &*kind.label {
            "CustomResourceDefinition" => return Err(unmodelled("the deletion of a definition")),
            "Namespace" if old.name() == "default" => {
                let message =
                    "namespaces \"default\" is forbidden: this namespace may not be deleted";
                return Err(Status::new(403, "Forbidden", message));
            }
            _ => {}
        }
        let marked = self.marked(kind, options, &old);
        let is_gone = is_released(&marked);
        if call.dry_run || options.dry_run.as_ref().is_some_and(|modes| !modes.is_empty()) {
            return Ok((if is_gone { old } else { marked.into() }, is_gone));
        }
        // A Pod is marked even if it goes at once, and so is whatever this frees of its last finalizer.
        let is_marked = !is_gone || kind.label == "Pod" || old.finalizers().next().is_some();
        let last = if is_marked && marked != *old { self.commit(kind, marked) } else { old };
        if !is_gone {
            return Ok((last, false));
        }
        self.remove(kind, last.key());
        Ok((at_version(&last, self.version()), true))
    }

    fn marked(&self, kind: &Kind, options: &Options, old: &Value) -> Value {
        let mut marked = old.clone();
        let earlier_grace = old["metadata"][GRACE].as_u64();
        let grace = options.grace(kind, old).min(earlier_grace.unwrap_or(u64::MAX));
        if earlier_grace.is_some_and(|earlier| earlier > 0 && earlier == grace) {
            return marked;
        }
        let wanted = options.finalizer(kind, old);
        let is_kept = |name: &&str| ![ORPHAN, FOREGROUND].contains(name) || Some(*name) == wanted;
        let added = wanted.filter(|name| !old.has_finalizer(name));
        set_meta_list(&mut marked, "finalizers", old.finalizers().filter(is_kept).chain(added));
        if !old.is_terminating() {
            let generation = old["metadata"]["generation"].as_u64();
            set(&mut marked["metadata"], "generation", generation.map(|it| it + 1));
        }
        if !old.is_terminating() || earlier_grace > Some(grace) {
            marked["metadata"]["deletionTimestamp"] = self.timestamp_in(grace).into();
        }
        match &*kind.label {
            "Namespace" => marked["status"]["phase"] = "Terminating".into(),
            _ => marked["metadata"][GRACE] = grace.into(),
        }
        marked
    }
}

impl Options {
    fn of(call: &Call) -> Result<Self, Box<Status>> {
        Self::deserialize(&call.body)
            .map_err(|error| Status::bad_request(format!("these are no DeleteOptions: {error}")))
    }

    fn check_preconditions(&self, kind: &Kind, object: &Value) -> Result<(), Box<Status>> {
        let Some(Preconditions { uid, resource_version }) = &self.preconditions else {
            return Ok(());
        };
        for (field, wanted) in [("uid", uid), ("resourceVersion", resource_version)] {
            if let Some(wanted) = wanted.as_ref().filter(|wanted| *wanted != object.meta(field)) {
                let why = format_args!("the {field} in the precondition ({wanted}) does not match");
                return Err(conflict(kind, object.name(), why));
            }
        }
        Ok(())
    }

    /// The garbage collector's finalizer that the object is to have.
    fn finalizer(&self, kind: &Kind, object: &Value) -> Option<&'static str> {
        match (self.orphan_dependents, self.propagation_policy) {
            _ if kind.habits.has(Habit::Uncollected) => None,
            (Some(true), _) | (None, Some(Propagation::Orphan)) => Some(ORPHAN),
            (None, Some(Propagation::Foreground)) => Some(FOREGROUND),
            (Some(false), _) | (None, Some(Propagation::Background)) => None,
            (None, None) => {
                let present = [ORPHAN, FOREGROUND].into_iter().find(|it| object.has_finalizer(it));
                present.or(kind.habits.has(Habit::OrphansByDefault).then_some(ORPHAN))
            }
        }
    }

    /// Only a Pod that runs on a node has a grace period.
    fn grace(&self, kind: &Kind, object: &Value) -> u64 {
        let is_running = kind.label == "Pod"
            && !text(&object["spec"]["nodeName"]).is_empty()
            && !matches!(text(&object["status"]["phase"]), "Succeeded" | "Failed");
        let seconds =
            self.grace_period_seconds.or(object["spec"]["terminationGracePeriodSeconds"].as_u64());
        // Enough for any test, and far from the end of time.
        seconds.filter(|_| is_running).unwrap_or(0).min(u32::MAX.into())
    }
}
