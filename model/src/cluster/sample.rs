//! An object as a user has written it.

use serde_json::Value;

use super::state::without_server_fields;
use super::{Call, Cluster, Manifest, Verb};

/// A manifest, and where it is from.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Sample {
    /// What it says.
    pub object: Value,
    /// Such as `app.yaml:12`. One that a program has made has none.
    pub place: Option<String>,
}

impl From<Value> for Sample {
    fn from(object: Value) -> Self {
        Self { object, place: None }
    }
}

impl Sample {
    /// Says where a problem with it is.
    pub fn blame(&self, problem: String) -> String {
        match &self.place {
            Some(place) => format!("{place}: {problem}"),
            None => problem,
        }
    }

    /// Whether both are about the same object.
    pub fn is_namesake_of(&self, other: &Self) -> bool {
        self.name() == other.name()
    }

    /// Such as `App a/x`, or `App x` if it is in `default` or names no namespace.
    pub fn name(&self) -> String {
        let (kind, name) = (self.object["kind"].as_str().unwrap_or_default(), self.object.name());
        match self.object.meta("namespace") {
            "" | "default" => format!("{kind} {name}"),
            namespace => format!("{kind} {namespace}/{name}"),
        }
    }
}

impl Cluster {
    /// Adds what is there from the start.
    pub fn give(&mut self, samples: &[Sample]) -> Result<(), String> {
        // Whatever the order in which they were given, the others need these.
        let mut samples: Vec<_> = samples.iter().collect();
        samples.sort_by_key(|it| {
            it.object["kind"] != "CustomResourceDefinition" && it.object["kind"] != "Namespace"
        });
        samples.into_iter().try_for_each(|sample| {
            self.proofread(sample)?;
            self.put(&sample.object, "given").map_err(|why| sample.blame(why))
        })
    }

    /// Refuses a file's object as `kubectl apply` would, which takes an unknown field for a mistake. A
    /// kind or a namespace that is missing now may be there by the time that it is applied.
    pub(crate) fn proofread(&self, sample: &Sample) -> Result<(), String> {
        let (Some(_), Ok((kind, key))) = (&sample.place, self.locate(&sample.object)) else {
            return Ok(());
        };
        let create =
            Call::new(Verb::Create, &kind, &key, "", without_server_fields(&sample.object));
        // Even a dry run draws a UID.
        match self.clone().perform(&Call { strict: true, dry_run: true, ..create }) {
            Err(no) if matches!(no.code, 400 | 422) => {
                Err(sample
                    .blame(format!("the cluster refuses {} {key}: {}", kind.label, no.message)))
            }
            _ => Ok(()),
        }
    }
}
