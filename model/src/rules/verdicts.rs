//! Collects what the rules find in one trace.

use std::collections::HashSet;

use smol_str::SmolStr;

use super::{Breaches, ClientRule, Level, Rule};
use crate::Key;

/// A broken rule in one trace.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Violation {
    /// The rule.
    pub rule: &'static Rule,
    /// What went wrong, as a name that does not depend on the objects or versions involved.
    pub cause: SmolStr,
    /// How binding this cause is.
    pub level: Level,
    /// The index of the entry that the rule knows it by. [`Violation::mistake`] is for readers.
    pub entry: usize,
    /// The index of the consumer that it concerns, if any.
    pub consumer: Option<usize>,
    /// The object that it concerns, if any.
    pub key: Option<Key>,
    /// What the rule required.
    pub expected: String,
    /// What happened instead.
    pub actual: String,
}

impl Violation {
    /// Whether both have the same rule and cause.
    pub fn is_like(&self, other: &Self) -> bool {
        self.cause == other.cause && self.rule.name == other.rule.name
    }
}

/// Which violations a caller has a use for.
pub(super) enum Wanted {
    /// The first of each cause, explained.
    EachCause,
    /// The first of each cause.
    EachCauseBriefly,
    /// The first of each cause, consumer and object.
    EachObject,
    /// The one with this rule, cause, consumer and object, explained.
    Just(Violation),
}

/// The closures that it takes give `(expected, actual)`, and run only if those are wanted.
pub(super) struct Verdicts {
    rule: &'static ClientRule,
    pub(super) breaches: Breaches,
    wanted: Wanted,
    /// The consumer that the rule is looking at.
    pub(super) consumer: Option<usize>,
    /// The object of the next report.
    key: Option<Key>,
    /// What the current rule has reported, for [`Wanted::EachObject`].
    reported: HashSet<(SmolStr, Option<usize>, Option<Key>)>,
    found: Vec<Violation>,
}

impl Verdicts {
    pub(super) fn new(rule: &'static ClientRule, breaches: Breaches, wanted: Wanted) -> Self {
        let (reported, found) = Default::default();
        Self { rule, breaches, wanted, consumer: None, key: None, reported, found }
    }

    pub(super) fn turn_to(&mut self, rule: &'static ClientRule) {
        (self.rule, self.consumer) = (rule, None);
        self.reported.clear();
    }

    pub(super) fn into_violations(self) -> Vec<Violation> {
        self.found
    }

    /// Says which object the next report concerns.
    pub(super) fn about(&mut self, key: &Key) -> &mut Self {
        self.key = Some(key.clone());
        self
    }

    /// Reports a violation at the rule's own level.
    pub(super) fn report(
        &mut self,
        cause: &str,
        entry: usize,
        explain: impl FnOnce() -> (String, String),
    ) {
        self.report_at(self.rule.rule.level, cause, entry, explain);
    }

    pub(super) fn report_at(
        &mut self,
        level: Level,
        cause: &str,
        entry: usize,
        explain: impl FnOnce() -> (String, String),
    ) {
        if !self.breaches.excuse(self.rule.outlasts, entry) {
            self.report_despite_breach(level, cause, entry, explain);
        }
        self.key = None;
    }

    /// Reports what the server's breach did to the subject.
    pub(super) fn report_despite_breach(
        &mut self,
        level: Level,
        cause: &str,
        entry: usize,
        explain: impl FnOnce() -> (String, String),
    ) {
        let (rule, consumer, key) = (&self.rule.rule, self.consumer, self.key.take());
        debug_assert!(self.is_declared(cause), "{} does not declare {cause}", rule.name);
        let is_like = |other: &Violation| other.rule.name == rule.name && other.cause == cause;
        let is_wanted = match &self.wanted {
            Wanted::EachCause | Wanted::EachCauseBriefly => !self.found.iter().any(is_like),
            Wanted::EachObject => self.reported.insert((cause.into(), consumer, key.clone())),
            Wanted::Just(one) => {
                self.found.is_empty() && is_like(one) && one.consumer == consumer && one.key == key
            }
        };
        if is_wanted {
            let (expected, actual) = match self.wanted {
                Wanted::EachCause | Wanted::Just(_) => explain(),
                Wanted::EachCauseBriefly | Wanted::EachObject => Default::default(),
            };
            let cause = cause.into();
            self.found.push(Violation {
                rule,
                cause,
                level,
                entry,
                consumer,
                key,
                expected,
                actual,
            });
        }
    }

    fn is_declared(&self, cause: &str) -> bool {
        self.rule.causes.iter().any(|declared| match declared.strip_suffix('*') {
            Some(start) => cause.starts_with(start),
            None => cause == *declared,
        })
    }
}
