//! Whether a trace gave its subject a chance to break a rule. Only then can the rule have held.

use std::cell::LazyCell;

use super::hang::hang_on_error;
use super::{Breaches, CLIENT_RULES};
use crate::{Reply, Trace, What};

/// A set of client rules.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct RuleSet(u64);

impl RuleSet {
    /// The members of either set.
    #[must_use]
    pub fn union(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }

    /// Whether it has the rule with this name.
    pub fn contains(self, name: &str) -> bool {
        let place = CLIENT_RULES.iter().position(|client| client.rule.name == name);
        place.is_some_and(|place| self.has(place))
    }

    /// Adds the rules that this trace exercised. It does not look again for those that it has.
    pub fn add_exercised(&mut self, trace: &Trace) {
        let before_restore = LazyCell::new(|| trace.before_restore());
        for (place, rule) in CLIENT_RULES.iter().enumerate() {
            if !self.has(place)
                && rule.applies(&trace.subject)
                && let Some(entry) = (rule.chance)(rule.span.of(trace, &before_restore))
                && !Breaches::of(trace).excuse(rule.outlasts, entry)
            {
                self.0 |= 1 << place;
            }
        }
    }

    fn has(self, place: usize) -> bool {
        self.0 & 1 << place != 0
    }
}

/// The rules that this trace gave its subject a chance to break.
pub fn exercised(trace: &Trace) -> RuleSet {
    let mut rules = RuleSet::default();
    rules.add_exercised(trace);
    rules
}

/// The first entry that fits.
pub(super) fn first(trace: &Trace, fits: impl Fn(&What) -> bool) -> Option<usize> {
    trace.entries.iter().position(|entry| fits(&entry.what))
}

/// The first entry after `start` that fits.
pub(super) fn first_after(
    trace: &Trace,
    start: usize,
    fits: impl Fn(&What) -> bool,
) -> Option<usize> {
    trace.happenings().skip(start + 1).find(|(_, what)| fits(what)).map(|(entry, _)| entry)
}

/// The first reply that fits.
pub(super) fn first_reply(trace: &Trace, fits: impl Fn(&Reply) -> bool) -> Option<usize> {
    first(trace, |what| matches!(what, What::Reply(_, reply) if fits(reply)))
}

/// The first reply that carries an object.
pub(super) fn first_object(trace: &Trace) -> Option<usize> {
    first_reply(trace, |reply| !reply.objects().is_empty())
}

/// The end of the settle phase, if the subject lasted that long.
pub(super) fn settled(trace: &Trace) -> Option<usize> {
    let (end, _) = trace.happenings().next_back().filter(|(_, what)| **what == What::End)?;
    hang_on_error(trace).is_none().then_some(end)
}
