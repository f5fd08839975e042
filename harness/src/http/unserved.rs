//! The requests that the router turns away, which the model never sees.

use std::collections::BTreeSet;
use std::fmt;

use http::{Method, Uri};
use watchcheck_model::Status;

/// How many different ones are told apart.
const NAMED_MAX: usize = 6;

/// A set of requests that were turned away. `Display` names them.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Unserved {
    count: u64,
    named: BTreeSet<String>,
    /// Whether there were others than those named.
    others: bool,
    of_config_maps: bool,
}

impl Unserved {
    pub(super) fn one(method: &Method, uri: &Uri, status: &Status) -> Self {
        let (path, Status { code, message, .. }) = (uri.path(), status);
        Self {
            count: 1,
            named: [format!("{:.20} {path:.120} ({code}: {message})", method.as_str())].into(),
            others: false,
            of_config_maps: path.split('/').any(|part| part == "configmaps"),
        }
    }

    /// A handshake or a frame that could not be read.
    pub(super) fn garbled(what: &str, why: &str) -> Self {
        Self { count: 1, named: [format!("{what} ({why:.200})")].into(), ..Self::default() }
    }

    /// Adds those of `other`.
    pub fn add(&mut self, other: &Self) {
        self.count += other.count;
        self.of_config_maps |= other.of_config_maps;
        self.others |= other.others;
        self.named.extend(other.named.iter().cloned());
        while self.named.len() > NAMED_MAX {
            self.named.pop_last();
            self.others = true;
        }
    }

    /// How many requests there were.
    pub fn count(&self) -> u64 {
        self.count
    }

    /// Whether one of them was for ConfigMaps, so that a cache may have depended on it.
    pub(crate) fn concern_config_maps(&self) -> bool {
        self.of_config_maps
    }
}

impl fmt::Display for Unserved {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let names = self.named.iter().map(String::as_str).chain(self.others.then_some("others"));
        f.write_str(&names.collect::<Vec<_>>().join("; "))
    }
}
