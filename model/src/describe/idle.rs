//! The end of a trace, in which the subject only renews a healthy watch.

use std::ops::Range;

use crate::{Ending, Entry, Marker, Millis, Reply, Trace, WatchEvent, What};

/// A watch that ends sooner than this did not run to its timeout.
const LASTING: Millis = 1000;

impl Trace {
    /// The entries of the settle phase after which nothing happens, but that watches time out and are
    /// renewed. The first of those watches and [`What::End`] are not among them.
    pub fn idle_tail(&self) -> Range<usize> {
        let Some((Entry { what: What::End, .. }, entries)) = self.entries.split_last() else {
            return self.entries.len()..self.entries.len();
        };
        let idle = (0..entries.len()).rev().take_while(|index| self.is_idle(*index));
        let is_opening = |index: &usize| {
            matches!(entries[*index].what, What::Ask(_) | What::Reply(_, Reply::Headers))
        };
        idle.filter(|index| !is_opening(index)).last().unwrap_or(entries.len())..entries.len()
    }

    fn is_idle(&self, index: usize) -> bool {
        let Entry { at, what } = &self.entries[index];
        match what {
            What::Ask(id) => self.requests[*id].watch && !self.requests[*id].is_streaming_list(),
            What::Reply(_, Reply::Headers) => true,
            What::Reply(_, Reply::Event(WatchEvent::Bookmark { marker, .. })) => {
                *marker == Marker::Absent
            }
            What::Reply(id, Reply::End(Ending::Close)) => {
                let asked = self.entries[..index].iter().rfind(|e| e.what == What::Ask(*id));
                asked.is_some_and(|asked| at - asked.at >= LASTING)
            }
            _ => false,
        }
    }
}
