//! Tells apart states that look alike, by what the subject does when it is tried.
//!
//! Honest service hides much of what a subject remembers. The last bookmark of a watch overwrites the
//! version that it would have resumed from, say. So each trial brings out one kind of memory, if the
//! budget that is left could bring it out too.

use watchcheck_model::{Aim, BodyFormat, Checkpoint, Key, Offer, Step, Trace, judge_briefly};

use super::node::Budget;
use super::starts::Terms;
use super::summary::{digest, sequel};

/// The trials that suit a state, each as the steps to take from it.
pub(super) fn trials(checkpoint: &Checkpoint, terms: &Terms, budget: Budget) -> Vec<Vec<Step>> {
    let mut trials = disturbances(checkpoint, terms, budget);
    // The settle phase begins by resuming, so what a pause holds up shows only if it is served first.
    if checkpoint.paused.contains(&true) {
        trials.push(Vec::new());
        trials.iter_mut().for_each(|trial| trial.push(Step::Sync {}));
    }
    trials
}

fn disturbances(checkpoint: &Checkpoint, terms: &Terms, budget: Budget) -> Vec<Vec<Step>> {
    let Terms { keys, inside, .. } = terms;
    let (can_write, can_fail) = (budget.writes > 0, budget.faults > 0);
    let mut trials = Vec::new();
    let request = match &checkpoint.offer {
        Offer::Nothing => return trials,
        Offer::Page { request, .. } | Offer::Watch { request, .. } => Some(request),
        Offer::Event { .. } => None,
    };
    // Where does it carry on from?
    let close = Step::Close { bytes: 0, times: 1 };
    if can_fail {
        let fail = Step::Fail { on: Aim::Any, status: 500, body: BodyFormat::Json, times: 1 };
        trials.push(request.map(|_| fail).into_iter().chain([close]).collect());
    }
    // What does it make of further changes, whether a load or a watch brings them?
    let update = |key: &Key| Step::Update { object: key.clone() };
    let delete = |key: &Key| Step::Delete { object: key.clone() };
    let create = |key: &Key| Step::Create { object: key.clone(), labels: inside.clone() };
    if can_write {
        // Of these two, the one that does not apply to a key does nothing.
        let mut steps: Vec<_> = keys.iter().flat_map(|key| [update(key), create(key)]).collect();
        let writes: [&dyn Fn(&Key) -> Step; 3] = [&update, &delete, &create];
        for write in writes {
            steps.push(Step::Sync {});
            steps.extend(keys.iter().map(write));
        }
        trials.push(steps);
    }
    // What does it carry into a relist of other content?
    let relist = match request {
        None if can_fail => vec![Step::Error { status: 410, times: 1 }],
        Some(request) if can_fail || budget.compactions > 0 => {
            let can_expire = request.token.is_some() || request.resumes_from().is_some();
            (!can_expire).then_some(Step::Answer {}).into_iter().chain([Step::Compact {}]).collect()
        }
        // The load that is asked for now may follow one that failed.
        Some(_) if can_write => Vec::new(),
        _ => return trials,
    };
    trials.push(keys.iter().filter(|_| can_write).map(delete).chain(relist).collect());
    trials
}

/// A digest of how a trial went. The rules have a memory too, so their verdicts are part of it.
pub(super) fn outcome(trace: &Trace, checkpoint: &Checkpoint) -> u64 {
    let violations = judge_briefly(trace);
    let in_trial = violations.iter().filter(|found| found.entry >= checkpoint.entries);
    let verdicts: Vec<_> = in_trial.map(|found| (found.rule.name, &found.cause)).collect();
    digest((sequel(trace, checkpoint), verdicts))
}

#[cfg(all(test, feature = "kube"))]
mod tests {
    use std::collections::{BTreeMap, BTreeSet};

    use futures::StreamExt;
    use k8s_openapi::api::core::v1::ConfigMap;
    use kube::runtime::WatchStreamExt;
    use kube::runtime::watcher::{Event, watcher};

    use super::*;
    use crate::{Promise, ScenarioBuilder, pipeline};

    /// Plays some steps, in pages of one, to a consumer that never hears of a delete, and whose
    /// buffer outlives a failed list.
    fn play(steps: &[Step], checkpoint_after: usize) -> (Trace, Box<Checkpoint>) {
        let pipeline = pipeline!(ConfigMap, |api, config, probe| async move {
            let (consumer, mut listed) =
                (probe.consumer("consumer", Promise::Touches), BTreeMap::new());
            let mut events = watcher(api, config).default_backoff().boxed();
            while let Some(event) = events.next().await {
                match event {
                    Ok(Event::InitApply(map)) => {
                        drop(listed.insert(map.metadata.name.clone(), map))
                    }
                    Ok(Event::InitDone) => {
                        for map in std::mem::take(&mut listed).values() {
                            consumer.learns(probe.seen(map));
                        }
                    }
                    _ => {}
                }
            }
        });
        let search = pipeline.search().unwrap();
        let mut scenario = ScenarioBuilder::new().object("a/x").build();
        (scenario.client.page_size, scenario.steps) = (Some(1), steps.into());
        let mut run = watchcheck_harness::Runner::new(&search.watchdog, &search.subjects[0])
            .play_prepared(&scenario, |run| run.keep_checkpoint_after(checkpoint_after));
        let checkpoint = run.take_checkpoint().unwrap();
        (run.finish(), checkpoint)
    }

    #[test]
    fn what_a_failed_list_leaves_behind_shows_with_no_fault_left() {
        let budget = Budget { writes: 1, faults: 0, compactions: 0 };
        let [(look, conduct), (other_look, other_conduct)] = [0, 1].map(|size| {
            let path = [Step::Page { size }, Step::Compact {}, Step::Answer {}];
            let (trace, checkpoint) = play(&path, path.len());
            let trials = trials(
                &checkpoint,
                &Terms::new(&Default::default(), crate::Bounds::new(1, 1, 0)),
                budget,
            );
            let tried = trials.iter().map(|trial| play(&[&path[..], trial].concat(), path.len()));
            let outcomes: Vec<_> = tried.map(|(trace, after)| outcome(&trace, &after)).collect();
            (sequel(&trace, &checkpoint), outcomes)
        });
        assert_eq!(look, other_look);
        assert_ne!(conduct, other_conduct);
    }

    /// The consumer stays wrong, so the settle phase lasts to its end, and a long backoff leaves
    /// room for one watch less.
    #[test]
    fn the_backoff_s_step_does_not_tell_states_apart() {
        let (mut sequels, mut requests_after) = (BTreeSet::new(), BTreeSet::new());
        for times in 1..=14 {
            let fail = Step::Fail { on: Aim::Any, status: 500, body: BodyFormat::Json, times };
            let delete = Step::Delete { object: Key::new("a", "x") };
            let path = [Step::Answer {}, Step::Compact {}, fail, delete];
            let (trace, checkpoint) = play(&path, path.len());
            sequels.insert(sequel(&trace, &checkpoint));
            requests_after.insert(trace.requests.len() - times as usize);
        }
        assert_eq!((sequels.len(), requests_after.len()), (1, 2));
    }
}
