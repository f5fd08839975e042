//! The annotations and data that clients have written. The model needs neither, so they are kept
//! beside it and joined to its objects on the wire.

use std::collections::BTreeMap;

use watchcheck_model::{NO_VERSION, Object, Version};

/// Members of a JSON object, already encoded, each followed by a comma.
#[derive(Debug)]
pub(crate) struct Content {
    pub(crate) in_metadata: String,
    pub(crate) after_metadata: String,
}

/// Every content ever written, by the versions that created the object and that wrote it.
#[derive(Debug, Default)]
pub(crate) struct Contents(BTreeMap<(Version, Version), Content>);

impl Contents {
    pub(crate) fn insert(&mut self, object: &Object, content: Content) {
        self.0.insert((object.created, object.version), content);
    }

    /// The content of this state. A scenario's writes bring none, so they keep the one before.
    pub(crate) fn of(&self, object: &Object) -> Option<&Content> {
        self.latest(object.created, known_version(object))
    }

    /// The content just before this state, which is what a `DELETED` event shows.
    pub(crate) fn before(&self, object: &Object) -> Option<&Content> {
        self.latest(object.created, known_version(object) - 1)
    }

    fn latest(&self, created: Version, version: Version) -> Option<&Content> {
        self.0.range((created, 0)..=(created, version)).next_back().map(|(_, content)| content)
    }
}

/// An event that a fault has robbed of its version shows the newest content.
fn known_version(object: &Object) -> Version {
    if object.version == NO_VERSION { Version::MAX } else { object.version }
}
