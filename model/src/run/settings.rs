//! Reads the settings of a subject that chooses its own from its first requests.

use super::Run;
use crate::{Consistency, Request, Strategy, VersionParam};

impl Run {
    /// Call it before the request is recorded.
    pub(super) fn adopt_settings(&mut self, request: &Request) {
        let config = &mut self.config;
        if self.requests.is_empty() {
            self.scope = request.scope.clone();
            config.namespace.clone_from(&self.scope.namespace);
            config.labels.clone_from(&self.scope.labels);
            config.fields.clone_from(&self.scope.fields);
            config.streaming = request.is_streaming_list();
            self.subject.strategy = Strategy::of(config);
            // kube's streaming lists say version 0 whatever they were told.
            let any = request.version == VersionParam::Any && !config.streaming;
            config.consistency = if any { Consistency::Any } else { Consistency::MostRecent };
        }
        if self.requests.iter().any(|earlier| earlier.watch == request.watch) {
            return;
        }
        let narrow = |number: u64| number.try_into().unwrap_or(u32::MAX);
        if request.watch {
            (config.bookmarks, config.timeout) = (request.bookmarks, request.timeout.map(narrow));
        } else {
            config.page_size = request.limit.map(narrow);
        }
    }
}
