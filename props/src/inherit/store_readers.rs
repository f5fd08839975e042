//! Gives the bare watcher consumers that are as good as any on top of it can be.
//!
//! Each learns just what the watcher's store ends up holding. If even that breaks its promise about an
//! object, then the watcher has lost that object.

use std::collections::BTreeMap;

use watchcheck_model::{Entry, Key, Observation, Promise, Shown, Trace, Version, What};

/// Adds one reader for each consumer in the `subject`'s trace. A control that has consumers of its own,
/// or does not show its store, is left alone.
pub(super) fn add_store_readers(control: &mut Trace, subject: &Trace) {
    let consumers = &subject.subject.consumers;
    let is_bare = control.subject.consumers.is_empty() && control.subject.shows(Shown::Readiness);
    if !is_bare || consumers.is_empty() {
        return;
    }
    let mut news = news_of_store(control, subject).into_iter().peekable();
    let mut entries = Vec::new();
    for (index, entry) in std::mem::take(&mut control.entries).into_iter().enumerate() {
        let at = entry.at;
        entries.push(entry);
        if let Some((_, heard)) = news.next_if(|(after, _)| *after == index) {
            entries
                .extend(heard.into_iter().map(|heard| Entry { at, what: What::Observed(heard) }));
        }
    }
    (control.entries, control.subject.consumers) = (entries, consumers.to_vec());
}

/// What the readers hear, by the entry after which they hear it.
fn news_of_store(control: &Trace, subject: &Trace) -> BTreeMap<usize, Vec<Observation>> {
    let mut news = BTreeMap::<_, Vec<_>>::new();
    let is_ready = |(_, what): &(_, &What)| **what == What::Observed(Observation::Ready);
    let Some((ready, _)) = control.happenings().find(is_ready) else { return news };
    let mut last_changes = BTreeMap::new();
    for (entry, what) in control.happenings() {
        if let What::Cache(changes) = what {
            last_changes.extend(changes.iter().map(|(key, version)| (key, (entry, *version))));
        }
    }
    for (consumer, info) in subject.subject.consumers.iter().enumerate() {
        news.entry(ready).or_default().push(match info.promise {
            // A store that is ready and empty tells of an absence, whatever the name.
            Promise::Presence => {
                Observation::Learned { consumer, key: Key::new("", ""), version: None }
            }
            _ => Observation::Woke(consumer),
        });
        for (&key, &(entry, version)) in &last_changes {
            // Looking up an object that the store has lost tells a reader nothing.
            let version = match version {
                None if exists_at_end(control, key) => last_heard(subject, consumer, key),
                _ => version,
            };
            let learned = Observation::Learned { consumer, key: key.clone(), version };
            news.entry(entry.max(ready)).or_default().push(learned);
        }
    }
    news
}

fn exists_at_end(trace: &Trace, key: &Key) -> bool {
    trace.history.get(key, Version::MAX).is_some_and(|object| trace.scope.contains(object))
}

fn last_heard(trace: &Trace, index: usize, about: &Key) -> Option<Version> {
    trace.entries.iter().rev().find_map(|entry| match &entry.what {
        What::Observed(Observation::Learned { consumer, key, version })
            if *consumer == index && key == about =>
        {
            Some(*version)
        }
        _ => None,
    })?
}
