//! Where a reader should look. A rule often knows a violation by something that the server did
//! rightly, and the subject then went wrong or did nothing.

use super::cache::held_at;
use super::{
    ClientRule, Served, Violation, backs_off, complete_at_ready, consumers_learn, converges,
    errors_surface,
};
use crate::describe::named;
use crate::{Event, Key, Observation, Trace, Version, What};

/// What the subject did wrong.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Mistake {
    /// The entry with this index.
    Act(usize),
    /// Something that is not in the trace.
    Omission {
        /// The index of the entry before which it was due.
        before: usize,
        /// Whose line it would have been.
        actor: &'static str,
        /// What is missing.
        what: String,
    },
}

impl Violation {
    /// The subject's mistake in the trace that this violation was found and explained in.
    pub fn mistake(&self, trace: &Trace) -> Mistake {
        self.wrong_act(trace).map_or_else(|| self.omission(trace), Mistake::Act)
    }

    fn breaks(&self, rule: &ClientRule) -> bool {
        self.rule.name == rule.rule.name
    }

    fn wrong_act(&self, trace: &Trace) -> Option<usize> {
        let (before, after) = trace.entries.split_at(self.entry);
        let known_by = &after.first()?.what;
        let next = |wanted: fn(&What) -> bool| {
            after.iter().position(|entry| wanted(&entry.what)).map(|offset| self.entry + offset)
        };
        match known_by {
            _ if self.cause == consumers_learn::NEVER_WOKEN => None,
            _ if known_by.is_by_subject() => Some(self.entry),
            What::Reply(..) if self.cause == backs_off::NO_RESET => {
                next(|what| matches!(what, What::Ask(_)))
            }
            // The request that this answers came too soon.
            What::Reply(id, _) if self.breaks(&backs_off::RULE) => {
                before.iter().rposition(|entry| entry.what == What::Ask(*id))
            }
            _ if self.breaks(&complete_at_ready::RULE) => next(|what| {
                use Observation::Ready;
                matches!(what, What::Observed(Ready | Observation::Event(Event::SyncEnd)))
            }),
            _ if self.cause.ends_with(errors_surface::LOSES_STATUS) => {
                next(|what| matches!(what, What::Observed(Observation::Error { .. })))
            }
            _ => {
                let last_word = after.iter().rposition(|entry| {
                    matches!(&entry.what, What::Observed(Observation::Learned { consumer, key, .. })
                        if self.consumer == Some(*consumer) && self.key.as_ref() == Some(key))
                });
                last_word.map(|offset| self.entry + offset)
            }
        }
    }

    fn omission(&self, trace: &Trace) -> Mistake {
        let (actor, what) = match &self.key {
            Some(key) if self.breaks(&converges::RULE) => ("cache", change_due(trace, key)),
            _ if self.breaks(&converges::RULE) => ("cache", self.expected.clone()),
            _ if self.breaks(&consumers_learn::RULE) => ("reader", self.expected.clone()),
            _ => ("client", self.expected.clone()),
        };
        // What a load says of an object need not take effect before the load ends.
        let cue = if self.key.is_some() { end_of_load(trace, self.entry) } else { self.entry };
        let is_reaction = |what: &What| matches!(what, What::Observed(_) | What::Cache(_));
        let reactions = trace.happenings().skip(cue + 1).take_while(|(_, what)| is_reaction(what));
        let before = (cue + 1 + reactions.count()).min(trace.entries.len().saturating_sub(1));
        Mistake::Omission { before, actor, what }
    }
}

fn change_due(trace: &Trace, key: &Key) -> String {
    match trace.history.get(key, Version::MAX).filter(|_| held_at(trace, key, Version::MAX)) {
        Some(object) => format!("the change to {}", named(key, object.version)),
        None => format!("the removal of {key}"),
    }
}

/// The entry that ends the load which is under way at `entry`, or else `entry`.
fn end_of_load(trace: &Trace, entry: usize) -> usize {
    let mut served = Served::default();
    let end = trace.happenings().find(|(index, what)| {
        served.see(trace, what);
        *index >= entry && served.is_whole()
    });
    end.map_or(entry, |(index, _)| index)
}
