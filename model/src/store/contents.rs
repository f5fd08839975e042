//! The annotations and data that clients have written. Lists and watches need neither, so they are
//! kept beside the history, and joined to its objects on the wire.

use std::collections::BTreeMap;

use crate::{NO_VERSION, Object, Version};

/// About what one state of an object takes, without its labels and content.
const STATE_BYTES: usize = 256;

/// Members of a JSON object, already encoded, each followed by a comma.
#[derive(Clone, Debug)]
pub struct Content {
    /// Those inside `metadata`.
    pub in_metadata: String,
    /// Those that follow it.
    pub after_metadata: String,
}

impl Content {
    pub(crate) fn len(&self) -> usize {
        self.in_metadata.len() + self.after_metadata.len()
    }
}

/// Every content ever written, by the versions that created the object and that wrote it.
#[derive(Clone, Debug, Default)]
pub struct Contents {
    by_version: BTreeMap<(Version, Version), Content>,
    bytes: usize,
}

impl Contents {
    /// Gives this state of an object its content.
    pub fn insert(&mut self, object: &Object, content: Content) {
        self.bytes += STATE_BYTES + object.labels.text_len() + content.len();
        self.by_version.insert((object.created, object.version), content);
    }

    pub(super) fn take_back_after(&mut self, version: Version) {
        self.by_version.retain(|(_, written), _| *written <= version);
    }

    /// About how much memory the written states take.
    pub(crate) fn bytes(&self) -> usize {
        self.bytes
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
        let mut life = self.by_version.range((created, 0)..=(created, version));
        life.next_back().map(|(_, content)| content)
    }
}

/// An event that a fault has robbed of its version shows the newest content.
fn known_version(object: &Object) -> Version {
    if object.version == NO_VERSION { Version::MAX } else { object.version }
}
