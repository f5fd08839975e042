//! `follows-pages`

use super::{API_CONCEPTS, ClientRule, Level, Needs, Rule, Verdicts};
use crate::{Reply, Token, Trace, View, What};

pub(super) static RULE: ClientRule = ClientRule {
    rule: Rule {
        name: "follows-pages",
        level: Level::Must,
        guarantee: "Every continue token is followed to the end, or the whole list is dropped.",
        source: API_CONCEPTS,
    },
    outlasts_breach: false,
    needs: Needs::View(View::Requests),
    check,
};

fn check(trace: &Trace, out: &mut Verdicts) {
    let mut open: Option<&Token> = None;
    // Dropping a list and going back to an earlier watch is allowed.
    let mut watched_before = false;
    let mut watching = false;
    for (index, what) in trace.happenings() {
        let request = match what {
            What::Reply(_, Reply::Page(page)) => {
                open = page.next.as_ref();
                continue;
            }
            What::Ask(id) => &trace.requests[*id],
            _ => continue,
        };
        if request.is_first_page() || request.is_streaming_list() {
            (open, watched_before) = (None, watching);
        } else if !request.watch {
            if request.token.as_ref() != open {
                out.report("wrong-token", index, || {
                    let expected =
                        if open.is_some() { "the last page's token" } else { "no token" };
                    (expected.into(), "a token that was used up or never issued".into())
                });
            }
        } else {
            watching = true;
            if let Some(token) = open.take()
                && (!watched_before || request.resumes_from() >= Some(token.version))
            {
                out.report("token-ignored", index, || {
                    let actual = "a watch, with the rest of the list unread";
                    ("a request for the next page".into(), actual.into())
                });
            }
        }
    }
}
