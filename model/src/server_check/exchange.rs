//! How a request and its answer are put into words.

use std::fmt::{self, Display};
use std::time::Duration;

use super::{Flaw, Frame, FrameKind, List, ListAnswer, WatchEnd, WatchRecord, Write};

/// A request, which displays as its answer.
pub(super) trait Exchange: Display {
    fn url(&self) -> &str;

    fn method(&self) -> &'static str {
        "GET"
    }
}

impl Exchange for List {
    fn url(&self) -> &str {
        &self.url
    }
}

impl Exchange for WatchRecord {
    fn url(&self) -> &str {
        &self.url
    }
}

impl Exchange for Write {
    fn url(&self) -> &str {
        &self.url
    }

    fn method(&self) -> &'static str {
        match (&self.before, &self.after) {
            (None, _) => "POST",
            (_, None) => "DELETE",
            _ => "PUT",
        }
    }
}

/// Writes a sequence with the middle of a long one left out, but for the item at `kept` and the one
/// before it.
fn abridge(f: &mut fmt::Formatter<'_>, items: &[impl Display], kept: Option<usize>) -> fmt::Result {
    const ENDS: usize = 4;
    let mut left_out = 0;
    for (index, item) in items.iter().enumerate() {
        let is_kept = kept.is_some_and(|kept| index == kept || index + 1 == kept);
        if index >= ENDS && index + ENDS < items.len() && !is_kept {
            left_out += 1;
            continue;
        }
        if left_out > 0 {
            write!(f, ", ({} more)", std::mem::take(&mut left_out))?;
        }
        write!(f, "{}{item}", if index == 0 { "" } else { ", " })?;
    }
    Ok(())
}

impl Display for FrameKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Added => "ADDED",
            Self::Modified => "MODIFIED",
            Self::Deleted => "DELETED",
            Self::Bookmark => "BOOKMARK",
            Self::Marker => "BOOKMARK(initial-events-end)",
        })
    }
}

impl Display for Frame {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.kind, self.object)
    }
}

impl Display for Flaw {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Garbage(start) => write!(f, "unreadable data: {start}"),
            Self::Endless => f.write_str("a line or object without end"),
            Self::Stall => f.write_str("no complete answer in time"),
        }
    }
}

impl Display for Write {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "the {}", self.summary())
    }
}

impl Display for List {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.answer {
            ListAnswer::Page(page) => {
                write!(f, "200, a list at version {:?}: [", page.version)?;
                abridge(f, &page.items, None)?;
                f.write_str(if page.next.is_some() { "] and a continue token" } else { "]" })
            }
            ListAnswer::Refused(refusal) => refusal.fmt(f),
            ListAnswer::Flawed(flaw) => flaw.fmt(f),
            ListAnswer::Unread(reason) => f.write_str(reason),
        }
    }
}

impl Display for WatchRecord {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let seconds = |at: Duration| at.saturating_sub(self.sent).as_secs_f64();
        if let Some((_, WatchEnd::Refused(refusal))) = &self.ended {
            return refusal.fmt(f);
        }
        f.write_str(if self.answered.is_some() { "200, " } else { "no status line, " })?;
        let timed = |frame: &Frame| format!("{frame} at {:.1} s", seconds(frame.at));
        let marker = self.frames.iter().position(|frame| frame.kind == FrameKind::Marker);
        abridge(f, &self.frames.iter().map(timed).collect::<Vec<_>>(), marker)?;
        if self.frames.is_empty() {
            f.write_str("no event")?;
        }
        let Some((at, ending)) = &self.ended else { return Ok(()) };
        match ending {
            WatchEnd::Refused(refusal) | WatchEnd::Failed(refusal) => {
                write!(f, "; ERROR {refusal}")
            }
            WatchEnd::Closed => f.write_str("; closed by the server"),
            WatchEnd::Broken(how) => write!(f, "; the connection broke ({how})"),
            WatchEnd::Flawed(flaw) => write!(f, "; {flaw}"),
            WatchEnd::Left => f.write_str("; still open"),
        }?;
        write!(f, " at {:.1} s", seconds(*at))
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_long_sequence_keeps_its_ends_and_the_item_that_matters() {
        let numbers: Vec<_> = (0..20).collect();
        let text = std::fmt::from_fn(|f| super::abridge(f, &numbers, Some(10))).to_string();
        assert_eq!(text, "0, 1, 2, 3, (5 more), 9, 10, (5 more), 16, 17, 18, 19");
    }
}
