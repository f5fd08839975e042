//! The kinds that a cluster serves.

mod built_in;
mod custom;
mod habits;

use std::sync::Arc;

use serde_json::Value;

pub(super) use habits::{Habit, Habits};

use super::refusal::unmodelled;
use super::schema::Schema;
use crate::api::{ApiPath, Resource};
use crate::{CollectionId, FieldSelector, Status, Store};

/// One served version of a kind.
#[derive(Debug)]
pub struct Kind {
    /// What traces call it: its `kind`, followed by `.GROUP` if an earlier kind has that name.
    pub label: String,
    /// Empty for the core group.
    pub group: String,
    /// Such as `apps/v1`.
    pub api_version: String,
    /// Such as `Deployment`.
    pub kind: String,
    /// Such as `deployments`.
    pub plural: String,
    /// Whether its objects are in namespaces.
    pub namespaced: bool,
    pub(super) has_status: bool,
    pub(super) short_names: Vec<String>,
    pub(super) collection: CollectionId,
    pub(super) schema: Schema,
    pub(super) habits: Habits,
    source: Source,
}

#[derive(Debug)]
enum Source {
    BuiltIn,
    Custom {
        is_storage: bool,
        /// Whether only a webhook can give objects in this version.
        needs_webhook: bool,
        selectable_fields: Vec<String>,
        /// The keywords of its schema that the model does not enforce.
        unenforced: Vec<&'static str>,
    },
}

impl Kind {
    /// Whether its objects record what went on, and are no part of a cluster's state.
    pub fn is_bookkeeping(&self) -> bool {
        self.habits.has(Habit::Bookkeeping)
    }

    pub(crate) fn is(&self, api_version: &str, kind: &str) -> bool {
        self.kind == kind && self.api_version == api_version
    }

    pub(super) fn is_custom(&self) -> bool {
        matches!(self.source, Source::Custom { .. })
    }

    pub(super) fn version(&self) -> &str {
        version_of(&self.api_version)
    }

    /// Such as `deployments.apps`.
    pub(super) fn resource(&self) -> String {
        format!("{}.{}", self.plural, self.group).trim_end_matches('.').into()
    }

    /// The field of `metadata` that a write to `/status` leaves alone, as it does `spec`.
    pub(super) fn guarded_from_status(&self) -> Option<&'static str> {
        match &*self.label {
            "Deployment" => Some("labels"),
            "Pod" => Some("ownerReferences"),
            _ => None,
        }
    }

    pub(super) fn is_kind_of(&self, object: &Value) -> bool {
        object["kind"] == self.kind
    }

    /// An object of another version in this one. Without a webhook, the two differ in nothing else.
    pub(super) fn converted(&self, object: &Value) -> Value {
        let mut converted = object.clone();
        converted["apiVersion"] = self.api_version.as_str().into();
        converted
    }

    /// How a real server may treat its objects otherwise than the model does.
    pub(super) fn caveat(&self) -> Option<String> {
        match &self.source {
            Source::BuiltIn if self.habits.has(Habit::UnknownDefaults) => {
                Some(format!("each {} is stored without its kind's own defaults", self.label))
            }
            Source::Custom { unenforced, .. } if !unenforced.is_empty() => {
                let keywords = unenforced.join("`, `");
                Some(format!("no {} is held to its schema's `{keywords}`", self.label))
            }
            _ => None,
        }
    }

    /// Says why a server would refuse this selector, if it would.
    pub(super) fn check_fields(&self, selector: &FieldSelector) -> Result<(), String> {
        let Source::Custom { selectable_fields, .. } = &self.source else {
            let resource = Resource::new(&self.group, self.version(), &self.kind, &self.plural);
            let resource = if self.namespaced { resource } else { resource.cluster_scoped() };
            return resource.select(selector).map(drop);
        };
        let mut fields = selector.content_fields();
        let lacking = fields.find(|field| selectable_fields.iter().all(|known| known != field));
        lacking.map_or(Ok(()), |field| Err(format!("field label not supported: {field}")))
    }

    fn is_storage(&self) -> bool {
        !matches!(self.source, Source::Custom { is_storage: false, .. })
    }
}

/// Every served version of every kind, the built-in ones first.
#[derive(Clone, Debug)]
pub(super) struct Kinds(Vec<Arc<Kind>>);

impl Kinds {
    /// `store` must be new.
    pub(super) fn built_in(store: &mut Store) -> Self {
        built_in::KINDS.iter().for_each(|_| _ = store.add_collection());
        Self(built_in::KINDS.clone())
    }

    pub(super) fn all(&self) -> impl Iterator<Item = &Arc<Kind>> + Clone {
        self.0.iter()
    }

    /// Each kind once, in its storage version.
    pub(super) fn stored(&self) -> impl Iterator<Item = &Arc<Kind>> {
        self.all().filter(|kind| kind.is_storage())
    }

    pub(super) fn storage_of(&self, kind: &Kind) -> Arc<Kind> {
        let stored = self.stored().find(|stored| stored.collection == kind.collection);
        stored.expect("a definition has a storage version").clone()
    }

    pub(super) fn find(&self, api_version: &str, kind: &str) -> Option<&Arc<Kind>> {
        self.all().find(|it| it.is(api_version, kind))
    }

    pub(super) fn at(&self, path: &ApiPath) -> Result<&Arc<Kind>, Box<Status>> {
        let api_version = path.prefix[1..].split_once('/').map_or("", |(_, rest)| rest);
        let found = self.all().find(|it| it.plural == path.plural && it.api_version == api_version);
        match found.filter(|kind| kind.namespaced || path.namespace.is_none()) {
            Some(kind) if matches!(kind.source, Source::Custom { needs_webhook: true, .. }) => {
                Err(unmodelled(format_args!("the webhook that converts to {api_version}")))
            }
            Some(kind) => Ok(kind),
            None if built_in::is_left_out(api_version, path.plural) => {
                Err(unmodelled(format_args!("{} in {api_version}", path.plural)))
            }
            None => Err(Status::typical(404)),
        }
    }

    /// Serves what a valid definition says, in place of what it said before.
    pub(super) fn define(&mut self, definition: &Value, store: &mut Store) {
        let (group, names) = (&definition["spec"]["group"], &definition["spec"]["names"]);
        let is_its = |kind: &Arc<Kind>| kind.group == *group && kind.plural == names["plural"];
        let earlier = self.0.extract_if(.., |kind| is_its(kind)).last();
        let collection = earlier.map_or_else(|| store.add_collection(), |kind| kind.collection);
        let is_name_taken = self.all().any(|kind| kind.label == names["kind"]);
        self.0.extend(custom::kinds(definition, collection, is_name_taken).map(Arc::new));
    }
}

pub(super) use built_in::object_meta;
pub(super) use custom::check_definition;

fn label(kind: &str, group: &str, is_name_taken: bool) -> String {
    if is_name_taken { format!("{kind}.{group}") } else { kind.into() }
}

fn api_version(group: &str, version: &str) -> String {
    format!("{group}/{version}").trim_start_matches('/').into()
}

pub(super) fn version_of(api_version: &str) -> &str {
    api_version.rsplit('/').next().unwrap_or_default()
}
