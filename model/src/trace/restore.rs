//! A restore takes writes back. A trace's history is what is left in the end, and each write that was
//! lost stays in the entry that made it.

use std::borrow::Cow;

use super::{Entry, Trace, What};
use crate::{Change, History, Object};

/// A write that a later restore undid.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct LostWrite {
    /// What the object was just before, if it existed.
    pub before: Option<Object>,
    /// The write.
    pub change: Change,
}

impl Trace {
    /// The indices of the entries that restore the store.
    pub fn restores(&self) -> impl DoubleEndedIterator<Item = usize> {
        let restores = self.happenings().filter(|(_, what)| matches!(what, What::Restore(_)));
        restores.map(|(entry, _)| entry)
    }

    /// The trace up to its first restore, with the history as it was then. Its entries keep their indices.
    pub fn before_restore(&self) -> Cow<'_, Self> {
        let Some(restore) = self.restores().next() else { return Cow::Borrowed(self) };
        let (mut entries, mut changes) = (self.entries[..restore].to_vec(), Vec::new());
        for Entry { what, .. } in &mut entries {
            changes.push(match what {
                What::Write(index) => self.history.changes()[*index].clone(),
                What::LostWrite(lost) => lost.change.clone(),
                _ => continue,
            });
            *what = What::Write(changes.len() - 1);
        }
        let asked = entries.iter().filter(|entry| matches!(entry.what, What::Ask(_))).count();
        Cow::Owned(Self {
            subject: self.subject.clone(),
            config: self.config.clone(),
            scope: self.scope.clone(),
            history: History::from(changes),
            requests: self.requests[..asked].to_vec(),
            entries,
        })
    }
}
