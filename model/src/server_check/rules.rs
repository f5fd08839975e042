//! The server rules.

mod answers;
mod bookmarks;
mod delivery;
mod expiry;
mod freshness;
mod headers;
mod history;
mod narrowing;
mod options;
mod pages;
#[cfg(test)]
mod tests;
mod versions;

pub use options::unsupported;

use super::{Complaint, Judgement, Transcript};
use crate::{Level, Rule};

/// A guarantee of servers, with its check.
#[derive(Debug)]
pub struct ServerRule {
    /// Its name, level, guarantee and source.
    pub rule: Rule,
    /// Every way in which it can fail. Known findings store these names.
    pub causes: &'static [&'static str],
    needs: Needs,
    judge: fn(&Transcript) -> Judgement,
}

/// What a server has to serve before a rule can hold.
#[derive(Debug, PartialEq, Eq)]
enum Needs {
    Lists,
    /// A watch's headers, with or without anything after them.
    WatchHeaders,
    Watches,
}

impl ServerRule {
    /// Judges a transcript, which may be of a probe that is still running.
    pub fn judge(&self, transcript: &Transcript) -> Judgement {
        let judgement = (self.judge)(transcript);
        for Complaint { cause, .. } in &judgement.complaints {
            debug_assert!(self.causes.contains(cause), "{} lacks {cause}", self.rule.name);
        }
        if self.is_about_watches() && !transcript.is_watchable() {
            return judgement.undecided("the server took on no watch");
        }
        judgement
    }

    /// Whether only a server that serves watches can keep it.
    pub fn is_about_watches(&self) -> bool {
        self.needs != Needs::Lists
    }

    /// Whether keeping it says something about what a watch delivers.
    pub fn is_about_events(&self) -> bool {
        self.needs == Needs::Watches
    }
}

const fn must(name: &'static str, guarantee: &'static str, source: &'static str) -> Rule {
    Rule { name, level: Level::Must, guarantee, source }
}

const fn should(name: &'static str, guarantee: &'static str, source: &'static str) -> Rule {
    Rule { name, level: Level::Should, guarantee, source }
}

