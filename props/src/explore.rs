//! The exhaustive search: every order of steps within bounds, against the real subject.
//!
//! Each starting point is a stateright model of its own, searched breadth first on one thread.
//! States from different starting points never meet, so nothing is lost by that, and three things
//! are gained: the first path to a state is a shortest one, threads and shards share nothing, and
//! the counts do not depend on how the work was split.

mod audit;
mod bounds;
mod conduct;
mod delivered;
mod explorer;
mod merging;
mod moves;
mod node;
mod space;
mod starts;
mod summary;
#[cfg(test)]
mod tests;
mod totals;
mod walker;
mod words;

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use stateright::{Checker, Model};

pub use bounds::Bounds;
pub use explorer::Explorer;

use crate::report::Mode;
use crate::search::{Crew, Stoppage};
use crate::{Exploration, Report, Search, Shard};
use space::Space;
use starts::Start;
use totals::{Disagreement, Done, Totals};

impl Search {
    /// Visits every state within `bounds`, and judges the settled run from each.
    ///
    /// The harshest profile is explored, since it includes the others. Each finding still names
    /// the mildest one that shows it.
    pub fn explore(&self, bounds: Bounds) -> Report {
        let shard = self.shard.unwrap_or(Shard::WHOLE);
        let all = starts::all(self, bounds);
        let ours = (0..shard.share_of(all.len() as u64)).map(|nth| shard.item(nth) as usize);
        let starts: Arc<[Start]> = ours.map(|index| all[index].clone()).collect();
        let weight: f64 = starts.iter().map(|start| start.weight).sum();

        let (crew, totals) = (Crew::new(self), Arc::new(Totals::default()));
        let (queue, shared) = (starts.clone(), totals.clone());
        let work = move |crew: &Arc<Crew>| {
            while let Some(start) = crew.take_item().and_then(|index| queue.get(index as usize)) {
                explore_from(start, Space::new(crew, &shared, bounds, vec![start.clone()]));
            }
        };
        let harvest =
            crew.run(work, || (totals.states.load(Relaxed), totals.done.lock().weight / weight));

        let done = totals.done.lock();
        let states = totals.states.load(Relaxed);
        let complete = done.starts == starts.len() && !done.too_deep;
        let mut report = Report::new(Mode::Explore);
        report.plan = Some(self.plan(&bounds.settings()));
        let Done { depth, merges, audits, failed_audits, .. } = *done;
        report.exploration = Some(Exploration {
            states,
            complete: complete && failed_audits == 0,
            depth,
            merges,
            audits,
            failed_audits,
        });
        report.inconclusive.extend(done.disagreements.values().map(|first| first.text.clone()));
        let reason = match harvest.stoppage {
            _ if complete => None,
            Stoppage::Interrupted | Stoppage::Hung(_) => None,
            Stoppage::TimeUp => Some("time ran out"),
            Stoppage::Finished if done.too_deep => Some("the subject's states did not end"),
            Stoppage::Finished => Some("the limit on states was reached"),
        };
        report.inconclusive.extend(reason.map(|reason| format!("cut off: {reason}")));
        let mut report = self.conclude(report, harvest, |situation| bounds.allow(situation));
        if !complete {
            // A search that stopped early has missed situations for that reason alone.
            report.situations.clear();
        }
        report
    }
}

fn explore_from(start: &Start, space: Space) {
    let checker = space.checker().spawn_bfs().join();
    let space = checker.model();
    // stateright calls a search done however it ended, so only our own account is trusted.
    let mut ledger = space.close_ledger();
    let disagreement = ledger.audits.conclude(&mut ledger.tally);
    if !ledger.cut_off {
        ledger.tally.count_situations(ledger.situations);
    }
    space.walker.crew.cases.fetch_add(ledger.runs + ledger.audits.runs, Relaxed);
    space.walker.crew.hand_in(start.subject, ledger.tally);
    let mut done = space.totals.done.lock();
    done.depth = done.depth.max(ledger.depth);
    done.too_deep |= ledger.too_deep;
    done.merges += ledger.merges;
    done.audits += ledger.audits.count;
    // A search that was cut off lacks findings for that reason alone.
    if let Some(disagreement) = disagreement.filter(|_| !ledger.cut_off) {
        done.failed_audits += 1;
        let start_in_words = words::describe_start(&space.walker.crew.search, start);
        let text = format!(
            "merging hid something from {start_in_words}: {disagreement}; explore without merging"
        );
        if done.disagreements.get(&start.subject).is_none_or(|first| start.number < first.start) {
            done.disagreements.insert(start.subject, Disagreement { start: start.number, text });
        }
    }
    if !ledger.cut_off {
        done.starts += 1;
        done.weight += start.weight;
    }
}
