//! Bounds on what a scenario file may ask for. Each part can be legal while their product would
//! run for days, so the work is estimated too. `docs/reference/files.md` has the table.

use std::collections::BTreeMap;

use watchcheck_model::{Scenario, Step};

pub(super) const STEPS_MAX: usize = 10_000;
pub(super) const OBJECTS_MAX: usize = 100_000;
const TERMS_MAX: usize = 64;
const TERMS_BYTES_MAX: usize = 2048;

const REQUESTS_MAX: u64 = 250_000;
const OBJECTS_SENT_MAX: u64 = 3_000_000;
const CHUNKS_MAX: u64 = 20_000_000;
const COMPARISONS_MAX: u64 = 50_000_000;

/// About what kube asks for.
const USUAL_TIMEOUT: u32 = 290;
/// About the size of an object on the wire, without its key and labels.
const OBJECT_BYTES: u64 = 250;
/// How often the model lets a subject start over within one step, at most.
const ATTEMPTS_PER_STEP: u64 = 28;

/// Checks a selector, or an object's labels.
pub(super) fn check_terms(name: &str, terms: &impl ToString) -> Result<(), String> {
    let text = terms.to_string();
    if text.len() > TERMS_BYTES_MAX || text.split(',').count() > TERMS_MAX {
        return Err(format!(
            "`{name}` is longer than the limit of {TERMS_MAX} terms or {TERMS_BYTES_MAX} bytes"
        ));
    }
    Ok(())
}

/// Refuses a scenario that could take minutes, or more memory than a laptop has.
pub(super) fn check_work(scenario: &Scenario) -> Result<(), String> {
    let Scenario { client, server, steps, .. } = scenario;
    let objects = scenario.object_count() as u64;
    let timeout = client.timeout.unwrap_or(USUAL_TIMEOUT);
    let repeats = |step: &Step| match step {
        Step::Wait { seconds } => u64::from(1 + seconds / timeout),
        Step::Outage { .. } => ATTEMPTS_PER_STEP,
        _ => step.times().into(),
    };
    let moves: u64 = steps.iter().map(repeats).sum();

    // These keep a load from ever finishing, so that any step may start it again and again.
    let is_endless = steps.iter().any(|step| matches!(step, Step::Corrupt { .. }))
        || server.quirks.iter().any(|quirk| quirk.stops_at_settle());
    let reloads = |step: &Step| match step {
        Step::Pause { .. } | Step::Resume { .. } => 0,
        Step::Restore { .. } => 1,
        _ if step.changes_world() => 0,
        _ if is_endless => ATTEMPTS_PER_STEP + repeats(step),
        Step::Answer {} | Step::Deliver {} | Step::Sync {} | Step::Bookmark { .. } => 0,
        _ => step.times().into(),
    };
    let loads = 1 + steps.iter().map(reloads).sum::<u64>();
    let sent = loads * (objects + named_bytes(scenario) / OBJECT_BYTES)
        + filling_sent(steps, loads) / OBJECT_BYTES;
    let pages = client.page_size.map_or(0, |size| loads * objects / u64::from(size));
    // The trace keeps the selectors of each request.
    let selectors = format!("{}{}", client.labels, client.fields).len() as u64;
    let requests = (moves + pages).saturating_mul(1 + selectors / OBJECT_BYTES);
    let bytes = (sent + moves).saturating_mul(OBJECT_BYTES);
    let chunks = server.chunk_bytes.map_or(0, |size| bytes / u64::from(size));

    let estimates = [
        (sent, OBJECTS_SENT_MAX, "objects sent", "fewer objects or faults"),
        (requests, REQUESTS_MAX, "requests", "fewer `times`, shorter waits or larger pages"),
        (chunks, CHUNKS_MAX, "chunks", "fewer objects or a larger `chunk-bytes`"),
        (objects * moves, COMPARISONS_MAX, "cache comparisons", "fewer objects or steps"),
    ];
    match estimates.into_iter().find(|(estimate, limit, ..)| estimate > limit) {
        Some((estimate, limit, unit, remedy)) => {
            Err(format!("it may take {estimate} {unit}, over the limit of {limit}; use {remedy}"))
        }
        None => Ok(()),
    }
}

/// The text of `fill` steps goes with each load of its object, and with each later write to that.
fn filling_sent(steps: &[Step], loads: u64) -> u64 {
    let (mut sizes, mut in_events) = (BTreeMap::new(), 0);
    for step in steps {
        if let Step::Fill { object, bytes } = step {
            let size: &mut u64 = sizes.entry(object).or_default();
            *size = (*size).max((*bytes).into());
        }
        in_events += step.object().and_then(|key| sizes.get(key)).unwrap_or(&0);
    }
    in_events + loads * sizes.values().sum::<u64>()
}

/// The size of the keys and labels of the objects that the file names.
fn named_bytes(scenario: &Scenario) -> u64 {
    let initial = scenario.objects.iter().map(|initial| (&initial.object, &initial.labels));
    let written = scenario.steps.iter().filter_map(|step| match step {
        Step::Create { object, labels } | Step::Relabel { object, labels } => {
            Some((object, labels))
        }
        _ => None,
    });
    let sizes = initial.chain(written).map(|(key, labels)| format!("{key}{labels}").len());
    sizes.sum::<usize>() as u64
}
