//! The server rules.

mod answers;
mod bookmarks;
mod delivery;
mod expiry;
mod history;
mod pages;
#[cfg(test)]
mod tests;

pub use answers::unsupported;

use super::{Judgement, Transcript};
use crate::{Level, Rule};

/// A guarantee of servers, with its check.
#[derive(Debug)]
pub struct ServerRule {
    /// Its name, level, guarantee and source.
    pub rule: Rule,
    judge: fn(&Transcript) -> Judgement,
}

impl ServerRule {
    /// Judges a transcript, which may be of a probe that is still running.
    pub fn judge(&self, transcript: &Transcript) -> Judgement {
        (self.judge)(transcript)
    }
}

const fn must(
    name: &'static str,
    guarantee: &'static str,
    source: &'static str,
    judge: fn(&Transcript) -> Judgement,
) -> ServerRule {
    ServerRule { rule: Rule { name, level: Level::Must, guarantee, source }, judge }
}

/// Every server rule, in the order of reports.
pub static SERVER_RULES: &[ServerRule] = &[
    must(
        "pages-are-one-snapshot",
        "The pages of a list share one version and hold each object of that version once.",
        "Kubernetes API concepts, \"Retrieving large results sets in chunks\"",
        pages::pages_are_one_snapshot,
    ),
    must(
        "watch-is-complete",
        "A watch delivers every change after the version that it starts from.",
        "Kubernetes API concepts, \"Efficient detection of changes\"",
        delivery::watch_is_complete,
    ),
    must(
        "watch-is-ordered",
        "A watch delivers each change once and in order, and no bookmark runs ahead of an event.",
        "Kubernetes API concepts, \"Efficient detection of changes\" and \"Watch bookmarks\"",
        delivery::watch_is_ordered,
    ),
    must(
        "selectors-apply",
        "Only selected objects are sent: entering a selector is an add, and leaving it a delete.",
        "k8s.io/apiserver, pkg/storage/cacher/cache_watcher.go",
        delivery::selectors_apply,
    ),
    must(
        "expired-is-410",
        "A version or token that can no longer be served gets 410, not silence or other data.",
        "Kubernetes API concepts, \"410 Gone responses\"",
        expiry::expired_is_410,
    ),
    must(
        "initial-events-end",
        "A streaming list is cleanly refused, or delivers the whole state and then, without \
         waiting for a write, one annotated bookmark with a version.",
        "Kubernetes API concepts, \"Streaming lists\"",
        bookmarks::initial_events_end,
    ),
    must(
        "no-unasked-bookmark",
        "No bookmark comes without allowWatchBookmarks, and no end marker unless \
         sendInitialEvents is on too, given or by default.",
        "k8s.io/apiserver, isListWatchRequest in pkg/endpoints/handlers/get.go",
        bookmarks::no_unasked_bookmark,
    ),
    must(
        "watch-survives",
        "A watch outlives writes and bookmarks; only an early end that repeats counts.",
        "Kubernetes API concepts, \"Efficient detection of changes\"",
        answers::watch_survives,
    ),
    must(
        "validates-options",
        "Forbidden combinations of options are refused with a Status, and basic ones are not.",
        "k8s.io/apimachinery, pkg/apis/meta/internalversion/validation/validation.go",
        answers::validates_options,
    ),
    must(
        "well-formed-answers",
        "Answers come in time, as JSON lists or one JSON event a line, with versions.",
        "Kubernetes API concepts, \"Efficient detection of changes\"",
        answers::well_formed_answers,
    ),
];
