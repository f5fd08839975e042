//! The random search.

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use watchcheck_harness::Runner;
use watchcheck_model::Situations;

use crate::finding::Standing;
use crate::generate::{Generator, Pools};
use crate::inherit::Case;
use crate::report::Mode;
use crate::search::{Crew, Stoppage};
use crate::tally::{Tally, is_runaway};
use crate::{Report, Search, Shard};

/// Threads take this many cases at a time.
const BATCH: u64 = 256;

impl Search {
    /// Runs `cases` generated scenarios, spread evenly over the subjects and profiles. With `None`
    /// it runs until [`time`](Self::time) is up.
    ///
    /// The seed and a case's number decide the case, so the findings do not depend on the number
    /// of jobs or shards.
    pub fn check(&self, cases: impl Into<Option<u64>>, seed: u64) -> Report {
        let cases = cases.into();
        let idle = self.subjects.is_empty() || self.profiles.is_empty();
        let shard = self.shard.unwrap_or(Shard::WHOLE);
        let total = if idle { 0 } else { shard.share_of(cases.unwrap_or(u64::MAX)) };
        let crew = Crew::new(self);
        let work = move |crew: &Arc<Crew>| {
            let (subjects, generator) = (&crew.search.subjects, Generator::new(seed));
            let pools: Vec<_> = subjects.iter().map(|it| Pools::of(it.vocabulary())).collect();
            let starts = std::iter::from_fn(|| crew.take_item()).map(|batch| batch * BATCH);
            for start in starts.take_while(|start| *start < total) {
                run_batch(crew, generator, &pools, shard, start..total.min(start + BATCH));
            }
        };
        let harvest = crew.run(work, || {
            let done = crew.cases.load(Relaxed);
            (done, done as f64 / total as f64)
        });

        let mut report = Report::new(Mode::Check);
        report.plan = Some(self.plan(&[("cases", cases.into()), ("seed", seed.into())]));
        if matches!(harvest.stoppage, Stoppage::TimeUp) && cases.is_some() && harvest.cases < total
        {
            report
                .inconclusive
                .push(format!("time ran out after {} of {total} cases", harvest.cases));
        }
        self.conclude(report, harvest, |_| true)
    }
}

fn run_batch(crew: &Crew, generator: Generator, pools: &[Pools], shard: Shard, batch: Range<u64>) {
    let Search { subjects, profiles, watchdog, .. } = &crew.search;
    let policy = crew.search.policy();
    let mut tallies: Vec<_> = subjects.iter().map(|_| Tally::default()).collect();
    let mut has_spun = vec![false; subjects.len()];
    let pairs = (subjects.len() * profiles.len()) as u64;
    let mut done = 0;
    for number in batch.map(|nth| shard.item(nth)).take_while(|_| !crew.is_stopping()) {
        // Each case is for one pair of a subject and a profile. The pairs rotate, so that no shard
        // is left with just one subject.
        let pair = ((number + number / pairs) % pairs) as usize;
        let (index, profile) = (pair % subjects.len(), profiles[pair / subjects.len()]);
        let (tally, subject) = (&mut tallies[index], &subjects[index]);
        // The run has failed by then. Deciding this for each batch keeps it independent of threads.
        if has_spun[index] {
            tally.left_out += 1;
            continue;
        }
        let scenario = match subject.works_either_way() {
            true => generator.pipeline_case(number, profile, &pools[index]),
            false => generator.case(number, profile, &pools[index]),
        };
        let trace = tally.note_run(&scenario, Runner::new(watchdog, subject).play(&scenario));
        let violations = Case { subject, scenario: &scenario, trace: &trace }.judge(watchdog);
        has_spun[index] = is_runaway(&trace)
            && violations.iter().any(|blamed| {
                blamed.violation.is_breakdown()
                    && policy.standing(&trace.subject, blamed) == Standing::New
            });
        tally.count_situations(Situations::of(&trace));
        tally.count_violations(violations, &scenario, &trace, number);
        done += 1;
    }
    crew.cases.fetch_add(done, Relaxed);
    tallies.into_iter().enumerate().for_each(|(subject, tally)| crew.hand_in(subject, tally));
}
