//! `follows-pages`

use super::chances::{first_after, first_reply};
use super::{API_CONCEPTS, ClientRule, Harm, Level, Needs, Rule, Span, Topic, Verdicts};
use crate::{Reply, Request, Token, Trace, Version, View, WatchEvent, What};

pub(super) static RULE: ClientRule = ClientRule {
    rule: Rule {
        name: "follows-pages",
        level: Level::Must,
        guarantee: "Every continue token is followed to the end, or the whole list is dropped.",
        source: API_CONCEPTS,
    },
    causes: &["token-ignored", "wrong-token", "inconsistent-rest-taken"],
    topic: Topic::Conduct,
    outlasts: Harm::None,
    span: Span::Whole,
    needs: Needs::View(View::Requests),
    chance,
    check,
};

/// The subject asks for anything after a page with a token.
fn chance(trace: &Trace) -> Option<usize> {
    let page =
        first_reply(trace, |reply| matches!(reply, Reply::Page(page) if page.next.is_some()))?;
    first_after(trace, page, |what| matches!(what, What::Ask(_)))
}

/// A list whose last page has not been sent.
struct Unfinished<'a> {
    /// The request for its latest page.
    request: &'a Request,
    token: &'a Token,
}

fn check(trace: &Trace, out: &mut Verdicts) {
    // There can be several, as when a health check lists one object beside an informer.
    let mut unfinished: Vec<Unfinished> = Vec::new();
    // The newest version of a whole list or an event. Watching from there drops the other lists.
    let mut reached: Option<Version> = None;
    for (index, what) in trace.happenings() {
        match what {
            What::Reply(id, Reply::Page(page)) => {
                let request = &trace.requests[*id];
                unfinished.retain(|list| Some(list.token) != request.token.as_ref());
                match &page.next {
                    Some(token) => unfinished.push(Unfinished { request, token }),
                    None => reached = reached.max(Some(page.version)),
                }
            }
            What::Reply(_, Reply::Event(WatchEvent::Change { object, .. })) => {
                reached = reached.max(Some(object.version));
            }
            What::Reply(_, Reply::Event(WatchEvent::Bookmark { version, .. })) => {
                reached = reached.max(Some(*version));
            }
            What::Ask(id) => {
                judge_request(&trace.requests[*id], &mut unfinished, reached, index, out);
            }
            _ => {}
        }
    }
}

fn judge_request(
    request: &Request,
    unfinished: &mut Vec<Unfinished>,
    reached: Option<Version>,
    entry: usize,
    out: &mut Verdicts,
) {
    if request.watch {
        let has_other_basis = reached.is_some() && request.resumes_from() <= reached;
        if !unfinished.is_empty() && !request.is_streaming_list() && !has_other_basis {
            out.report("token-ignored", entry, || {
                let actual = "a watch, with the rest of the list unread";
                ("a request for the next page".into(), actual.into())
            });
        }
        unfinished.clear();
    } else if let Some(token) = &request.token {
        if token.version == Token::LATEST {
            // What that does to the cache is for other rules to report.
            out.report_at(Level::Should, "inconsistent-rest-taken", entry, || {
                let actual = "the token in the 410, which reads the rest from another state";
                ("a new list".into(), actual.into())
            });
            unfinished.retain(|list| list.token.after != token.after);
        } else if unfinished.iter().all(|list| list.token != token) {
            out.report("wrong-token", entry, || {
                let expected =
                    if unfinished.is_empty() { "no token" } else { "the last page's token" };
                (expected.into(), "a token that was used up or never issued".into())
            });
        }
    } else {
        // The same list begins again.
        unfinished.retain(|list| list.request.limit != request.limit);
    }
}
