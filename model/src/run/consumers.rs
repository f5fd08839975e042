//! The consumers downstream of the subject: who is paused, and who still has something to learn.

use std::collections::BTreeMap;

use crate::journal::Journal;
use crate::object::same_version;
use crate::step::ConsumerStep;
use crate::{ConsumerInfo, Key, Observation, Promise, Scope, Server, Version, What};

/// A run's consumers, by their index.
#[derive(Clone, Debug, Default)]
pub(super) struct Consumers(Vec<ConsumerState>);

#[derive(Clone, Debug)]
struct ConsumerState {
    promise: Promise,
    pausable: bool,
    paused: bool,
    woken: bool,
    heard: BTreeMap<Key, Word>,
}

/// The last that a consumer heard of an object.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
struct Word {
    /// `None` if it heard that the object does not exist.
    version: Option<Version>,
    /// How many pages and events the server had sent by then.
    news: usize,
}

impl Consumers {
    /// Returns the new consumer's index.
    pub(super) fn join(&mut self, info: &ConsumerInfo) -> usize {
        let ConsumerInfo { promise, pausable, .. } = *info;
        let heard = BTreeMap::new();
        self.0.push(ConsumerState { promise, pausable, paused: false, woken: false, heard });
        self.0.len() - 1
    }

    pub(super) fn is_paused(&self, index: usize) -> bool {
        self.0.get(index).is_some_and(|consumer| consumer.paused)
    }

    /// For each consumer that can be paused, whether it is.
    pub(super) fn pauses(&self) -> Vec<bool> {
        self.0.iter().filter(|consumer| consumer.pausable).map(|consumer| consumer.paused).collect()
    }

    /// Returns whether the step changed anything.
    pub(super) fn take_step(&mut self, step: ConsumerStep, journal: &mut Journal) -> bool {
        let mut pausable = self.0.iter_mut().enumerate().filter(|(_, consumer)| consumer.pausable);
        match pausable.nth((step.number as usize).saturating_sub(1)) {
            Some((index, consumer)) if consumer.paused != step.pauses => {
                consumer.paused = step.pauses;
                journal.record(if step.pauses { What::Pause(index) } else { What::Resume(index) });
                true
            }
            _ => false,
        }
    }

    /// Returns whether any was paused.
    pub(super) fn resume_all(&mut self, journal: &mut Journal) -> bool {
        let mut was_any_paused = false;
        for (index, consumer) in self.0.iter_mut().enumerate().filter(|(_, it)| it.paused) {
            (consumer.paused, was_any_paused) = (false, true);
            journal.record(What::Resume(index));
        }
        was_any_paused
    }

    /// Whether a consumer hears the same again with nothing sent in between, as a requeue makes it.
    pub(super) fn is_old_news(&self, observation: &Observation, journal: &Journal) -> bool {
        let Observation::Learned { consumer, key, version } = observation else { return false };
        let word = Word { version: *version, news: journal.sent().news };
        self.0.get(*consumer).is_some_and(|consumer| {
            // A filter is judged on its repeats.
            consumer.heard.get(key) == Some(&word) && consumer.promise != Promise::Generations
        })
    }

    pub(super) fn note(&mut self, observation: &Observation, journal: &Journal) {
        match observation {
            Observation::Learned { consumer, key, version } => {
                let word = Word { version: *version, news: journal.sent().news };
                self.0[*consumer].heard.insert(key.clone(), word);
            }
            Observation::Woke(consumer) => self.0[*consumer].woken = true,
            _ => {}
        }
    }

    /// Whether each surely knows all that it was promised, so that the settle phase can end. In
    /// doubt the phase goes on, and `consumers-learn` judges.
    pub(super) fn are_up_to_date(&self, server: Server, scope: &Scope) -> bool {
        self.0.iter().all(|consumer| consumer.is_up_to_date(server, scope))
    }
}

impl ConsumerState {
    fn is_up_to_date(&self, server: Server, scope: &Scope) -> bool {
        let knows_objects = || {
            server.objects(scope).all(|object| {
                let heard = self.heard.get(&object.key).and_then(|word| word.version);
                heard.is_some_and(|version| same_version(version, object.version))
            })
        };
        let knows_deletes = || {
            let mut heard = self.heard.iter();
            heard.all(|(key, word)| word.version.is_none() || server.get_in(scope, key).is_some())
        };
        match self.promise {
            Promise::Readiness => self.woken,
            Promise::Presence => knows_objects() && knows_deletes() && !self.heard.is_empty(),
            promise => knows_objects() && (!promise.covers_deletes() || knows_deletes()),
        }
    }
}
