//! Shows one subject's trace as little as another subject shows of itself.

use std::collections::BTreeMap;

use super::{Entry, Observation, Trace, What};
use crate::{Shown, SubjectInfo};

impl Trace {
    /// The trace as it would be if no more could be seen of its subject than of `other`.
    #[must_use]
    pub fn seen_like(mut self, other: &SubjectInfo) -> Self {
        let subject = &mut self.subject;
        subject.show_no_more_than(other);
        self.entries.retain(|entry| match entry.what {
            What::Observed(Observation::Event(_)) => subject.shows(Shown::Events),
            What::Observed(Observation::Ready) => subject.shows(Shown::Readiness),
            What::Observed(Observation::Error { .. }) => subject.shows(Shown::Errors),
            What::Cache(_) => subject.shows(Shown::Cache),
            _ => true,
        });
        self
    }

    /// The trace as it would be if the cache were read only when the subject is idle, as it is when
    /// there are no events to go by. The changes of one turn then show as one.
    #[doc(hidden)]
    #[must_use]
    pub fn read_only_when_idle(mut self) -> Self {
        let mut entries: Vec<Entry> = Vec::with_capacity(self.entries.len());
        for entry in std::mem::take(&mut self.entries) {
            let What::Cache(later) = &entry.what else {
                entries.push(entry);
                continue;
            };
            let is_same_turn = |earlier: &&mut Entry| {
                earlier.at == entry.at
                    && matches!(
                        earlier.what,
                        What::Cache(_) | What::Observed(_) | What::Ask(_) | What::HangUp(_)
                    )
            };
            let mut turn = entries.iter_mut().rev().take_while(is_same_turn);
            let earlier = turn.find_map(|earlier| match &mut earlier.what {
                What::Cache(changes) => Some(changes),
                _ => None,
            });
            match earlier {
                Some(changes) => {
                    let latest: BTreeMap<_, _> = changes.drain(..).chain(later.clone()).collect();
                    changes.extend(latest);
                }
                None => entries.push(entry),
            }
        }
        self.entries = entries;
        self
    }
}
