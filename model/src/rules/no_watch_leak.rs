//! `no-watch-leak`

use super::{API_CONCEPTS, ClientRule, Harm, Level, Needs, Rule, Span, Topic, Verdicts};
use crate::{Millis, Reply, RequestId, Trace, View, What};

pub(super) static RULE: ClientRule = ClientRule {
    rule: Rule {
        name: "no-watch-leak",
        level: Level::Should,
        guarantee: "Open watches do not pile up across reconnects.",
        source: API_CONCEPTS,
    },
    causes: &["watches-pile-up"],
    topic: Topic::Conduct,
    outlasts: Harm::Misleading,
    span: Span::Whole,
    needs: Needs::View(View::Requests),
    chance,
    check,
};

/// Watches from so many rounds are a pile. Two may overlap, so that no event waits for a reconnect.
const PILE: usize = 3;
/// Watches that open closer together than this, with no trouble in between, are of one round. It is
/// also how long a hang-up may take.
const MOMENT: Millis = 1000;

/// Enough watches are opened to make a pile.
fn chance(trace: &Trace) -> Option<usize> {
    let openings = trace.happenings().filter(|(_, what)| opened(trace, what).is_some());
    openings.map(|(entry, _)| entry).nth(PILE - 1)
}

fn check(trace: &Trace, out: &mut Verdicts) {
    // Each open watch with its round, oldest first.
    let mut open: Vec<(RequestId, usize)> = Vec::new();
    let (mut round, mut last_opening) = (0, 0);
    for (index, what) in trace.happenings() {
        let at = trace.entries[index].at;
        if let Some(id) = ended(what) {
            open.retain(|(other, _)| *other != id);
            round += 1;
        } else if let Some(id) = opened(trace, what) {
            round += usize::from(at - std::mem::replace(&mut last_opening, at) >= MOMENT);
            open.push((id, round));
            if rounds(&open) < PILE {
                continue;
            }
            let soon = trace.entries[index..].iter().take_while(|entry| entry.at - at < MOMENT);
            let mut kept = open.clone();
            kept.retain(|(id, _)| soon.clone().all(|entry| entry.what != What::HangUp(*id)));
            let asked =
                trace.entries[..index].iter().rposition(|entry| entry.what == What::Ask(id));
            if rounds(&kept) >= PILE {
                return out.report("watches-pile-up", asked.unwrap_or(index), || {
                    let actual = format!("{} watches open at once", kept.len());
                    ("a hang-up of each watch that another replaces".into(), actual)
                });
            }
        }
    }
}

fn rounds(open: &[(RequestId, usize)]) -> usize {
    open.chunk_by(|one, other| one.1 == other.1).count()
}

fn opened(trace: &Trace, what: &What) -> Option<RequestId> {
    match what {
        What::Reply(id, Reply::Headers) if trace.requests[*id].watch => Some(*id),
        _ => None,
    }
}

fn ended(what: &What) -> Option<RequestId> {
    match what {
        What::HangUp(id) | What::Reply(id, Reply::End(_) | Reply::Refused | Reply::Failure(..)) => {
            Some(*id)
        }
        _ => None,
    }
}
