//! A set-up and a list of steps: everything that decides a run.

use std::collections::BTreeSet;

use smol_str::SmolStr;

use crate::object::is_name;
use crate::{
    FieldSelector, Key, LabelSelector, Labels, Numerals, Profile, Quirk, Scope, Step, Version,
};

/// What the world and the server do in one run. A step that does not apply does nothing, so
/// every subsequence of the steps runs too.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Scenario {
    /// How the subject is configured.
    pub client: ClientConfig,
    /// What kind of server it meets.
    pub server: ServerConfig,
    /// The objects that exist before the subject starts, oldest first.
    pub objects: Vec<InitialObject>,
    /// What happens then. The settle phase follows.
    pub steps: Vec<Step>,
}

impl Scenario {
    /// The mildest profile that allows all of it.
    pub fn profile(&self) -> Profile {
        let quirks = self.server.quirks.iter().map(|quirk| quirk.profile());
        let numerals = (self.server.versions != Numerals::Plain).then_some(Profile::Contract);
        let parts = quirks.chain(numerals).chain(self.steps.iter().map(Step::profile));
        parts.max().unwrap_or(Profile::Apiserver)
    }

    /// How many different objects it creates, before or during the run.
    pub fn object_count(&self) -> usize {
        self.created_keys().len() + self.server.filler_objects as usize
    }

    /// The key of every object that it creates, filler objects included.
    pub fn keys(&self) -> BTreeSet<Key> {
        let filler = (0..self.server.filler_objects).map(filler_key);
        self.created_keys().into_iter().cloned().chain(filler).collect()
    }

    fn created_keys(&self) -> BTreeSet<&Key> {
        let created = self.steps.iter().filter_map(|step| match step {
            Step::Create { object, .. } => Some(object),
            _ => None,
        });
        self.objects.iter().map(|initial| &initial.object).chain(created).collect()
    }
}

pub(crate) fn filler_key(number: u32) -> Key {
    Key::new("filler", &format!("f{number:07}"))
}

/// An object of the set-up.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct InitialObject {
    /// Its key.
    pub object: Key,
    /// Its labels.
    pub labels: Labels,
}

/// What the subject is told to watch, and how.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct ClientConfig {
    /// One namespace, or all.
    pub namespace: Option<SmolStr>,
    /// The label selector.
    pub labels: LabelSelector,
    /// The field selector.
    pub fields: FieldSelector,
    /// Whether to use streaming lists, for a subject that can work either way.
    pub streaming: bool,
    /// The `limit` of each list, or none.
    pub page_size: Option<u32>,
    /// How fresh a list must be.
    pub consistency: Consistency,
    /// Whether watches ask for bookmarks.
    pub bookmarks: bool,
    /// The `timeoutSeconds` of each watch, or the subject's own default.
    pub timeout: Option<u32>,
    /// Seeds the subject's backoff jitter.
    pub jitter_seed: u32,
}

impl Default for ClientConfig {
    fn default() -> Self {
        Self {
            namespace: None,
            labels: LabelSelector::default(),
            fields: FieldSelector::default(),
            streaming: false,
            page_size: None,
            consistency: Consistency::MostRecent,
            bookmarks: true,
            timeout: None,
            jitter_seed: 0,
        }
    }
}

impl ClientConfig {
    /// The collection that the cache must mirror.
    pub fn scope(&self) -> Scope {
        Scope {
            namespace: self.namespace.clone(),
            labels: self.labels.clone(),
            fields: self.fields.clone(),
        }
    }

    /// Says what is wrong with a configuration that a person wrote.
    pub fn validate(&self) -> Result<(), String> {
        match self {
            Self { namespace: Some(namespace), .. } if !is_name(namespace) => {
                Err(format!("{namespace:?} is not a namespace; leave `namespace` out for all"))
            }
            Self { page_size: Some(0), .. } => {
                Err("`page-size` must be at least 1; leave it out for no paging".into())
            }
            Self { timeout: Some(0), .. } => {
                Err("`timeout` must be at least 1; leave it out for the default".into())
            }
            _ => Ok(()),
        }
    }
}

/// How fresh a list must be.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Consistency {
    /// The latest state.
    #[default]
    MostRecent,
    /// Any state, even one older than the cache.
    Any,
}

/// What kind of server answers.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct ServerConfig {
    /// The version of the empty store.
    pub start_version: Version,
    /// So many more objects exist at the start, without labels, in the namespace `filler`.
    pub filler_objects: u32,
    /// Bodies arrive in pieces of this size, wherever that cuts them.
    pub chunk_bytes: Option<u32>,
    /// Lasting traits of the server.
    pub quirks: Vec<Quirk>,
    /// How it writes its versions.
    pub versions: Numerals,
}

impl Default for ServerConfig {
    fn default() -> Self {
        Self {
            start_version: 1,
            filler_objects: 0,
            chunk_bytes: None,
            quirks: Vec::new(),
            versions: Numerals::Plain,
        }
    }
}

impl ServerConfig {
    /// Says what is wrong with a configuration that a person wrote.
    pub fn validate(&self) -> Result<(), String> {
        within("start-version", self.start_version, 1, 1 << 62)?;
        within("filler-objects", self.filler_objects.into(), 0, 1_000_000)?;
        within("chunk-bytes", self.chunk_bytes.unwrap_or(1).into(), 1, u32::MAX.into())
    }
}

pub(crate) fn within(name: &str, value: u64, least: u64, most: u64) -> Result<(), String> {
    match (least..=most).contains(&value) {
        true => Ok(()),
        false => Err(format!("`{name}` is {value}, but must be from {least} to {most}")),
    }
}
