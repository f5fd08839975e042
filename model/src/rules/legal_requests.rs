//! `legal-requests`

use std::fmt::Display;

use super::chances::first;
use super::{API_CONCEPTS, ClientRule, Harm, Level, Needs, Rule, Span, Topic, Verdicts};
use crate::{
    Clock, Consistency, Reply, Request, Settings, Trace, VersionParam, View, What, validate,
};

pub(super) static RULE: ClientRule = ClientRule {
    rule: Rule {
        name: "legal-requests",
        level: Level::Must,
        guarantee: "Requests are ones a real server accepts, with the configured scope, selectors \
                    and consistency on each.",
        source: API_CONCEPTS,
    },
    causes: &[
        "invalid-list",
        "invalid-watch",
        "wrong-namespace-on-list",
        "wrong-namespace-on-watch",
        "wrong-label-selector-on-list",
        "wrong-label-selector-on-watch",
        "wrong-field-selector-on-list",
        "wrong-field-selector-on-watch",
        "wrong-limit-on-list",
        "wrong-consistency-on-list",
        "wrong-bookmarks-on-watch",
        "wrong-timeout-on-watch",
    ],
    topic: Topic::Conduct,
    outlasts: Harm::None,
    span: Span::Whole,
    needs: Needs::View(View::Requests),
    chance,
    check,
};

/// Any request.
fn chance(trace: &Trace) -> Option<usize> {
    first(trace, |what| matches!(what, What::Ask(_)))
}

fn check(trace: &Trace, out: &mut Verdicts) {
    let mut token_expired = false;
    // A subject that chooses its own scope may look around before it starts to watch.
    let mut is_bound = trace.subject.settings() == Settings::Told;
    for (index, what) in trace.happenings() {
        match what {
            What::Reply(id, Reply::Failure(status, _)) => {
                token_expired |= status.code == 410 && trace.requests[*id].token.is_some();
            }
            What::Ask(id) => {
                let mut check = Check { request: &trace.requests[*id], entry: index, out };
                is_bound |= check.request.watch;
                if check.is_accepted() && is_bound {
                    check.scope(trace);
                    // Another process has only been told its scope.
                    if trace.subject.clock() == Clock::Virtual
                        && trace.subject.settings() == Settings::Told
                    {
                        check.options(trace, token_expired);
                    }
                }
            }
            _ => {}
        }
    }
}

struct Check<'a> {
    request: &'a Request,
    entry: usize,
    out: &'a mut Verdicts,
}

impl Check<'_> {
    fn is_accepted(&mut self) -> bool {
        let Err(status) = validate(self.request, true) else { return true };
        let cause = if self.request.watch { "invalid-watch" } else { "invalid-list" };
        self.out.report(cause, self.entry, || {
            (
                "a request that a server accepts".into(),
                format!("{} {}", status.code, status.message),
            )
        });
        false
    }

    fn scope(&mut self, trace: &Trace) {
        let (wanted, asked) = (&trace.scope, &self.request.scope);
        self.same("namespace", wanted.namespace.as_ref(), asked.namespace.as_ref());
        self.same("label-selector", Some(&wanted.labels), Some(&asked.labels));
        self.same("field-selector", Some(&wanted.fields), Some(&asked.fields));
    }

    fn options(&mut self, trace: &Trace, token_expired: bool) {
        let (config, request) = (&trace.config, self.request);
        if request.watch {
            // A streaming list cannot end without a bookmark.
            let bookmarks = config.bookmarks || request.is_streaming_list();
            self.same("bookmarks", Some(bookmarks), Some(request.bookmarks));
            if let Some(timeout) = config.timeout {
                self.same("timeout", Some(timeout.into()), request.timeout);
            }
            return;
        }
        // Falling back to one whole list is a documented way out of an expired token.
        if !(token_expired && request.limit.is_none()) {
            self.same("limit", config.page_size.map(u64::from), request.limit);
        }
        if config.consistency == Consistency::MostRecent && request.is_first_page() {
            let any = request.version == VersionParam::Any;
            self.same(
                "consistency",
                Some("most-recent"),
                Some(if any { "any" } else { "most-recent" }),
            );
        }
    }

    fn same<T: PartialEq + Display>(&mut self, option: &str, wanted: Option<T>, asked: Option<T>) {
        if wanted != asked {
            let on = if self.request.watch { "watch" } else { "list" };
            let show = |value: Option<T>| match value.map(|value| value.to_string()) {
                Some(value) if !value.is_empty() => format!("{option} {value}"),
                _ => format!("no {option}"),
            };
            let cause = format!("wrong-{option}-on-{on}");
            self.out.report(&cause, self.entry, || (show(wanted), show(asked)));
        }
    }
}
