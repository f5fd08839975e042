//! The settings that a subject is held to.

use crate::{ClientConfig, Consistency, Request, Scope, VersionParam};

/// A configuration, with the collection that it picks out.
#[derive(Clone, Debug)]
pub(super) struct HeldTo {
    pub(super) config: ClientConfig,
    pub(super) scope: Scope,
}

impl HeldTo {
    pub(super) fn told(config: &ClientConfig) -> Self {
        Self { config: config.clone(), scope: config.scope() }
    }

    /// Reads the settings of a subject that chooses its own: those of its first watch, and of the
    /// last list before that. So call it for each request up to the first watch.
    pub(super) fn observe(&mut self, request: &Request, earlier: &[Request]) {
        let config = &mut self.config;
        if earlier.is_empty() || request.is_first_page() || request.is_streaming_list() {
            self.scope = request.scope.clone();
            config.namespace.clone_from(&self.scope.namespace);
            config.labels.clone_from(&self.scope.labels);
            config.fields.clone_from(&self.scope.fields);
            config.streaming = request.is_streaming_list();
            // A client may stream from version 0 whatever it was told. So that shows no choice of
            // its author's, and counts only where the scenario asked for it.
            if request.version != VersionParam::Any {
                config.consistency = Consistency::MostRecent;
            } else if !config.streaming {
                config.consistency = Consistency::Any;
            }
        }
        let narrow = |number: u64| number.try_into().unwrap_or(u32::MAX);
        if request.watch {
            config.bookmarks = request.bookmarks;
            config.timeout = request.timeout.filter(|seconds| *seconds > 0).map(narrow);
        } else {
            config.page_size = request.limit.map(narrow);
        }
    }
}
