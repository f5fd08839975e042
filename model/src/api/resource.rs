//! A kind of object: where it is served, and what its JSON looks like.

use std::borrow::Cow;
use std::sync::{Arc, LazyLock};

use serde_json::{Map, Value, json};

use super::path::ApiPath;
use crate::object::is_name;
use crate::{Labels, Scenario, Vocabulary};

const DELETION_FIELDS: [&str; 2] = ["deletionTimestamp", "deletionGracePeriodSeconds"];

static CONFIG_MAPS: LazyLock<Arc<Resource>> = LazyLock::new(|| {
    Arc::new(Resource {
        // Characters of several bytes and an escaped newline give a careless line splitter trouble.
        body: r#","data":{"note":"é→\n"}"#.into(),
        undecodable_body: Some(r#","data":7"#.into()),
        filling: Filling::Data,
        vocabulary: Vocabulary::default(),
        ..Resource::new("", "v1", "ConfigMap", "configmaps")
    })
});

/// The groups with a dot that Kubernetes serves itself. Others under `k8s.io`, such as the Gateway
/// API's, are custom resources.
const BUILT_IN_GROUPS: [&str; 19] = [
    "admissionregistration.k8s.io",
    "apiextensions.k8s.io",
    "apiregistration.k8s.io",
    "authentication.k8s.io",
    "authorization.k8s.io",
    "certificates.k8s.io",
    "coordination.k8s.io",
    "discovery.k8s.io",
    "events.k8s.io",
    "flowcontrol.apiserver.k8s.io",
    "internal.apiserver.k8s.io",
    "lifecycle.k8s.io",
    "networking.k8s.io",
    "node.k8s.io",
    "rbac.authorization.k8s.io",
    "resource.k8s.io",
    "scheduling.k8s.io",
    "storage.k8s.io",
    "storagemigration.k8s.io",
];

/// Where an object holds the text of a `fill` step.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Filling {
    /// Where a ConfigMap has its content.
    Data,
    /// The one place that every type has room for.
    Annotation,
}

/// The resource whose collection a scenario plays.
#[derive(Clone, Debug)]
pub struct Resource {
    /// `/api/v1` or `/apis/GROUP/VERSION`.
    prefix: String,
    plural: String,
    pub(super) api_version: String,
    pub(super) kind: String,
    /// Whether it is served as a custom resource is: see `docs/reference/protocol.md`.
    pub(super) custom: bool,
    /// The members that follow `metadata`, encoded, each after a comma.
    pub(super) body: String,
    /// The sample's members as JSON, for field selectors.
    pub(super) content: Arc<Value>,
    /// Like `body`, for an object that does not fit the subject's type, if there can be one.
    pub(super) undecodable_body: Option<String>,
    /// Like `body`, for an object in which nothing is set.
    pub(super) zero_body: String,
    pub(super) filling: Filling,
    /// The sample's annotations, encoded, each before a comma.
    pub(super) annotations: String,
    /// Its finalizers, in the same way.
    pub(super) finalizers: String,
    /// The members of `metadata` that say that it is being deleted, in the same way.
    pub(super) deletion: String,
    /// More members of `metadata`, in the same way.
    pub(super) metadata: String,
    /// The `apiVersion` and `kind` of the object of the same key that owns each of these.
    pub(super) owner: Option<(String, String)>,
    pub(super) vocabulary: Vocabulary,
}

impl Resource {
    /// A namespaced resource whose objects have nothing but metadata. `group` is empty for the
    /// core group. One that is not built into Kubernetes is served as a custom resource.
    pub fn new(group: &str, version: &str, kind: &str, plural: &str) -> Self {
        let (prefix, api_version) = match group {
            "" => (format!("/api/{version}"), version.to_owned()),
            _ => (format!("/apis/{group}/{version}"), format!("{group}/{version}")),
        };
        Self {
            prefix,
            plural: plural.into(),
            api_version,
            kind: kind.into(),
            custom: group.contains('.') && !BUILT_IN_GROUPS.contains(&group),
            body: String::new(),
            content: Arc::default(),
            undecodable_body: None,
            zero_body: String::new(),
            filling: Filling::Annotation,
            annotations: String::new(),
            finalizers: String::new(),
            deletion: String::new(),
            metadata: String::new(),
            owner: None,
            vocabulary: Vocabulary { has_undecodable_form: false, ..Vocabulary::default() },
        }
    }

    /// The same, without namespaces.
    #[must_use]
    pub fn cluster_scoped(mut self) -> Self {
        self.vocabulary.has_namespaces = false;
        self
    }

    /// Whether [`Self::like`] takes this field from a sample's metadata.
    pub fn keeps_metadata(field: &str) -> bool {
        ["name", "namespace", "labels", "annotations", "finalizers", "ownerReferences"]
            .contains(&field)
            || DELETION_FIELDS.contains(&field)
    }

