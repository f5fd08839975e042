//! For a subject that chooses its own settings: reads them from its requests, and tells its
//! watcher's requests from other lists of the same resource.

use super::Run;
use crate::{Consistency, Object, Request, Strategy, VersionParam};

impl Run {
    /// The objects to answer with, if this list cannot be the watcher's: a reconciler's, say. Such a
    /// list is served honestly, and stays out of the trace.
    pub fn list_aside(&self, request: &Request) -> Option<Vec<Object>> {
        if !self.subject.own_settings || !request.is_first_page() || !self.has_watched() {
            return None;
        }
        let is_watching = !self.watches.is_empty()
            || self.pending.iter().chain(&self.silent).any(|id| self.requests[*id].watch);
        // One that streams may fall back to lists of any size.
        let is_alike = request.scope == self.scope
            && (self.config.streaming || request.limit == self.config.page_size.map(u64::from));
        let objects = self.server.history().snapshot(&request.scope, self.server.version());
        (is_watching || !is_alike).then(|| objects.cloned().collect())
    }

    /// The settings are those of the first watch, and of the last list before it. Call this before
    /// the request is recorded.
    pub(super) fn adopt_settings(&mut self, request: &Request) {
        if self.has_watched() {
            return;
        }
        let config = &mut self.config;
        if self.requests.is_empty() || request.is_first_page() || request.is_streaming_list() {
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
        let narrow = |number: u64| number.try_into().unwrap_or(u32::MAX);
        if request.watch {
            (config.bookmarks, config.timeout) = (request.bookmarks, request.timeout.map(narrow));
        } else {
            config.page_size = request.limit.map(narrow);
        }
    }

    fn has_watched(&self) -> bool {
        self.requests.iter().any(|request| request.watch)
    }
}