/// Every server rule, in the order of reports.
pub static SERVER_RULES: &[ServerRule] = &[
    ServerRule {
        rule: must(
            "pages-are-one-snapshot",
            "The pages of a list share one version and hold each object of that version once.",
            "Kubernetes API concepts, \"Retrieving large results sets in chunks\"",
        ),
        causes: &["version-changes", "object-repeated", "object-missing", "later-write-visible"],
        needs: Needs::Lists,
        judge: pages::pages_are_one_snapshot,
    },
    ServerRule {
        rule: must(
            "list-is-as-asked",
            "A list with no version is the latest state, and one with a version is no older, or \
             exactly that old if asked.",
            "Kubernetes API concepts, \"Semantics for get and list\"",
        ),
        causes: &["not-most-recent", "older-than-asked", "not-exact"],
        needs: Needs::Lists,
        judge: freshness::list_is_as_asked,
    },
    ServerRule {
        rule: must(
            "watch-is-complete",
            "A watch delivers every change after the version that it starts from.",
            "Kubernetes API concepts, \"Efficient detection of changes\"",
        ),
        causes: &["event-lost", "wrong-event-type", "initial-object-missing"],
        needs: Needs::Watches,
        judge: delivery::watch_is_complete,
    },
    ServerRule {
        rule: must(
            "watch-is-ordered",
            "A watch delivers each change once and in order, and no bookmark runs ahead of an event.",
            "Kubernetes API concepts, \"Efficient detection of changes\" and \"Watch bookmarks\"",
        ),
        causes: &["out-of-order", "event-repeated", "old-event-replayed", "bookmark-ahead"],
        needs: Needs::Watches,
        judge: delivery::watch_is_ordered,
    },
    ServerRule {
        rule: must(
            "selectors-apply",
            "Only selected objects are sent: entering a selector is an add, and leaving it a delete.",
            "k8s.io/apiserver, pkg/storage/cacher/cache_watcher.go",
        ),
        causes: &[
            "list-ignores-selector",
            "watch-ignores-selector",
            "entering-is-not-added",
            "leaving-is-not-deleted",
            "selected-object-missing",
        ],
        needs: Needs::Watches,
        judge: narrowing::selectors_apply,
    },
    ServerRule {
        rule: must(
            "field-selectors-apply",
            "A selector on metadata.name or metadata.namespace is cleanly refused, or applied.",
            "Kubernetes concepts, \"Field Selectors\"",
        ),
        causes: &["list-ignores-fields", "watch-ignores-fields", "selected-object-missing"],
        needs: Needs::Watches,
        judge: narrowing::field_selectors_apply,
    },
    ServerRule {
        rule: must(
            "namespaces-apply",
            "A list or watch in a namespace gets no object of another.",
            "Kubernetes API concepts, \"Resource URIs\"",
        ),
        causes: &["list-ignores-namespace", "watch-ignores-namespace"],
        needs: Needs::Watches,
        judge: narrowing::namespaces_apply,
    },
    ServerRule {
        rule: must(
            "versions-rise",
            "Each change gets a new version. Numbers rise, and from Kubernetes 1.35 on built-in and \
             custom resources have numbers.",
            "Kubernetes API concepts, \"Resource versions\"",
        ),
        causes: &[
            "write-without-version",
            "version-unchanged",
            "version-does-not-rise",
            "version-not-a-number",
            "bookmark-goes-back",
        ],
        needs: Needs::Lists,
        judge: versions::versions_rise,
    },
    ServerRule {
        rule: should(
            "delete-has-own-version",
            "DELETED carries the version of the write that removed the object, so that a client \
             which resumes from it gets nothing twice.",
            "k8s.io/apiserver, pkg/storage/cacher/cache_watcher.go",
        ),
        causes: &["delete-at-old-version"],
        needs: Needs::Watches,
        judge: versions::delete_has_own_version,
    },
    ServerRule {
        rule: must(
            "expired-is-410",
            "A version or token that can no longer be served gets 410, not silence or other data.",
            "Kubernetes API concepts, \"410 Gone responses\"",
        ),
        causes: &[
            "history-skipped",
            "closes-without-410",
            "other-version-served",
            "wrong-code",
            "410-without-status",
        ],
        needs: Needs::Watches,
        judge: expiry::expired_is_410,
    },
    ServerRule {
        rule: must(
            "initial-events-end",
            "A streaming list is cleanly refused, or delivers the whole state and then, without \
         waiting for a write, one annotated bookmark with a version.",
            "Kubernetes API concepts, \"Streaming lists\"",
        ),
        causes: &[
            "marker-missing",
            "marker-late",
            "marker-repeated",
            "marker-without-version",
            "state-incomplete",
            "state-has-extra",
        ],
        needs: Needs::Watches,
        judge: bookmarks::initial_events_end,
    },
    ServerRule {
        rule: must(
            "no-unasked-bookmark",
            "No bookmark comes without allowWatchBookmarks, and no end marker unless \
         sendInitialEvents is on too, given or by default.",
            "k8s.io/apiserver, isListWatchRequest in pkg/endpoints/handlers/get.go",
        ),
        causes: &["unasked-end-marker", "unasked-bookmark"],
        needs: Needs::Watches,
        judge: bookmarks::no_unasked_bookmark,
    },
    ServerRule {
        rule: must(
            "watch-survives",
            "A watch outlives writes and bookmarks; only an early end that repeats counts.",
            "Kubernetes API concepts, \"Efficient detection of changes\"",
        ),
        causes: &["closes-early", "connection-breaks", "ends-with-error"],
        needs: Needs::Watches,
        judge: answers::watch_survives,
    },
    ServerRule {
        rule: should(
            "headers-come-first",
            "A watch's headers do not wait for its first event, since clients time the wait for them.",
            "k8s.io/apiserver, pkg/endpoints/handlers/watch.go",
        ),
        causes: &["headers-wait-for-event"],
        needs: Needs::WatchHeaders,
        judge: headers::headers_come_first,
    },
    ServerRule {
        rule: must(
            "validates-options",
            "Forbidden combinations of options are refused with a Status, and basic ones are not.",
            "k8s.io/apimachinery, pkg/apis/meta/internalversion/validation/validation.go",
        ),
        causes: &[
            "forbidden-list-served",
            "forbidden-watch-served",
            "refusal-without-status",
            "legal-options-refused",
        ],
        needs: Needs::Lists,
        judge: options::validates_options,
    },
    ServerRule {
        rule: must(
            "well-formed-answers",
            "Answers come in time, as JSON lists or one JSON event a line, with versions.",
            "Kubernetes API concepts, \"Efficient detection of changes\"",
        ),
        causes: &[
            "garbage",
            "endless-line",
            "stall",
            "list-without-version",
            "event-without-version",
        ],
        needs: Needs::Lists,
        judge: answers::well_formed_answers,
    },
];