    /// Makes every object like `sample`. The sample's namespace, name and labels go to some of the
    /// objects, so that a subject that selects by them has something to see. A selector on any
    /// other field, such as `spec.nodeName=n1`, is held against the sample.
    ///
    /// `decode` tries an object on the subject's type. It is used to find content that does not fit.
    ///
    /// # Errors
    /// If the sample itself does not fit, or has a name or label that no server would accept.
    pub fn like(
        self,
        sample: &Value,
        decode: impl Fn(&Value) -> Result<(), String>,
    ) -> Result<Self, String> {
        let mut body = sample.as_object().cloned().ok_or("it is not a JSON object")?;
        let metadata = body.remove("metadata").unwrap_or_default();
        body.retain(|name, _| name != "apiVersion" && name != "kind");
        let fits = |body: &Map<String, Value>| {
            let mut object = json!({
                "apiVersion": self.api_version, "kind": self.kind, "metadata": { "name": "x" },
            });
            body.iter().for_each(|(name, value)| object[name] = value.clone());
            decode(&object)
        };
        fits(&body)?;
        let fields = body.keys().map(String::as_str).chain(["spec", "data", "status"]);
        let mut spoilt = fields.map(|field| {
            let mut body = body.clone();
            body.insert(field.into(), 7.into());
            body
        });
        let kept = |names: &[&str]| {
            let given = names.iter().filter(|name| !metadata[name].is_null());
            given.map(|name| member(name, &metadata[name]) + ",").collect()
        };
        let annotations = metadata["annotations"].as_object().into_iter().flatten();
        let finalizers = metadata["finalizers"].as_array().into_iter().flatten();
        let undecodable_body = spoilt.find(|body| fits(body).is_err()).as_ref().map(members);
        let vocabulary = Vocabulary {
            has_namespaces: self.vocabulary.has_namespaces,
            has_undecodable_form: undecodable_body.is_some(),
            ..vocabulary_of(&metadata)?
        };
        Ok(Self {
            undecodable_body,
            body: members(&body),
            content: Arc::new(body.clone().into()),
            zero_body: members(&zero_value(&body)),
            filling: Filling::Annotation,
            annotations: annotations.map(|(name, value)| member(name, value) + ",").collect(),
            finalizers: finalizers.map(|finalizer| format!("{finalizer},")).collect(),
            deletion: kept(&DELETION_FIELDS),
            metadata: kept(&["ownerReferences"]),
            vocabulary,
            ..self
        })
    }

    /// Gives each object an owner reference to the `owner` object of the same key.
    #[must_use]
    pub fn owned_by(self, owner: &Self) -> Self {
        Self { owner: Some((owner.api_version.clone(), owner.kind.clone())), ..self }
    }

    /// What is played unless a subject names another resource.
    #[doc(hidden)]
    pub fn config_maps() -> &'static Arc<Self> {
        &CONFIG_MAPS
    }

    /// What scenarios call its objects.
    #[doc(hidden)]
    pub fn vocabulary(&self) -> &Vocabulary {
        &self.vocabulary
    }

    /// A scenario from elsewhere as it applies to this resource: in its vocabulary, and with any
    /// selector on content held against its sample.
    #[doc(hidden)]
    pub fn translate<'a>(&self, scenario: &'a Scenario) -> Cow<'a, Scenario> {
        let mut scenario = self.vocabulary.translate(scenario);
        if let Ok(fields) = self.select(&scenario.client.fields)
            && fields != scenario.client.fields
        {
            scenario.to_mut().client.fields = fields;
        }
        scenario
    }

    /// Whether a path names this resource's collection, or something in it.
    pub(super) fn is_at(&self, path: &ApiPath) -> bool {
        path.prefix == self.prefix
            && path.plural == self.plural
            && (path.namespace.is_none() || self.vocabulary.has_namespaces)
    }

    /// Whether such a path names the collection or one whole object.
    pub(super) fn serves(&self, path: &ApiPath) -> bool {
        let is_placed = path.namespace.is_some() || !self.vocabulary.has_namespaces;
        path.subresource.is_none() && (path.name.is_none() || is_placed)
    }
}

/// The names and labels that a sample's metadata has.
fn vocabulary_of(metadata: &Value) -> Result<Vocabulary, String> {
    let mut vocabulary = Vocabulary::default();
    for (field, word) in [("namespace", &mut vocabulary.namespace), ("name", &mut vocabulary.name)]
    {
        match metadata[field].as_str() {
            Some(text) if is_name(text) => *word = text.into(),
            Some(text) => return Err(format!("{text:?} is not a valid {field}")),
            None => {}
        }
    }
    let labels = metadata["labels"].as_object().into_iter().flatten();
    vocabulary.labels =
        Labels::from_pairs(labels.map(|(name, value)| (&**name, value.as_str().unwrap_or(""))))?;
    Ok(vocabulary)
}

fn members(object: &Map<String, Value>) -> String {
    object.iter().map(|(name, value)| format!(",{}", member(name, value))).collect()
}

fn member(name: &str, value: &Value) -> String {
    format!("{}:{value}", Value::from(name))
}

/// What Go writes for an empty object of the sample's type, as far as the sample tells: a Pod's
/// `"spec":{"containers":null}`, say.
fn zero_value(object: &Map<String, Value>) -> Map<String, Value> {
    let zeroed = |(name, value): (&String, &Value)| match value {
        Value::Object(inner) => Some((name.clone(), zero_value(inner).into())),
        Value::Array(_) => Some((name.clone(), Value::Null)),
        _ => None,
    };
    object.iter().filter_map(zeroed).collect()
}
