//! The names and labels that scenarios use for one resource.
//!
//! A pipeline that selects by namespace, name or label sees only objects that are like its sample. So
//! searches draw their names from a vocabulary, and what they save says what ran. A scenario from
//! elsewhere may use the *stand-ins* `a`, `x` and `app=web`, which mean the sample's.

use std::borrow::Cow;

use smol_str::{SmolStr, format_smolstr};

use crate::{FieldSelector, Key, Labels, Scenario, Step};

const NAMESPACE: &str = "a";
const NAME: &str = "x";
const APP: &str = "web";

/// What a resource's objects can be called, and what can be done to them.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Vocabulary {
    /// What stands in place of the namespace `a`.
    pub(crate) namespace: SmolStr,
    /// What stands in place of the name `x`.
    pub(crate) name: SmolStr,
    /// What objects with `app=web` get as well.
    pub(crate) labels: Labels,
    pub(crate) has_namespaces: bool,
    pub(crate) has_undecodable_form: bool,
}

impl Default for Vocabulary {
    /// That of ConfigMaps, in which each stand-in means itself.
    fn default() -> Self {
        Self {
            namespace: NAMESPACE.into(),
            name: NAME.into(),
            labels: Labels::default(),
            has_namespaces: true,
            has_undecodable_form: true,
        }
    }
}

impl Vocabulary {
    /// The key for a stand-in. Different stand-ins give different keys.
    pub fn key(&self, namespace: &str, name: &str) -> Key {
        let namespace = self.namespace(namespace).unwrap_or_else(|| namespace.into());
        self.join(&namespace, &self.name(name))
    }

    /// The namespace for a stand-in, if the resource has any.
    pub fn namespace(&self, word: &str) -> Option<SmolStr> {
        self.has_namespaces.then(|| distinct(word, NAMESPACE, &self.namespace))
    }

    /// The name for a stand-in.
    pub fn name(&self, word: &str) -> SmolStr {
        distinct(word, NAME, &self.name)
    }

    /// These labels, and with `app=web` the sample's too.
    pub fn labels(&self, labels: &Labels) -> Labels {
        match labels.get("app") == Some(APP) && !self.labels.is_empty() {
            true => labels.merged(&self.labels),
            false => labels.clone(),
        }
    }

    /// Whether any content fails to fit the subject's type.
    pub fn can_corrupt(&self) -> bool {
        self.has_undecodable_form
    }

    /// Whether objects have namespaces.
    pub fn has_namespaces(&self) -> bool {
        self.has_namespaces
    }

    /// A scenario from elsewhere, in this vocabulary. One that is in it already stays as it is.
    pub fn translate<'a>(&self, scenario: &'a Scenario) -> Cow<'a, Scenario> {
        if *self == Self::default() {
            return Cow::Borrowed(scenario);
        }
        let mut scenario = scenario.clone();
        for initial in &mut scenario.objects {
            initial.object = self.translate_key(&initial.object);
            initial.labels = self.labels(&initial.labels);
        }
        scenario.steps.iter_mut().for_each(|step| self.translate_step(step));
        let client = &mut scenario.client;
        if self.has_namespaces {
            let translate = |word: &SmolStr| renamed(word, NAMESPACE, &self.namespace).into();
            client.namespace = client.namespace.as_ref().map(translate);
        } else {
            client.namespace = None;
            if client.fields.names_namespace() {
                client.fields = FieldSelector::default();
            }
        }
        Cow::Owned(scenario)
    }

    /// The key under which an object of such a scenario is stored.
    pub fn translate_key(&self, key: &Key) -> Key {
        let namespace = match self.has_namespaces {
            true => renamed(key.namespace(), NAMESPACE, &self.namespace),
            false => key.namespace(),
        };
        self.join(namespace, renamed(key.name(), NAME, &self.name))
    }

    fn translate_step(&self, step: &mut Step) {
        if let Some(key) = step.object_mut() {
            *key = self.translate_key(key);
        }
        match step {
            Step::Create { labels, .. } | Step::Relabel { labels, .. } => {
                *labels = self.labels(labels);
            }
            Step::Corrupt { object } if !self.can_corrupt() => {
                *step = Step::Update { object: object.clone() };
            }
            _ => {}
        }
    }

    fn join(&self, namespace: &str, name: &str) -> Key {
        match namespace {
            _ if self.has_namespaces => Key::new(namespace, name),
            NAMESPACE | "" => Key::new("", name),
            // No other name has a colon, so different keys stay different.
            _ => Key::new("", &format!("{name}:{namespace}")),
        }
    }
}

fn renamed<'a>(word: &'a str, stand_in: &str, real: &'a str) -> &'a str {
    if word == stand_in { real } else { word }
}

/// Like [`renamed`], but another word that happens to be the real one makes way.
fn distinct(word: &str, stand_in: &str, real: &str) -> SmolStr {
    match word != stand_in && word == real {
        true => format_smolstr!("{word}-other"),
        false => renamed(word, stand_in, real).into(),
    }
}
