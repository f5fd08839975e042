//! A trace as text that changes only if the subject behaves differently, for snapshots and diffs.
//!
//! Jitter decides how long each wait is, and so how many attempts fit into a stretch of time. Times,
//! request numbers and counts of repeats are therefore left out.

use super::Teller;
use crate::{Millis, Trace, What};

/// A repeated block has at most so many requests, such as the pages of a list and its watch.
const BLOCK_MAX: usize = 8;
/// Over so many waits, delays that double differ by more than any usual jitter.
const WAITS_TO_COMPARE: usize = 5;
const GROWTH: Millis = 4;
/// A wait this long has grown, even if the first of its streak had too.
const LONG_WAIT: Millis = 5000;

/// A request, and all that follows until the next.
#[derive(Default)]
struct Round {
    lines: Vec<String>,
    waits: Vec<Millis>,
}

impl Trace {
    /// The trace without what jitter or idle waiting can change. It suits a snapshot that should
    /// outlast changes to the code that do not change what it does.
    ///
    /// It says that the subject waited, but for how long only before a hang-up. Requests that repeat
    /// stand once, with a word on whether the waits between them grow.
    pub fn behaviour(&self) -> String {
        let rounds = self.rounds();
        let (mut rest, mut lines) = (&rounds[..], Vec::new());
        while !rest.is_empty() {
            let (block, length) = longest_repeat(rest);
            lines.extend(rest[..block].iter().flat_map(|round| round.lines.iter().cloned()));
            lines.extend((length > block).then(|| repeat_line(block, &rest[..length])));
            rest = &rest[length..];
        }
        lines.into_iter().map(|line| line + "\n").collect()
    }

    fn rounds(&self) -> Vec<Round> {
        let entries = &self.entries[..self.idle_tail().start];
        let mut teller = Teller::new(&self.history, &self.requests, &self.subject.consumers);
        teller.numbers_requests = false;
        let (mut rounds, mut round, mut last) = (Vec::new(), Round::default(), 0);
        for line in teller.lines(entries) {
            let what = &entries[line.entry].what;
            let waited = line.at - std::mem::replace(&mut last, line.at);
            if waited > 0 && matches!(what, What::HangUp(_)) {
                round.lines.push(columns("client", "waits", &format!("for {} s", waited / 1000)));
            } else if waited > 0 && what.is_by_subject() {
                round.lines.push(columns("client", "waits", ""));
                round.waits.push(waited);
            }
            if matches!(what, What::Ask(_)) {
                rounds.push(std::mem::take(&mut round));
            }
            round.lines.push(columns(line.actor, &line.action, &line.detail));
        }
        rounds.push(round);
        rounds
    }
}

/// The length of the shortest block that repeats at the start, and how many rounds that covers.
/// Both are 1 if nothing repeats.
fn longest_repeat(rounds: &[Round]) -> (usize, usize) {
    let covered = |block: usize| {
        // The end of the run may cut the last round short.
        let repeats = |index: &usize| {
            let (earlier, lines) = (&rounds[index - block].lines, &rounds[*index].lines);
            earlier == lines || (index + 1 == rounds.len() && earlier.starts_with(lines))
        };
        let length = block + (block..rounds.len()).take_while(repeats).count();
        if length == rounds.len() { length } else { length - length % block }
    };
    let blocks = (1..=BLOCK_MAX.min(rounds.len() / 2)).map(|block| (block, covered(block)));
    blocks.into_iter().find(|(block, length)| *length >= 2 * block).unwrap_or((1, 1))
}

fn repeat_line(block: usize, rounds: &[Round]) -> String {
    let waits: Vec<_> = rounds.iter().flat_map(|round| round.waits.iter().copied()).collect();
    let pace = match waits[..] {
        [first, .., last] if waits.len() >= WAITS_TO_COMPARE => {
            match last >= LONG_WAIT.min(GROWTH * first) {
                true => ", with waits that grow",
                false => ", with waits that stay short",
            }
        }
        _ => "",
    };
    let requests = if block == 1 { "request".into() } else { format!("{block} requests") };
    columns("--", "repeat", &format!("the last {requests}{pace}"))
}

fn columns(actor: &str, action: &str, detail: &str) -> String {
    format!("{actor:<6}  {action:<9}  {detail}").trim_end().into()
}
