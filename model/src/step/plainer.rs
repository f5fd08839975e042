//! The steps that a shrinker may try in place of another.

use super::{Aim, Annotation, Step};
use crate::{BodyFormat, Labels};

/// The status of a failure about which nothing is special.
const PLAIN_STATUS: u16 = 500;

/// Steps of a plainer kind that may do the same job, and then the same step with one option plainer.
/// No chain of these is endless.
pub fn plainer_steps(step: &Step) -> Vec<Step> {
    use Step::*;
    let close = |times| Close { bytes: 0, times };
    let mut all = match step.clone() {
        Create { object, .. } => vec![Create { object, labels: Labels::default() }],
        Relabel { object, .. } => vec![
            Update { object: object.clone() },
            Delete { object: object.clone() },
            Relabel { object, labels: Labels::default() },
        ],
        Recreate { object } => vec![Update { object: object.clone() }, Delete { object }],
        Corrupt { object }
        | Annotate { object }
        | UpdateStatus { object }
        | Terminate { object } => vec![Update { object }],
        Move { object } => vec![Update { object: object.clone() }, Delete { object }],
        Fill { object, bytes } => [
            vec![Update { object: object.clone() }],
            halved(bytes, |bytes| Fill { object: object.clone(), bytes }),
        ]
        .concat(),
        Restore { writes } => fewer(writes, |writes| Restore { writes }),
        Behind { writes, times } => [
            vec![Lag { writes }],
            fewer(writes, |writes| Behind { writes, times }),
            fewer(times, |times| Behind { writes, times }),
        ]
        .concat(),
        Slow { on, seconds, after_headers } => [
            fewer(seconds, |seconds| Slow { on, seconds, after_headers }),
            vec![Slow { on: Aim::Any, seconds, after_headers }],
            vec![Slow { on, seconds, after_headers: false }],
        ]
        .concat(),
        Outage { seconds } => [
            vec![close(1), Refuse { on: Aim::Any, times: 1 }],
            fewer(seconds, |seconds| Outage { seconds }),
        ]
        .concat(),
        EndAfter { events, status, times } => [
            vec![status.map_or(close(times), |status| Error { status, times })],
            fewer(events, |events| EndAfter { events, status, times }),
            fewer(times, |times| EndAfter { events, status, times }),
            vec![EndAfter { events, status: None, times }],
        ]
        .concat(),
        Throttle { on, status, body, seconds, times } => [
            vec![Fail { on, status, body, times }],
            fewer(times, |times| Throttle { on, status, body, seconds, times }),
            fewer(seconds, |seconds| Throttle { on, status, body, seconds, times }),
            vec![Throttle { on: Aim::Any, status, body, seconds, times }],
            vec![Throttle { on, status, body: BodyFormat::Json, seconds, times }],
        ]
        .concat(),
        Compact {} => vec![Churn { versions: 1 }],
        Churn { versions } => fewer(versions, |versions| Churn { versions }),
        Pause { consumer } => fewer(consumer, |consumer| Pause { consumer }),
        Resume { consumer } => fewer(consumer, |consumer| Resume { consumer }),
        Wait { seconds } => fewer(seconds, |seconds| Wait { seconds }),
        Lag { writes } => fewer(writes, |writes| Lag { writes }),
        Page { size } => shorter(size, |size| Page { size }),
        Bookmark { annotation: Some(Annotation::Empty) } => {
            vec![Bookmark { annotation: None }, Bookmark { annotation: Some(Annotation::False) }]
        }
        Bookmark { .. } => vec![Bookmark { annotation: None }],
        Close { bytes, times } => [
            shorter(bytes, |bytes| Close { bytes, times }),
            fewer(times, |times| Close { bytes, times }),
        ]
        .concat(),
        Break { on, bytes, reset, times } => [
            vec![close(times), Refuse { on, times }],
            shorter(bytes, |bytes| Break { on, bytes, reset, times }),
            fewer(times, |times| Break { on, bytes, reset, times }),
            vec![Break { on: Aim::Any, bytes, reset, times }],
            vec![Break { on, bytes, reset: false, times }],
        ]
        .concat(),
        Fail { on, status, body, times } => [
            fewer(times, |times| Fail { on, status, body, times }),
            vec![Fail { on: Aim::Any, status, body, times }],
            vec![Fail { on, status, body: BodyFormat::Json, times }],
            vec![Fail { on, status: PLAIN_STATUS, body, times }],
        ]
        .concat(),
        Refuse { on, times } => [
            vec![Fail { on, status: PLAIN_STATUS, body: BodyFormat::Json, times }],
            fewer(times, |times| Refuse { on, times }),
            vec![Refuse { on: Aim::Any, times }],
        ]
        .concat(),
        Error { status, times } => [
            vec![close(times)],
            fewer(times, |times| Error { status, times }),
            vec![Error { status: PLAIN_STATUS, times }],
        ]
        .concat(),
        Stall { on, after_headers } => vec![
            close(1),
            Stall { on: Aim::Any, after_headers },
            Stall { on, after_headers: false },
        ],
        OmitVersion { .. } => vec![OmitVersion { on: Aim::Any }],
        GoAway { times } => [vec![close(times)], fewer(times, |times| GoAway { times })].concat(),
        ResetStream { on, bytes, times } => [
            vec![Break { on, bytes, reset: false, times }],
            shorter(bytes, |bytes| ResetStream { on, bytes, times }),
            fewer(times, |times| ResetStream { on, bytes, times }),
            vec![ResetStream { on: Aim::Any, bytes, times }],
        ]
        .concat(),
        Update { .. }
        | Delete { .. }
        | Answer {}
        | Deliver {}
        | Sync {}
        | Blackhole {}
        | ExpireToken {} => Vec::new(),
    };
    all.retain(|plainer| plainer != step);
    all
}

/// The least value, half way to it, and one less.
pub fn smaller_values(value: u32, least: u32) -> Vec<u32> {
    let mut values = vec![least, least.midpoint(value), value.saturating_sub(1)];
    values.retain(|smaller| (least..value).contains(smaller));
    values.dedup();
    values
}

/// For a count that is at least 1.
fn fewer(count: u32, step: impl Fn(u32) -> Step) -> Vec<Step> {
    smaller_values(count, 1).into_iter().map(step).collect()
}

/// For a size that may be 0.
fn shorter(size: u32, step: impl Fn(u32) -> Step) -> Vec<Step> {
    smaller_values(size, 0).into_iter().map(step).collect()
}

/// For a size of up to millions. A limit that is passed by one byte is not worth finding byte by byte.
fn halved(size: u32, step: impl Fn(u32) -> Step) -> Vec<Step> {
    [size / 16, size / 2].into_iter().filter(|smaller| *smaller > 0).map(step).collect()
}
