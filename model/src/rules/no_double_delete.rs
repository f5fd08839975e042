//! `no-double-delete`

use std::collections::BTreeMap;

use super::chances::{first, first_after};
use super::{ClientRule, Harm, KUBE_EVENT, Level, Needs, Rule, Span, Topic, Verdicts};
use crate::{ChangeKind, Event, Key, Observation, Reply, Shown, Trace, WatchEvent, What};

pub(super) static RULE: ClientRule = ClientRule {
    rule: Rule {
        name: "no-double-delete",
        level: Level::Should,
        guarantee: "No delete is announced for an object that is already gone.",
        source: KUBE_EVENT,
    },
    causes: &["delete-repeated", "delete-of-unknown-object"],
    topic: Topic::Conduct,
    outlasts: Harm::None,
    span: Span::Whole,
    needs: Needs::Announcements,
    chance,
    check,
};

/// What the subject and the server have said about one key.
#[derive(Default)]
struct Account {
    is_held: bool,
    was_held: bool,
    /// The server's `DELETED` events that the subject has yet to pass on. It may pass on one for an
    /// object that it never took in.
    deletes_due: u32,
}

/// The subject announces a delete, and is then sent more.
fn chance(trace: &Trace) -> Option<usize> {
    let deletes = |what: &What| announcements(trace, what).any(|(_, exists)| !exists);
    first_after(trace, first(trace, deletes)?, |what| matches!(what, What::Reply(..)))
}

fn check(trace: &Trace, out: &mut Verdicts) {
    let deletes = |(_, what)| announcements(trace, what).any(|(_, exists)| !exists);
    if !trace.happenings().any(deletes) {
        return;
    }
    let mut accounts: BTreeMap<&Key, Account> = BTreeMap::new();
    for (index, what) in trace.happenings() {
        if let What::Reply(_, Reply::Event(WatchEvent::Change { kind, object, .. })) = what
            && *kind == ChangeKind::Deleted
        {
            accounts.entry(&object.key).or_default().deletes_due += 1;
        }
        for (key, exists) in announcements(trace, what) {
            let account = accounts.entry(key).or_default();
            if !exists && !account.is_held && account.deletes_due == 0 {
                let cause =
                    if account.was_held { "delete-repeated" } else { "delete-of-unknown-object" };
                out.about(key).report(cause, index, || {
                    (format!("nothing about {key}, which is not there"), "a delete of it".into())
                });
            }
            account.deletes_due = account.deletes_due.saturating_sub((!exists).into());
            (account.is_held, account.was_held) = (exists, account.was_held | exists);
        }
    }
}

/// Each key that this entry announces, and whether it says that the object exists. A subject that
/// shows its events speaks through those, and another process through its cache.
fn announcements<'a>(
    trace: &Trace,
    what: &'a What,
) -> impl Iterator<Item = (&'a Key, bool)> + use<'a> {
    let (one, changes) = match what {
        What::Observed(Observation::Event(event)) => {
            let exists = !matches!(event, Event::Delete(_));
            (event.object().map(|seen| (&seen.key, exists)), &[][..])
        }
        What::Observed(Observation::DeletedAbsent(key)) => (Some((key, false)), &[][..]),
        What::Cache(changes) if !trace.subject.shows(Shown::Events) => (None, &changes[..]),
        _ => (None, &[][..]),
    };
    one.into_iter().chain(changes.iter().map(|(key, version)| (key, version.is_some())))
}
