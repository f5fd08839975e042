//! An account of what a client printed, so that no line is ignored in silence.

use std::collections::{BTreeMap, BTreeSet};

use super::line::Printed;
use super::near_miss::{Kind, NearMiss, Stream};

/// What a client printed in one run, or in several.
#[derive(Clone, Debug, Default)]
pub struct Printout {
    read: BTreeSet<Kind>,
    /// The first of each kind, from either stream.
    near_misses: BTreeMap<Kind, NearMiss>,
    /// The lines of stdout that are neither blank nor events.
    ignored: u64,
    first_ignored: Option<String>,
}

impl Printout {
    pub(super) fn note_event(&mut self, line: &Printed) {
        self.read.insert(match line {
            Printed::Sets(change) if change.version.is_some() => Kind::Apply,
            Printed::Sets(_) => Kind::Delete,
            Printed::Synced => Kind::Synced,
        });
    }

    pub(super) fn note_other(&mut self, text: &str, stream: Stream) {
        if let Some(miss) = NearMiss::of(text, stream) {
            self.near_misses.entry(miss.kind).or_insert(miss);
        }
        if stream == Stream::Stdout && !text.is_empty() {
            self.ignored += 1;
            self.first_ignored.get_or_insert_with(|| format!("{text:.120}"));
        }
    }

    /// Adds another run's.
    pub fn add(&mut self, other: &Self) {
        self.read.extend(&other.read);
        for (kind, miss) in &other.near_misses {
            self.near_misses.entry(*kind).or_insert_with(|| miss.clone());
        }
        self.ignored += other.ignored;
        self.first_ignored = self.first_ignored.take().or_else(|| other.first_ignored.clone());
    }

    /// What is wrong, if some kind of event was only ever printed in a way that cannot be read.
    /// Beside proper events of its kind, such a line is just the client's log of them.
    pub fn misprint(&self) -> Option<String> {
        let (kind, miss) = self.near_misses.iter().find(|(kind, _)| !self.read.contains(kind))?;
        Some(format!(
            "the command printed no `{kind}` event, but a line that is nearly one; {miss}"
        ))
    }

    /// Says how many lines of stdout were ignored, if any were.
    pub fn remark(&self) -> Option<String> {
        let first = self.first_ignored.as_ref()?;
        Some(match self.ignored {
            1 => format!("1 line of stdout was no event, and was ignored: {first}"),
            count => format!(
                "{count} lines of stdout were no events, and were ignored, such as: {first}"
            ),
        })
    }
}
